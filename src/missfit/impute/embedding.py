"""The all-numeric view of a mixed table that all imputers but mean/mode and MissForest use."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar, Self

import numpy as np

from missfit.arrays import Integers, Matrix, Vector
from missfit.errors import MissfitError
from missfit.impute.constant_filler import ConstantFiller
from missfit.impute.filler import fill_in_blocks
from missfit.learn.encoding import OneHot, observed_moments
from missfit.store import stored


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
