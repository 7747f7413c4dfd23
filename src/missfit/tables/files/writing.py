"""Writing a table, whole or not at all, with the user's own values unchanged."""

import codecs
import csv
import gzip
import io
import sys
import warnings
import zipfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from datetime import date
from itertools import chain, starmap
from os import PathLike
from pathlib import Path
from typing import IO, Any

import numpy as np
import pandas as pd
import pyarrow as pa

from missfit.atomic import replacing
from missfit.errors import MissfitError
from missfit.tables.files.layout import without_margins
from missfit.tables.files.reading import all_rows
from missfit.tables.files.typed import STATISTICAL
from missfit.tables.frames import TEXT, native
from missfit.tables.limits import check_limit
from missfit.tables.options import ORIGIN, ReadOptions, origin
from missfit.tables.schema import infer_columns

SHEET_ROWS, SHEET_COLUMNS, SHEET_CELL_CHARACTERS = 1_048_576, 16_384, 32_767  # Excel's limits
_PARQUET = (".parquet", ".pq")
_NOT_WRITTEN = {*STATISTICAL, ".arff", ".feather", ".arrow", ".xls", ".xlsm", ".ods", ".zip"}
_NOT_WRITTEN |= {".json", ".jsonl", ".ndjson"}


def write_table(
    table: pd.DataFrame | Iterable[pd.DataFrame],
    path: str | PathLike[str] | None = None,
    *,
    gap: str = "",
) -> None:
    """Write a frame, or consecutive chunks, as CSV, TSV, Parquet or xlsx by the file's ending.

    Without a path, CSV goes to standard output. The index is not written. Cells that came from a
    text file go back with its separator, encoding and header. `gap` is a text file's NaN.
    """
    chunks = iter([table] if isinstance(table, pd.DataFrame) else table)
    if path is None:
        sys.stdout.flush()
        _write_text(chunks, sys.stdout.buffer, "", gap)
        return
    check_writable(path)
    name, ending = Path(path).name.lower(), _ending(path)
    with _opened(Path(path)) as file:
        if name.endswith(_PARQUET):
            _write_parquet(_with_numbers(pd.concat(chunks)), file)
        elif name.endswith(".xlsx"):
            _write_workbook(_with_numbers(pd.concat(chunks)), file)
        elif name.endswith(".gz"):
            with gzip.GzipFile("", "wb", 6, file, mtime=0) as packed:
                _write_text(chunks, packed, ending, gap)
        else:
            _write_text(chunks, file, ending, gap)


def check_writable(path: str | PathLike[str] | None) -> None:
    """Refuse a format that `write_table` lacks. Call it before the work that makes the table."""
    if path is not None and _ending(path) in _NOT_WRITTEN:
        raise MissfitError(f"Cannot write {path}. End its name in .csv, .tsv, .parquet or .xlsx.")


def _ending(path: str | PathLike[str]) -> str:
    return Path(Path(path).name.lower().removesuffix(".gz")).suffix


def write_draws(
    incomplete: pd.DataFrame,
    completed: Iterable[pd.DataFrame],
    path: str | PathLike[str] | None = None,
    added: pd.DataFrame | None = None,
) -> None:
    """Write tables one below another, in the long form that R's `mice::as.mids` reads.

    `.imp` numbers the tables from 0 for `incomplete`, and `.id` the rows of each from 1.
    """
    if taken := {".imp", ".id"} & set(incomplete.columns):
        raise MissfitError(f"Draws need the name {min(taken)!r}, which a column has. Rename it.")

    def numbered(number: int, table: pd.DataFrame) -> pd.DataFrame:
        keys = pd.DataFrame({".imp": number, ".id": np.arange(len(table)) + 1}, table.index)
        block = pd.concat([keys, table, added], axis=1)
        block.attrs = incomplete.attrs
        return block

    # R takes an empty cell among texts for a level, and would overlook that it was filled.
    write_table(starmap(numbered, enumerate(chain([incomplete], completed))), path, gap="NA")


