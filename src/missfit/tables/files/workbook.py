"""Workbooks: xlsx, xls and ods. Cells keep their types, so text such as 007 stays text."""

import re
import warnings
import zipfile
from collections import Counter
from functools import partial
from pathlib import Path
from typing import IO, Any
from xml.etree import ElementTree

import pandas as pd
from python_calamine import (
    CalamineError,
    CalamineSheet,
    CalamineWorkbook,
    CellError,
    SheetVisibleEnum,
)

from missfit.errors import MissfitError, unknown_choice
from missfit.tables.files.layout import HEAD_ROWS, labelled, read_header, typed_column, whole
from missfit.tables.frames import listing
from missfit.tables.gaps import GAPS
from missfit.tables.limits import MOST_UNSTREAMED_CELLS, MOST_WORKBOOK_BYTES, check_limit
from missfit.tables.options import ReadOptions

Merges = list[tuple[tuple[int, int], tuple[int, int]]]  # first and last cell, as (row, column)

_ODS = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
_FILLED_CELL = re.compile(rb"""c\s[^<>]*?\br=["']([A-Za-z]+)(\d+)["'][^<>]*(?<!/)>""")
_STRING_COUNT = re.compile(rb"""uniqueCount=["'](\d+)""")


def read_workbook(path: Path, options: ReadOptions, is_zip: bool) -> pd.DataFrame:
    ods_merges = _survey(path) if is_zip else None
    try:
        with path.open("rb") as file:  # by content, whatever the file is called
            sheet = _chosen(CalamineWorkbook.from_filelike(file), options.sheet, ods_merges is None)
        rows: list[list[Any]] = sheet.to_python(preserve_errors=True)
    except BaseException as error:
        # A panic in the Rust reader is not an Exception, and its class cannot be imported.
        if isinstance(error, CalamineError) or type(error).__name__ == "PanicException":
            raise MissfitError(f"It is not a readable workbook ({error}).") from None
        raise
    head = [[str(whole(_shown(cell))) for cell in row] for row in rows[:HEAD_ROWS]]
    names, _, end = read_header(head, options.header)
    top, left = sheet.start or (0, 0)
    top, rows = top + end, rows[end:]
    merges = sheet.merged_cell_ranges if ods_merges is None else ods_merges.get(sheet.name, [])
    for (first, column), (last, _) in merges:  # down only: what spans columns is a title or note
        if 0 <= first - top < len(rows) and 0 <= (j := column - left) < len(names):
            for row in rows[first - top + 1 : last - top + 1]:
                row[j] = rows[first - top][j] if rows[first - top][j] != "" else row[j]
    columns, errors = {}, Counter[str]()
    for j, name in enumerate(names):
        cells = [row[j] for row in rows]
        if CellError in set(map(type, cells)):
            errors[name] += sum(isinstance(cell, CellError) for cell in cells)
            cells = list(map(_shown, cells))
        columns[j] = typed_column(cells)
    if errors:
        warnings.warn(
            f"{path.name} has {errors.total():,} cell(s) with an error such as #DIV/0!, in "
            f"{listing(errors)}. They are read as gaps.",
            stacklevel=2,
        )
    return labelled(pd.DataFrame(columns), names, sheet=sheet.name, corner=[top, left])


def _shown(cell: Any) -> Any:
    if not isinstance(cell, CellError):
        return cell
    return cell.value if cell.value in GAPS else "#N/A"


def _survey(path: Path) -> dict[str, Merges] | None:
    """Check the size, since the reader lays out a sheet as one full rectangle of cells.

    For an ods file, return each sheet's merged cells too, which the reader does not give.
    """
    with zipfile.ZipFile(path) as archive:
        members = archive.infolist()
        check_limit(sum(m.file_size for m in members), MOST_WORKBOOK_BYTES, "bytes when unpacked")
        if "content.xml" in archive.namelist():
            with archive.open("content.xml") as xml:
                return _survey_ods(xml)
        if not any(member.filename.endswith("workbook.xml") for member in members):
            raise MissfitError("It is a zip archive, but not a workbook. Unpack or convert it.")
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
                        n_columns = max(n_columns, *map(column_number, letters))
                    check_limit(n_rows * n_columns, MOST_UNSTREAMED_CELLS, "cells in a sheet")
    return None


def _survey_ods(xml: IO[bytes]) -> dict[str, Merges]:
    def count(element: ElementTree.Element, what: str) -> int:
        return int(element.get(f"{_ODS}number-{what}", 1))

    sheets: dict[str, Merges] = {}
    merges: Merges = []
    row = width = 0
    try:
        for _, element in ElementTree.iterparse(xml):
            if element.tag == f"{_ODS}table":
                sheets[element.get(f"{_ODS}name", "")], merges, row, width = merges, [], 0, 0
            elif element.tag == f"{_ODS}table-row":
                column, end = 0, row + count(element, "rows-repeated")
                for cell in element:
                    if (height := count(cell, "rows-spanned")) > 1:
                        merges.append(((row, column), (row + height - 1, column)))
                    column += count(cell, "columns-repeated")
                    if any(key.endswith("}value-type") for key in cell.attrib):
                        width = max(width, column)
                        check_limit(end * width, MOST_UNSTREAMED_CELLS, "cells in a sheet")
                row = end
                element.clear()
    except MissfitError:
        raise
    except (ElementTree.ParseError, ValueError, LookupError) as error:
        raise MissfitError(f"It is not a readable workbook ({error}).") from None
    return sheets


def column_number(letters: bytes) -> int:
    return sum((letter - 64) * 26**at for at, letter in enumerate(letters[:9].upper()[::-1]))


def _chosen(workbook: CalamineWorkbook, wanted: str | None, with_merges: bool) -> CalamineSheet:
    """The sheet asked for, or else the only one that holds a table."""
    names = workbook.sheet_names
    load = partial(workbook.get_sheet_by_name, load_merged_cells=with_merges)
    if wanted is not None:
        numbered = {str(number): name for number, name in enumerate(names, 1)}
        name = str(wanted) if str(wanted) in names else numbered.get(str(wanted))
        if name is None:
            raise unknown_choice("sheet", wanted, names)
        return load(name)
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
    if not tables:
        raise MissfitError("It is empty.")
    return tables[0]
