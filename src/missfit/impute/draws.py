"""Multiple imputation by chained equations (van Buuren, 2018).

A column is drawn from a regression and a tree, both fitted to a fresh bootstrap sample, which is
how the uncertainty of their parameters reaches the draws. A gap takes the value of a random row
in its leaf, moved by the difference between the two rows' regression estimates. A tree alone
flattens slopes, and a regression alone misses bends and uneven spread.
"""

from collections.abc import Iterator, Sequence
from contextvars import copy_context
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from joblib import Parallel, delayed

from missfit.arrays import Integers, Matrix
from missfit.errors import MissfitError
from missfit.impute.base import COUNT
from missfit.impute.blend.forest import bins_of_ranks, grow_on_bins, leaves_of, split_targets
from missfit.impute.blend.training import known_cells, levels_by_frequency
from missfit.long_work import check_deadline
from missfit.model.blend_filler import ranked_rows
from missfit.model.blend_members import Gaussian, Slots
from missfit.model.scaling import Scaler
from missfit.trees.binning import Bins
from missfit.trees.growing import UNLIMITED
from missfit.trees.kernel import Growth

# A chain forgets its random start the more slowly, the more of a column is missing.
LEAST_SWEEPS, SWEEPS_A_GAP_SHARE = 5, 16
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
    """A matrix in each form that drawing needs. A chain fills the gaps of its own copy."""

    X: Matrix
    ranked: Matrix  # standardised, with NaN also for a level that was not seen at fit
    sizes: Integers
    features: Matrix  # (features, rows): `ranked` for a regression, standardised
    features_of: Sequence[Integers]  # by column
    bins: Bins  # `ranked` for a tree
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
        free = Gaussian.free(slots)
        features = (unit * np.sqrt(counts[slots.column])).T[free]
        features_of = [np.flatnonzero(slots.column[free] == j) for j in range(len(sizes))]
        bins = bins_of_ranks(ranked, sizes)
        return cls(X, ranked, sizes, np.ascontiguousarray(features), features_of, bins, predictors)

    def draw(self, random: np.random.Generator) -> Matrix:
        """Run one chain from a random start."""
        gaps = np.isnan(self.ranked)
        copies = {name: getattr(self, name).copy() for name in ("X", "ranked", "features")}
        chain = replace(self, **copies, bins=replace(self.bins, codes=self.bins.codes.copy()))
        for column in self.predictors:
            rows, seen = np.flatnonzero(gaps[:, column]), np.flatnonzero(~gaps[:, column])
            chain._copy_cells(column, rows, random.choice(seen, len(rows)))
        sweeps = 1  # a lone incomplete column would have the same predictors in every sweep
        if len(self.predictors) > 1:
            share = gaps[:, list(self.predictors)].mean(axis=0).max()
            sweeps = max(LEAST_SWEEPS, round(SWEEPS_A_GAP_SHARE * share))
        for column in list(self.predictors) * sweeps:
            check_deadline()
            rows, seen = np.flatnonzero(gaps[:, column]), np.flatnonzero(~gaps[:, column])
            chain._copy_cells(column, rows, chain._donors(column, rows, seen, random))
        return np.where(np.isnan(self.X), chain.X, self.X)

    def _copy_cells(self, column: int, rows: Integers, donors: Integers) -> None:
        """Every draw is some row's value, so its other forms are copied and not computed again."""
        features = (self.features[at] for at in self.features_of[column])
        for cells in (
            self.X[:, column],
            self.ranked[:, column],
            self.bins.codes[column],
            *features,
        ):
            cells[rows] = cells[donors]

    def _donors(
        self, column: int, gaps: Integers, seen: Integers, random: np.random.Generator
    ) -> Integers:
        predictors, sample = self.predictors[column], random.choice(seen, len(seen))
        if len(predictors) == 0:
            return random.choice(sample, len(gaps))
        size, target = int(self.sizes[column]), self.ranked[:, column]
        features = self.features[np.concatenate([self.features_of[j] for j in predictors])]
        own = self.features[self.features_of[column]] if size else target[None]
        estimates = _regression(features, own, sample).T
        values, first_rows, counts = np.unique(target[seen], return_index=True, return_counts=True)
        spikes = values[counts >= max(SPIKE_SHARE * len(seen), LEAF_ROWS)]
        if size or len(spikes):
            aims = split_targets(target, size, random)
        else:  # donors should be alike in what the regression missed, and in spread
            residuals = target - estimates[:, 0]
            aims = np.c_[residuals, SPREAD_WEIGHT * np.abs(residuals)]
        leaves = self._leaves(predictors, estimates, aims, sample, random)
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

    def _leaves(
        self,
        predictors: Integers,
        estimates: Matrix,
        aims: Matrix,
        sample: Integers,
        random: np.random.Generator,
    ) -> Integers:
        """Each row's leaf in a tree of `sample`, which splits on the predictors and estimates."""
        own = Bins.of(estimates[sample], np.zeros(estimates.shape[1], int))
        bins = Bins(
            np.vstack([self.bins.codes[predictors].take(sample, axis=1), own.codes]),
            np.vstack([self.bins.cuts[predictors], own.cuts]),
            np.r_[self.bins.is_category[predictors], own.is_category],
        )
        growth = Growth(len(bins.codes), LEAF_ROWS, UNLIMITED, UNLIMITED, 0, random_cuts=False)
        tree = grow_on_bins(bins, aims[sample], 1, growth, random)
        return leaves_of(tree, np.hstack([self.ranked[:, predictors], estimates]))[:, 0]