def write_filled(
    cells: pd.DataFrame,
    filled: pd.DataFrame,
    path: str | PathLike[str] | None = None,
    added: pd.DataFrame | None = None,
) -> None:
    """Write the file that `read_cells` gave as `cells`, with the changes that `filled` has.

    Rows that are not records go back in their places. From xlsx to xlsx nothing else changes,
    unless columns are `added` on the right.
    """
    noted, filled = origin(cells), pd.concat([filled, added], axis=1)
    filled.attrs = cells.attrs
    patches = "sheet" in noted and _is_xlsx(path) and _is_xlsx(noted["path"])
    if patches and filled.shape != cells.shape:
        patches = False
        warnings.warn(
            f"With added columns, {path} is a new workbook of this table's values. It lacks the "
            "formats, formulas and other sheets of the input.",
            stacklevel=2,
        )
    # In Parquet, one label would turn a whole column of numbers into text.
    if not (patches or noted.get("left_out")) or str(path).lower().endswith(_PARQUET):
        write_table(filled, path)
        return
    source = Path(noted["path"])
    with warnings.catch_warnings(action="ignore"):  # the first reading gave them
        whole, kept = all_rows(source, ReadOptions(**noted["options"]))
    if len(rows := np.flatnonzero(kept)) != len(cells):
        raise MissfitError(f"{source} has changed since it was read. Run the command again.")
    if patches and path and zipfile.is_zipfile(source):
        from missfit.tables.files.patching import patch_workbook

        top, left = noted["corner"]
        columns = left + whole.columns.get_indexer(cells.columns)
        with _opened(Path(path)) as file:
            patch_workbook(source, noted["sheet"], cells, filled, top + rows, columns, file)
        return
    whole[filled.columns[cells.shape[1] :]] = None
    for label in filled.columns:
        if whole[label].dtype != filled[label].dtype or whole[label].dtype == "category":
            whole[label] = whole[label].astype(object)
        whole.loc[kept, label] = filled[label].astype(whole[label].dtype).array
    whole.attrs[ORIGIN]["ends_in_footer"] = True
    write_table(without_margins(whole), path)


def _is_xlsx(path: str | PathLike[str] | None) -> bool:
    return str(path).lower().endswith(".xlsx")


@contextmanager
def _opened(path: Path) -> Iterator[IO[bytes]]:
    try:
        is_stream = path.exists() and not path.is_file()  # a pipe or a device cannot be replaced
        if not is_stream:
            path.resolve().parent.mkdir(parents=True, exist_ok=True)
        with path.open("wb") if is_stream else replacing(path.resolve()) as file:
            yield file
    except OSError as error:
        raise MissfitError(f"Cannot write {path}. {error.strerror or error}.") from None


def _header(frame: pd.DataFrame) -> list[str]:
    own = origin(frame).get("header", {})
    return [own.get(label, str(label)) for label in frame.columns]


def _write_text(chunks: Iterator[pd.DataFrame], file: Any, ending: str, gap: str) -> None:
    first = next(chunks)
    noted = origin(first)
    separator, line_end = noted.get("separator") or ",", noted.get("line_end", "\n")
    if ending in (".tsv", ".tab"):
        separator = "\t"
    elif ending == ".csv" and separator in "\t ":
        separator = ","
    encode = codecs.getincrementalencoder(noted.get("encoding", "utf-8"))("replace").encode
    header = _header_rows(first)
    footer = noted["footer"] if noted.get("ends_in_footer") and "footer" in noted else []

    def write(rows: pd.DataFrame, quote_all: bool) -> None:
        layout = {"sep": separator, "lineterminator": line_end, "index": False, "header": False}
        text = rows.to_csv(na_rep=gap, **layout)
        # The csv module quotes neither a lone carriage return nor an empty cell between spaces.
        is_unclear = "\r" in text and line_end == "\n"
        if (
            quote_all
            or is_unclear
            or (separator == " " and (rows.isna() | rows.eq("")).any(axis=None))
        ):
            text = rows.to_csv(quoting=csv.QUOTE_ALL, na_rep=gap, **layout)
        file.write(encode(text))

    quote_all = any(_misleads(row, separator) for row in header)
    write(pd.DataFrame(header), quote_all)
    for chunk in chain([first[: len(first) - len(footer)]], chunks):
        write(chunk, quote_all)
    file.write(encode("".join(footer), True))
    file.flush()


