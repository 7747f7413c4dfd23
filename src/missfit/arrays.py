"""The arrays that everything inside works on, once a table has passed the edge.

A table is a float64 matrix `X` with NaN for a gap, and an integer vector `levels` with one entry
a column: 0 for a number, and k for a category coded 0 to k - 1. The code k itself stands for a
level that was not seen at fit.
"""

from dataclasses import dataclass, replace
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import NDArray

Matrix = NDArray[np.floating[Any]]
Vector = NDArray[np.floating[Any]]
Integers = NDArray[np.integer[Any]]
Mask = NDArray[np.bool_]
Task = Literal["binary", "multiclass", "regression"]


@dataclass(frozen=True)
class Sample:
    """Labelled rows. `y` holds class codes (1 is the positive class) or a regression's values."""

    X: Matrix
    levels: Integers
    y: Vector
    n_classes: int  # 0 for regression
    weights: Vector | None = None  # of the rows, with a mean of about 1; None if all are equal
    groups: Integers | None = None  # rows with one number are never split; None if all are apart
    scaling: Matrix | None = None  # (2, columns): the means and scales that standardised `X`

    @property
    def task(self) -> Task:
        if self.n_classes == 0:
            return "regression"
        return "binary" if self.n_classes == 2 else "multiclass"

    @property
    def n_outputs(self) -> int:
        return n_outputs_for(self.n_classes)

    def targets(self) -> Matrix:
        """`y` in the shape of a prediction, (rows, n_outputs): one-hot when multiclass."""
        if self.n_classes > 2:
            return (self.y[:, None] == np.arange(self.n_classes)).astype(np.float64)
        return self.y[:, None]

    def own_scaling(self) -> Matrix:
        return (
            np.outer([0.0, 1.0], np.ones(len(self.levels)))
            if self.scaling is None
            else self.scaling
        )

    def rows(self, rows: Integers) -> Self:
        weights = None if self.weights is None else self.weights[rows]
        groups = None if self.groups is None else self.groups[rows]
        return replace(self, X=self.X[rows], y=self.y[rows], weights=weights, groups=groups)

    def columns(self, columns: Integers) -> Self:
        scaling = None if self.scaling is None else self.scaling[:, columns]
        return replace(self, X=self.X[:, columns], levels=self.levels[columns], scaling=scaling)


def thinned(sample: Sample, most_rows: int) -> Sample:
    """At most `most_rows` rows, the same at every call. Common classes are thinned first."""
    if len(sample.y) <= most_rows:
        return sample
    rows = np.random.default_rng(0).permutation(len(sample.y))
    if sample.n_classes:
        place_in_class = np.empty(len(rows))
        for code in range(sample.n_classes):
            members = sample.y[rows] == code
            place_in_class[members] = np.arange(members.sum())
        rows = rows[np.argsort(place_in_class, kind="stable")]
    return sample.rows(np.sort(rows[:most_rows]))


def n_outputs_for(n_classes: int) -> int:
    """Columns in a prediction: one for a value or a binary score, else one a class."""
    return n_classes if n_classes > 2 else 1


def shuffled_units(units: Integers, random: np.random.Generator) -> Integers:
    """The units renumbered at random, so that parts cut by number keep a unit's rows together."""
    return random.permutation(units.max() + 1)[units]
