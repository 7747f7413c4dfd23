"""Tells copied records from rows that coincide because their columns have few values.

Copies must share a fold, or the estimate rewards remembering them. Coinciding rows must not: new
rows will coincide with them too, and holding whole patterns out makes a good model look useless.
So a repeated row counts as copied only if all three of these hold.

1. Chance would rarely give it a twin. The columns are not assumed independent: a kernel density
   over the other rows raises that chance for a row with close neighbours.
2. Far more such rows are repeated than those chances add up to.
3. The repeats agree on the target, as copies do and coincidences need not.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from missfit.arrays import Integers, Mask, Matrix, Vector

# The kernel redraws each cell of a row with this probability; 1 makes the columns independent.
REDRAW_RATES = np.array([1, 1 / 2, 1 / 4, 1 / 8, 1 / 16])
CELLS_RANKED_AT_ONCE = 1 << 20  # ranking takes seven times their memory
MOST_PROBES = 64
MOST_CELLS_COMPARED = 200_000_000
STRAY_DONORS = 3
LEAST_DEPENDENCE = 1.5  # times the share that independent columns would give
LEAST_EXCESS = 2  # times the repeats that chance explains
LEAST_DEVIATIONS = 10  # a lone repeat then needs odds of about 100 to 1 against it
LEAST_AGREEING = 0.8


@dataclass(frozen=True)
class Cells:
    """A matrix as whole numbers, so that equal cells and rows are cheap to find.

    `codes` is 0 for a gap, and else the rank from 1 among the column's distinct values.
    """

    codes: Integers
    distinct: Integers  # observed values in each column
    # How many values each column's range has room for, at the finest spacing seen in it.
    room: Vector

    @classmethod
    def of(cls, X: Matrix) -> Self:
        size = max(CELLS_RANKED_AT_ONCE // max(len(X), 1), 1)
        blocks = (X.T[first : first + size] for first in range(0, max(X.shape[1], 1), size))
        codes, room = map(np.concatenate, zip(*map(cls._ranked, blocks), strict=True))
        return cls(np.ascontiguousarray(codes.T), codes.max(axis=1), room)

    @staticmethod
    def _ranked(columns: Matrix) -> tuple[Integers, Vector]:
        columns = np.ascontiguousarray(columns)
        gaps = np.isnan(columns)
        filled = np.where(gaps, np.inf, columns)  # sorts last, and several times faster than NaN
        order = np.argsort(filled, axis=1)
        ordered = np.take_along_axis(columns, order, axis=1)
        steps = np.diff(ordered, axis=1)
        rises = steps > 0
        ranks = np.ones(columns.shape, np.int32)
        ranks[:, 1:] += np.cumsum(rises, axis=1, dtype=np.int32)
        codes = np.empty_like(ranks)
        np.put_along_axis(codes, order, ranks, axis=1)
        codes[gaps] = 0
        finest = steps.min(axis=1, where=rises, initial=np.inf)
        with np.errstate(over="ignore"):
            room = np.minimum(steps.sum(axis=1, where=rises) / finest + 1, 1e18)
        return codes, room

    def columns(self, columns: Integers) -> Self:
        return type(self)(self.codes[:, columns], self.distinct[columns], self.room[columns])


def distinct_rows(rows: np.ndarray) -> tuple[Integers, Integers, Integers]:
    """Return each distinct row's first position, each row's number among them, and their counts."""
    rows = np.ascontiguousarray(rows)
    whole_rows = rows.view(np.dtype((np.void, rows.itemsize * rows.shape[1]))).ravel()
    return np.unique(whole_rows, return_index=True, return_inverse=True, return_counts=True)[1:]


def record_units(cells: Cells, y: Vector) -> Integers:
    """Number the rows from 0 in order of appearance, giving a record's copies its number."""
    first, pattern, counts = distinct_rows(cells.codes)
    copied = np.zeros(len(first), bool)
    repeated = np.flatnonzero(counts > 1)
    if len(repeated) and len(first) > 1:
        twins = _expected_twins(cells, cells.codes[first], counts, repeated)
        unlikely = repeated[_beyond_chance(twins, len(first))]
        disagreeing = np.bincount(pattern, y != y[first][pattern])
        agreeing = unlikely[disagreeing[unlikely] == 0]
        copied[agreeing] = len(agreeing) >= LEAST_AGREEING * len(unlikely)
    originals = np.where(copied[pattern], first[pattern], np.arange(len(y)))
    return np.unique(originals, return_inverse=True)[1]


