"""Standardising and one-hot coding, shared by imputers, selectors and learners."""

from dataclasses import astuple, dataclass
from functools import cached_property
from typing import Self

import numpy as np

from missfit.arrays import Integers, Matrix, Vector
from missfit.model.packing import stored

# A value this far out says no more than one a little nearer, and could overflow float32 later.
MOST_DEVIATIONS = 1e6
PROBED_ROWS = 200
# A column's bulk leaves out one value at each end, and one more for every so many. Its fences stand
# the bulk's own width beyond it, about 7 deviations from the mean of a normal column.
VALUES_A_STRAY = 200


def observed_moments(X: Matrix) -> tuple[Vector, Vector]:
    """Each column's mean and deviation over its observed cells; 0 and 1 where there is none."""
    seen = ~np.isnan(X)
    counts = np.maximum(seen.sum(axis=0), 1)
    mean = X.sum(axis=0, where=seen) / counts
    deviation = np.sqrt(np.square(X - mean).sum(axis=0, where=seen) / counts)
    constant = deviation <= 1e-14 * np.abs(mean)
    return mean, np.where(constant, 1.0, deviation)


@stored("fences")
@dataclass(frozen=True)
class Fences:
    """Pulls in wild values, which would drag a column's mean, and so its fills, far off.

    Values from `low` to `high` stay as they are. The others keep their order, so a long tail
    still tells a learner what it did, but end up less than `reach` beyond the fence.
    """

    low: Vector
    high: Vector
    reach: Vector

    @classmethod
    def fit(cls, X: Matrix, levels: Integers) -> Self:
        counts = np.count_nonzero(~np.isnan(X), axis=0)
        strays = 1 + counts // VALUES_A_STRAY
        places = np.stack([strays, counts - 1 - strays]).clip(0, len(X) - 1)
        least, most = np.take_along_axis(np.sort(X, axis=0), places, axis=0)
        # Where the bulk is a single value, the few others are all that the column has to say.
        fenced = (levels == 0) & (least < most)
        width = np.where(fenced, most - least, 1.0)
        return cls(
            np.where(fenced, least - width, -np.inf), np.where(fenced, most + width, np.inf), width
        )

    def apply(self, X: Matrix) -> Matrix:
        if not ((self.low > X) | (self.high < X)).any():
            return X
        inside = X.clip(self.low, self.high)
        beyond = X - inside
        return inside + self.reach * (beyond / (self.reach + np.abs(beyond)))


@stored("scaler")
@dataclass(frozen=True)
class Scaler:
    """Standardises numbers, and leaves category codes and gaps as they are."""

    mean: Vector
    scale: Vector
    fences: Fences | None = None  # applied first, and not undone by `invert`

    @classmethod
    def fit(cls, X: Matrix, levels: Integers, *, fenced: bool = False) -> Self:
        fences = Fences.fit(X, levels) if fenced else None
        X = fences.apply(X) if fences else X
        mean, deviation = observed_moments(X)
        # A stray 999999999 drags the mean so far off that, in the float32 of trees and networks,
        # all other values would round to one. Centred on their own middle, they stay apart.
        probed = np.random.default_rng(0).choice(len(X), min(len(X), PROBED_ROWS), replace=False)
        probe = np.sort(X[probed], axis=0)
        places = np.outer([0.25, 0.5, 0.75], np.count_nonzero(~np.isnan(probe), axis=0))
        low, middle, high = np.take_along_axis(probe, places.astype(np.intp), axis=0)
        mean = np.where((low < high) & (high - low < 1e-3 * deviation), middle, mean)
        return cls(np.where(levels > 0, 0.0, mean), np.where(levels > 0, 1.0, deviation), fences)

    def of_columns(self, columns: Integers) -> Self:
        fences = self.fences and Fences(*(each[columns] for each in astuple(self.fences)))
        return type(self)(self.mean[columns], self.scale[columns], fences)

    def apply(self, X: Matrix) -> Matrix:
        X = self.fences.apply(X) if self.fences else X
        return np.clip((X - self.mean) / self.scale, -MOST_DEVIATIONS, MOST_DEVIATIONS)

    def invert(self, X: Matrix) -> Matrix:
        return X * self.scale + self.mean


@stored("one_hot")
@dataclass(frozen=True)
class OneHot:
    """Expands categories to 0/1 columns and passes numbers through.

    Output column i is input column `source[i]` itself where `level[i]` is -1, and otherwise says
    whether that column equals `level[i]`. A gap gives NaN in all its columns; a level without a
    column (rare, or unseen at fit) gives zeros, which pools such levels.
    """

    source: Integers
    level: Integers

    @classmethod
    def fit(cls, X: Matrix, levels: Integers, most_levels: int = 32) -> Self:
        """Give a column to each of a category's `most_levels` commonest levels in `X`."""
        kept = [np.array([-1])] * len(levels)
        for column in np.flatnonzero(levels):
            codes = X[:, column]
            counts = np.bincount(codes[codes < levels[column]].astype(np.intp))
            commonest = np.argsort(-counts, kind="stable")[:most_levels]
            kept[column] = np.sort(commonest[counts[commonest] > 0])
        source = np.repeat(np.arange(len(levels)), [len(codes) for codes in kept])
        return cls(source, np.concatenate([np.empty(0, np.int64), *kept]))

    @cached_property
    def _is_number(self) -> np.ndarray:
        return self.level < 0

    def apply(self, X: Matrix) -> Matrix:
        spread = X[:, self.source]
        np.copyto(spread, spread == self.level, where=~(self._is_number | np.isnan(spread)))
        return spread
