"""Excel workbooks. Cells keep their types, so text such as 007 stays text."""

import re
import zipfile
from datetime import date
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd
from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

from missfit.errors import MissfitError, unknown_choice
from missfit.tables.files.layout import HEAD_ROWS, check_header, find_header, labelled
from missfit.tables.frames import listing
from missfit.tables.limits import MOST_UNSTREAMED_CELLS, MOST_WORKBOOK_BYTES, check_limit

_FILLED_CELL = re.compile(rb"""c\s[^<>]*?\br=["']([A-Za-z]+)(\d+)["'][^<>]*(?<!/)>""")
_STRING_COUNT = re.compile(rb"""uniqueCount=["'](\d+)""")


def read_workbook(path: Path, sheet: str | None) -> pd.DataFrame:
    _check_size(path)
    try:
        with path.open("rb") as file:  # by content, whatever the file is called
            rows = _rows_of(CalamineWorkbook.from_filelike(file), sheet)
    except BaseException as error:
        # A panic in the Rust reader is not an Exception, and its class cannot be imported.
        if isinstance(error, CalamineError) or type(error).__name__ == "PanicException":
            raise MissfitError(f"It is not a readable xlsx workbook ({error}).") from None
        raise
    head = [[str(_whole(cell)) for cell in row] for row in rows[:HEAD_ROWS]]
    at = find_header(head)
    check_header(head[at])
    columns = {j: _typed([row[j] for row in rows[at + 1 :]]) for j in range(len(head[at]))}
    return labelled(pd.DataFrame(columns), head[at])


def _check_size(path: Path) -> None:
    """The reader lays out a sheet as one full rectangle, however few of its cells are filled."""
    with zipfile.ZipFile(path) as archive:
        members = archive.infolist()
        check_limit(sum(m.file_size for m in members), MOST_WORKBOOK_BYTES, "bytes when unpacked")
        if not any(member.filename.endswith("workbook.xml") for member in members):
            raise MissfitError(
                "It is a zip archive, but not an xlsx workbook. Unpack or convert it."
            )
        for member in (m for m in members if m.filename.endswith(".xml")):
            n_rows, n_columns, rest = 0, 0, b""
            with archive.open(member) as xml:
                while block := xml.read(2**20):
                    block, rest = rest + block, block[-256:]
                    for count in _STRING_COUNT.findall(block):
                        check_limit(int(count[:20]), MOST_UNSTREAMED_CELLS, "texts in a workbook")
                    if cells := _FILLED_CELL.findall(block):
                        letters, numbers = map(set, zip(*cells, strict=True))
                        n_rows = max(n_rows, *(int(number[:20]) for number in numbers))
                        n_columns = max(n_columns, *map(_column_number, letters))
                    check_limit(n_rows * n_columns, MOST_UNSTREAMED_CELLS, "cells in a sheet")


def _column_number(letters: bytes) -> int:
    return sum((letter - 64) * 26**at for at, letter in enumerate(letters[:9].upper()[::-1]))


def _rows_of(workbook: CalamineWorkbook, wanted: str | None) -> list[list[Any]]:
    """The rows of the sheet asked for, or else of the only one that holds a table."""
    names = workbook.sheet_names
    load = partial(workbook.get_sheet_by_name, load_merged_cells=False)
    if wanted is not None:
        numbered = {str(number): name for number, name in enumerate(names, 1)}
        name = str(wanted) if str(wanted) in names else numbered.get(str(wanted))
        if name is None:
            raise unknown_choice("sheet", wanted, names)
        return load(name).to_python()
    visible = [s.name for s in workbook.sheets_metadata if s.visible == SheetVisibleEnum.Visible]
    sheets = [sheet for sheet in map(load, visible) if sheet.height]
    most = max((sheet.height for sheet in sheets), default=0)
    # A cover or a few notes beside the table are no reason to ask.
    tables = [s for s in sheets if s.height == most or (s.width > 1 and s.height > 1)]
    tables = [s for s in tables if s.width > 1] or tables
    if len(tables) > 1:
        raise MissfitError(
            f"It has several sheets with tables: {listing(sheet.name for sheet in tables)}. "
            "Choose one with --sheet (sheet= in Python)."
        )
    return tables[0].to_python() if tables else []


def _whole(cell: Any) -> Any:
    return int(cell) if isinstance(cell, float) and cell.is_integer() and abs(cell) < 1e15 else cell


def _typed(cells: list[Any]) -> pd.Series:
    cells = [None if cell == "" else _whole(cell) for cell in cells]
    kinds = {type(cell) for cell in cells} - {type(None)}
    if kinds and all(issubclass(kind, date) for kind in kinds):
        return pd.Series(cells, dtype="datetime64[us]")
    if kinds <= {int, float}:
        return pd.Series(
            cells, dtype=float if kinds != {int} else "Int64" if None in cells else int
        )
    return pd.Series(cells, dtype=str if kinds == {str} else object)
