"""Imputation by chained regressions."""

import warnings
from typing import ClassVar, Self

import numpy as np
import sklearn.impute
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import BayesianRidge

from missfit.arrays import Matrix, Vector
from missfit.impute.base import EmbeddedImputer
from missfit.long_work import check_deadline
from missfit.model.embedded_fillers import ChainFiller, Embedding
from missfit.model.fillers import Filler

with warnings.catch_warnings(action="ignore"):  # newer releases need no such import, and say so
    from sklearn.experimental import enable_iterative_imputer  # noqa: F401


class IterativeImputer(EmbeddedImputer):
    """scikit-learn's `IterativeImputer`, with its Bayesian ridge, for mixed tables.

    Each regression reads at most `n_nearest_features` features, drawn by their correlation with
    its target; with all of them, time would grow with the cube of the columns.

    >>> rows = [[x, 2 * x] for x in range(10)]
    >>> IterativeImputer().fit(rows).transform([[7, None]]).round(1).tolist()
    [[7.0, 14.0]]
    """

    # A full set of one-hot features would only ever be regressed on one another.
    _drop_modes: ClassVar[bool] = True

    def __init__(
        self,
        *,
        max_iter: int = 10,
        n_nearest_features: int | None = 50,
        random_state: int | None = 0,
        add_indicator: bool = False,
    ) -> None:
        self.max_iter = max_iter
        self.n_nearest_features = n_nearest_features
        self.random_state = random_state
        self.add_indicator = add_indicator

    def _fit_features(self, features: Matrix, embedding: Embedding) -> Filler:
        if embedding.width == 1:
            return embedding.fallback
        low, high = embedding.bounds
        imputer = sklearn.impute.IterativeImputer(
            _InterruptibleRidge(),
            max_iter=self.max_iter,
            n_nearest_features=self.n_nearest_features,
            min_value=low,
            max_value=high,
            random_state=np.random.default_rng(self.random_state).integers(1 << 32),
        )
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            targets, predictors, ridges = zip(
                *imputer.fit(features).imputation_sequence_, strict=True
            )
        coefficients = np.array([ridge.coef_ for ridge in ridges])
        intercepts = np.array([ridge.intercept_ for ridge in ridges])
        return ChainFiller(
            embedding, np.array(targets), np.array(predictors), coefficients, intercepts
        )


class _InterruptibleRidge(BayesianRidge):
    def fit(self, X: Matrix, y: Vector, sample_weight: Vector | None = None) -> Self:
        check_deadline()
        return super().fit(X, y, sample_weight)
