"""Columns made from several others, which trees could only approximate with many splits."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from missfit.arrays import Integers, Matrix, Vector
from missfit.kernels import compiled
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
        """(crosses, rows)."""
        codes = _places(X[:, self.columns].T.astype(np.float64, order="C"), *self._known_values)
        keys = np.arange(len(self.members))[:, None]
        for member in self.members.T:
            keys = keys * CODES + codes[member]
        return keys

    def apply(self, X: Matrix) -> Matrix:
        edges = self._edges_of_keys
        places = _places(self.keys_of(X), np.asarray(self.keys, np.int64), edges) + edges[:-1, None]
        return self.table[np.where(places < edges[1:, None], places, -1).T].reshape(len(X), -1)

    @cached_property
    def _known_values(self) -> tuple[Vector, Integers]:
        edges = np.cumsum([0, *map(len, self.values)])
        return np.concatenate(self.values, dtype=np.float64), edges

    @cached_property
    def _edges_of_keys(self) -> Integers:
        return np.searchsorted(self.keys, np.arange(len(self.members) + 1) * CODES**3)

    def check(self) -> None:
        if len(self.columns) != len(self.values) or self.members.shape[1:] != (3,):
            raise ValueError("the crosses' columns, values and members don't fit together")
        if any(known.ndim != 1 for known in (self.keys, *self.values)):
            raise ValueError("the crosses' keys and values must be lists")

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


@compiled
def _places(wanted: np.ndarray, known: np.ndarray, edges: Integers) -> Integers:
    """Row j of `wanted` is sought in the sorted part j of `known`. A miss gets the part's size."""
    places = np.empty(wanted.shape, np.int64)
    for j in range(len(wanted)):
        own = known[edges[j] : edges[j + 1]]
        for i in range(wanted.shape[1]):
            value, place, size = wanted[j, i], 0, len(own)
            while size > 1:  # without a branch on the data, unlike `np.searchsorted`
                place += (size // 2) * (own[np.uint64(place + size // 2)] <= value)
                size -= size // 2
            places[j, i] = place if size and own[place] == value else len(own)
    return places
