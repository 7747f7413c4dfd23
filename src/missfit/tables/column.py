"""One column's reading, frozen at fit: cells to floats."""

import warnings
from collections.abc import Hashable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal

import numpy as np
import pandas as pd

from missfit.arrays import Vector
from missfit.errors import MissfitError
from missfit.tables.dates import day_of, days_of, parse_dates, stamps_of
from missfit.tables.frames import listing
from missfit.tables.levels import Distinct, Level, LevelCodes, tidied
from missfit.tables.limits import LARGEST_NUMBER
from missfit.tables.numbers import parse_numbers
from missfit.tables.options import spellings_for
from missfit.tables.texts import CellTypeError, Clues, Parsed, as_texts, cleaned, matches

Kind = Literal["number", "category", "date"]
FEW_WORDS = 5
BOUND = "^[<>≤≥]"

_HOLDS = {
    **dict.fromkeys(["integer", "floating", "mixed-integer-float", "decimal", "empty"], "number"),
    **dict.fromkeys(["datetime", "datetime64", "date"], "date"),
    **dict.fromkeys(["boolean", "categorical"], "category"),
}


def held_kind(cells: pd.Series, name: str) -> str:
    """The kind that the cells' own type gives them, or "text" where they have to be read."""
    if cells.dtype.kind in "iufm":
        return "number"
    if cells.dtype.kind == "M":
        return "date"
    if isinstance(cells.dtype, pd.ArrowDtype):
        cells = cells.astype(object)
    held = pd.api.types.infer_dtype(cells, skipna=True)
    if held == "complex":
        raise MissfitError(f"Complex data not supported: column {name!r}.")
    if held.startswith(("mixed", "unknown")):
        for cell in cells:
            if not isinstance(cell, Hashable):
                raise CellTypeError(
                    f"Column {name!r} holds a {type(cell).__name__}, but each cell of the table "
                    "argument must be a string, a date or a number."
                )
    return _HOLDS.get(held, "text")


def unreadable(parsed: Parsed) -> bool:
    """Whether the words are too many for strays, so that the column is in some other form."""
    read = np.count_nonzero(~np.isnan(parsed.values))
    garbled = matches(parsed.words, r"\d") & ~matches(parsed.words, BOUND)
    return bool(garbled.sum() > read or (not read and len(parsed.words.unique()) > FEW_WORDS))


def words_note(parsed: Parsed, kind: str) -> str:
    words = listing(sorted(parsed.words.unique().to_pylist()), 3)
    return f"Read as gaps, since they are not {kind}s: {len(parsed.words):,} cell(s) ({words})."


