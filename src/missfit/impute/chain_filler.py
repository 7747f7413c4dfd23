"""The fitted form of iterative imputation: a chain of linear regressions."""

from dataclasses import dataclass

import numpy as np

from missfit.arrays import Integers, Matrix, Vector
from missfit.impute.embedding import EmbeddedFiller
from missfit.store import stored


@stored("chain_filler")
@dataclass(frozen=True)
class ChainFiller(EmbeddedFiller):
    """Starts gaps at their mean; step i then refills feature `targets[i]` from `predictors[i]`."""

    targets: Integers
    predictors: Integers
    coefficients: Matrix
    intercepts: Vector

    @property
    def sweeps(self) -> int:
        return len(self.targets) // self.embedding.width

    def estimate(self, features: Matrix) -> Matrix:
        gaps, values = np.isnan(features), np.nan_to_num(features)
        low, high = self.embedding.bounds
        for target, predictors, coefficients, intercept in zip(
            self.targets, self.predictors, self.coefficients, self.intercepts, strict=True
        ):
            (rows,) = gaps[:, target].nonzero()
            if len(rows):
                fills = values[rows[:, None], predictors] @ coefficients + intercept
                values[rows, target] = fills.clip(low[target], high[target])
        return values
