"""Refuses a fit that the machine's memory can't hold, before any time is spent on it."""

from contextlib import suppress
from pathlib import Path

import psutil

from missfit.errors import MissfitError

# Measured by benchmarks/scale.py, the table itself included.
BYTES_A_CELL, BYTES_A_ROW_AND_CLASS, BYTES_OF_LIBRARIES = 60, 40, 500e6
CONTAINER_LIMIT = Path("/sys/fs/cgroup/memory.max")


def memory_bytes() -> int:
    total = psutil.virtual_memory().total
    with suppress(OSError, ValueError):  # no container, or one whose limit is "max"
        total = min(total, int(CONTAINER_LIMIT.read_text()))
    return int(total)


def check_memory(n_rows: int, n_columns: int, n_outputs: int) -> None:
    a_row, have = BYTES_A_CELL * n_columns + BYTES_A_ROW_AND_CLASS * n_outputs, memory_bytes()
    if (need := BYTES_OF_LIBRARIES + n_rows * a_row) > have:
        most_rows = max(int((have - BYTES_OF_LIBRARIES) / a_row), 0)
        raise MissfitError(
            f"Fitting {n_rows:,} rows of {n_columns:,} columns needs about {need / 1e9:.1f} GB of "
            f"memory, and there is {have / 1e9:.1f} GB. Fit on a sample of at most {most_rows:,} "
            "rows, remove columns from the table, or use a larger machine."
        )