@dataclass(frozen=True)
class Column:
    """How one column of the matrix is read from a table."""

    label: Any  # the source column's, as given
    name: str
    kind: Kind
    levels: tuple[Level, ...] = ()
    notes: tuple[str, ...] = ()
    position: int = 0  # the source column's, in the table at fit
    gaps: tuple[str, ...] = ()  # spellings beyond the usual ones
    style: str = ""  # of its numbers or dates at fit, as in `Parsed`
    told: bool = False  # the user gave the style
    separator: str = ""  # of its file at fit
    unit: str = ""
    lenient: bool = False  # any word is a gap: it was empty at fit, or the user calls it numbers
    has_time: bool = False  # a date with times of day
    part: str = ""  # month, weekday or hour, for a number that is derived from a date

    def check(self) -> None:
        if self.kind not in ("number", "category", "date"):
            raise ValueError(f"unknown kind of column {self.kind!r}")
        if bool(self.levels) != (self.kind == "category"):
            raise ValueError("categories, and no other columns, have levels")
        if self.part not in ("", "month", "weekday", "hour") or self.position < 0:
            raise ValueError("a column's source is not valid")
        if not all(isinstance(t, str) for t in (self.name, self.style, self.unit, *self.gaps)):
            raise ValueError("a column's name and spellings must be text")
        hash((self.label, self.levels))

    @cached_property
    def is_plain(self) -> bool:
        """Whether a typed number is read as it is."""
        return self.kind == "number" and not self.gaps and not self.part

    @cached_property
    def codes(self) -> LevelCodes:
        return LevelCodes(self.levels, self.gaps)

    def read(self, cells: pd.Series, clues: Clues) -> Vector:
        """The source column as floats: numbers, level codes or days."""
        return self.parse(cells, clues)[0]

    def read_few(self, cells: list[Any]) -> list[float] | None:
        """`read` for a few cells of the plainest types, and None if one is of another."""
        values = []
        for cell in cells:
            if cell is None or cell is pd.NA or cell is pd.NaT:
                values.append(np.nan)
            elif self.kind == "category" and isinstance(cell, str | int | float):
                values.append(self.codes.of(cell) if cell == cell else np.nan)
            elif self.kind == "date" and isinstance(cell, pd.Timestamp):
                values.append(day_of(cell))
            elif type(cell) in (int, float) and self.is_plain:
                values.append(cell if abs(cell) <= LARGEST_NUMBER else np.nan)
            else:
                return None
        return values

    def parse(self, cells: pd.Series, clues: Clues) -> tuple[Vector, Parsed | None]:
        """`read`, and what was found in the cells if they are numbers or dates as text."""
        gaps = self.gaps + spellings_for(self.label, clues.options.gaps)
        held = held_kind(cells, self.name)
        if self.kind == "category":
            codes = self.codes if gaps == self.gaps else LevelCodes(self.levels, gaps)
            return codes.of_all(Distinct.of(cells)), None
        is_date = self.kind == "date" or bool(self.part)
        if is_date and held == "date":
            return days_of(cells), None
        if not is_date and (held == "number" or cells.dtype.kind == "b"):
            return without_gaps_by_value(typed_numbers(cells), gaps), None
        texts = cleaned(as_texts(cells), gaps)
        # A file with another separator was saved in another way, and has to speak for itself.
        if len({self.separator, clues.separator} - {""}) < 2:
            clues = replace(clues, at_fit=self.style, told_at_fit=self.told)
        if is_date:
            parsed = parse_dates(texts, self.name, clues)
        else:
            parsed = parse_numbers(texts, self.name, clues, self.unit)
        if len(parsed.words) and not self.lenient:
            kind = "date" if is_date else "number"
            if unreadable(parsed):
                raise MissfitError(
                    f"Column {self.name!r} held {kind}s at fit, but here it has "
                    f"{listing(parsed.words.unique().to_pylist(), 3)}. Write them as {kind}s, or "
                    "name those that are gaps with --gap."
                )
            warnings.warn(f"Column {self.name!r}: {words_note(parsed, kind)}", stacklevel=2)
        return without_gaps_by_value(parsed.values, () if is_date else gaps), parsed

    def typed(self, values: Vector) -> Any:
        """Floats as the array that `read_table` shows."""
        if self.kind == "category":
            codes = np.where(values < len(self.levels), values, -1).astype(np.int64)
            return pd.Categorical.from_codes(codes, list(tidied(self.levels)))
        if self.kind == "date":
            return stamps_of(values)
        whole = (values == np.floor(values)).all() and (np.abs(values) < 2**53).all()
        return values.astype(np.int64) if whole else values


def typed_numbers(cells: pd.Series) -> Vector:
    if cells.dtype.kind == "m":
        cells = cells.dt.total_seconds()
    return cells.to_numpy(np.float64, na_value=np.nan)


def without_gaps_by_value(values: Vector, gaps: tuple[str, ...]) -> Vector:
    """`values` with NaN for infinities, huge magnitudes and the numbers among `gaps`."""
    is_gap = np.abs(values) > LARGEST_NUMBER
    if gaps:
        spelled = [gap.replace(",", ".") for gap in gaps]
        is_gap |= np.isin(values, pd.to_numeric(spelled, errors="coerce"))
    return np.where(is_gap, np.nan, values) if is_gap.any() else values
