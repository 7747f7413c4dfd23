"""Nearest-neighbour imputation."""

import numpy as np

from missfit.arrays import Matrix
from missfit.impute.embedded import EmbeddedImputer
from missfit.impute.embedding import Embedding
from missfit.impute.neighbour_filler import NeighbourFiller


class KNNImputer(EmbeddedImputer):
    """scikit-learn's `KNNImputer` for mixed tables, on standardised numbers and one-hot categories.

    A gap gets the mean, or the commonest level, of the `n_neighbors` nearest training rows that
    have the column. The fitted imputer holds all the training rows.

    >>> KNNImputer(n_neighbors=1).fit([[0, 5], [9, 7]]).transform([[8, None]]).tolist()
    [[8.0, 7.0]]
    """

    def __init__(self, *, n_neighbors: int = 5, add_indicator: bool = False) -> None:
        self.n_neighbors = n_neighbors
        self.add_indicator = add_indicator

    def _fit_features(self, features: Matrix, embedding: Embedding) -> NeighbourFiller:
        n_neighbors = int(min(self.n_neighbors, len(features)))
        return NeighbourFiller(embedding, np.ascontiguousarray(features.T), n_neighbors)
