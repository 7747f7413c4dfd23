"""Likelihood-ratio tests of whether a feature tells anything about the target, given others."""

from typing import NamedTuple

import numpy as np
from scipy.special import chdtrc, fdtrc

from missfit.arrays import Sample
from missfit.learn.encoding import OneHot
from missfit.select.regression import deviance

# Rarer levels are pooled: with a few rows to a coefficient, the test rejects too often.
LEAST_ROWS_A_LEVEL = 5


class Evidence(NamedTuple):
    """Sorts strongest first, also where p-values underflow to zero."""

    p_value: float
    negated_statistic: float


class IndependenceTests:
    """Tests on one gap-free sample. Each regression is fitted once, whichever tests share it.

    Regression uses the F form of the test. A multiclass target adds up one-against-the-rest
    statistics, each weighted by the share of rows outside its class, as Pearson's statistic does.
    """

    def __init__(self, sample: Sample) -> None:
        n_rows, self._intercept = sample.X.shape
        self._values = np.ones((self._intercept + 1, n_rows))
        self._slots = np.zeros(self._values.shape, np.uint8)
        self._widths = np.ones(len(self._values), np.int64)
        numbers = np.flatnonzero(sample.levels == 0)
        self._values[numbers] = sample.X[:, numbers].T
        one_hot = OneHot.fit(sample.X, sample.levels)
        for column in np.flatnonzero(sample.levels):
            codes = sample.X[:, column].astype(np.intp)
            counts = np.bincount(codes)
            kept = one_hot.level[one_hot.source == column]
            kept = kept[counts[kept] >= LEAST_ROWS_A_LEVEL]
            slot_of_code = np.zeros(len(counts), np.uint8)
            slot_of_code[kept] = 1 + np.arange(len(kept))
            self._slots[column], self._widths[column] = slot_of_code[codes], 1 + len(kept)

        self._logistic = sample.n_classes > 0
        self.targets = [y.astype(np.float64) for y in sample.targets().T if y.min() < y.max()]
        several = len(self.targets) > 1
        self._weights = [1 - y.mean() if several else 1.0 for y in self.targets]
        self._fits: dict[frozenset[int], tuple[float, int]] = {}

    @property
    def n_fits(self) -> int:
        return len(self._fits)

    def __call__(self, feature: int, given: tuple[int, ...] = ()) -> Evidence:
        without, rank_without = self._fit(frozenset(given))
        full, rank = self._fit(frozenset((feature, *given)))
        gain, added = without - full, rank - rank_without
        spare_rows = self._values.shape[1] - rank
        if added <= 0 or spare_rows <= 0 or gain <= 0:
            return Evidence(1.0, 0.0)
        if self._logistic:
            freedom = added * max(1, len(self.targets) - 1)
            return Evidence(chdtrc(freedom, gain), -gain / freedom)
        # After an exact fit only rounding is left, which no feature should seem to explain.
        noise = max(full, 1e-10 * self._fit(frozenset())[0]) / spare_rows
        ratio = gain / added / noise
        return Evidence(fdtrc(added, spare_rows, ratio), -ratio)

    def _fit(self, features: frozenset[int]) -> tuple[float, int]:
        if features not in self._fits:
            terms = np.array([self._intercept, *sorted(features)])
            total, rank = 0.0, 0
            for y, weight in zip(self.targets, self._weights, strict=True):
                loss, rank = deviance(
                    self._slots, self._values, self._widths, terms, y, self._logistic
                )
                total += weight * loss
            self._fits[features] = total, rank
        return self._fits[features]
