"""The largest input that is read. docs/files.md states the same figures."""

from missfit.errors import MissfitError

MOST_FILE_BYTES = 4 * 2**30
MOST_UNPACKED_BYTES = 2**30
MOST_WORKBOOK_BYTES = 2**29  # unpacked
MOST_JSON_BYTES = 2**28
MOST_LINE_BYTES = 4 * 2**20
MOST_COLUMNS = 20_000
MOST_CELLS = 500_000_000
MOST_UNSTREAMED_CELLS = 25_000_000  # for the readers that hold an object a cell
MOST_CELL_CHARACTERS = 2**17
MOST_CLASSES = 200
LARGEST_NUMBER = 1e100  # its square, summed over any table, is still finite


def check_limit(found: int, most: int, what: str) -> None:
    if found > most:
        raise MissfitError(f"Too many {what}: at least {found:,}, and the limit is {most:,}.")
