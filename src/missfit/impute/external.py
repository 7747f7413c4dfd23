"""Someone else's imputer, made to work on mixed tables and in the search."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import clone

from missfit.arrays import Matrix
from missfit.errors import MissfitError
from missfit.impute.base import EmbeddedImputer
from missfit.model.embedded_fillers import EmbeddedFiller, Embedding


@dataclass(frozen=True)
class ExternalFiller(EmbeddedFiller):
    """Holds a fitted transformer, so it can be pickled but not stored."""

    transformer: Any

    def estimate(self, features: Matrix) -> Matrix:
        name = type(self.transformer).__name__
        estimates = np.asarray(self.transformer.transform(features.copy()), np.float64)
        if estimates.shape != features.shape:
            raise MissfitError(
                f"{name} turned a table of shape {features.shape} into one of {estimates.shape}. "
                "An imputer must keep every row and column, and add no indicators of its own."
            )
        if not np.isfinite(estimates).all():
            raise MissfitError(f"{name} left a gap or an infinite value in the table.")
        return estimates


class ExternalImputer(EmbeddedImputer):
    """Adapt any scikit-learn transformer that fills the NaNs of a numeric matrix.

    A clone of `estimator` sees standardised numbers and one-hot categories.

    >>> from sklearn.impute import SimpleImputer
    >>> median = ExternalImputer(SimpleImputer(strategy="median"))
    >>> median.fit([[1.0], [2.0], [9.0]]).transform([[np.nan]]).round(6).tolist()
    [[2.0]]
    """

    def __init__(self, estimator: Any, *, add_indicator: bool = False) -> None:
        self.estimator = estimator
        self.add_indicator = add_indicator

    def _fit_features(self, features: Matrix, embedding: Embedding) -> ExternalFiller:
        transformer = clone(self.estimator)
        transformer.fit(features)
        return ExternalFiller(embedding.unbounded(), transformer)
