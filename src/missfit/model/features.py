"""The numeric columns that a learner sees, made from numbers and category codes."""

from dataclasses import dataclass
from statistics import NormalDist
from typing import Literal, Self

import numpy as np

from missfit.arrays import Integers, Matrix, Sample, Vector
from missfit.model.packing import stored
from missfit.model.scaling import OneHot

# standard: numbers as they are, categories one-hot. normal: the same, with each number's skew
# taken out. ramps: the same, with each number spread over several `Ramps`. ordinal: one column a
# category, its levels in the order of their mean target.
Encoding = Literal["standard", "normal", "ramps", "ordinal"]

MOST_ONE_HOT_COLUMNS = 400
MOST_LEVELS_FITTED_IN_SAMPLE = 12
MOST_RAMP_COLUMNS = 300
MOST_RAMPS = 6
RAMP_LENGTH = 2.0  # from a number's lowest value to its highest; two levels are 1.4 apart
CROSS_FITS = 8
PRIOR_ROWS = 3.0
QUANTILES = np.linspace(0.002, 0.998, 41)
NORMAL_SCORES = np.array([NormalDist().inv_cdf(quantile) for quantile in QUANTILES])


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
        # A stream of its own: the table may have been shuffled, or made, with the plain seed.
        part = np.random.default_rng([seed, CROSS_FITS]).integers(CROSS_FITS, size=len(codes))
        cells = part * size + codes
        counts = np.bincount(cells, minlength=CROSS_FITS * size).reshape(CROSS_FITS, size, 1)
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

    def apply(self, X: Matrix) -> Matrix:
        codes = X[:, self.column]
        return self.table[np.where(np.isnan(codes), -1, codes).astype(np.intp)]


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
    def fit(cls, X: Matrix, columns: Integers) -> Self:
        count = int(np.clip(MOST_RAMP_COLUMNS // max(len(columns), 1), 1, MOST_RAMPS))
        places = (np.linspace(0.005, 0.995, count + 1) * len(X)).astype(int)
        ordered = np.sort(X[:, columns], axis=0)
        knots = ordered[places]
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
    """Turns a standardised matrix into a learner's columns: one-hot, ramps, then level means."""

    warps: tuple[Warp, ...]
    one_hot: OneHot
    ramps: Ramps
    means: tuple[LevelMeans, ...]

    @classmethod
    def fit(cls, sample: Sample, encoding: Encoding, seed: int = 0) -> tuple[Self, Matrix]:
        """The fitted step, and its output for the training rows."""
        X, levels = sample.X, sample.levels
        numbers = np.flatnonzero(levels == 0)
        if encoding == "ordinal":
            # Two levels are in order either way.
            plain = np.flatnonzero(levels <= 2)
            one_hot, averaged = OneHot(plain, np.full(len(plain), -1)), np.flatnonzero(levels > 2)
        else:
            most_levels = _levels_within_budget(levels, len(X))
            one_hot = OneHot.fit(X, levels, most_levels)
            averaged = np.flatnonzero(levels > most_levels)
        if encoding == "ramps":
            one_hot = OneHot(one_hot.source[one_hot.level >= 0], one_hot.level[one_hot.level >= 0])
        warped = numbers.tolist() if encoding == "normal" else []
        fitted = [LevelMeans.fit(sample, column, seed) for column in averaged.tolist()]
        features = cls(
            tuple(Warp.fit(X, column) for column in warped),
            one_hot,
            Ramps.fit(X, numbers if encoding == "ramps" else numbers[:0]),
            tuple(means for means, _ in fitted),
        )
        return features, np.hstack([*features._unsupervised(X), *(own for _, own in fitted)])

    def apply(self, X: Matrix) -> Matrix:
        return np.hstack([*self._unsupervised(X), *(means.apply(X) for means in self.means)])

    def sources(self) -> Integers:
        """The input column behind each output column."""
        averaged = (np.full(means.table.shape[1], means.column) for means in self.means)
        return np.concatenate([self.one_hot.source, self.ramps.source, *averaged])

    def _unsupervised(self, X: Matrix) -> tuple[Matrix, Matrix]:
        if self.warps:
            X = X.copy()
            for warp in self.warps:
                X[:, warp.column] = np.interp(X[:, warp.column], *warp.knots)
        return self.one_hot.apply(X), self.ramps.apply(X)


def _levels_within_budget(levels: Integers, n_rows: int) -> int:
    """The most levels a category may keep for one-hot coding to stay affordable."""
    budget = MOST_ONE_HOT_COLUMNS if n_rows <= 20_000 else MOST_ONE_HOT_COLUMNS // 4
    limits = (128, 64, 32, 16, 8, 4)
    return next((most for most in limits if np.minimum(levels, most).sum() <= budget), 2)
