"""Which gaps of a table may be filled for people to read, and with what values."""

import re
from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from missfit.arrays import Integers, Mask, Matrix, Vector
from missfit.errors import MissfitError
from missfit.screening.roles import Role, Roles, is_identity
from missfit.screening.summary import odd_zeros_sentence, spelled_codes
from missfit.tables import Column, ReadOptions, Schema
from missfit.tables.column import spelled
from missfit.tables.frames import distinct_names
from missfit.tables.gaps import impossible_codes, zero_stands_apart
from missfit.tables.numbers import FEW_LEVELS
from missfit.tables.options import spellings_for
from missfit.tables.texts import Clues

LEAST_VALUES = 20  # to learn a column from, where its gaps far outnumber them
LEAST_SHARE = 0.05  # of values: a column that is emptier records something rare
EVENT_GAP_SHARE = 0.25  # a date that is missing this often is that of something yet to happen
NEARLY_ALL = 0.98  # allows for a few slips in typing
RISK_OF_CHANCE = 1e-3  # that chance alone leaves all the rows of some value without a column
MOST_DECIMALS = 12
_DAY_STEPS = (1, 1 / 24, 1 / 1440, 1 / 86_400)


@dataclass(frozen=True)
class Fillable:
    """The columns that an imputer may learn from, and the cells of them that it is to fill."""

    table: pd.DataFrame
    schema: Schema
    X: Matrix  # a column of codes holds their ranks, as a category
    levels: Integers
    wanted: Mask
    values: Matrix  # `X`, with the codes themselves
    roles: tuple[Role, ...]
    sentences: dict[str, str]  # what is filled and left, by the name of each column with gaps
    left: tuple[str, ...]  # the names of the columns that keep some
    warnings: tuple[str, ...]

    @classmethod
    def of(
        cls,
        table: pd.DataFrame,
        options: ReadOptions | None = None,
        only: Collection[Any] = (),
        skip: Collection[Any] = (),
    ) -> Self:
        """`only` names the columns to fill, whatever they hold, and `skip` those to leave."""
        for label in set(only) & set(skip):
            raise MissfitError(f"Column {label!r} is named by both --only and --skip.")
        read, options = Roles.of(table, options), Clues.of(table, options).options
        wanted, sentences, left, warnings = np.zeros(read.X.shape, bool), {}, [], []
        columns, usable = list(read.schema.columns), []
        for j, column in enumerate(columns):
            forced, values = column.label in only, read.X[:, j]
            no_measure = _why_not_learned(read, j, options)
            if not no_measure or (forced and read.cells.distinct[j]):
                usable.append(j)
                warnings += [f"Column {column.name!r}: {note}" for note in column.notes]
            columns[j], gaps, on_codes = _without_impossible_codes(column, read.raw[:, j], values)
            warnings += on_codes
            if not gaps.any():
                continue
            reason = ""
            if column.label in skip or (only and not forced):
                reason, gaps_left = "as asked", gaps
            elif forced and j in usable:
                gaps_left = np.zeros_like(gaps)
            elif cause := no_measure or _why_not_filled(column, values):
                reason, gaps_left = f"since {cause}", gaps
                reason += f"; --only {column.name!r} fills it" * bool(read.cells.distinct[j])
            else:
                reason, gaps_left = _gaps_with_a_meaning(read, j, table, options)
            wanted[:, j] = gaps & ~gaps_left
            n_left = (gaps & gaps_left).sum()
            sentences[column.name] = _sentence(column, wanted[:, j].sum(), n_left, reason)
            left += [column.name] * bool(n_left)
        measured = (j for j in usable if read.roles[j] == "measurement")
        if zeros := [columns[j].name for j in measured if zero_stands_apart(read.X[:, j])]:
            warnings.append(odd_zeros_sentence(zeros))
        X, levels = read.X.copy(), read.schema.levels.copy()
        for j in usable:
            if columns[j].kind == "number" and not columns[j].lenient and _are_levels(X[:, j]):
                levels[j] = read.cells.distinct[j]
                X[:, j] = np.where(np.isnan(X[:, j]), np.nan, read.cells.codes[:, j] - 1)
        return cls(
            table,
            replace(read.schema, columns=tuple(columns[j] for j in usable)),
            X[:, usable],
            levels[usable],
            wanted[:, usable],
            read.X[:, usable],
            tuple(read.roles[j] for j in usable),
            sentences,
            tuple(left),
            tuple(warnings),
        )

    @property
    def filled_columns(self) -> Integers:
        return np.flatnonzero(self.wanted.any(axis=0))

    def completed(self, filled: Matrix) -> pd.DataFrame:
        """The table with the wanted cells of `filled`, made to look like the cells around them."""
        if not self.wanted.any():
            return self.table
        return self.schema.fill_gaps(self.table, self.fills(filled))

    def emptied(self) -> pd.DataFrame:
        """The table with a true gap in each wanted cell, however the file spelled it."""
        table = self.table.copy()
        for j in self.filled_columns:
            at = self.schema.columns[j].position
            cells = table.iloc[:, at]
            whole = cells.convert_dtypes() if cells.dtype.kind in "iu" else cells
            table.isetitem(at, whole.mask(self.wanted[:, j]))
        return table

    def marks(self) -> pd.DataFrame:
        """A column NAME_filled for each column with fills: 1 in their rows, else 0."""
        taken = [str(label) for label in self.table.columns]
        names = [f"{self.schema.names[j]}_filled" for j in self.filled_columns]
        flags = self.wanted[:, self.filled_columns].astype(int)
        return pd.DataFrame(flags, self.table.index, distinct_names(taken + names)[len(taken) :])

    def fills(self, filled: Matrix) -> Matrix:
        """The wanted cells of `filled` as they are written, in a matrix like `values`."""
        fills = np.full(self.X.shape, np.nan)
        for j in self.filled_columns:
            rows, column, values = self.wanted[:, j], self.schema.columns[j], self.values[:, j]
            new, seen = filled[rows, j], values[~np.isnan(values)]
            if column.kind == "category":
                fills[rows, j] = new
            elif self.levels[j]:
                fills[rows, j] = np.unique(seen)[new.round().astype(int)]
            elif self.roles[j] in ("code", "row id", "subject id") or _may_be_codes(column, seen):
                fills[rows, j] = _nearest(new, np.unique(seen))
            else:
                fills[rows, j] = _as_precise(new, seen, column)
        return fills


