"""Someone else's imputer, made to work on mixed tables and in the search."""

from typing import Any

from sklearn.base import clone

from missfit.arrays import Matrix
from missfit.impute.base import EmbeddedImputer
from missfit.model.embedded_fillers import Embedding, ForeignFiller
from missfit.model.foreign import Foreign


class ExternalImputer(EmbeddedImputer):
    """Adapt any scikit-learn transformer that fills the NaNs of a numeric matrix.

    A clone of `estimator` sees standardised numbers and one-hot categories.

    >>> from sklearn.impute import SimpleImputer
    >>> median = ExternalImputer(SimpleImputer(strategy="median"))
    >>> median.fit([[1.0], [2.0], [9.0]]).transform([[None]]).round(6).tolist()
    [[2.0]]
    """

    def __init__(self, estimator: Any, *, add_indicator: bool = False) -> None:
        self.estimator = estimator
        self.add_indicator = add_indicator

    def _fit_features(self, features: Matrix, embedding: Embedding) -> ForeignFiller:
        transformer = clone(self.estimator)
        transformer.fit(features)
        return ForeignFiller(embedding.unbounded(), Foreign(transformer))