def _regression(features: Matrix, targets: Matrix, sample: Integers) -> Matrix:
    """Every row's estimate from a fit to `sample`, on the features and their best products.

    Here and below, a matrix has a line for each feature or target, and the table's rows across.
    """
    rows, counts = np.unique(sample, return_counts=True)
    errors = (targets - _least_squares(features, targets, rows, counts, 0)).take(rows, axis=1)
    left = features[:MOST_PREDICTORS].astype(np.float32).clip(-LARGEST_FACTOR, LARGEST_FACTOR)
    right = np.vstack([left, *(np.tanh(left[:MOST_BENT] + shift) for shift in (-1, 1))])
    own_right = right.take(rows, axis=1).T
    own_left, errors = own_right.T[: len(left)], (errors * counts).astype(np.float32)
    evidence = np.sum([np.square((own_left * error) @ own_right) for error in errors], axis=0)
    evidence /= (np.square(own_left) * np.square(errors).sum(axis=0)) @ np.square(own_right) + 1e-9
    from_left, from_right = np.triu_indices(len(left), m=len(right))
    best = np.argsort(-evidence[from_left, from_right], kind="stable")[:MOST_CANDIDATES]
    products = left[from_left[best]] * right[from_right[best]]
    return _least_squares(np.vstack([features, products]), targets, rows, counts, len(best))


def _least_squares(
    features: Matrix, targets: Matrix, rows: Integers, counts: Integers, n_optional: int
) -> Matrix:
    """The last `n_optional` features are taken one by one, while the best of them earns it."""
    own = np.vstack([features.take(rows, axis=1), targets.take(rows, axis=1)])
    n_rows, width = int(counts.sum()), len(features)
    mean = own @ (counts / n_rows)
    own -= mean[:, None]
    own *= np.sqrt(counts)
    squares = own @ own.T + RIDGE_ROWS * np.eye(len(own))
    taken = list(range(width - n_optional))
    # What the features taken so far leave unexplained.
    rest = squares - squares[:, taken] @ np.linalg.solve(squares[taken][:, taken], squares[taken])
    for _ in range(min(n_optional, MOST_PRODUCTS, n_rows // ROWS_A_PRODUCT)):
        shares = np.square(rest[:width, width:]) / rest.diagonal()[width:]
        gains = shares.mean(axis=1) / rest.diagonal()[:width].clip(RIDGE_ROWS)
        if gains.max() * n_rows < LEAST_GAIN:
            break
        taken.append(best := int(gains.argmax()))
        rest -= np.outer(rest[best], rest[best] / rest[best, best])
    slopes = np.zeros((len(targets), width))
    slopes[:, taken] = np.linalg.solve(squares[taken][:, taken], squares[taken, width:]).T
    return slopes @ features + (mean[width:] - slopes @ mean[:width])[:, None]
