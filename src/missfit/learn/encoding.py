"""Standardising and one-hot coding, shared by imputers, selectors and learners."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from missfit.arrays import Integers, Matrix, Vector
from missfit.store import stored

# A value this far out says no more than one a little nearer, and could overflow float32 later.
MOST_DEVIATIONS = 1e6
PROBED_ROWS = 200


def observed_moments(X: Matrix) -> tuple[Vector, Vector]:
    """Each column's mean and deviation over its observed cells; 0 and 1 where there is none."""
    seen = ~np.isnan(X)
    counts = np.maximum(seen.sum(axis=0), 1)
    mean = X.sum(axis=0, where=seen) / counts
    deviation = np.sqrt(np.square(X - mean).sum(axis=0, where=seen) / counts)
    constant = deviation <= 1e-14 * np.abs(mean)
    return mean, np.where(constant, 1.0, deviation)


@stored("scaler")
@dataclass(frozen=True)
class Scaler:
    """Standardises numbers, and leaves category codes and gaps as they are."""

    mean: Vector
    scale: Vector

    @classmethod
    def fit(cls, X: Matrix, levels: Integers) -> Self:
        mean, deviation = observed_moments(X)
        # A stray 999999999 drags the mean so far off that, in the float32 of trees and networks,
        # all other values would round to one. Centred on their own middle, they stay apart.
        probe = np.sort(X[:: 1 + len(X) // PROBED_ROWS], axis=0)
        places = np.outer([0.25, 0.5, 0.75], np.count_nonzero(~np.isnan(probe), axis=0))
        low, middle, high = np.take_along_axis(probe, places.astype(np.intp), axis=0)
        mean = np.where((low < high) & (high - low < 1e-3 * deviation), middle, mean)
        return cls(np.where(levels > 0, 0.0, mean), np.where(levels > 0, 1.0, deviation))

    def apply(self, X: Matrix) -> Matrix:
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
        return np.where(self._is_number | np.isnan(spread), spread, spread == self.level)
