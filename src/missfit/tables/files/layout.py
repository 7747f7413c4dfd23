"""Where a table starts among a file's rows, and what its columns are called."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from datetime import date
from itertools import accumulate, pairwise, zip_longest
from typing import Any, NamedTuple

import pandas as pd

from missfit.errors import MissfitError
from missfit.tables.frames import TEXT, distinct_names, listing
from missfit.tables.gaps import GAPS_AMONG_NUMBERS
from missfit.tables.limits import MOST_COLUMNS, check_limit
from missfit.tables.options import ORIGIN

HEAD_ROWS = 100  # in which the header is looked for
Row = Sequence[str]

_VALUE = re.compile(r"[-+]?[.,]?\d[\d.,:/ eE+-]*")
_FRACTION = re.compile(r"-?\d*[.,]\d+")
_PLAIN = re.compile(r"-?(\d+[.,]?|\d*[.,]\d+)")
_INDEX_NAMES = ("", "Unnamed: 0", "__index_level_0__")


class Header(NamedTuple):
    names: list[str]
    rows: list[Row]  # as the file has them: none, one or two
    end: int  # the index of the first row below


def is_value(cell: str) -> bool:
    """Whether a cell is a number or a date, rather than a name."""
    return bool(_VALUE.fullmatch(cell.strip()))


def read_header(rows: Sequence[Row], has_header: bool | None) -> Header:
    """The names that a file's first rows give its columns. `has_header` is what the user said."""
    at = find_header(rows)
    check_limit(len(rows[at]), MOST_COLUMNS, "columns")
    if has_header is False:
        start = next((i for i, row in enumerate(rows[:at]) if not _is_title(row, rows[at])), at)
        return Header([f"column_{j + 1}" for j in range(len(rows[at]))], [], start)
    for top in range(max(at - 1, 0), min(at + 1, len(rows) - 1)):
        if names := _joined(rows[top:], is_lower_a_header=top < at):
            return Header(names, list(rows[top : top + 2]), top + 2)
    if not has_header and _is_a_record(rows[at], rows[at + 1 :]):
        raise MissfitError(
            f"Its first row ({listing(rows[at], 5)}) looks like a record, not like column names. "
            "Give --no-header if it is one, or --header if these are the names (header= in Python)."
        )
    return Header(list(rows[at]), [rows[at]], at + 1)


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


def _is_title(row: Row, full: Row) -> bool:
    is_text = not any(map(is_value, row)) and not "".join(row[1:]).strip()
    return is_text or len(row) != len(full) or _is_note(row)


def _joined(rows: Sequence[Row], is_lower_a_header: bool) -> list[str]:
    """The names of a header in two rows, whose upper names each span some columns; else none."""
    upper, lower = ([cell.strip() for cell in row] for row in rows[:2])
    if len(upper) != len(lower) or not any(upper) or _is_note(upper) or len(rows) < 3:
        return []
    spans = list(accumulate(upper, lambda last, name: name or last, initial=""))[1:]
    pairs = zip(spans, upper, lower, strict=True)
    names = [f"{span} {low}".strip() if low else up for span, up, low in pairs]
    named = [name for name in names if name]
    under = [
        [low for s, low in zip(spans, lower, strict=True) if s == span and low]
        for span in [span for span, n in Counter(spans).items() if span and n > 1][:50]
    ]
    if len(set(named)) < len(named) or not any(len(group) > 1 for group in under):
        return []
    repeats = any(len(a) > 1 and a == b for a, b in pairwise(under))  # 2019, 2020, 2019, 2020
    if repeats and (is_lower_a_header or not _is_a_record(lower, rows[2:])):
        return names
    needs_upper = not is_lower_a_header or len(set(filter(None, lower))) < len(named)
    are_names = sum(map(bool, upper)) > 1 and not any(map(is_value, upper))
    return names if needs_upper and are_names and _names_the_values_below(rows[1:]) else []


def _is_a_record(top: Row, below: Sequence[Row]) -> bool:
    """Whether more of a row's cells are like the cells below them than not."""
    top = [cell.strip() for cell in top]
    numbers = [_number(cell) for cell in top if _PLAIN.fullmatch(cell)]
    if _are_a_scale(numbers):
        return False
    below = [row for row in below if [cell.strip() for cell in row[:5]] != top[:5]] or below
    votes = []
    for name, *cells in zip_longest(top, *below, fillvalue=""):
        if name in GAPS_AMONG_NUMBERS:
            continue
        cells = [cell for cell in map(str.strip, cells) if cell not in GAPS_AMONG_NUMBERS]
        if _PLAIN.fullmatch(name):
            values = [_number(cell) for cell in cells if _PLAIN.fullmatch(cell)]
            low, high = min(values, default=0), max(values, default=0)
            is_near = bool(values) and 2 * low - high <= _number(name) <= 2 * high - low
            votes.append(is_near or bool(_FRACTION.fullmatch(name)))
        elif 2 * sum(map(is_value, cells)) > len(cells) and name not in cells:
            if not re.match(r"\W?\d", name):
                return False
            votes.append(is_value(name))
        elif 1 < len(set(cells)) <= len(cells) / 2 or (name in cells and len(set(cells)) > 1):
            votes.append(name in cells)
    # One column may be called after a level of its own, as `smoker` is.
    return 2 * sum(votes) > len(votes) and (sum(votes) > 1 or 2 * len(numbers) >= len(top))


def _number(cell: str) -> float:
    return float(cell.replace(",", "."))


def _are_a_scale(numbers: list[float]) -> bool:
    """Whether they run as names do: positions, years, or the wavelengths above a spectrum."""
    steps = [b - a for a, b in pairwise(numbers)]
    if not numbers or not (all(step > 0 for step in steps) or all(step < 0 for step in steps)):
        return False
    if len(numbers) > 4:  # a record's five numbers are in order once in 60 times
        return True
    are_years = all(1800 <= number <= 2100 for number in numbers)
    are_even = len(set(steps)) == 1 and (len(steps) > 1 or steps == [1])
    return all(map(float.is_integer, numbers)) and (are_years or are_even or numbers == [0])


def whole(cell: Any) -> Any:
    return int(cell) if isinstance(cell, float) and cell.is_integer() and abs(cell) < 1e15 else cell


def typed_column(cells: list[Any]) -> pd.Series:
    """Python objects as a column of the one type that they share, if they do."""
    cells = [None if cell == "" else whole(cell) for cell in cells]
    kinds = {type(cell) for cell in cells} - {type(None)}
    if kinds and all(issubclass(kind, date) for kind in kinds):
        return pd.Series(cells, dtype="datetime64[us]")
    if kinds <= {int, float} and all(abs(cell) < 2**63 for cell in cells if type(cell) is int):
        return pd.Series(
            cells, dtype=float if kinds != {int} else "Int64" if None in cells else int
        )
    return pd.Series(cells, dtype=TEXT if kinds == {str} else object)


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


def _stripped(cells: pd.Series) -> pd.Series:
    return cells.astype(TEXT).fillna("").str.strip()
