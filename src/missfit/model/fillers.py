"""Fitted imputers that work on the matrix itself: mean/mode and MissForest."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar, Protocol, Self

import numpy as np

from missfit.arrays import Integers, Matrix, Vector
from missfit.long_work import check_deadline
from missfit.model.packing import stored
from missfit.model.scaling import Scaler, observed_moments
from missfit.model.trees import Trees

CELLS_FILLED_AT_ONCE = 1 << 20

FILLING_SWEEPS = 4  # more change the fills, but no longer improve them


class Filler(Protocol):
    """A fitted imputer. Ours are stored dataclasses that need numpy and our kernels only."""

    multivariate: ClassVar[bool]  # whether a fill reads the row's other columns

    def fill(self, X: Matrix) -> Matrix:
        """Return a copy of `X` without gaps. A row's fill depends on that row alone."""
        ...


def fill_in_blocks(X: Matrix, estimate: Callable[[Matrix], Matrix], cells_a_row: int) -> Matrix:
    """Fill gaps from `estimate(rows)`, which sees only rows with a gap, a block at a time."""
    filled = X.copy()
    incomplete = np.flatnonzero(np.isnan(X).any(axis=1))
    size = max(1, CELLS_FILLED_AT_ONCE // max(cells_a_row, X.shape[1], 1))
    for start in range(0, len(incomplete), size):
        check_deadline()
        rows = incomplete[start : start + size]
        block = X[rows]
        filled[rows] = np.where(np.isnan(block), estimate(block), block)
    return filled


@dataclass(frozen=True)
class Filling:
    """A filler for a matrix in its own units."""

    scaler: Scaler
    filler: Filler

    def fill(self, X: Matrix) -> Matrix:
        return self.scaler.invert(self.filler.fill(self.scaler.apply(X)))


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


@stored("column_forest")
@dataclass(frozen=True)
class ColumnForest:
    """Predicts one column from the others."""

    column: int
    trees: Trees
    codes: Integers  # the levels that a category can be filled with; empty for a number

    def predict(self, X: Matrix) -> Vector:
        scores = self.trees.scores(X)
        if len(self.codes) == 0:
            return scores[:, 0]
        chosen = scores.argmax(axis=1) if len(self.codes) > 2 else (scores[:, 0] > 0.5).astype(int)
        return self.codes[chosen].astype(np.float64)


@stored("forest_filler")
@dataclass(frozen=True)
class ForestFiller:
    """Starts from mean/mode, then lets each forest in turn refill its column, several times."""

    multivariate: ClassVar[bool] = True

    start: ConstantFiller
    forests: tuple[ColumnForest, ...]
    sweeps: int  # that fitting took

    def fill(self, X: Matrix) -> Matrix:
        return fill_in_blocks(X, self._sweep, X.shape[1])

    def _sweep(self, X: Matrix) -> Matrix:
        gaps = np.isnan(X)
        filled = self.start.fill(X)
        for _ in range(FILLING_SWEEPS):
            for forest in self.forests:
                rows = np.flatnonzero(gaps[:, forest.column])
                if len(rows):
                    filled[rows, forest.column] = forest.predict(filled[rows])
            # A row's only gap has nothing left to learn from another sweep.
            gaps[gaps.sum(axis=1) == 1] = False
        return filled

    def check(self) -> None:
        if not all(0 <= forest.column < len(self.start.values) for forest in self.forests):
            raise ValueError("a MissForest fills a column that it doesn't have")