def _header_rows(frame: pd.DataFrame) -> list[list[str]]:
    """The file's own header, which may have no row or two."""
    rows = origin(frame).get("header_rows")
    is_usable = rows is not None and all(len(row) == frame.shape[1] for row in rows)
    return list(rows or []) if is_usable else [_header(frame)]


def _misleads(header: list[str], separator: str) -> bool:
    return any(mark in name for name in header for mark in "\t;|," if mark != separator)


def _with_numbers(frame: pd.DataFrame) -> pd.DataFrame:
    """For a typed format: a text file's columns as numbers, where they hold nothing else."""
    if "separator" not in origin(frame):
        return frame
    typed = frame.copy()
    for label in frame.select_dtypes("string"):
        with suppress(MissfitError):  # an ambiguous column stays text
            for column, values in infer_columns(frame[[label]], None):
                same_gaps = np.array_equal(np.isnan(values), frame[label].fillna("") == "")
                if column.kind == "number" and not column.unit and same_gaps:
                    typed[label] = column.typed(values)
    return typed


def _write_parquet(frame: pd.DataFrame, file: IO[bytes]) -> None:
    frame = frame.rename(columns=str)
    for label, cells in frame.select_dtypes([object, "category"], exclude="string").items():
        try:
            pa.array(cells)
        except (pa.ArrowException, OverflowError):  # a Parquet column has one type
            frame[label] = cells.astype(TEXT)
    index = origin(frame).get("index")
    frame.attrs = {}
    if index in frame.columns:
        frame = frame.set_index(index).rename_axis(None)
    else:
        frame = frame.reset_index(drop=True)
    frame.to_parquet(file)


def _write_workbook(frame: pd.DataFrame, file: IO[bytes]) -> None:
    import xlsxwriter

    check_limit(len(frame) + 1, SHEET_ROWS, "rows for a sheet")
    check_limit(frame.shape[1], SHEET_COLUMNS, "columns for a sheet")
    packed = io.BytesIO()
    with xlsxwriter.Workbook(packed, {"in_memory": True, "remove_timezone": True}) as workbook:
        sheet = workbook.add_worksheet()
        day, moment = (
            workbook.add_format({"num_format": f"yyyy-mm-dd{time}"}) for time in ("", " hh:mm:ss")
        )
        for j, (name, (_, cells)) in enumerate(zip(_header(frame), frame.items(), strict=True)):
            for i, cell in enumerate([name, *map(native, cells)]):
                if pd.isna(cell) is True or (isinstance(cell, str) and not cell):
                    continue
                if isinstance(cell, bool):
                    sheet.write_boolean(i, j, cell)
                elif _fits_a_sheet(cell):
                    sheet.write_number(i, j, cell)
                elif isinstance(cell, date) and cell.year > 1900 and not getattr(cell, "tzinfo", 0):
                    stamp = pd.Timestamp(cell)
                    sheet.write_datetime(i, j, stamp, day if stamp == stamp.normalize() else moment)
                else:  # always a string cell, so that =1+1 is never run
                    check_limit(len(str(cell)), SHEET_CELL_CHARACTERS, "characters for a cell")
                    sheet.write_string(i, j, str(cell))
    file.write(packed.getbuffer())


def _fits_a_sheet(cell: Any) -> bool:
    """Excel keeps 15 digits, so a longer id has to be text."""
    return (
        abs(cell) < 10**15
        if isinstance(cell, int)
        else isinstance(cell, float) and bool(np.isfinite(cell))
    )
