"""Where a table starts among a file's rows, and what its columns are called."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from missfit.errors import MissfitError
from missfit.tables.frames import distinct_names, listing
from missfit.tables.gaps import GAPS_AMONG_NUMBERS
from missfit.tables.options import ORIGIN, ReadOptions

HEAD_ROWS = 100  # in which the header is looked for
Row = Sequence[str]

_VALUE = re.compile(r"[-+]?[.,]?\d[\d.,:/ eE+-]*")
_FRACTION = re.compile(r"-?\d*[.,]\d+")
_TOTAL = re.compile(r"((grand )?totals?|sum|summe|gesamt):?", re.IGNORECASE)
_INDEX_NAMES = ("", "Unnamed: 0", "__index_level_0__")


def is_value(cell: str) -> bool:
    """Whether a cell is a number or a date, rather than a name."""
    return bool(_VALUE.fullmatch(cell.strip()))


def find_header(rows: Sequence[Row]) -> int:
    """The index of the header, which may follow a title, notes and blank rows."""
    filled = [sum(map(bool, map(str.strip, row))) for row in rows]
    widest = max(filled, default=0)
    if not widest:
        raise MissfitError("It is empty.")
    # A saved index has no name, so its header is one short of the rows below it.
    first_full = next(
        at
        for at, (row, n) in enumerate(zip(rows, filled, strict=True))
        if n == widest or (n and n == widest - 1 == len(row) - 1 and not row[0].strip())
    )
    if not any(filled[:first_full]) or _names_the_values_below(rows[first_full:]):
        return first_full
    # That may be a row of data, under a header in which some names are empty.
    above = [at for at in range(first_full) if 2 * filled[at] > widest and filled[at + 1]]
    return next((at for at in above if not _is_note(rows[at])), first_full)


def _names_the_values_below(rows: Sequence[Row]) -> bool:
    top, *below = rows
    if any(map(is_value, top)):
        return False
    for at, name in enumerate(top):
        cells = [row[at] for row in below[:20] if len(row) > at]
        cells = [cell for cell in cells if cell.strip() not in GAPS_AMONG_NUMBERS]
        if cells and name.strip() not in GAPS_AMONG_NUMBERS and all(map(is_value, cells)):
            return True
    return False


def _is_note(row: Row) -> bool:
    return row[0].startswith("#") or row[0].rstrip().endswith(":")


def check_header(header: Row) -> None:
    names = [cell.strip() for cell in header if cell.strip()]
    fractions = [name for name in names if _FRACTION.fullmatch(name)]
    if fractions and 2 * sum(map(is_value, names)) >= len(names):
        numbers = [float(name.replace(",", ".")) for name in fractions]
        rising = len(set(numbers)) > 4 and numbers in (sorted(numbers), sorted(numbers)[::-1])
        if not rising:  # as the wavelengths above a spectrum are
            raise MissfitError(
                f"Its first row ({listing(names, 5)}) holds values. Add a row of column names."
            )


def labelled(frame: pd.DataFrame, header: Row, **noted: Any) -> pd.DataFrame:
    """Name the columns, distinctly and as pandas would, and note what `origin` describes."""
    names = [unicodedata.normalize("NFC", name.strip()) for name in header]
    labels = distinct_names(name or f"Unnamed: {at}" for at, name in enumerate(names))
    frame.columns = pd.Index(labels)
    noted["header"] = {new: old for new, old in zip(labels, header, strict=True) if new != old}
    frame.attrs[ORIGIN] = noted
    return frame


def without_margins(frame: pd.DataFrame) -> pd.DataFrame:
    """Drop the columns with neither a name nor a cell, and note a saved row index."""
    noted = frame.attrs[ORIGIN]
    unnamed = [label for label, name in noted["header"].items() if not name.strip()]
    empty = [label for label in unnamed if not _stripped(frame[label]).any()]
    frame = frame.drop(columns=empty) if empty else frame
    for label in frame.columns:
        name = noted["header"].get(label, label).strip()
        if name in _INDEX_NAMES or label == "__index_level_0__":
            cells = _stripped(frame[label])
            cells = cells[cells != ""]
            is_first = label == frame.columns[0] or name == "__index_level_0__"
            is_index = cells.is_unique and not cells.str.fullmatch(_FRACTION.pattern).any()
            if is_first and frame.shape[1] > 1 and (is_index or name):
                frame.attrs[ORIGIN]["index"] = label
    return frame


def check_edge_rows(frame: pd.DataFrame, options: ReadOptions) -> None:
    """Refuse a row of units or of totals, which would be learned from as if it were a record."""
    if len(frame) < 3:
        return
    gaps = _all_gaps(options)
    top = _as_row(frame.iloc[0], gaps)
    if not any(map(is_value, top)):
        below = (_as_row(row, gaps) for row in frame[1:8].to_numpy(object))
        columns = (list(filter(None, cells)) for cells in zip(*below, strict=True))
        over_values = {
            cell
            for at, (cell, cells) in enumerate(zip(top, columns, strict=True))
            if cell and cell[0] not in "<>" and cells and all(map(is_value, cells))
            if not frame.iloc[1:, at].isin([cell]).any()
        }
        if len(over_values) > 1 or (over_values and sum(map(bool, top)) == 1 < len(top)):
            raise MissfitError(
                f"The row below its header has words above numbers ({listing(sorted(over_values))})"
                ". If they are units or labels, remove that row; if gaps, name them with --gap."
            )
    if label := _total_label(frame, gaps):
        raise _totals_error(label)


def check_last_row_is_no_sum(frame: pd.DataFrame, options: ReadOptions) -> None:
    """Refuse a row of totals among new rows, where its name alone may well be a known level."""
    if len(frame) >= 3 and (label := _total_label(frame, _all_gaps(options))):
        with_points = frame.astype(str).replace(",", ".", regex=True)
        numbers = with_points.apply(pd.to_numeric, errors="coerce")
        rest, last = numbers[:-1], numbers.iloc[-1]
        if (np.isclose(rest.sum(), last, rtol=1e-3) & (rest.abs().gt(0).sum() > 1)).any():
            raise _totals_error(label)


def _all_gaps(options: ReadOptions) -> frozenset[str]:
    return GAPS_AMONG_NUMBERS | {entry.rpartition("=")[2] for entry in options.gaps}


def _total_label(frame: pd.DataFrame, gaps: frozenset[str]) -> str:
    label = next(filter(None, _as_row(frame.iloc[-1], gaps)), "")
    return label if _TOTAL.fullmatch(label) and frame.isin([label]).sum().sum() == 1 else ""


def _totals_error(label: str) -> MissfitError:
    return MissfitError(f"Its last row, {label!r}, sums up the others. Remove that row.")


def _as_row(cells: Iterable[Any], gaps: frozenset[str]) -> Row:
    texts = (str(cell).strip() for cell in cells)
    return ["" if text in gaps else text for text in texts]


def _stripped(cells: pd.Series) -> pd.Series:
    return cells.astype(str).fillna("").str.strip()
