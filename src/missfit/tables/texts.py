"""A column's cells as Arrow text, on which the number and date readers work in bulk."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from missfit.arrays import Mask, Vector
from missfit.errors import MissfitError
from missfit.tables.gaps import GAPS_AMONG_NUMBERS
from missfit.tables.options import ReadOptions, origin

Texts: TypeAlias = pa.Array  # of strings, with null for a gap
StyleFinder = Callable[[Texts], set[str]]
FIRST_LOOK = 16  # cells that are tried before a whole column is
CLUE_ROWS = 2000
_SPACE_BYTES = b" \t\n\r\xc2\xe2\xe3"  # the last three start the wider spaces in UTF-8


class CellTypeError(MissfitError, TypeError):
    """A cell holds a container. scikit-learn expects a TypeError for that."""


@dataclass(frozen=True)
class Parsed:
    """Text read as numbers or as dates."""

    values: Vector  # NaN for a gap or a word
    words: Texts  # the cells that are neither gaps nor readable
    style: str = ""  # dmy or mdy; or the decimal mark, then the thousands mark if one occurs
    unit: str = ""


@dataclass(frozen=True)
class Clues:
    """What settles the cells that could be read in two ways: 1,234 and 01/02/2020."""

    frame: pd.DataFrame
    options: ReadOptions
    separator: str  # of the table's file, if that is text
    is_chunk: bool  # the file has more rows than these
    at_fit: str = ""  # the style of the column being read
    told_at_fit: bool = False
    _shown: dict[StyleFinder, set[str]] = field(default_factory=dict)

    @classmethod
    def of(cls, frame: pd.DataFrame, options: ReadOptions | None = None) -> "Clues":
        noted = origin(frame)
        options = ReadOptions(**noted.get("options", {})) | options
        return cls(frame, options, noted.get("separator") or "", noted.get("is_chunk", False))

    def elsewhere(self, find: StyleFinder) -> set[str]:
        """The styles that the table's text shows, all columns taken together."""
        if find not in self._shown:
            text = self.frame.iloc[:CLUE_ROWS].select_dtypes([object, "string"]).to_numpy(object)
            cells = {cell for cell in text.ravel() if isinstance(cell, str)}
            self._shown[find] = find(cleaned(pa.array(cells, pa.large_string())))
        return self._shown[find]

    def choose(self, own: set[str], told: str | None, at_fit: str, find: StyleFinder) -> str:
        """A column's style, given those that its `own` cells show; "" where that is in doubt."""
        if len(own) == 1:
            # Another chunk, with no telling cell, would be read as at fit and so misread.
            changed = self.is_chunk and not told and at_fit and at_fit not in own
            return "" if changed else min(own)
        if told or own:
            return told or ""
        if at_fit and self.told_at_fit:
            return at_fit
        others = self.elsewhere(find)
        if at_fit:
            return at_fit if at_fit in others or not others else ""
        return min(others) if len(others) == 1 else ""


def as_texts(cells: pd.Series) -> Texts:
    if not isinstance(cells.dtype, pd.StringDtype):
        pairs = zip(cells.tolist(), cells.isna().tolist(), strict=True)
        return pa.array([None if gap else _as_text(cell) for cell, gap in pairs], pa.large_string())
    texts = pa.array(cells.array, pa.large_string(), from_pandas=True)
    return texts.combine_chunks() if isinstance(texts, pa.ChunkedArray) else texts


def cleaned(texts: Texts, gaps: tuple[str, ...] = ()) -> Texts:
    """Each cell trimmed, and null if it is one of `gaps` or a usual spelling of a gap."""
    if may_hold(texts, _SPACE_BYTES):
        texts = pc.utf8_trim_whitespace(texts)
    # The look-up costs as much as parsing does, and no usual spelling ends in a digit.
    doubtful = np.arange(len(texts)) if gaps else np.flatnonzero(~_ends_in_digit(texts))
    kept = np.ones(len(texts), bool)
    kept[doubtful] = pc.invert(pc.is_in(texts.take(doubtful), _gap_spellings(gaps)))
    return only(texts, kept)


def _ends_in_digit(texts: Texts) -> Mask:
    _, offsets, data = texts.buffers()
    ends = np.frombuffer(offsets, np.int64)[texts.offset :][: len(texts) + 1]
    if not data.size:
        return np.zeros(len(texts), bool)
    last = np.frombuffer(data, np.uint8)[ends[1:] - 1]
    return (last - ord("0") < 10) & (ends[1:] > ends[:-1])


@cache
def _gap_spellings(extra: tuple[str, ...]) -> Texts:
    return pa.array([*GAPS_AMONG_NUMBERS, *extra], pa.large_string())


def _as_text(cell: Any) -> str:
    if isinstance(cell, float | np.floating):
        text = repr(float(cell))
        # A fourth decimal keeps a true number from being taken for thousands.
        return text + "0" if text[-4:-3] == "." else text
    return cell.decode(errors="replace") if isinstance(cell, bytes) else str(cell)


def only(texts: Texts, kept: Any) -> Texts:
    if texts.offset:  # Arrow 18's `if_else` garbles the text of a slice
        texts = pa.concat_arrays([texts])
    return pc.if_else(kept, texts, pa.scalar(None, texts.type))


def matches(texts: Texts, pattern: str) -> Mask:
    return pc.match_substring_regex(texts, pattern).fill_null(False).to_numpy(zero_copy_only=False)


def any_match(texts: Texts, pattern: str) -> bool:
    # Arrow compiles a pattern anew in each call, which costs more than a few cells in Python.
    first = texts[:FIRST_LOOK].to_pylist()
    found = any(text and re.search(pattern, text, re.ASCII) for text in first)
    return found or (len(texts) > FIRST_LOOK and bool(matches(texts, pattern).any()))


def may_hold(texts: Texts, marks: bytes) -> bool:
    """Whether any of `marks` is among a column's bytes, which include those of its gaps."""
    data = texts.buffers()[2].to_pybytes()
    return any(mark in data for mark in marks)


def cast_all(texts: Texts, kind: pa.DataType) -> pa.Array | None:
    """`texts` as `kind`, or None unless every cell is one."""
    try:
        texts[:FIRST_LOOK].cast(kind)  # a cast is slow to fail on a long column
        return texts.cast(kind)
    except pa.ArrowInvalid:
        return None


def spread(of_distinct: Vector, encoded: pa.DictionaryArray) -> Vector:
    """Give each cell the value that was found for its distinct text."""
    return np.append(of_distinct, np.nan)[encoded.indices.fill_null(-1).to_numpy()]
