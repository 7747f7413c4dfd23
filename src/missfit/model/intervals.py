"""How far a regression's prediction may be off, row by row."""

from dataclasses import dataclass

import numpy as np

from missfit.arrays import Matrix, Vector
from missfit.errors import MissfitError
from missfit.model.fallback import Fallback, encoded_with_gaps
from missfit.model.packing import stored
from missfit.model.trees import Trees

# Of the mean error, which every row's spread keeps: a small model of errors can't be trusted to
# say that a row has none.
SHARED_SPREAD = 0.2


def spread_inputs(fallback: Fallback, X: Matrix, predictions: Matrix, masked: bool) -> Matrix:
    """The row, its prediction, how much it lacks, and whether the fallback predicted it."""
    encoded = encoded_with_gaps(fallback.members[0].features, fallback.scaler.apply(X))
    lost = np.isnan(X[:, fallback.gap_columns]) @ fallback.needs
    standard = (predictions - fallback.offset) / fallback.slope
    return np.column_stack([encoded, standard, lost, np.full(len(X), masked)])


def relative_spread(trees: Trees, inputs: Matrix) -> Vector:
    return SHARED_SPREAD + (1 - SHARED_SPREAD) * np.maximum(trees.scores(inputs)[:, 0], 0)


@stored("error_spread")
@dataclass(frozen=True)
class ErrorSpread:
    """Conformal intervals, scaled by trees that predict the size of a row's error."""

    trees: Trees
    # (2, steps): even quantiles of held-out errors over their spread, in the ensemble's rows and
    # then in the fallback's.
    quantiles: Matrix
    n_errors: int

    def reach(
        self, fallback: Fallback, X: Matrix, predictions: Matrix, shares: Vector, level: float
    ) -> Vector:
        """Half of each row's interval. `shares` are the fallback's in the predictions."""
        rank = level * (self.n_errors + 1) / self.n_errors
        if rank > 1:
            raise MissfitError(
                f"{self.n_errors} validated rows are too few for a level of {level:g}. The highest "
                f"is {np.floor(1000 * self.n_errors / (self.n_errors + 1)) / 1000:g}."
            )
        reach = np.zeros(len(X))
        for masked, weights in enumerate((1 - shares, shares)):
            if (rows := weights > 0).any():
                inputs = spread_inputs(fallback, X[rows], predictions[rows], bool(masked))
                steps = self.quantiles[masked]
                factor = np.interp(rank, np.linspace(0, 1, len(steps)), steps)
                reach[rows] += weights[rows] * factor * relative_spread(self.trees, inputs)
        return reach
