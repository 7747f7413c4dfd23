"""Columns made from several others, which trees could only approximate with many splits."""

from dataclasses import dataclass

import numpy as np

from missfit.arrays import Integers, Matrix, Vector
from missfit.model.packing import stored

CODES = 1 << 14  # a crossed column's values, with one code to spare for any other
LARGEST_RESULT = 1e30  # inside float32's range
FURTHEST_PROJECTED = 3.0  # deviations from the mean; an outlier would swamp the other columns


@stored("combinations")
@dataclass(frozen=True)
class Combinations:
    """The ratios, products, differences and sums of pairs of numbers, in their own units."""

    columns: Integers
    scaling: Matrix  # (2, columns): the mean and the scale that standardised them
    left: Integers  # places among `columns`
    right: Integers
    operation: Integers

    def apply(self, X: Matrix) -> Matrix:
        standard = X[:, self.columns]
        own = standard * self.scaling[1] + self.scaling[0]
        result = np.empty((len(X), len(self.left)))
        steps: list[tuple[np.ufunc, Matrix]] = [(np.divide, own), (np.multiply, own)]
        steps += [(np.subtract, own), (np.subtract, standard), (np.add, standard)]
        with np.errstate(all="ignore"):
            for code, (operate, values) in enumerate(steps):
                its = self.operation == code
                result[:, its] = operate(values[:, self.left[its]], values[:, self.right[its]])
        return result.clip(-LARGEST_RESULT, LARGEST_RESULT)

    def sources(self) -> Integers:
        return self.columns


@stored("crosses")
@dataclass(frozen=True)
class Crosses:
    """Looks up what training said of the rows that share their values in up to three columns."""

    columns: Integers
    values: tuple[Vector, ...]  # those of each column that are known, in order
    members: Integers  # (crosses, 3) places among `columns`; a shorter cross repeats one
    keys: Integers  # in order
    table: Matrix  # a row for each key, then one for any other

    def keys_of(self, X: Matrix) -> Integers:
        codes = np.empty((len(X), len(self.columns)), np.int64)
        for place, (column, known) in enumerate(zip(self.columns, self.values, strict=True)):
            codes[:, place] = _places(X[:, column], known)
        keys = np.arange(len(self.members))
        for member in self.members.T:
            keys = keys * CODES + codes[:, member]
        return keys

    def apply(self, X: Matrix) -> Matrix:
        return self.table[_places(self.keys_of(X), self.keys)].reshape(len(X), -1)

    def sources(self) -> Integers:
        return self.columns


@stored("group_contrasts")
@dataclass(frozen=True)
class GroupContrasts:
    """Some numbers' means in each level of a category, and how far a row lies from them."""

    column: int
    numbers: Integers
    means: Matrix  # a row for each level, then one for an unseen level and one for a gap

    def apply(self, X: Matrix) -> Matrix:
        means = self.means[np.nan_to_num(X[:, self.column], nan=-1).astype(np.intp)]
        return np.hstack([means, X[:, self.numbers] - means])

    def sources(self) -> Integers:
        return np.append(self.numbers, self.column)


@stored("projections")
@dataclass(frozen=True)
class Projections:
    """Weighted sums of standardised numbers, with which trees can cut across the axes."""

    columns: Integers
    weights: Matrix  # (columns, projections)

    def tamed(self, X: Matrix) -> Matrix:
        return np.nan_to_num(X[:, self.columns]).clip(-FURTHEST_PROJECTED, FURTHEST_PROJECTED)

    def apply(self, X: Matrix) -> Matrix:
        return self.tamed(X) @ self.weights

    def sources(self) -> Integers:
        return self.columns


Derived = Combinations | Crosses | GroupContrasts | Projections


def _places(values: np.ndarray, known: np.ndarray) -> Integers:
    """Each value's place among the sorted `known` ones, or their count for any other value."""
    if len(known) == 0:
        return np.zeros(values.shape, np.int64)
    places = np.searchsorted(known, values)
    return np.where(known.take(places, mode="clip") == values, places, len(known))
