"""The fitted form of nearest-neighbour imputation: the training rows themselves."""

from dataclasses import dataclass

import numpy as np
from numba import njit

from missfit.arrays import Matrix
from missfit.deadline import check_deadline
from missfit.impute.embedding import EmbeddedFiller
from missfit.store import stored

CELLS_A_CALL = 1 << 25  # about 20 ms, between looks at the time limit


@stored("neighbour_filler")
@dataclass(frozen=True)
class NeighbourFiller(EmbeddedFiller):
    """Computes what scikit-learn's `KNNImputer` does; of equally near rows, the earlier counts."""

    donors: Matrix  # (width, training rows), with NaN gaps
    n_neighbors: int

    def estimate(self, features: Matrix) -> Matrix:
        estimates = np.array(features, np.float64, order="C")
        size = max(1, CELLS_A_CALL // self.donors.size)
        for start in range(0, len(estimates), size):
            check_deadline()
            _fill_from_nearest(estimates[start : start + size], self.donors, self.n_neighbors)
        return estimates

    def check(self) -> None:
        width, n_donors = self.donors.shape
        if width != self.embedding.width or not 1 <= self.n_neighbors <= n_donors:
            raise ValueError("the imputer's training rows don't fit its columns or n_neighbors")
        super().check()


@njit(cache=True, nogil=True, error_model="numpy")
def _fill_from_nearest(rows: Matrix, donors: Matrix, n_neighbors: int) -> None:
    width, n_donors = donors.shape
    nearest, values = np.empty(n_neighbors), np.empty(n_neighbors)
    distances, shared = np.empty(n_donors), np.empty(n_donors)
    for row in rows:
        distances[:] = 0
        shared[:] = 0
        for feature in range(width):
            value = row[feature]
            if not np.isnan(value):
                for donor in range(n_donors):
                    square = (donors[feature, donor] - value) ** 2
                    distances[donor] += 0.0 if np.isnan(square) else square
                    shared[donor] += 0.0 if np.isnan(square) else 1.0
        for donor in range(n_donors):
            distances[donor] /= shared[donor]  # NaN, and so never near, with nothing in common
        for feature in range(width):
            if not np.isnan(row[feature]):
                continue
            nearest[:] = np.inf
            values[:] = 0
            found = 0
            for donor in range(n_donors):
                if distances[donor] < nearest[-1] and not np.isnan(donors[feature, donor]):
                    place = n_neighbors - 1
                    while place > 0 and nearest[place - 1] > distances[donor]:
                        nearest[place], values[place] = nearest[place - 1], values[place - 1]
                        place -= 1
                    nearest[place], values[place] = distances[donor], donors[feature, donor]
                    found += 1
            # With no neighbour this is 0, the feature's mean.
            row[feature] = values.sum() / max(1, min(found, n_neighbors))
