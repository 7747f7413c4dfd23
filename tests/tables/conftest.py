from itertools import count

import pytest


@pytest.fixture
def saved(tmp_path):
    """Write text or bytes to a new file and return its path."""
    numbers = count()

    def save(content, ending=".csv"):
        path = tmp_path / f"table{next(numbers)}{ending}"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save
