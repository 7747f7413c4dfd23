"""Multiple imputation by chained equations (van Buuren, 2018).

A column is drawn from a regression and a tree, both fitted to a fresh bootstrap sample, which is
how the uncertainty of their parameters reaches the draws. A gap takes the value of a random row
in its leaf, moved by the difference between the two rows' regression estimates. A tree alone
flattens slopes, and a regression alone misses bends and uneven spread.
"""

from collections.abc import Iterator
from contextvars import copy_context
from dataclasses import dataclass
from typing import Self

import numpy as np
from joblib import Parallel, delayed

from missfit.arrays import Integers, Mask, Matrix
from missfit.errors import MissfitError
from missfit.impute.base import COUNT
from missfit.impute.blend.forest import grow_on_ranks, leaves_of, split_targets
from missfit.impute.blend.training import known_cells, levels_by_frequency
from missfit.long_work import check_deadline
from missfit.model.blend_filler import ranked_rows
from missfit.model.blend_members import Gaussian, Slots
from missfit.model.scaling import Scaler
from missfit.trees.growing import UNLIMITED
from missfit.trees.kernel import Growth

SWEEPS = 8  # the chains settle in about five, unless most of a column is missing
MOST_SLOTS = 8  # of a category in a regression; the tree sees all its levels
MOST_PREDICTORS = 40  # columns; the most correlated are taken
MOST_BENT = 6  # of the closest features, along which another's slope may level off
MOST_PRODUCTS, MOST_CANDIDATES = 12, 32  # taken, and tried
ROWS_A_SLOPE, ROWS_A_PRODUCT = 4, 25  # with fewer, the residuals would understate the noise
# In residual variances. A bootstrap sample doubles chance gains, so this is a test at about 5 %.
LEAST_GAIN = 8.0
LARGEST_FACTOR = 5.0  # in deviations; a product of two outliers would throw a draw far off
RIDGE_ROWS = 0.1  # settles repeated features, and shrinks nothing noticeably
LEAF_ROWS = 10  # enough donors to choose from
SPREAD_WEIGHT = 1.5  # a residual's size varies about this much less than the residual does
# A value that this share of a column holds, such as the 0 of a spending, is copied and not moved.
SPIKE_SHARE = 0.1


def draw_matrices(
    X: Matrix, levels: Integers, n: int = 20, *, seed: int = 0, n_threads: int = 1
) -> Iterator[Matrix]:
    """Complete a matrix `n` times, by independent draws from what its gaps could hold.

    Parameters
    ----------
    X : ndarray of shape (n_rows, n_columns)
        In any unit, with NaN for a gap. A column without any value keeps its gaps.
    levels : ndarray of shape (n_columns,)
        0 for a number, and k for a category coded 0 to k - 1.
    n : int, default=20
    seed : int, default=0
        Draw i depends on the seed and on i, and not on `n` or `n_threads`.
    n_threads : int, default=1

    Returns
    -------
    iterator of ndarray of shape (n_rows, n_columns)
        Copies of `X`. Each filled cell is exactly one of its column's observed values.

    Examples
    --------
    >>> X = np.array([[1.5, 0], [2.5, 1], [np.nan, 1]])
    >>> {drawn[2, 0].item() for drawn in draw_matrices(X, np.array([0, 2]))} == {1.5, 2.5}
    True
    """
    if not COUNT.accepts(n):
        raise MissfitError(f"The number of draws must be {COUNT.wording}, not {n!r}.")
    chains = Chains.of(X, levels)
    streams = np.random.default_rng(seed).spawn(n)
    calls = [delayed(copy_context().run)(chains.draw, stream) for stream in streams]
    return iter(Parallel(n_threads, require="sharedmem", return_as="generator")(calls))


