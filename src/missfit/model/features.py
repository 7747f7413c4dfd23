"""The numeric columns that a learner sees, made from numbers and category codes."""

from dataclasses import dataclass
from functools import cached_property
from statistics import NormalDist
from typing import Literal, Self

import numpy as np

from missfit.arrays import Integers, Matrix, Sample, Vector
from missfit.kernels import compiled
from missfit.model.derived import Derived
from missfit.model.packing import stored
from missfit.model.scaling import OneHot

# standard: numbers as they are, categories one-hot. normal: the same, with each number's skew
# taken out. ramps: the same, with each number spread over several `Ramps`. ordinal: one column a
# category, its levels in the order of their mean target. derived: the same, and then columns made
# from several others. crossed: the same, with three times as many of those. neural: both normal
# and ramps, and categories both one-hot and ordinal.
Encoding = Literal["standard", "normal", "ramps", "ordinal", "derived", "crossed", "neural"]

MOST_ONE_HOT_COLUMNS = 400
MOST_LEVELS_FITTED_IN_SAMPLE = 12
MOST_RAMP_COLUMNS = 300
MOST_RAMPS = {"ramps": 6, "neural": 12}
MOST_NEURAL_LEVELS = 32  # a network learns rarer levels worse than their mean targets tell it
RAMP_LENGTH = 2.0  # from a number's lowest value to its highest; two levels are 1.4 apart
CROSS_FITS = 8
PRIOR_ROWS = 3.0
QUANTILES = np.linspace(0.002, 0.998, 41)
NORMAL_SCORES = np.array([NormalDist().inv_cdf(quantile) for quantile in QUANTILES])


def cross_fit_parts(n_rows: int, seed: int) -> Integers:
    # A stream of its own: the table may have been shuffled, or made, with the plain seed.
    return np.random.default_rng([seed, CROSS_FITS]).integers(CROSS_FITS, size=n_rows)


@stored("level_means")
@dataclass(frozen=True)
class LevelMeans:
    """Replaces a category by its levels' mean targets.

    `table` has a row for each level, then one for an unseen level and one for a gap.
    """

    column: int
    table: Matrix

    @classmethod
    def fit(cls, sample: Sample, column: int, seed: int) -> tuple[Self, Matrix]:
        """The fitted step, and its output for the training rows.

        With many levels a row's own target would stand out in its level's mean, and a learner
        would trust the column far too much. Each row then gets the mean of other rows: those
        outside its part, which is drawn at random, since a table may cycle through its levels.
        """
        targets = sample.targets()
        targets = (targets - targets.mean(axis=0)) / (targets.std() or 1.0)
        size = sample.levels[column] + 2
        codes = np.nan_to_num(sample.X[:, column], nan=size - 1).astype(np.intp)
        part = cross_fit_parts(len(codes), seed)
        cells = part * size + codes
        counts = np.bincount(cells, sample.weights, CROSS_FITS * size).reshape(CROSS_FITS, size, 1)
        if sample.weights is not None:
            targets = targets * sample.weights[:, None]
        sums = np.stack([np.bincount(cells, y, CROSS_FITS * size) for y in targets.T], axis=-1)
        sums = sums.reshape(CROSS_FITS, size, -1)
        level_sums, level_counts = sums.sum(axis=0), counts.sum(axis=0)
        n_present = np.count_nonzero(level_counts)
        directions = np.eye(targets.shape[1])
        if targets.shape[1] > 1:
            # A few principal directions of the levels' class shares (Coppersmith et al., 1999).
            spread = level_sums / np.sqrt(level_counts + PRIOR_ROWS)
            directions = np.linalg.svd(spread, full_matrices=False)[2][: min(n_present - 1, 3)].T
        table = level_sums / (level_counts + PRIOR_ROWS) @ directions
        if n_present <= MOST_LEVELS_FITTED_IN_SAMPLE:
            return cls(column, table), table[codes]
        from_others = (level_sums - sums) / (level_counts - counts + PRIOR_ROWS) @ directions
        return cls(column, table), from_others[part, codes]