def _expected_twins(
    cells: Cells, patterns: Integers, counts: Integers, repeated: Integers
) -> Vector:
    """For each repeated pattern, how many equal rows chance would give it.

    A pattern's own rows are left out of its estimate. That compares a pattern with every
    other, so it runs on a spread of probes, and the rest take the value of the probe that ranks
    next to them under independence.
    """
    shares = _shares_elsewhere(cells, patterns[repeated], counts[repeated])
    by_rarity = np.argsort(np.log(shares).sum(axis=1))
    n_probes = np.clip(MOST_CELLS_COMPARED // patterns.size, 8, MOST_PROBES)
    twins = np.empty(len(repeated))
    for block in np.array_split(by_rarity, min(n_probes, len(repeated))):
        probe = block[len(block) // 2]
        equal = patterns == patterns[repeated[probe]]
        other_rows = np.where(equal.all(axis=1), 0, counts)
        twins[block] = max(
            _twins_by_kernel(equal, other_rows, shares[probe]),
            _twins_by_swap(equal, other_rows, shares[probe]),
        )
    return twins


def _twins_by_kernel(equal: Mask, n_rows: Integers, shares: Vector) -> float:
    """How many rows would become this pattern if some of their cells were drawn again."""
    if_different = shares[:, None] * REDRAW_RATES
    gains = np.log1p((1 - REDRAW_RATES) / if_different).astype(np.float32)
    kernel = np.exp(equal.astype(np.float32) @ gains + np.log(if_different).sum(axis=0))
    return float((n_rows @ kernel).max())


def _twins_by_swap(equal: Mask, n_rows: Integers, shares: Vector) -> float:
    """How many nearest rows would become this pattern by taking what differs from another row.

    The kernel redraws cells one by one, so it misses columns that only ever change together.
    """
    differing = ~equal[np.argmax(np.where(n_rows > 0, equal.sum(axis=1), -1))]
    share = n_rows[equal[:, differing].all(axis=1)].sum() / n_rows.sum()
    noise = min(STRAY_DONORS / len(n_rows), 1 / 8)
    together = share > LEAST_DEPENDENCE * shares[differing].prod() + noise
    return float(together * share * n_rows[equal[:, ~differing].all(axis=1)].sum())


def _shares_elsewhere(cells: Cells, patterns: Integers, counts: Integers) -> Matrix:
    """For each cell of `patterns`, the chance that a row of another pattern has the same value."""
    starts = np.cumsum(cells.distinct + 1) - (cells.distinct + 1)
    totals = np.bincount((cells.codes + starts).ravel())
    own = counts[:, None]
    shares = np.maximum(
        (totals[patterns + starts] - own) / (len(cells.codes) - own), 1 / cells.room
    )
    # Gaps come in blocks, so sharing them is no evidence of copying.
    return np.where(patterns == 0, 1.0, shares)


def _beyond_chance(twins: Vector, n_patterns: int) -> Integers:
    """The most repeats, least likely first, that clearly outnumber what chance would give."""
    order = np.argsort(twins)
    found = np.arange(1, len(twins) + 1)
    by_chance = n_patterns * twins[order]  # a bound, had every pattern been this likely to repeat
    clear = found >= np.maximum(
        LEAST_EXCESS * by_chance, by_chance + LEAST_DEVIATIONS * np.sqrt(by_chance)
    )
    return order[: found[clear].max(initial=0)]
