"""The ways to read a file: as its cells, in chunks, or as a typed table."""

import warnings
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa

from missfit.errors import MissfitError
from missfit.tables.files.delimited import read_delimited
from missfit.tables.files.layout import check_edge_rows, check_last_row_is_no_sum, without_margins
from missfit.tables.files.source import first_bytes
from missfit.tables.limits import MOST_FILE_BYTES, check_limit
from missfit.tables.options import ORIGIN, ReadOptions, origin
from missfit.tables.schema import check_named_columns, infer_columns

CHUNK_CELLS = 2_000_000
_DAMAGE = (
    OSError,
    EOFError,
    zlib.error,
    zipfile.BadZipFile,
    pa.ArrowException,
    NotImplementedError,
)


def read_table(path: str | PathLike[str], **options: Any) -> pd.DataFrame:
    """Read a CSV, TSV, xlsx, Parquet or ARFF file as numbers, categories and dates.

    Gaps become NaN, and a saved row index becomes the index. `options` are the fields of
    `ReadOptions`, such as `decimal=","` or `gaps=[-999]`.
    """
    given = ReadOptions(**options)
    cells = _whole_file(path, given, typed=not given.given())
    check_named_columns(given, cells.columns)
    arrays, dtypes = {}, cells.dtypes.tolist()
    for column, values in infer_columns(cells, given):
        # Typed integers are kept as they are, since floats would round the longest.
        exact = dtypes[column.position].kind in "iu" and column.kind == "number" and not column.gaps
        arrays[column.label] = cells[column.label].array if exact else column.typed(values)
        for note in column.notes:
            if note.startswith("Read as gaps"):
                warnings.warn(f"Column {column.name!r}: {note}", stacklevel=2)
    table = pd.DataFrame(arrays, index=cells.index)
    if (index := origin(cells).get("index")) is not None:
        names = cells[index].rename(None)
        is_count = names.astype(str).str.fullmatch(r"0|[1-9]\d{0,14}").all()
        table.index = pd.Index(names.astype("int64") if is_count else names)
    if given.given():  # so that a model fitted on this table reads the raw file alike
        table.attrs[ORIGIN] = {"options": given.given()}
    return table


def read_cells(path: str | PathLike[str], options: ReadOptions | None = None) -> pd.DataFrame:
    """A file's cells as they were written, one row a record: text, for CSV and TSV."""
    return _whole_file(path, options or ReadOptions(), typed=False)


def _whole_file(path: str | PathLike[str], options: ReadOptions, typed: bool) -> pd.DataFrame:
    (cells,) = _frames(Path(path), options, None, typed)
    cells = without_margins(cells)
    with _naming(path):
        check_edge_rows(cells, options)
    return cells


def read_chunks(
    path: str | PathLike[str], options: ReadOptions | None = None, most_cells: int = CHUNK_CELLS
) -> Iterator[pd.DataFrame]:
    """`read_cells` in consecutive parts of about `most_cells` cells; at least one, if empty.

    CSV, TSV and Parquet take bounded memory. A workbook or an ARFF file comes as one part.
    """
    start, options = 0, options or ReadOptions()
    for chunk in _frames(Path(path), options, most_cells, typed=False):
        chunk.index = pd.RangeIndex(start, start + len(chunk))
        chunk.attrs[ORIGIN]["is_chunk"] = start > 0 or 2 * chunk.size > most_cells
        if not start:
            with _naming(path):
                check_last_row_is_no_sum(chunk, options)
        start += len(chunk)
        yield chunk


def _frames(
    path: Path, options: ReadOptions, most_cells: int | None, typed: bool
) -> Iterator[pd.DataFrame]:
    with _naming(path):
        for frame in _by_format(path, options, most_cells, typed):
            frame.attrs[ORIGIN]["options"] = options.given()
            yield frame


@contextmanager
def _naming(path: str | PathLike[str]) -> Iterator[None]:
    """Turn each fault of a file into one message that names it."""
    try:
        yield
    except UnicodeError:
        cause = "Its text is damaged or not all in one encoding. Save it as UTF-8."
        raise MissfitError(f"Cannot read {path}. {cause}") from None
    except MissfitError as error:
        raise MissfitError(f"Cannot read {path}. {error}") from None
    except MemoryError:
        raise MissfitError(f"Cannot read {path}. It does not fit in the free memory.") from None
    except _DAMAGE as error:
        cause = getattr(error, "strerror", None) or f"It is damaged or cut short ({error})"
        raise MissfitError(f"Cannot read {path}. {cause}.") from None


def _by_format(
    path: Path, options: ReadOptions, most_cells: int | None, typed: bool
) -> Iterator[pd.DataFrame]:
    # Each reader is imported when it is needed, which keeps `missfit predict` quick to start.
    check_limit(path.stat().st_size, MOST_FILE_BYTES, "bytes")
    if not path.is_file():
        raise MissfitError("It is a folder, a pipe or a device. Give the path of a file.")
    start = first_bytes(path)
    if start == b"PAR1":
        from missfit.tables.files.parquet import read_parquet

        yield from read_parquet(path, most_cells)
    elif start == b"PK\x03\x04":
        from missfit.tables.files.workbook import read_workbook

        yield read_workbook(path, options.sheet)
    elif start == b"\xd0\xcf\x11\xe0":
        raise MissfitError("It is an old or password-protected workbook. Save it as plain xlsx.")
    elif path.name.lower().removesuffix(".gz").endswith(".arff"):
        from missfit.tables.files.arff import read_arff

        yield read_arff(path)
    else:
        yield from read_delimited(path, most_cells, typed)
