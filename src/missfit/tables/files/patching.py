"""Changing some cells of an xlsx file, and nothing else in it.

Libraries that load and save a workbook drop its formulas' results, and often its charts, so the
new cells are spliced into the sheet's XML and every other byte is copied.
"""

import posixpath
import re
import warnings
import zipfile
from collections import defaultdict
from collections.abc import Iterator
from datetime import date, datetime, time, timedelta
from pathlib import Path
from typing import IO, Any
from xml.etree import ElementTree
from xml.sax.saxutils import escape

import numpy as np
import pandas as pd
from xlsxwriter.utility import xl_rowcol_to_cell

from missfit.errors import MissfitError
from missfit.tables.files.workbook import column_number
from missfit.tables.frames import native

_DATA = re.compile(r"<(\w+:|)sheetData\b[^>]*>(.*)</\1sheetData>", re.DOTALL)
_FORMULA = re.compile(r"<(\w+:)?f[\s/>]")
Element = tuple[str, str]  # its attributes and its content


def patch_workbook(
    source: Path,
    sheet: str,
    cells: pd.DataFrame,
    filled: pd.DataFrame,
    rows: np.ndarray,
    columns: np.ndarray,
    file: IO[bytes],
) -> None:
    """Copy `source` with what `filled` changes in `cells`, which lie at `rows` and `columns`."""
    changes: dict[int, dict[int, Any]] = defaultdict(dict)
    examples = {}  # by column, a row whose number format suits a new cell
    for column, label in zip(columns.tolist(), cells.columns, strict=True):
        old, new = (frame[label].to_numpy(object, na_value=None) for frame in (cells, filled))
        for at in np.flatnonzero((old != new) & pd.notna(new)):
            changes[int(rows[at])][column] = native(new[at])
        if len(same := np.flatnonzero((old == new) & pd.notna(old))):
            examples[column] = int(rows[same[0]])
    with zipfile.ZipFile(source) as old_zip, zipfile.ZipFile(file, "w") as new_zip:
        part, epoch = _locate(old_zip, sheet)
        for member in old_zip.infolist():
            content = old_zip.read(member)
            if member.filename == part and changes:
                content = _patched(content.decode(), changes, examples, epoch).encode()
            new_zip.writestr(member, content)


def _locate(archive: zipfile.ZipFile, sheet: str) -> tuple[str, datetime]:
    """The name of a sheet's XML in the archive, and the day from which its dates are counted."""
    try:
        book = ElementTree.fromstring(archive.read("xl/workbook.xml"))
        links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
        (entry,) = (e for e in book.iterfind(".//{*}sheet") if e.get("name") == sheet)
        (key,) = (value for name, value in entry.items() if name.endswith("}id"))
        (target,) = (link.attrib["Target"] for link in links if link.get("Id") == key)
    except (KeyError, ValueError, ElementTree.ParseError):
        raise MissfitError("This workbook cannot be changed in place. Write a .csv file.") from None
    is_1904 = any(e.get("date1904") in ("1", "true") for e in book.iterfind("{*}workbookPr"))
    part = posixpath.normpath(posixpath.join("/xl", target)).lstrip("/")
    return part, datetime(1904, 1, 1) if is_1904 else datetime(1899, 12, 30)


def _patched(
    xml: str, changes: dict[int, dict[int, Any]], examples: dict[int, int], epoch: datetime
) -> str:
    data = _DATA.search(xml)
    assert data  # the sheet was read, and has rows
    prefix, rows, n_formulas = data[1], dict(_elements(data[2], f"{data[1]}row")), 0
    styles = {
        column: _style(dict(_elements(rows.get(row, ("", ""))[1], f"{prefix}c")).get(column))
        for column, row in examples.items()
    }
    for row, values in changes.items():
        attributes, content = rows.get(row, (f' r="{row + 1}"', ""))
        cells = dict(_elements(content, f"{prefix}c"))
        for column, value in values.items():
            if column in cells and _FORMULA.search(cells[column][1]):
                n_formulas += 1
                continue
            own, usual = _style(cells.get(column)), styles.get(column, "")
            # Only its format makes a number a date, and an empty cell's may be any.
            style = usual or own if isinstance(value, date | time | timedelta) else own or usual
            kind, inner = _stored(value, epoch)
            place = f' r="{xl_rowcol_to_cell(row, column)}"'
            cells[column] = place + style + kind, re.sub("(</?)", rf"\1{prefix}", inner)
        rows[row] = re.sub(r"\sspans=\S+", "", attributes), _joined(cells, f"{prefix}c")
    if n_formulas:
        warnings.warn(
            f"{n_formulas:,} gap(s) are the results of formulas, which were kept in place of "
            "their fills. Write a .csv file to have those filled too.",
            stacklevel=2,
        )
    return xml[: data.start(2)] + _joined(rows, f"{prefix}row") + xml[data.end(2) :]


def _elements(xml: str, tag: str) -> Iterator[tuple[int, Element]]:
    """A sheet's rows or a row's cells, by their place from 0. One that names none is the next."""
    at = -1
    for found in re.finditer(rf"<{tag}(\s[^>]*?|)(?:/>|>(.*?)</{tag}>)", xml, re.DOTALL):
        if place := re.search(r"""\sr=["']([A-Za-z]*)(\d+)""", found[1]):
            at = (column_number(place[1].encode()) or int(place[2])) - 1
        else:
            at += 1
        yield at, (found[1], found[2] or "")


def _joined(elements: dict[int, Element], tag: str) -> str:
    return "".join(f"<{tag}{a}>{content}</{tag}>" for _, (a, content) in sorted(elements.items()))


def _style(cell: Element | None) -> str:
    found = cell and re.search(r"""\ss=["']\d+["']""", cell[0])
    return found[0] if found else ""


def _stored(value: Any, epoch: datetime) -> Element:
    """A value's type attribute and content. Text is never a formula."""
    if isinstance(value, time):
        value = datetime.combine(epoch, value)
    if isinstance(value, date):
        value = pd.Timestamp(value).to_pydatetime() - epoch
    if isinstance(value, timedelta):
        value = value / timedelta(days=1)
    if isinstance(value, bool):
        return ' t="b"', f"<v>{value:d}</v>"
    if isinstance(value, int | float):
        return "", f"<v>{value!r}</v>"
    text = re.sub(r"[\0-\x08\x0b-\x1f]", lambda c: f"_x{ord(c[0]):04X}_", escape(str(value)))
    return ' t="inlineStr"', f'<is><t xml:space="preserve">{text}</t></is>'
