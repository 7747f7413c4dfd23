"""The fitted form of nearest-neighbour imputation: the training rows themselves."""

from dataclasses import dataclass

import numpy as np

from missfit.arrays import Matrix
from missfit.deadline import check_deadline
from missfit.impute.embedding import EmbeddedFiller
from missfit.kernels import compiled
from missfit.store import stored

# Several rows meet each stretch of the training rows while it is in the processor's cache.
ROWS_A_CALL = 64
DONORS_IN_CACHE = 1024


@stored("neighbour_filler")
@dataclass(frozen=True)
class NeighbourFiller(EmbeddedFiller):
    """Computes what scikit-learn's `KNNImputer` does; of equally near rows, the earlier counts."""

    donors: Matrix  # (width, training rows), with NaN gaps
    n_neighbors: int

    def estimate(self, features: Matrix) -> Matrix:
        estimates = np.array(features, np.float64, order="C")
        for start in range(0, len(estimates), ROWS_A_CALL):
            rows = estimates[start : start + ROWS_A_CALL]
            gaps = np.isnan(rows)
            nearest = np.full((np.count_nonzero(gaps), self.n_neighbors), np.inf)
            values = np.zeros_like(nearest)
            for first in range(0, self.donors.shape[1], DONORS_IN_CACHE):
                check_deadline()
                donors = np.array(self.donors[:, first : first + DONORS_IN_CACHE], order="C")
                _keep_nearest(rows, donors, nearest, values)
            # With no neighbour this is 0, the feature's mean.
            rows[gaps] = values.sum(axis=1) / np.isfinite(nearest).sum(axis=1).clip(1)
        return estimates

    def check(self) -> None:
        width, n_donors = self.donors.shape
        if width != self.embedding.width or not 1 <= self.n_neighbors <= n_donors:
            raise ValueError("the imputer's training rows don't fit its columns or n_neighbors")
        super().check()


@compiled(error_model="numpy")
def _keep_nearest(rows: Matrix, donors: Matrix, nearest: Matrix, values: Matrix) -> None:
    """Update each gap's sorted distances to its nearest donors so far, and their values."""
    width, n_donors = donors.shape
    gap, last = 0, nearest.shape[1] - 1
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
            farthest = nearest[gap, last]
            for donor in range(n_donors):
                if distances[donor] < farthest and not np.isnan(donors[feature, donor]):
                    place = last
                    while place > 0 and nearest[gap, place - 1] > distances[donor]:
                        nearest[gap, place] = nearest[gap, place - 1]
                        values[gap, place] = values[gap, place - 1]
                        place -= 1
                    nearest[gap, place] = distances[donor]
                    values[gap, place] = donors[feature, donor]
                    farthest = nearest[gap, last]
            gap += 1
