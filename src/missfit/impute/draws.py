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
from missfit.impute.blend.forest import grow_on_ranks, leaves_of
from missfit.impute.blend.training import known_cells, levels_by_frequency
from missfit.long_work import check_deadline
from missfit.model.blend_filler import ranked_rows
from missfit.model.blend_members import Gaussian, Slots
from missfit.model.scaling import Scaler
from missfit.trees.growing import UNLIMITED
from missfit.trees.kernel import Growth

SWEEPS = 8
MOST_SLOTS = 8
MOST_PREDICTORS = 40  # columns; the most correlated are taken
MOST_PRODUCTS = 12
ROWS_A_SLOPE, ROWS_A_PRODUCT = 4, 25
LARGEST_FACTOR = 3.0  # in deviations; a product of two outliers would throw a draw far off
LEAF_ROWS = 10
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
        estimates = _regression(
            self._features(filled, predictors), self._features(filled, np.array([column])), sample
        )
        inputs = np.hstack([filled[:, predictors], estimates], dtype=np.float32)
        sizes = np.r_[self.sizes[predictors], np.zeros(estimates.shape[1], int)]
        values, first_rows, counts = np.unique(target[seen], return_index=True, return_counts=True)
        spikes = values[counts >= max(SPIKE_SHARE * len(seen), LEAF_ROWS)]
        growth = Growth(len(sizes), LEAF_ROWS, UNLIMITED, UNLIMITED, 0, random_cuts=False)
        tree = grow_on_ranks(inputs[sample], sizes, target[sample], size, 1, growth, random)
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
    estimates = _least_squares(features, targets, sample)
    n_products = min(MOST_PRODUCTS, len(sample) // ROWS_A_PRODUCT)
    factors = features[:, :MOST_PREDICTORS].clip(-LARGEST_FACTOR, LARGEST_FACTOR)
    own, errors = factors[sample], (targets - estimates)[sample]
    evidence = sum(np.square((own.T * error) @ own) for error in errors.T)
    evidence /= (np.square(own).T * np.square(errors).sum(axis=1)) @ np.square(own) + 1e-9
    left, right = np.triu_indices(factors.shape[1])
    best = np.argsort(-evidence[left, right], kind="stable")[:n_products]
    products = factors[:, left[best]] * factors[:, right[best]]
    return _least_squares(np.hstack([features, products]), targets, sample)


def _least_squares(features: Matrix, targets: Matrix, sample: Integers) -> Matrix:
    centred, mean = features - features[sample].mean(axis=0), targets[sample].mean(axis=0)
    own = centred[sample]
    # A ridge of a tenth of a row settles repeated features, and shrinks nothing noticeably.
    squares = own.T @ own + 0.1 * np.eye(own.shape[1])
    return mean + centred @ np.linalg.solve(squares, own.T @ (targets[sample] - mean))
