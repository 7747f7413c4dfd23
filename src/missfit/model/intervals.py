"""How far a regression's prediction may be off, row by row."""

from dataclasses import dataclass

import numpy as np

from missfit.arrays import Integers, Matrix, Vector
from missfit.errors import MissfitError
from missfit.model.fallback import Fallback, encoded_with_gaps
from missfit.model.packing import stored
from missfit.model.trees import Trees

# Of the mean error, which every row's spread keeps: a small model of errors can't be trusted to
# say that a row has none.
SHARED_SPREAD = 0.2
# Each kind of row has quantiles of its own, so that the common ones can't hide the others' errors.
KINDS = WHOLE, LACKING, MASKED = range(3)
LEAST_LACK = 0.5  # in `Fallback.needs`; a row that lacks less is as good as whole


def spread_inputs(fallback: Fallback, X: Matrix, predictions: Matrix, masked: bool) -> Matrix:
    """The row, its prediction, how much it lacks, and whether the fallback predicted it."""
    encoded = encoded_with_gaps(fallback.members[0].features, fallback.scaler.apply(X))
    lost = np.isnan(X[:, fallback.gap_columns]) @ fallback.needs
    standard = (predictions - fallback.offset) / fallback.slope
    return np.column_stack([encoded, standard, lost, np.full(len(X), masked)])


def kinds_of(inputs: Matrix) -> Integers:
    return np.where(inputs[:, -1], MASKED, np.where(inputs[:, -2] >= LEAST_LACK, LACKING, WHOLE))


def relative_spread(trees: Trees, inputs: Matrix) -> Vector:
    return SHARED_SPREAD + (1 - SHARED_SPREAD) * np.maximum(trees.scores(inputs)[:, 0], 0)


@stored("error_spread")
@dataclass(frozen=True)
class ErrorSpread:
    """Conformal intervals, scaled by trees that predict the size of a row's error."""

    trees: Trees
    quantiles: Matrix  # (kinds, even steps), of held-out errors over their spread
    n_errors: Integers  # behind each kind's

    def reach(
        self, fallback: Fallback, X: Matrix, predictions: Matrix, shares: Vector, level: float
    ) -> Vector:
        """Half of each row's interval. `shares` are the fallback's in the predictions."""
        ranks, most = level * (1 + 1 / self.n_errors), int(self.n_errors.max())
        if ranks.min() > 1:
            raise MissfitError(
                f"{most} validated rows are too few for a level of {level:g}. The highest is "
                f"{1000 * most // (most + 1) / 1000:g}."
            )
        steps = np.linspace(0, 1, self.quantiles.shape[1])
        factors = np.array([np.interp(ranks[k], steps, self.quantiles[k]) for k in KINDS])
        reach = np.zeros(len(X))
        for masked, weights in enumerate((1 - shares, shares)):
            if (rows := weights > 0).any():
                inputs = spread_inputs(fallback, X[rows], predictions[rows], bool(masked))
                spread = factors[kinds_of(inputs)] * relative_spread(self.trees, inputs)
                reach[rows] += weights[rows] * spread
        return reach