def _sentence(column: Column, n_filled: int, n_left: int, reason: str) -> str:
    if not n_filled:
        return f"Column {column.name!r} keeps its gaps ({n_left:,}), {reason}."
    left = f" and left {n_left:,}, {reason}" if n_left else ""
    return f"Column {column.name!r}: filled {n_filled:,}{left}."


def _why_not_learned(read: Roles, j: int, options: ReadOptions) -> str:
    """An id or a text says nothing about other cells, and one can't be made up."""
    column, role = read.schema.columns[j], read.roles[j]
    if not read.cells.distinct[j]:
        return "it has no values"
    if str(column.label) in (*options.numbers, *options.categories):
        return ""
    if role == "free text":
        return "it is free text"
    could_name = role in ("code", "category") or _have_equal_digits(read.X[:, j])
    if (
        role in ("row id", "subject id")
        or j == read.doubtful
        or (could_name and is_identity(column, read.cells.codes[:, j]))
    ):
        return "it names rows or subjects"
    return ""


def _why_not_filled(column: Column, values: Vector) -> str:
    n_values = np.count_nonzero(~np.isnan(values))
    if n_values < min(LEAST_VALUES, len(values) / 3) or n_values < LEAST_SHARE * len(values):
        return f"{n_values:,} value(s) are too few to learn from"
    often = len(values) - n_values > max(EVENT_GAP_SHARE * len(values), 2)
    if column.kind == "date" and often and not column.gap_codes:
        return "a date that is missing so often may mean that nothing happened"
    return ""


def _without_impossible_codes(
    column: Column, raw: Vector, values: Vector
) -> tuple[Column, Mask, list[str]]:
    """The column with such codes as plain gaps, the cells that are then gaps, and what to say."""
    impossible = impossible_codes(column.gap_codes, values) if column.kind == "number" else ()
    spellings = tuple(spelled(column, code) for code in impossible)
    sentences = [
        f"Column {column.name!r}: {code} can't be a value here, so it is a gap; "
        f"--not-gap={code} keeps it."
        if code in spellings
        else f"Column {column.name!r}: {code} looks like a code for a gap. Nothing was learned "
        f"from it, but it stays since it may be real; --gap={code} fills it."
        for code in spelled_codes(column)
    ]
    gaps = np.isnan(raw) | np.isin(raw, impossible)
    return replace(column, gaps=column.gaps + spellings), gaps, sentences