@stored("warp")
@dataclass(frozen=True)
class Warp:
    """A piecewise linear map that makes a number's distribution about normal."""

    column: int
    knots: Matrix  # (2, knots): values, and what they become

    @classmethod
    def fit(cls, X: Matrix, column: int) -> Self:
        ordered = np.sort(X[:, column])
        values, tie = np.unique(ordered[(QUANTILES * len(X)).astype(int)], return_inverse=True)
        scores = np.bincount(tie, NORMAL_SCORES) / np.bincount(tie)
        warped = np.interp(ordered, values, scores)
        return cls(column, np.stack([values, (scores - warped.mean()) / (warped.std() or 1.0)]))


@stored("ramps")
@dataclass(frozen=True)
class Ramps:
    """Output i rises from 0 to `height[i]` as column `source[i]` goes from `low[i]` to `high[i]`.

    A number's ramps join its quantiles, so a linear model can bend at each, and a kernel sees
    about the sum of the columns' distances in rank.
    """

    source: Integers
    low: Vector
    high: Vector
    height: Vector

    @classmethod
    def fit(cls, X: Matrix, columns: Integers, most: int, *, spare_ties: bool) -> Self:
        """With `spare_ties`, a value that many rows share doesn't use up the others' ramps."""
        count = int(
            np.clip(_affordable(MOST_RAMP_COLUMNS, len(X)) // max(len(columns), 1), 1, most)
        )
        places = (np.linspace(0.005, 0.995, count + 1) * len(X)).astype(int)
        ordered = np.sort(X[:, columns], axis=0)
        knots = ordered[places]
        for place in range(len(columns) * spare_ties):
            values, sizes = np.unique(ordered[:, place], return_counts=True)
            reached = np.sqrt(sizes).cumsum()
            knots[:, place] = values[np.searchsorted(reached, places / len(X) * reached[-1])]
        flat = knots[0] == knots[-1]  # nearly constant: its few other values are all that it has
        knots[0, flat], knots[-1, flat] = ordered[0, flat], ordered[-1, flat]
        which, step = np.nonzero((knots[1:] > knots[:-1]).T)
        height = RAMP_LENGTH / np.sqrt(np.bincount(which)[which])
        return cls(columns[which], knots[step, which], knots[step + 1, which], height)

    def apply(self, X: Matrix) -> Matrix:
        return ((X[:, self.source] - self.low) / (self.high - self.low)).clip(0, 1) * self.height


@stored("features")
@dataclass(frozen=True)
class Features:
    """Makes a learner's columns of a standardised matrix: one-hot, ramps, level means, derived."""

    warps: tuple[Warp, ...]
    one_hot: OneHot
    ramps: Ramps
    means: tuple[LevelMeans, ...]
    derived: tuple[Derived, ...] = ()

    @classmethod
    def fit(cls, sample: Sample, encoding: Encoding, seed: int = 0) -> tuple[Self, Matrix]:
        """The fitted step, and its output for the training rows."""
        X, levels = sample.X, sample.levels
        numbers = np.flatnonzero(levels == 0)
        if encoding in ("ordinal", "derived", "crossed"):
            # Two levels are in order either way.
            plain = np.flatnonzero(levels <= 2)
            one_hot, averaged = OneHot(plain, np.full(len(plain), -1)), np.flatnonzero(levels > 2)
        else:
            most_levels = _levels_within_budget(levels, len(X))
            if encoding == "neural":
                most_levels = min(most_levels, MOST_NEURAL_LEVELS)
            one_hot = OneHot.fit(X, levels, most_levels)
            averaged = np.flatnonzero(levels > most_levels)
        if encoding == "ramps":
            one_hot = OneHot(one_hot.source[one_hot.level >= 0], one_hot.level[one_hot.level >= 0])
        warped = numbers.tolist() if encoding in ("normal", "neural") else []
        warps, most_ramps = tuple(Warp.fit(X, j) for j in warped), MOST_RAMPS.get(encoding, 0)
        fitted = [LevelMeans.fit(sample, column, seed) for column in averaged.tolist()]
        X = _JoinedWarps(warps).apply(X)
        ramps = Ramps.fit(
            X, numbers if most_ramps else numbers[:0], most_ramps, spare_ties=encoding == "neural"
        )
        features = cls(warps, one_hot, ramps, tuple(means for means, _ in fitted))
        parts = [one_hot.apply(X), ramps.apply(X), *(own for _, own in fitted)]
        return features, np.hstack(parts, dtype=X.dtype)

    def apply(self, X: Matrix) -> Matrix:
        X = self._joined_warps.apply(X)
        plain = self.one_hot.apply(X), self.ramps.apply(X), self._level_means(X)
        return np.hstack([*plain, *(step.apply(X) for step in self.derived)])

    @cached_property
    def _joined_warps(self) -> "_JoinedWarps":
        return _JoinedWarps(self.warps)

    def _level_means(self, X: Matrix) -> Matrix:
        """All at once: with one row, a call for each column would cost more than all else."""
        if not self.means:
            return X[:, :0]
        sources, starts, gap_codes, cells = self._joined_means
        return cells[starts + np.fmin(X[:, sources], gap_codes).astype(np.intp)]

    @cached_property
    def _joined_means(self) -> tuple[Integers, Integers, Integers, Vector]:
        outputs = [(each.column, own) for each in self.means for own in each.table.T]
        sizes = np.array([len(own) for _, own in outputs])
        cells = np.concatenate([own for _, own in outputs])
        return np.array([column for column, _ in outputs]), sizes.cumsum() - sizes, sizes - 1, cells

    def sources(self) -> Integers:
        """The input column behind each output column that is not derived."""
        averaged = (np.full(means.table.shape[1], means.column) for means in self.means)
        return np.concatenate([self.one_hot.source, self.ramps.source, *averaged])

    def reads(self, outputs: Integers) -> Integers:
        """The input columns that some output columns may depend on."""
        sources = self.sources()
        plain = sources[outputs[outputs < len(sources)]]
        return np.concatenate([plain, *(step.sources() for step in self.derived)])


class _JoinedWarps:
    def __init__(self, warps: tuple[Warp, ...]) -> None:
        self.columns = np.array([warp.column for warp in warps], np.intp)
        self.edges = np.cumsum([0, *(warp.knots.shape[1] for warp in warps)])
        self.knots = np.hstack([np.empty((2, 0)), *(warp.knots for warp in warps)], dtype=float)

    def apply(self, X: Matrix) -> Matrix:
        if len(self.columns):
            X, numbers = X.copy(), X[:, self.columns].T.astype(float, order="C")
            X[:, self.columns] = _interpolated(numbers, self.knots, self.edges).T
        return X


@compiled
def _interpolated(values: Matrix, knots: Matrix, edges: Integers) -> Matrix:
    """`np.interp` of each row, in place, on its own part of `knots`."""
    for j in range(len(values)):
        given, made = knots[0, edges[j] : edges[j + 1]], knots[1, edges[j] : edges[j + 1]]
        for i in range(values.shape[1] if len(given) else 0):
            value, below = values[j, i], 0
            for knot in given:
                below += knot <= value
            if 0 < below < len(given):
                share = (value - given[below - 1]) / (given[below] - given[below - 1])
                values[j, i] = made[below - 1] + share * (made[below] - made[below - 1])
            elif value == value:
                values[j, i] = made[max(below - 1, 0)]
    return values


def _affordable(n_columns: int, n_rows: int) -> int:
    """A long table gets fewer columns, down to a third, which bounds an encoding's memory."""
    return max(min(n_columns, n_columns * 20_000 // n_rows), n_columns // 3)


def _levels_within_budget(levels: Integers, n_rows: int) -> int:
    """The most levels a category may keep for one-hot coding to stay affordable."""
    budget = _affordable(MOST_ONE_HOT_COLUMNS, n_rows)
    limits = (128, 64, 32, 16, 8, 4)
    return next((most for most in limits if np.minimum(levels, most).sum() <= budget), 2)
