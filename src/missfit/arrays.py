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

    @property
    def task(self) -> Task:
        if self.n_classes == 0:
            return "regression"
        return "binary" if self.n_classes == 2 else "multiclass"

    @property
    def n_outputs(self) -> int:
        """Columns in a prediction: one for a value or a binary score, else one a class."""
        return self.n_classes if self.n_classes > 2 else 1

    def targets(self) -> Matrix:
        """`y` in the shape of a prediction, (rows, n_outputs): one-hot when multiclass."""
        if self.n_classes > 2:
            return (self.y[:, None] == np.arange(self.n_classes)).astype(np.float64)
        return self.y[:, None]

    def rows(self, rows: Integers) -> Self:
        return replace(self, X=self.X[rows], y=self.y[rows])

    def columns(self, columns: Integers) -> Self:
        return replace(self, X=self.X[:, columns], levels=self.levels[columns])
