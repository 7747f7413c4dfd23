"""One fill a column."""

from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np

from missfit.arrays import Integers, Matrix, Vector
from missfit.learn.encoding import Scaler, observed_moments
from missfit.store import stored


@stored("constant_filler")
@dataclass(frozen=True)
class ConstantFiller:
    """Fills a number with its mean and a category with its mode; an empty column with 0."""

    multivariate: ClassVar[bool] = False

    values: Vector

    @classmethod
    def fit(cls, X: Matrix, levels: Integers) -> Self:
        values, _ = observed_moments(X)
        for column in np.flatnonzero(levels):
            codes = X[:, column]
            known = codes[codes < levels[column]].astype(np.intp)
            values[column] = np.bincount(known, minlength=1).argmax()
        return cls(values)

    def fill(self, X: Matrix) -> Matrix:
        return np.where(np.isnan(X), self.values, X)


def standardised_and_filled(X: Matrix, levels: Integers) -> Matrix:
    """The plainest gap-free form of a raw matrix, for describing it or selecting from it."""
    scaled = Scaler.fit(X, levels).apply(X)
    return ConstantFiller.fit(scaled, levels).fill(scaled)
