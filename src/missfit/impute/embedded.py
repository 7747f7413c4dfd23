"""The base of the imputers that adapt a method for numbers to mixed tables."""

from typing import ClassVar

from missfit.arrays import Integers, Matrix
from missfit.impute.base import BaseImputer
from missfit.impute.embedding import Embedding
from missfit.impute.filler import Filler


class EmbeddedImputer(BaseImputer):
    """Subclasses see standardised numeric features, none of them empty or constant."""

    _drop_modes: ClassVar[bool] = False

    def _fit_features(self, features: Matrix, embedding: Embedding) -> Filler:
        raise NotImplementedError

    def _fit_filler(self, X: Matrix, levels: Integers) -> Filler:
        embedding = Embedding.fit(X, levels, drop_modes=self._drop_modes)
        if embedding.width == 0:
            return embedding.fallback
        return self._fit_features(embedding.encode(X), embedding)
