"""Fitted imputers that work on an all-numeric view of a mixed table, and that view."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar, Self

import numpy as np

from missfit.arrays import Integers, Matrix, Vector
from missfit.errors import MissfitError
from missfit.kernels import compiled
from missfit.long_work import check_deadline
from missfit.model.fillers import ConstantFiller, fill_in_blocks
from missfit.model.foreign import Foreign
from missfit.model.packing import stored
from missfit.model.scaling import OneHot, observed_moments

SOLVED = 1e-22  # a row's squared residual, relative to its first
MOST_ITERATIONS = 1000

ACTIVATIONS: dict[str, Callable[[Matrix], Matrix]] = {
    "linear": lambda values: values,
    "relu": lambda values: np.maximum(values, 0),
    "sigmoid": lambda values: 0.5 + 0.5 * np.tanh(values / 2),
    "tanh": np.tanh,
}

# Several rows meet each stretch of the training rows while it is in the processor's cache.
ROWS_A_CALL = 64
DONORS_IN_CACHE = 1024


@stored("embedding")
@dataclass(frozen=True)
class Embedding:
    """Turns columns into centred and scaled features, and estimates of those back into fills.

    A column that was constant or empty at fit has no feature, and gets the fallback's fill.
    """

    one_hot: OneHot
    center: Vector
    scale: Vector
    low: Vector  # a feature's range at fit, before centring and scaling; fills stay inside it
    high: Vector
    levels: Integers
    fallback: ConstantFiller

    @classmethod
    def fit(cls, X: Matrix, levels: Integers, *, drop_modes: bool = False) -> Self:
        """Code categories one-hot, and give every column a total variance of 1.

        The commonest of two levels has no feature, nor with `drop_modes` that of any category.
        """
        fallback = ConstantFiller.fit(X, levels)
        every = OneHot.fit(X, levels)
        implied = every.level == fallback.values[every.source]
        implied &= (levels[every.source] > 0) & (
            drop_modes | (np.bincount(every.source)[every.source] == 2)
        )
        one_hot, features, low, high = _varying(every, X, ~implied)
        mean, deviation = observed_moments(features)
        # Standardising each level by itself would let a rare one outweigh whole columns.
        variance = np.bincount(one_hot.source, np.square(deviation))
        return cls(one_hot, mean, np.sqrt(variance[one_hot.source]), low, high, levels, fallback)

    @classmethod
    def fit_ordinal(cls, X: Matrix, levels: Integers) -> Self:
        """Read category codes as numbers, and scale every column to 0-1."""
        one_hot, _, low, high = _varying(OneHot.fit(X, np.zeros_like(levels)), X)
        return cls(one_hot, low, high - low, low, high, levels, ConstantFiller.fit(X, levels))

    @property
    def width(self) -> int:
        return len(self.center)

    @property
    def bounds(self) -> tuple[Vector, Vector]:
        """`low` and `high` as encoded."""
        return (self.low - self.center) / self.scale, (self.high - self.center) / self.scale

    def unbounded(self) -> Self:
        """The same embedding, whose fills may leave the range seen at fit."""
        far = np.where(self.levels[self.one_hot.source] > 0, 0, np.inf)
        return replace(self, low=self.low - far, high=self.high + far)

    def encode(self, X: Matrix) -> Matrix:
        """(rows, columns) to (rows, width). A gap is NaN in all the features of its column."""
        return (self.one_hot.apply(X) - self.center) / self.scale

    def decode(self, features: Matrix) -> Matrix:
        """(rows, width) to (rows, columns). A category gets its likeliest level."""
        values = np.clip(features * self.scale + self.center, self.low, self.high)
        source, level = self.one_hot.source, self.one_hot.level
        X = np.tile(self.fallback.values, (len(features), 1))
        X[:, source[level < 0]] = values[:, level < 0]
        for column, own in self._features_of_categories.items():
            codes, shares, mode = level[own], values[:, own], self.fallback.values[column]
            if mode not in codes:
                codes, shares = np.r_[mode, codes], np.c_[1 - shares.sum(axis=1), shares]
            # Rounded, so that a tie falls the same way whatever rows were computed together.
            X[:, column] = codes[shares.round(9).argmax(axis=1)]
        return np.where(self.levels > 0, X.round(), X)

    @cached_property
    def _features_of_categories(self) -> dict[int, Integers]:
        source = self.one_hot.source
        categories = np.unique(source[self.one_hot.level >= 0])
        return {column: np.flatnonzero(source == column) for column in categories}


def _varying(
    one_hot: OneHot, X: Matrix, wanted: np.ndarray | bool = True
) -> tuple[OneHot, Matrix, Vector, Vector]:
    """Keep the wanted features that vary in `X`; give their values, least and greatest."""
    features = one_hot.apply(X)
    low = np.fmin.reduce(features, axis=0, initial=np.inf)
    high = np.fmax.reduce(features, axis=0, initial=-np.inf)
    kept = (low < high) & wanted
    narrowed = OneHot(one_hot.source[kept], one_hot.level[kept])
    return narrowed, features[:, kept], low[kept], high[kept]


@dataclass(frozen=True)
class EmbeddedFiller:
    """A filler that estimates features. Subclasses define `estimate`."""

    multivariate: ClassVar[bool] = True

    embedding: Embedding

    def estimate(self, features: Matrix) -> Matrix:
        """Return (rows, width) values, of which those at the NaNs of `features` are used."""
        raise NotImplementedError

    def fill(self, X: Matrix) -> Matrix:
        return fill_in_blocks(X, self._fills, self.embedding.width)

    def check(self) -> None:
        try:
            self.fill(np.full((1, len(self.embedding.levels)), np.nan))
        except IndexError as error:
            raise ValueError(f"the imputer's arrays don't fit together: {error}") from error

    def _fills(self, X: Matrix) -> Matrix:
        estimates = self.estimate(self.embedding.encode(X))
        if not np.isfinite(estimates).all():
            raise MissfitError(
                "The imputer gave values that are not finite. If it is a network, its training "
                "diverged: lower its learning_rate."
            )
        return self.embedding.decode(estimates)


@stored("factor_filler")
@dataclass(frozen=True)
class FactorFiller(EmbeddedFiller):
    """Gives gaps the values that the smoother `x -> x @ factors @ factors.T` leaves unchanged.

    For PPCA that is the conditional mean given the row's observed cells. For SoftImpute it is the
    ridge regression of those cells on the factors, which each training row satisfies too.
    """

    mean: Vector
    factors: Matrix  # (width, rank): orthogonal columns, each shorter than 1
    sweeps: int  # that the fit took

    def estimate(self, features: Matrix) -> Matrix:
        # Conjugate gradients on all rows at once: solving each row's own system directly would
        # take the cube of the rank, and as much memory as its square, for every row.
        gaps = np.isnan(features)
        solution = np.where(gaps, 0.0, features - self.mean)
        residual = gaps * self._smooth(solution)
        direction = residual.copy()
        error = np.vecdot(residual, residual)
        goal = SOLVED * error
        for _ in range(MOST_ITERATIONS):
            unsolved = error > goal
            if not unsolved.any():
                break
            change = direction - gaps * self._smooth(direction)
            step = _ratio(error, np.vecdot(direction, change), unsolved)
            solution += step * direction
            residual -= step * change
            previous, error = error, np.vecdot(residual, residual)
            direction = residual + _ratio(error, previous, unsolved) * direction
        return solution + self.mean

    def _smooth(self, rows: Matrix) -> Matrix:
        return rows @ self.factors @ self.factors.T


def _ratio(above: Vector, below: Vector, where: np.ndarray) -> Matrix:
    return np.divide(above, below, out=np.zeros_like(above), where=where)[:, None]


@stored("chain_filler")
@dataclass(frozen=True)
class ChainFiller(EmbeddedFiller):
    """Starts gaps at their mean; step i then refills feature `targets[i]` from `predictors[i]`."""

    targets: Integers
    predictors: Integers
    coefficients: Matrix
    intercepts: Vector

    @property
    def sweeps(self) -> int:
        return len(self.targets) // self.embedding.width

    def estimate(self, features: Matrix) -> Matrix:
        gaps, values = np.isnan(features), np.nan_to_num(features)
        low, high = self.embedding.bounds
        for target, predictors, coefficients, intercept in zip(
            self.targets, self.predictors, self.coefficients, self.intercepts, strict=True
        ):
            (rows,) = gaps[:, target].nonzero()
            if len(rows):
                fills = values[rows[:, None], predictors] @ coefficients + intercept
                values[rows, target] = fills.clip(low[target], high[target])
        return values


@stored("network_filler")
@dataclass(frozen=True)
class NetworkFiller(EmbeddedFiller):
    """Feeds a row through dense layers, with `gap_input` in place of its gaps."""

    weights: tuple[Matrix, ...]  # (outputs, inputs + 1) a layer, the biases last
    activations: tuple[str, ...]
    gap_input: float
    reads_mask: bool  # whether the features are followed by a 0/1 input each, 1 where observed

    def estimate(self, features: Matrix) -> Matrix:
        observed = ~np.isnan(features)
        values = np.where(observed, features, self.gap_input)
        if self.reads_mask:
            values = np.hstack([values, observed])
        for weights, activation in zip(self.weights, self.activations, strict=True):
            values = ACTIVATIONS[activation](values @ weights[:, :-1].T + weights[:, -1])
        return values


@stored("neighbour_filler")
@dataclass(frozen=True)
class NeighbourFiller(EmbeddedFiller):
    """Computes what scikit-learn's `KNNImputer` does; of equally near rows, the earlier counts."""

    donors: Matrix  # (width, training rows), with NaN gaps
    n_neighbors: int

    def estimate(self, features: Matrix) -> Matrix:
        estimates = np.array(features, np.float64, order="C")
        for start in range(0, len(estimates), ROWS_A_CALL):
            rows = estimates[start : start + ROWS_A_CALL]
            gaps = np.isnan(rows)
            nearest = np.full((np.count_nonzero(gaps), self.n_neighbors), np.inf)
            values = np.zeros_like(nearest)
            for first in range(0, self.donors.shape[1], DONORS_IN_CACHE):
                check_deadline()
                donors = np.array(self.donors[:, first : first + DONORS_IN_CACHE], order="C")
                _keep_nearest(rows, donors, nearest, values)
            # With no neighbour this is 0, the feature's mean.
            rows[gaps] = values.sum(axis=1) / np.isfinite(nearest).sum(axis=1).clip(1)
        return estimates

    def check(self) -> None:
        width, n_donors = self.donors.shape
        if width != self.embedding.width or not 1 <= self.n_neighbors <= n_donors:
            raise ValueError("the imputer's training rows don't fit its columns or n_neighbors")
        super().check()