@dataclass(frozen=True)
class Chains:
    """What all draws of one matrix share."""

    X: Matrix
    ranked: Matrix  # standardised, with NaN also for a level that was not seen at fit
    sizes: Integers
    slots: Slots
    predictors: dict[int, Integers]  # for each column to draw

    @classmethod
    def of(cls, X: Matrix, levels: Integers) -> Self:
        known = known_cells(X, levels)
        codes = levels_by_frequency(known, levels)
        ranked = ranked_rows(Scaler.fit(known, levels).apply(known), codes)
        sizes = np.array([len(each) for each in codes], np.int64)
        slots = Slots.of(sizes, MOST_SLOTS)
        counts = np.count_nonzero(~np.isnan(ranked), axis=0)
        values = slots.spread(ranked)
        centred = np.nan_to_num(values - np.nansum(values, axis=0) / counts[slots.column].clip(1))
        lengths = np.linalg.norm(centred, axis=0)
        unit = centred / lengths.clip(1e-9)
        varies = np.fmin.reduce(ranked, axis=0) < np.fmax.reduce(ranked, axis=0)
        predictors = {}
        for column in np.flatnonzero((counts > 0) & (counts < len(X))).tolist():
            closeness = np.abs(unit[:, slots.span(column)].T @ unit).max(axis=0)
            order = np.argsort(-np.maximum.reduceat(closeness, slots.starts[:-1]), kind="stable")
            order = order[varies[order] & (order != column) & varies[column]][:MOST_PREDICTORS]
            slopes = np.cumsum(np.maximum(slots.widths[order] - 1, 1))
            predictors[column] = order[slopes <= counts[column] / ROWS_A_SLOPE]
        return cls(X, ranked, sizes, slots, predictors)

    def draw(self, random: np.random.Generator) -> Matrix:
        """Run one chain from a random start. It tracks the row that each gap's value is from."""
        gaps, filled = np.isnan(self.ranked), np.nan_to_num(self.ranked)
        donors = {}
        for column in self.predictors:
            rows = gaps[:, column]
            donors[column] = random.choice(np.flatnonzero(~rows), rows.sum())
            filled[rows, column] = filled[donors[column], column]
        # A lone incomplete column has the same predictors in every sweep.
        for column in list(self.predictors) * (SWEEPS if len(self.predictors) > 1 else 1):
            check_deadline()
            donors[column] = self._donors(filled, column, gaps[:, column], random)
            filled[gaps[:, column], column] = filled[donors[column], column]
        drawn = self.X.copy()
        for column, rows in donors.items():
            drawn[gaps[:, column], column] = self.X[rows, column]
        return np.where(np.isnan(self.X), drawn, self.X)

    def _donors(
        self, filled: Matrix, column: int, gaps: Mask, random: np.random.Generator
    ) -> Integers:
        seen, predictors = np.flatnonzero(~gaps), self.predictors[column]
        sample = random.choice(seen, len(seen))
        if len(predictors) == 0:
            return random.choice(sample, gaps.sum())
        size, target = int(self.sizes[column]), filled[:, column]
        features, own = (self._features(filled, each) for each in (predictors, np.array([column])))
        estimates = _regression(features, own, sample)
        inputs = np.hstack([filled[:, predictors], estimates], dtype=np.float32)
        sizes = np.r_[self.sizes[predictors], np.zeros(estimates.shape[1], int)]
        values, first_rows, counts = np.unique(target[seen], return_index=True, return_counts=True)
        spikes = values[counts >= max(SPIKE_SHARE * len(seen), LEAF_ROWS)]
        if size or len(spikes):
            aims = split_targets(target, size, random)
        else:  # donors should be alike in what the regression missed, and in spread
            residuals = target - estimates[:, 0]
            aims = np.c_[residuals, SPREAD_WEIGHT * np.abs(residuals)]
        growth = Growth(len(sizes), LEAF_ROWS, UNLIMITED, UNLIMITED, 0, random_cuts=False)
        tree = grow_on_ranks(inputs[sample], sizes, aims[sample], 1, growth, random)
        leaves = leaves_of(tree, inputs)[:, 0]
        by_leaf = sample[np.argsort(leaves[sample], kind="stable")]
        first, end = (
            np.searchsorted(leaves[by_leaf], leaves[gaps], at) for at in ("left", "right")
        )
        donors = by_leaf[random.integers(first, end)]
        if size:
            return donors
        moved = target[donors] + estimates[gaps, 0] - estimates[donors, 0]
        nearest = first_rows[np.searchsorted(values[:-1] / 2 + values[1:] / 2, moved)]
        return np.where(np.isin(target[donors], spikes), donors, seen[nearest])

    def _features(self, filled: Matrix, columns: Integers) -> Matrix:
        slots = Slots(self.slots.widths[columns])
        return slots.spread(filled[:, columns]).compress(Gaussian.free(slots), axis=1)


def _regression(features: Matrix, targets: Matrix, sample: Integers) -> Matrix:
    """Every row's estimate from a fit to `sample`, on the features and their best products."""
    features = features - features[sample].mean(axis=0)
    features /= np.maximum(features.std(axis=0), 1e-9)
    errors = (targets - _least_squares(features, targets, sample, 0))[sample]
    left = features[:, :MOST_PREDICTORS].clip(-LARGEST_FACTOR, LARGEST_FACTOR)
    right = np.hstack([left, *(np.tanh(left[:, :MOST_BENT] + shift) for shift in (-1, 1))])
    own_left, own_right = left[sample].T, right[sample]
    evidence = sum(np.square((own_left * error) @ own_right) for error in errors.T)
    evidence /= (np.square(own_left) * np.square(errors).sum(axis=1)) @ np.square(own_right) + 1e-9
    best = np.argsort(-np.triu(evidence), axis=None, kind="stable")[:MOST_CANDIDATES]
    from_left, from_right = np.divmod(best, right.shape[1])
    products = (left[:, from_left] * right[:, from_right]).compress(from_left <= from_right, axis=1)
    return _least_squares(np.hstack([features, products]), targets, sample, products.shape[1])


def _least_squares(features: Matrix, targets: Matrix, sample: Integers, n_optional: int) -> Matrix:
    """The last `n_optional` features are taken one by one, while the best of them earns it."""
    both = np.hstack([features, targets])
    mean, width = both[sample].mean(axis=0), features.shape[1]
    both -= mean
    own = both[sample]
    squares = own.T @ own + RIDGE_ROWS * np.eye(len(mean))
    taken = list(range(width - n_optional))
    for _ in range(min(n_optional, MOST_PRODUCTS, len(sample) // ROWS_A_PRODUCT)):
        rest = squares - squares[:, taken] @ np.linalg.solve(
            squares[taken][:, taken], squares[taken]
        )
        shares = np.square(rest[:width, width:]) / rest.diagonal()[width:]
        gains = shares.mean(axis=1) / rest.diagonal()[:width].clip(RIDGE_ROWS)
        if gains.max() * len(sample) < LEAST_GAIN:
            break
        taken.append(int(gains.argmax()))
    slopes = np.linalg.solve(squares[taken][:, taken], squares[taken, width:])
    return mean[width:] + both[:, taken] @ slopes
