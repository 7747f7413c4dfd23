"""Statistically equivalent signatures (SES; Lagani et al., 2017), and their independence tests."""

import heapq
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np
from scipy.special import chdtrc, fdtrc

from missfit.arrays import Sample, thinned
from missfit.model.scaling import OneHot
from missfit.select.regression import deviance
from missfit.select.selection import Selection

# Rarer levels are pooled: with a few rows to a coefficient, the test rejects too often.
LEAST_ROWS_A_LEVEL = 5

MOST_SES_ROWS = 5_000
# The forward phase ends at whichever comes first, not counting each feature's test on its own.
MOST_FITS = 3_000
MOST_ROWS_FITTED = 30_000_000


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


def ses_select(
    sample: Sample, max_k: int = 2, alpha: float = 0.05, max_features: int | None = None
) -> Selection:
    """What `SESSelector` does, on a matrix that is already encoded and filled.

    Forward, it adds the feature whose worst p-value over subsets of those selected is smallest.
    Backward, it drops any that a subset of the others makes redundant. Where nothing is
    significant it returns the one column that comes nearest.

    Parameters
    ----------
    sample : missfit.arrays.Sample
        A numeric matrix without missing values, and its target.
    max_k : int, default=2
        The most columns that may together make another redundant.
    alpha : float, default=0.05
        The significance level of each test.
    max_features : int, optional
        Keep only this many columns, the strongest.

    Returns
    -------
    Selection

    Examples
    --------
    >>> X = np.random.default_rng(0).normal(size=(200, 3))
    >>> sample = Sample(X, levels=np.zeros(3, int), y=X[:, 2], n_classes=0)
    >>> ses_select(sample).columns.tolist()
    [2]
    """
    sample = thinned(sample, MOST_SES_ROWS)
    test = IndependenceTests(sample)
    alone = [test(feature) for feature in range(len(sample.levels))]
    rows_a_fit = max(1, len(sample.y) * len(test.targets))
    most_fits = test.n_fits + min(MOST_FITS, MOST_ROWS_FITTED // rows_a_fit)
    selected: list[int] = []
    equivalents: dict[int, list[int]] = defaultdict(list)

    def is_redundant(feature: int, given: tuple[int, ...]) -> bool:
        """Test it, and note the member of `given` that the feature could replace, if any."""
        if test(feature, given).p_value <= alpha:
            return False
        for member in given:
            swapped = tuple(feature if other == member else other for other in given)
            if test(member, swapped).p_value > alpha:
                equivalents[member] += [feature, *equivalents.pop(feature, [])]
                break
        return True

    # A feature's worst p-value can only grow, so only the front of the queue is brought up to date.
    queue = [(worst, feature, 0) for feature, worst in enumerate(alone) if worst.p_value <= alpha]
    heapq.heapify(queue)
    while queue and test.n_fits < most_fits:
        worst, feature, n_faced = heapq.heappop(queue)
        if n_faced == len(selected):
            selected.append(feature)
            continue
        for others in _subsets(selected[:n_faced], range(max_k)):
            given = (*others, selected[n_faced])
            if is_redundant(feature, given):
                break
            worst = max(worst, test(feature, given))
        else:
            heapq.heappush(queue, (worst, feature, n_faced + 1))

    # Every subset that this asks about was fitted on the way forward.
    for feature in selected[::-1]:
        rest = [other for other in selected if other != feature]
        if any(is_redundant(feature, given) for given in _subsets(rest, range(1, max_k + 1))):
            selected.remove(feature)

    columns = selected[:max_features] or [alone.index(min(alone))]
    found = {column: tuple(equivalents[column]) for column in columns if equivalents[column]}
    return Selection(np.array(columns), found)


def _subsets(features: Sequence[int], sizes: range) -> Iterator[tuple[int, ...]]:
    for size in sizes:
        yield from combinations(features, size)