@compiled(error_model="numpy")
def _keep_nearest(rows: Matrix, donors: Matrix, nearest: Matrix, values: Matrix) -> None:
    """Update each gap's sorted distances to its nearest donors so far, and their values."""
    width, n_donors = donors.shape
    gap, last = 0, nearest.shape[1] - 1
    distances, shared = np.empty(n_donors), np.empty(n_donors)
    for row in rows:
        distances[:] = 0
        shared[:] = 0
        for feature in range(width):
            value = row[feature]
            if not np.isnan(value):
                for donor in range(n_donors):
                    square = (donors[feature, donor] - value) ** 2
                    distances[donor] += 0.0 if np.isnan(square) else square
                    shared[donor] += 0.0 if np.isnan(square) else 1.0
        for donor in range(n_donors):
            distances[donor] /= shared[donor]  # NaN, and so never near, with nothing in common
        for feature in range(width):
            if not np.isnan(row[feature]):
                continue
            farthest = nearest[gap, last]
            for donor in range(n_donors):
                if distances[donor] < farthest and not np.isnan(donors[feature, donor]):
                    place = last
                    while place > 0 and nearest[gap, place - 1] > distances[donor]:
                        nearest[gap, place] = nearest[gap, place - 1]
                        values[gap, place] = values[gap, place - 1]
                        place -= 1
                    nearest[gap, place] = distances[donor]
                    values[gap, place] = donors[feature, donor]
                    farthest = nearest[gap, last]
            gap += 1


@stored("foreign_filler")
@dataclass(frozen=True)
class ForeignFiller(EmbeddedFiller):
    """Hands the features to another package's fitted transformer."""

    foreign: Foreign

    def estimate(self, features: Matrix) -> Matrix:
        transformer = self.foreign.estimator
        name = type(transformer).__name__
        estimates = np.asarray(transformer.transform(features.copy()), np.float64)
        if estimates.shape != features.shape:
            raise MissfitError(
                f"{name} turned a table of shape {features.shape} into one of {estimates.shape}. "
                "An imputer must keep every row and column, and add no indicators of its own."
            )
        if not np.isfinite(estimates).all():
            raise MissfitError(f"{name} left a gap or an infinite value in the table.")
        return estimates
