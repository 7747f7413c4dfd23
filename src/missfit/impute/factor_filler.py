"""The fitted form of SoftImpute and PPCA."""

from dataclasses import dataclass

import numpy as np

from missfit.arrays import Matrix, Vector
from missfit.impute.embedding import EmbeddedFiller
from missfit.store import stored

SOLVED = 1e-22  # a row's squared residual, relative to its first
MOST_ITERATIONS = 1000


@stored("factor_filler")
@dataclass(frozen=True)
class FactorFiller(EmbeddedFiller):
    """Gives gaps the values that the smoother `x -> x @ factors @ factors.T` leaves unchanged.

    For PPCA that is the conditional mean given the row's observed cells. For SoftImpute it is the
    ridge regression of those cells on the factors, which each training row satisfies too.
    """

    mean: Vector
    factors: Matrix  # (width, rank): orthogonal columns, each shorter than 1
    sweeps: int  # that the fit took

    def estimate(self, features: Matrix) -> Matrix:
        # Conjugate gradients on all rows at once: solving each row's own system directly would
        # take the cube of the rank, and as much memory as its square, for every row.
        gaps = np.isnan(features)
        solution = np.where(gaps, 0.0, features - self.mean)
        residual = gaps * self._smooth(solution)
        direction = residual.copy()
        error = np.vecdot(residual, residual)
        goal = SOLVED * error
        for _ in range(MOST_ITERATIONS):
            unsolved = error > goal
            if not unsolved.any():
                break
            change = direction - gaps * self._smooth(direction)
            step = _ratio(error, np.vecdot(direction, change), unsolved)
            solution += step * direction
            residual -= step * change
            previous, error = error, np.vecdot(residual, residual)
            direction = residual + _ratio(error, previous, unsolved) * direction
        return solution + self.mean

    def _smooth(self, rows: Matrix) -> Matrix:
        return rows @ self.factors @ self.factors.T


def _ratio(above: Vector, below: Vector, where: np.ndarray) -> Matrix:
    return np.divide(above, below, out=np.zeros_like(above), where=where)[:, None]
