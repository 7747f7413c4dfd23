"""One column's reading, frozen at fit: cells to floats."""

import re
import warnings
from collections.abc import Hashable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal

import numpy as np
import pandas as pd

from missfit.arrays import Vector
from missfit.errors import MissfitError
from missfit.tables.dates import (
    POSIX_FIRST_YEAR,
    calendar_part,
    day_of,
    days_of,
    parse_dates,
    stamps_of,
)
from missfit.tables.frames import listing
from missfit.tables.gaps import gap_codes
from missfit.tables.levels import Distinct, Level, LevelCodes, tidied
from missfit.tables.limits import LARGEST_NUMBER
from missfit.tables.numbers import BOUND, parse_numbers
from missfit.tables.options import spellings_for
from missfit.tables.texts import CellTypeError, Clues, Parsed, as_texts, cleaned, matches

Kind = Literal["number", "category", "date"]
FEW_WORDS = 5
CALENDAR = ("month", "weekday", "hour")
CODE, TEXT = "code", "text"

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
    # For a derived number: one of `CALENDAR`; `CODE` for which code was there; or `TEXT` for a
    # place that a model fills with a `component` of the cell's text.
    part: str = ""
    gap_codes: tuple[float, ...] = ()  # numbers or days that stand for a gap
    reads_bounds: bool = False  # <5 is the number 5, and not a gap
    first_year: int = POSIX_FIRST_YEAR  # of the hundred that two digits stand for
    component: int = 0

    def check(self) -> None:
        if self.kind not in ("number", "category", "date"):
            raise ValueError(f"unknown kind of column {self.kind!r}")
        # A category without levels tells only whether a cell is filled.
        if self.levels and self.kind != "category":
            raise ValueError("only categories have levels")
        if self.part not in ("", CODE, TEXT, *CALENDAR) or self.position < 0:
            raise ValueError("a column's source is not valid")
        if not all(isinstance(t, str) for t in (self.name, self.style, self.unit, *self.gaps)):
            raise ValueError("a column's name and spellings must be text")
        hash((self.label, self.levels))

    @cached_property
    def is_plain(self) -> bool:
        """Whether a typed number is read as it is."""
        return self.kind == "number" and not self.gaps and self.part not in CALENDAR

    @property
    def holds(self) -> Kind:
        """The kind of the source column."""
        return "date" if self.part in CALENDAR else self.kind

    @cached_property
    def codes(self) -> LevelCodes:
        return LevelCodes(self.levels, self.gaps)

    def read(self, cells: pd.Series, clues: Clues) -> Vector:
        """The source column as floats: numbers, level codes or days."""
        values, parsed = self.parse(cells, clues)
        if parsed and len(parsed.words) and not self.lenient:
            warnings.warn(f"Column {self.name!r}: {words_note(parsed, self.holds)}", stacklevel=2)
        return values

    def derived(self, values: Vector) -> Vector:
        """What the matrix holds for the source column's `values`."""
        if self.part == CODE:
            return (values[:, None] == self.gap_codes) @ np.arange(1.0, len(self.gap_codes) + 1)
        if self.gap_codes:
            values = np.where(np.isin(values, self.gap_codes), np.nan, values)
        return calendar_part(values, self.part) if self.part in CALENDAR else values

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
        is_date = self.holds == "date"
        if is_date and held == "date":
            return without_days(days_of(cells), gaps), None
        if not is_date and (held == "number" or cells.dtype.kind == "b"):
            return without_gaps_by_value(typed_numbers(cells), gaps), None
        texts = cleaned(as_texts(cells), gaps)
        # A file with another separator was saved in another way, and has to speak for itself.
        if len({self.separator, clues.separator} - {""}) < 2:
            clues = replace(clues, at_fit=self.style, told_at_fit=self.told)
        if is_date:
            parsed = parse_dates(texts, self.name, clues, self.first_year)
        else:
            parsed = parse_numbers(texts, self.name, clues, self.unit, self.reads_bounds)
        if len(parsed.words) and not self.lenient and unreadable(parsed):
            raise MissfitError(
                f"Column {self.name!r} held {self.holds}s at fit, but here it has "
                f"{listing(parsed.words.unique().to_pylist(), 3)}. Write them as {self.holds}s, "
                "or name those that are gaps with --gap."
            )
        if is_date:
            return without_days(parsed.values, gaps), parsed
        return without_gaps_by_value(parsed.values, gaps), parsed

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
        is_gap |= np.isin(values, _numbers_among(gaps))
    return np.where(is_gap, np.nan, values) if is_gap.any() else values


def without_days(days: Vector, gaps: tuple[str, ...]) -> Vector:
    return np.where(np.isin(np.floor(days), _days_among(gaps)), np.nan, days) if gaps else days


def with_gap_codes(column: Column, values: Vector, not_gaps: tuple[str, ...]) -> Column:
    """`column` with the codes that its `values` show, but for those among the user's `not_gaps`."""
    if column.kind == "category":
        return column
    is_date = column.kind == "date"
    codes = gap_codes(values, are_days=is_date)
    if codes and (spared := spellings_for(column.label, not_gaps)):
        among = _days_among(spared) if is_date else _numbers_among(spared)
        codes = tuple(code for code in codes if (code // 1 if is_date else code) not in among)
    return replace(column, gap_codes=codes) if codes else column


def spelled(column: Column, value: float) -> str:
    """A number or a day as the flags --gap and --not-gap take it."""
    return str(np.datetime64(int(value // 1), "D")) if column.kind == "date" else f"{value:.15g}"


def _numbers_among(spellings: tuple[str, ...]) -> Vector:
    return pd.to_numeric([text.replace(",", ".") for text in spellings], errors="coerce")


def _days_among(spellings: tuple[str, ...]) -> list[int]:
    days = []
    for text in filter(re.compile(r"\d{4}-\d\d-\d\d").fullmatch, spellings):
        with suppress(ValueError):
            days.append(int(np.datetime64(text, "D").astype(int)))
    return days
