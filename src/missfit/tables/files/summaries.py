"""The arithmetic by which a row shows itself to be a sum, a mean or a deviation of others.

Numbers come as a matrix with a row for each of the table's, and NaN where a cell has none.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from missfit.arrays import Matrix, Vector

UNLIKELY = 1e-3  # the chance below which a match is no accident
LONGEST_GROUP = 2000  # rows above a subtotal, which bounds the search in a table without any
SAMPLE_ROWS = 2000  # enough to tell a usual value from a rare one
MISS_ODDS = 10  # against a summary for each number that fits nothing, as a ratio of sums does


class Match(NamedTuple):
    """How well one row's numbers sum up the rows above some cut."""

    row: int
    chance: float  # that a record would fit as well
    hits: int
    misses: int
    is_outside: bool  # a hit lies outside its column's range
    is_rough: bool  # a hit is only close, as a total is once some records have been corrected


def moments(numbers: Matrix) -> Matrix:
    """Each column's count, sum and sum of squares, which add up over a file's chunks."""
    seen = np.isfinite(numbers)
    values = np.where(seen, numbers, 0)
    return np.array([seen.sum(0), values.sum(0), np.einsum("ij,ij->j", values, values)])


def foot_matches(numbers: Matrix, earlier: Matrix, first: int) -> Iterator[tuple[int, list[Match]]]:
    """Each cut from `first` on, with the rows from there on that fit the rows above it.

    `earlier` has the `moments` of the file's rows before these.
    """
    foot, rounding = numbers[first:], _half_unit(numbers[first:])
    unit = _column_unit(numbers[:first])
    low, high = np.fmin.reduce(numbers[:first]), np.fmax.reduce(numbers[:first])
    above = earlier + moments(numbers[:first])
    for at, last in enumerate(foot):
        n, total, squares = above
        scatter = squares - total**2 / n
        statistics = np.array([total, total / n, (scatter / (n - 1)) ** 0.5, (scatter / n) ** 0.5])
        errors = np.abs(foot[at:] - statistics[:, None])
        outside = np.fmax(np.fmax(low - foot[at:], foot[at:] - high), 0)
        errors[1, outside > 0] = np.inf  # no mean lies outside its column's range
        # A sum may have been taken before its terms were rounded: allow two standard errors.
        fits = (outside > high - low) & (errors[0] <= 0.6 * unit * n**0.5)
        error = np.fmin.reduce(errors)
        usable = (n > 1) & (foot[at:] != 0)
        fits = (fits | (error <= rounding[at:])) & usable
        # Within a quarter of a sum or a deviation, and nearer to it than to any record.
        close = np.fmin(errors[0], errors[2]) < np.fmin(np.abs(foot[at:]) / 4, outside)
        matches = []
        for is_rough, hits in ((False, fits), (True, fits | (close & usable))):
            for i in np.flatnonzero((hits & ~fits if is_rough else hits).any(1)):
                row, hit = int(first + at + i), hits[i]
                misses = np.count_nonzero(np.nan_to_num(numbers[row])) - hit.sum()
                chance = float(MISS_ODDS**misses)
                for j in np.flatnonzero(hit):
                    if beyond := outside[i, j]:
                        chance *= min(max(2 * error[i, j], unit[j]) / beyond, 1) / (n[j] + 1)
                    else:
                        records = numbers[: first + at, j][-SAMPLE_ROWS:]
                        chance *= _chance_among(records, numbers[row, j], error[i, j])
                is_outside = outside[i, hit].any()
                matches.append(Match(row, chance, hit.sum(), misses, is_outside, is_rough))
        yield first + at, matches
        above = above + moments(last[None])
        low, high = np.fmin(low, last), np.fmax(high, last)


def _chance_among(records: Vector, value: float, error: float) -> float:
    records = records[~np.isnan(records)]
    if value % 1 and not (records % 1).any():  # as 0.38 is among zeros and ones
        return 1 / (len(records) + 1)
    near = np.count_nonzero(np.abs(records - value) <= 2 * error)
    if near > max(1, len(records) / 20):  # a usual value, as the middle of a scale is
        return 1
    return max(near / max(len(records), 1), 1 / (len(np.unique(records)) + 1))


def subtotals(numbers: Matrix) -> list[int]:
    """The rows that each add up the rows since the one before, if they run through the table."""
    found: list[int] = []
    sums, start, chance = set(), 0, 1.0
    unit = _column_unit(numbers)
    while start < len(numbers):
        for length in (20, LONGEST_GROUP):  # most groups are short
            group = np.nan_to_num(numbers[start : start + length])
            fits = (np.abs(group.cumsum(0) - 2 * group) < unit / 2) & (group != 0)
            n_terms = (group != 0).cumsum(0) - 1
            # To repeat a lone row is to add it up, but only if several numbers do so.
            is_sum = (fits & (n_terms > 1)).any(1) | (bool(found) & (fits.sum(1) > 1))
            share = np.where(is_sum, fits.sum(1) / (group != 0).sum(1), 0)
            if share.max() >= 0.5:
                break
        else:
            break
        at = int(share.argmax())
        added = fits[at] & (n_terms[at] > 1)
        chance *= np.minimum(unit * n_terms[at] / np.abs(group[at]), 1)[added].prod()
        found.append(start + at)
        sums.add(tuple(group[at, fits[at]]))
        start += at + 1
    # A design's settings, such as 1, 2, 3, 1, 2, 3, add up too, but always to the same sum.
    if len(sums) <= max(len(found) / 2, 1) or chance >= UNLIKELY:
        return []
    n_left = np.count_nonzero(~np.isnan(numbers[start:]).all(1))
    return found if n_left <= 1 else []  # a grand total may follow


def _half_unit(numbers: Matrix) -> Matrix:
    """How far each number may have been rounded: 0.05 for 43.1."""
    scaled = numbers[..., None] * 10.0 ** np.arange(9)
    is_whole = np.abs(scaled - scaled.round()) <= 1e-12 * np.abs(scaled)
    return 0.5001 * 10.0 ** -(~is_whole & np.isfinite(scaled)).sum(-1) + 1e-12 * np.abs(numbers)


def _column_unit(numbers: Matrix) -> Vector:
    """The last digit of each column's first numbers: 0.1 for 27.5 and 31."""
    return 2 * np.fmin.reduce(_half_unit(numbers[:30]), initial=0.5)
