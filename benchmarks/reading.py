"""Reading files against pandas.read_csv, its growth with size, and encoding one row.

Run as `python -m benchmarks.reading`. Times are CPU seconds, each the best of a few runs.
"""

import subprocess
import sys
import tempfile
import time
import timeit
from collections.abc import Callable
from functools import partial
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pandas as pd
import pyarrow as pa

from missfit.tables import Schema, read_table
from missfit.tables.files import delimited

# Its own process, whose peak memory is reported over what the imports took.
PEAK = """
import re, sys, time
from missfit.tables import Schema, read_chunks, read_table
def peak():
    return int(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1]) / 1024
before, start = peak(), time.process_time()
if sys.argv[1] == "read_table":
    read_table(sys.argv[2])
else:
    schema = None
    for chunk in read_chunks(sys.argv[2]):
        schema = schema or Schema.infer(chunk)
        schema.encode(chunk)
print(time.process_time() - start, peak() - before)
"""


def generated(n_rows: int, n_columns: int) -> pd.DataFrame:
    """Three fifths measurements, one fifth counts and one fifth categories; a tenth is gaps."""
    rng = np.random.default_rng(0)
    kinds = [
        *[lambda: rng.normal(50, 20, n_rows).round(4)] * 3,
        lambda: pd.array(rng.integers(0, 500, n_rows)),
        lambda: rng.choice(["north", "south", "east", "west"], n_rows),
    ]
    table = pd.DataFrame({f"x{j}": kinds[j % 5]() for j in range(n_columns)})
    return table.mask(rng.random(table.shape) < 0.1)


def seconds(work: Callable[[], object], number: int = 1) -> float:
    return min(timeit.repeat(work, timer=time.process_time, repeat=3, number=number)) / number


def against_pandas(path: Path) -> pd.DataFrame:
    rows = []
    for n_rows, n_columns, dialect in [
        (1_000, 30, {}),
        (10_000, 30, {}),
        (100_000, 30, {}),
        (100_000, 30, {"sep": ";", "decimal": ","}),
        (1_000, 2_000, {}),
    ]:
        generated(n_rows, n_columns).to_csv(path, index=False, **dialect)
        ours = seconds(partial(read_table, path))
        theirs = seconds(partial(pd.read_csv, path, **dialect))
        rows.append((n_rows, n_columns, dialect.get("decimal", "."), ours, theirs, ours / theirs))
    return pd.DataFrame(rows, columns=["rows", "columns", "decimal", "ours", "pandas", "ratio"])


def readers(path: Path) -> pd.DataFrame:
    """What each of Arrow's two ways saves: `read_table` without it, over the time with it."""
    rows = []
    for n_rows, n_columns in [(1_000, 30), (100_000, 30), (1_000, 2_000)]:
        generated(n_rows, n_columns).to_csv(path, index=False)
        read = partial(read_table, path)
        usual = seconds(read)
        with patch.object(delimited, "_typed_batches", return_value=[]):
            as_text = seconds(read)
            with patch.object(delimited, "_arrow_batches", side_effect=pa.ArrowInvalid):
                rows.append((n_rows, n_columns, as_text / usual, seconds(read) / usual))
    return pd.DataFrame(rows, columns=["rows", "columns", "Arrow's text only", "csv module only"])


def growth(path: Path) -> pd.DataFrame:
    table, rows = generated(20_000, 30), []
    header, body = table[:0].to_csv(index=False), table.to_csv(index=False, header=False)
    for n_rows in (100_000, 1_000_000):
        path.write_text(header + body * (n_rows // len(table)))
        for way in ("read_table", "read_chunks and encode"):
            printed = subprocess.check_output([sys.executable, "-c", PEAK, way, path], text=True)
            rows.append((way, n_rows, *map(float, printed.split())))
    return pd.DataFrame(sorted(rows), columns=["30 columns", "rows", "seconds", "peak MB"])


def one_row() -> pd.DataFrame:
    table = generated(200, 30)
    array = table.select_dtypes("number").to_numpy(float)
    rows = [
        (name, 1e6 * seconds(partial(Schema.infer(given).encode, given[:1]), 200))
        for name, given in (("DataFrame", table), ("array", array))
    ]
    return pd.DataFrame(rows, columns=["one row", "microseconds"])


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "table.csv"
        for results in (against_pandas(path), readers(path), growth(path), one_row()):
            print(results.to_string(index=False, float_format="{:.3f}".format), end="\n\n")


if __name__ == "__main__":
    main()