def _gaps_with_a_meaning(
    read: Roles, j: int, table: pd.DataFrame, options: ReadOptions
) -> tuple[str, Mask]:
    """The gaps that say "does not apply", or are a level, and the reason to give."""
    column, gaps = read.schema.columns[j], np.isnan(read.X[:, j])
    if column.kind == "category" and "NA" not in spellings_for(column.label, options.gaps):
        is_na = table.iloc[:, column.position].isin(["NA"]).to_numpy()
        numbers = [c.position for c in read.schema.columns if c.kind != "category"]
        among_codes = all(re.fullmatch("[A-Z]{2,5}", str(level)) for level in column.levels)
        if is_na.any() and among_codes and not table.iloc[:, numbers].isin(["NA"]).any(axis=None):
            return "since NA may be a level; --not-gap NA says so, and --gap NA fills it", is_na
    # No row with some value of another column has this one: no garage where cars is 0.
    left, causes = np.zeros_like(gaps), []
    least_rows = np.log(RISK_OF_CHANCE / (FEW_LEVELS * len(read.roles))) / np.log(gaps.mean())
    for k, other in enumerate(read.schema.columns if gaps.sum() >= least_rows else ()):
        values, codes = read.X[:, k], read.cells.codes[:, k]
        if read.cells.distinct[k] > FEW_LEVELS:
            codes = (values == 0) * (other.kind == "number")
        sizes, empty = np.bincount(codes), np.bincount(codes, gaps)
        for code in np.flatnonzero((empty >= NEARLY_ALL * sizes) & (empty >= least_rows)):
            if code and (rows := gaps & (codes == code) & ~left).any():
                value = values[rows][0]
                name = other.levels[int(value)] if other.levels else spelled(other, value)
                causes.append((rows.sum(), f"{other.name!r} is {str(name)[:40]}"))
                left |= rows
    if not causes:
        return "", left
    others = " and in like cases" * (len(causes) > 1)
    return (
        f"since it seems not to apply where {max(causes)[1]}{others}; --only {column.name!r} fills "
        "those too, and --not-gap makes a spelling such as NA a level (--gap does the opposite)"
    ), left


def _are_levels(values: Vector) -> bool:
    """A few repeated numbers with uneven steps between them, or just two, are a category."""
    seen = values[~np.isnan(values)]
    steps = np.diff(np.unique(seen))
    few = 0 < len(steps) < FEW_LEVELS and len(seen) >= 3 * (len(steps) + 1)
    return few and (len(steps) == 1 or steps.max() > 3 * steps.min())


def _may_be_codes(column: Column, seen: Vector) -> bool:
    """Where values repeat, a new one is unlikely; taking an observed one then costs nothing."""
    n_distinct = len(np.unique(seen))
    if column.kind == "number" and not column.lenient and _have_equal_digits(seen):
        return n_distinct < len(seen)
    return 3 * n_distinct <= len(seen)


def _have_equal_digits(values: Vector) -> bool:
    """Whole numbers of one length, as postcodes and telephone numbers are."""
    seen = values[~np.isnan(values)]
    if not len(seen) or seen.min() < 1000 or (seen != seen.round()).any():
        return False
    return len(f"{seen.min():.0f}") == len(f"{seen.max():.0f}")


def _nearest(fills: Vector, distinct: Vector) -> Vector:
    return distinct[np.searchsorted((distinct[1:] + distinct[:-1]) / 2, fills)]


def _as_precise(fills: Vector, seen: Vector, column: Column) -> Vector:
    """Keep `fills` inside the observed range, and as round as nearly all observed values are."""
    fills = np.clip(fills, seen.min(), seen.max())
    if column.kind == "date":
        for step in _DAY_STEPS:
            counted = (seen - seen[0]) / step
            if np.mean(abs(counted - counted.round()) * step < 1e-7) >= NEARLY_ALL:
                return seen[0] + ((fills - seen[0]) / step).round() * step
        return fills
    # Single precision and SAS's files leave dust: 26.100000381, and 5.4e-79 for zero.
    dust = 1e-12 * abs(seen).max()
    for decimals in range(MOST_DECIMALS + 1):
        is_round = np.isclose(seen.round(decimals), seen, rtol=0, atol=dust)
        is_round |= seen.round(decimals).astype(np.float32) == seen.clip(-1e38, 1e38)
        if is_round.mean() >= NEARLY_ALL:
            ends = seen[is_round].round(decimals)
            return np.clip(fills.round(decimals), ends.min(), ends.max())
    return fills
