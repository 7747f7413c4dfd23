"""A fitted MissForest."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from missfit.arrays import Integers, Matrix, Vector
from missfit.impute.constant_filler import ConstantFiller
from missfit.impute.filler import fill_in_blocks
from missfit.learn.trees import Trees
from missfit.store import stored

FILLING_SWEEPS = 4  # more change the fills, but no longer improve them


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
