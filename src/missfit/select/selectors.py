"""The selections as scikit-learn selectors, for tables of mixed types."""

from numbers import Integral, Real
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.feature_selection import SelectorMixin
from sklearn.utils import Tags, check_consistent_length, check_scalar
from sklearn.utils.validation import check_array, check_is_fitted, column_or_1d, validate_data

from missfit.arrays import Mask, Sample
from missfit.model.fillers import standardised_and_filled
from missfit.select.lasso import lasso_select
from missfit.select.selection import Selection
from missfit.select.ses import ses_select
from missfit.tables import Schema, Target, as_frame


class BaseSelector(SelectorMixin, BaseEstimator):
    """Reads the table and the task. Gaps count as the mean or mode while selecting, and stay gaps.

    After `fit`, `selected_` holds the positions of the kept columns, strongest first.
    """

    max_features: int | None
    task: str | None

    def _select(self, sample: Sample) -> Selection:
        raise NotImplementedError

    def fit(self, X: Any, y: Any) -> Self:
        """Choose the columns. Meanwhile, a missing value counts as its column's mean or mode.

        Parameters
        ----------
        X : DataFrame or array of shape (n_rows, n_columns)
        y : array of shape (n_rows,)
            Classes or numbers. Rows without one are set aside.

        Returns
        -------
        self
        """
        if self.max_features is not None:
            check_scalar(self.max_features, "max_features", Integral, min_val=1)
        if not hasattr(X, "columns"):
            X = check_array(X, dtype=None, ensure_all_finite=False, ensure_min_samples=2)
        validate_data(self, X, y, skip_check_array=True)
        y = column_or_1d(y, warn=True)
        check_consistent_length(X, y)
        table = as_frame(X)
        schema, target = Schema.infer(table), Target.infer(y, self.task)
        codes = target.encode(y)
        matrix = standardised_and_filled(schema.encode(table)[~np.isnan(codes)], schema.levels)
        sample = Sample(matrix, schema.levels, codes[~np.isnan(codes)], target.n_classes)
        selection = self._select(sample)
        labels = schema.labels  # without a file's saved row index, which the table may hold
        self.selected_ = np.array([schema.columns[each].position for each in selection.columns])
        self.equivalent_features_ = {
            labels[column]: [labels[other] for other in others]
            for column, others in selection.equivalents.items()
        }
        return self

    def _get_support_mask(self) -> Mask:
        check_is_fitted(self)
        return np.isin(np.arange(self.n_features_in_), self.selected_)

    def transform(self, X: Any) -> Any:
        """Return the kept columns, with their missing values.

        Parameters
        ----------
        X : DataFrame or array of shape (n_rows, n_columns)

        Returns
        -------
        DataFrame or ndarray of shape (n_rows, n_kept)
            A DataFrame for a DataFrame, so that categories stay categories.
        """
        if not hasattr(X, "columns"):
            return super().transform(X)
        support = self.get_support()
        validate_data(self, X, reset=False, skip_check_array=True)
        return as_frame(X).loc[:, support]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.categorical = tags.input_tags.string = True
        tags.target_tags.required = True
        return tags


class LassoSelector(BaseSelector):
    """Keep the columns that the Lasso gives a weight.

    It is a scikit-learn selector that also takes text, categories, dates and missing values. A
    category is kept or dropped whole.

    Parameters
    ----------
    penalty : float, default=0.1
        A share of the least penalty that selects nothing. A higher one keeps fewer columns.
    max_features : int, optional
        Keep only this many columns, the strongest.
    task : {"classification", "regression"}, optional
        By default it is read from `y`.

    Attributes
    ----------
    selected_ : ndarray of int
        The positions of the kept columns, strongest first. There is at least one.

    Examples
    --------
    >>> X = np.random.default_rng(0).normal(size=(200, 5))
    >>> LassoSelector().fit(X, 2 * X[:, 3] + X[:, 1]).selected_.tolist()
    [3, 1]
    """

    def __init__(
        self, *, penalty: float = 0.1, max_features: int | None = None, task: str | None = None
    ) -> None:
        self.penalty = penalty
        self.max_features = max_features
        self.task = task

    def _select(self, sample: Sample) -> Selection:
        check_scalar(
            self.penalty, "penalty", Real, min_val=0, max_val=1, include_boundaries="right"
        )
        return lasso_select(sample, self.penalty, self.max_features)


class SESSelector(BaseSelector):
    """Keep the columns that no few others make redundant, and name those that could replace them.

    SES stands for statistically equivalent signatures. It is a scikit-learn selector that also
    takes text, categories, dates and missing values.

    Parameters
    ----------
    max_k : int, default=2
        The most columns that may together make another redundant.
    alpha : float, default=0.05
        The significance level of each test. A lower one keeps fewer columns.
    max_features : int, optional
        Keep only this many columns, the strongest.
    task : {"classification", "regression"}, optional
        By default it is read from `y`.

    Attributes
    ----------
    selected_ : ndarray of int
        The positions of the kept columns, strongest first. There is at least one.
    equivalent_features_ : dict
        For a kept column's label, those of the columns that could stand in for it.

    Examples
    --------
    >>> X = np.random.default_rng(0).normal(size=(200, 3))[:, [0, 1, 2, 1]]
    >>> SESSelector().fit(X, X[:, 1] > 0).equivalent_features_
    {1: [3]}
    """

    def __init__(
        self,
        *,
        max_k: int = 2,
        alpha: float = 0.05,
        max_features: int | None = None,
        task: str | None = None,
    ) -> None:
        self.max_k = max_k
        self.alpha = alpha
        self.max_features = max_features
        self.task = task

    def _select(self, sample: Sample) -> Selection:
        check_scalar(self.max_k, "max_k", Integral, min_val=1)
        check_scalar(self.alpha, "alpha", Real, min_val=0, max_val=1, include_boundaries="neither")
        return ses_select(sample, self.max_k, self.alpha, self.max_features)
