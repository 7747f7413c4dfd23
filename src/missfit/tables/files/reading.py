"""The ways to read a file: as its cells, in chunks, or as a typed table."""

import re
import warnings
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from missfit.arrays import Mask
from missfit.errors import MissfitError
from missfit.tables.files.delimited import read_delimited
from missfit.tables.files.layout import typed_column, without_margins
from missfit.tables.files.records import marked
from missfit.tables.files.source import first_bytes, open_bytes
from missfit.tables.files.typed import (
    STATISTICAL,
    read_feather,
    read_json,
    read_parquet,
    read_statistical,
)
from missfit.tables.frames import listing
from missfit.tables.limits import MOST_FILE_BYTES, check_limit
from missfit.tables.options import ORIGIN, ReadOptions, origin
from missfit.tables.schema import check_named_columns, infer_columns

CHUNK_CELLS = 2_000_000
_OF_THE_FILE = {"encoding", "header", "keep_rows"}  # options that say nothing of a cell
_JSON = re.compile(rb'''(\xef\xbb\xbf)?\s*(\[\s*)?\{\s*"''')
_DAMAGE = (
    OSError,
    EOFError,
    zlib.error,
    zipfile.BadZipFile,
    pa.ArrowException,
    NotImplementedError,
)


def read_table(path: str | PathLike[str], **options: Any) -> pd.DataFrame:
    """Read a CSV, Excel, Parquet, JSON, Stata or similar file as numbers, categories and dates.

    Parameters
    ----------
    path : str or path
        The file. Its format is told from its first bytes and its ending.
    **options
        Any setting of `missfit.tables.ReadOptions`, such as `decimal=","` or `gaps=[-999]`.

    Returns
    -------
    DataFrame
        Missing values are NaN, and a row index that was saved in the file is the index. Rows
        that are not records, such as totals, are left out with a warning.

    Raises
    ------
    MissfitError
        If the file is damaged, or could be read in two ways. The message names the setting.

    Examples
    --------
    >>> from tempfile import TemporaryDirectory
    >>> with TemporaryDirectory() as folder:
    ...     path = Path(folder, "visits.csv")
    ...     _ = path.write_text("ward;dose\\neast;1,5\\nwest;-999\\neast;2,25\\n")
    ...     print(read_table(path, gaps=[-999]))
       ward  dose
    0  east  1.50
    1  west   NaN
    2  east  2.25
    """
    given = ReadOptions(**options)
    cells = _whole_file(path, given, typed=given.given().keys() <= _OF_THE_FILE)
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
    frame, kept = all_rows(Path(path), options, typed)
    _say_left_out(path, _first_cells(frame, kept))
    cells = without_margins(_records(frame, kept))
    cells.attrs[ORIGIN] |= {"path": str(Path(path).absolute()), "left_out": not kept.all()}
    return cells


def all_rows(path: Path, options: ReadOptions, typed: bool = False) -> tuple[pd.DataFrame, Mask]:
    """Every row below a file's header, and which of them are records."""
    (found,) = marked(_frames(path, options, None, typed), options)
    return found


def _records(frame: pd.DataFrame, kept: Mask) -> pd.DataFrame:
    if kept.all():
        return frame
    records = frame[kept].reset_index(drop=True)
    for label, cells in records.items():
        if isinstance(cells.dtype, pd.CategoricalDtype):
            records[label] = cells.cat.remove_unused_categories()
        elif "sheet" in origin(frame):  # a label or a note made its column one of mixed types
            records[label] = typed_column(cells.astype(object).where(cells.notna(), "").tolist())
    return records


def _first_cells(frame: pd.DataFrame, kept: Mask) -> list[str]:
    """What each row that is left out starts with; "" past the first few, and for an empty one."""
    rows = np.flatnonzero(~kept)
    cells = frame.iloc[rows[:100]].to_numpy(object) if len(rows) else []
    texts = ([str(cell).strip() for cell in row if pd.isna(cell) is False] for row in cells)
    return [next(filter(None, row), "") for row in texts] + [""] * (len(rows) - 100)


def _say_left_out(path: str | PathLike[str], starts: list[str]) -> None:
    if starts:
        shown = listing(filter(None, starts), 4)
        what = f"labels, summaries or notes, starting {shown}" if shown else "empty, at its end"
        warnings.warn(
            f"{len(starts):,} row(s) of {Path(path).name} are not read as records ({what}). If "
            "they are records, give --keep-rows (keep_rows=True in Python).",
            stacklevel=4,
        )


def read_chunks(
    path: str | PathLike[str], options: ReadOptions | None = None, most_cells: int = CHUNK_CELLS
) -> Iterator[pd.DataFrame]:
    """`read_cells` in consecutive parts of about `most_cells` cells; at least one, if empty.

    Text tables and Parquet take bounded memory. Any other file comes as one part.
    """
    start, options, left_out = 0, options or ReadOptions(), []
    frames = _frames(Path(path), options, most_cells, typed=False)
    for frame, kept in marked(frames, options, for_predictions=True):
        left_out += _first_cells(frame, kept)
        chunk = _records(frame, kept)
        chunk.index = pd.RangeIndex(start, start + len(chunk))
        chunk.attrs[ORIGIN]["is_chunk"] = start > 0 or 2 * chunk.size > most_cells
        start += len(chunk)
        yield chunk
    _say_left_out(path, left_out)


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
        cause = "Its text is damaged, or in another encoding. Name that with --encoding."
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
    # Each library is imported when it is needed, which keeps `missfit predict` quick to start.
    check_limit(path.stat().st_size, MOST_FILE_BYTES, "bytes")
    if not path.is_file():
        raise MissfitError("It is a folder, a pipe or a device. Give the path of a file.")
    start = first_bytes(path)
    if start.startswith(b"PAR1"):
        yield from read_parquet(path, most_cells)
    elif start == b"ARROW1\0\0":
        yield read_feather(path)
    elif start.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        from missfit.tables.files.workbook import read_workbook

        yield read_workbook(path, options, is_zip=start.startswith(b"PK"))
    elif path.suffix.lower() in STATISTICAL:
        yield read_statistical(path, options.encoding)
    elif (ending := Path(path.name.lower().removesuffix(".gz")).suffix) == ".arff":
        from missfit.tables.files.arff import read_arff

        yield read_arff(path, options.encoding)
    elif ending in (".json", ".jsonl", ".ndjson") or _starts_as_json(path):
        yield read_json(path, options.encoding)
    else:
        yield from read_delimited(path, options, most_cells, typed)


def _starts_as_json(path: Path) -> bool:
    with open_bytes(path) as file:
        return bool(_JSON.match(file.read(100)))
