"""The imputers that take an average: of the whole column, or of the nearest rows."""

import numpy as np

from missfit.arrays import Integers, Matrix
from missfit.impute.base import BaseImputer, EmbeddedImputer
from missfit.model.embedded_fillers import Embedding, NeighbourFiller
from missfit.model.fillers import ConstantFiller


class MeanModeImputer(BaseImputer):
    """Fill a number with its column's mean, and a category with its commonest level.

    >>> MeanModeImputer(add_indicator=True).fit_transform([[1.0], [None], [3.0]]).tolist()
    [[1.0, 0.0], [2.0, 1.0], [3.0, 0.0]]
    """

    def __init__(self, *, add_indicator: bool = False) -> None:
        self.add_indicator = add_indicator

    def _fit_filler(self, X: Matrix, levels: Integers) -> ConstantFiller:
        return ConstantFiller.fit(X, levels)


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
