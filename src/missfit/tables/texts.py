"""A column's cells as Arrow text, on which the number and date readers work in bulk."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from functools import cache
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from missfit.arrays import Mask, Vector
from missfit.errors import MissfitError
from missfit.tables.gaps import GAPS_AMONG_NUMBERS
from missfit.tables.options import ReadOptions, origin

Texts = pa.Array  # of strings, with null for a gap
FIRST_LOOK = 64  # cells that are tried before a whole column is
CLUE_ROWS = 2000


class CellTypeError(MissfitError, TypeError):
    """A cell holds a container. scikit-learn expects a TypeError for that."""


@dataclass(frozen=True)
class Parsed:
    """Text read as numbers or as dates."""

    values: Vector  # NaN for a gap or a word
    words: Texts  # the cells that are neither gaps nor readable
    style: str = ""  # the decimal mark or date order, where the cells have one
    unit: str = ""


@dataclass
class Clues:
    """What a table as a whole says about cells that could be read in two ways."""

    frame: pd.DataFrame
    options: ReadOptions
    separator: str | None
    _styles: dict[Callable[[Texts], set[str]], set[str]] = field(default_factory=dict)

    @classmethod
    def of(cls, frame: pd.DataFrame, options: ReadOptions | None = None) -> "Clues":
        noted = origin(frame)
        return cls(frame, ReadOptions(**noted.get("options", {})) | options, noted.get("separator"))

    def styles(self, shown_by: Callable[[Texts], set[str]]) -> set[str]:
        """The styles that `shown_by` finds in the table's text, all columns taken together."""
        if shown_by not in self._styles:
            cells = self.frame.iloc[:CLUE_ROWS].select_dtypes([object, "string"]).to_numpy(object)
            texts = pd.Series([cell for cell in cells.ravel() if isinstance(cell, str)], dtype=str)
            self._styles[shown_by] = shown_by(as_texts(texts))
        return self._styles[shown_by]


def as_texts(cells: pd.Series, gaps: Collection[str] = ()) -> Texts:
    """Each cell as trimmed text, and null if it is one of `gaps` or a usual spelling of a gap."""
    if not isinstance(cells.dtype, pd.StringDtype):
        cells = cells.astype(object).map(_as_text, na_action="ignore")
    texts = pa.array(cells, pa.large_string(), from_pandas=True)
    if isinstance(texts, pa.ChunkedArray):
        texts = texts.combine_chunks()
    texts = pc.utf8_trim_whitespace(texts)
    is_gap = pc.is_in(texts, _gap_spellings(tuple(gaps)))
    return only(texts, pc.invert(is_gap)) if is_gap.true_count else texts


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
    return pc.if_else(kept, texts, pa.scalar(None, texts.type))


def matches(texts: Texts, pattern: str) -> Mask:
    return pc.match_substring_regex(texts, pattern).fill_null(False).to_numpy(zero_copy_only=False)


def any_match(texts: Texts, pattern: str) -> bool:
    parts = (texts[:FIRST_LOOK], texts[FIRST_LOOK:])
    return any(len(part) and pc.match_substring_regex(part, pattern).true_count for part in parts)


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
