"""The scikit-learn face that every imputer shares: tables in, tables out."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_array, check_is_fitted, validate_data

from missfit.arrays import Integers, Matrix
from missfit.impute.filler import Filler
from missfit.impute.parameters import check_parameters
from missfit.learn.encoding import Scaler
from missfit.tables import Schema, as_frame


@dataclass(frozen=True)
class FitJob:
    """One imputer setting to fit on one matrix, whose numbers are already standardised."""

    imputer: Any  # an instance of the class whose `fit_fillers` gets the job
    X: Matrix
    levels: Integers

    def __post_init__(self) -> None:
        check_parameters(self.imputer)


class BaseImputer(OneToOneFeatureMixin, TransformerMixin, BaseEstimator):
    """Owns validation, column types, standardising and indicators; subclasses hold the mathematics.

    A subclass defines `_fit_filler`, or `fit_fillers` where several fits can share work.

    Attributes after `fit`: `schema_`, `scaler_`, `filler_`, and `indicator_columns_`, the columns
    that had a gap and so get an indicator when `add_indicator` is set.
    """

    # Whether a search should hand `fit_fillers` all its folds at once, rather than one at a time.
    stacked: ClassVar[bool] = False

    add_indicator: bool

    @classmethod
    def fit_fillers(cls, jobs: Sequence[FitJob]) -> list[Filler]:
        """Fit one filler a job. No job's result depends on another job's data."""
        return [job.imputer._fit_filler(job.X, job.levels) for job in jobs]

    def _fit_filler(self, X: Matrix, levels: Integers) -> Filler:
        raise NotImplementedError

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn to fill gaps from the rows of `X`, a DataFrame or 2-D array. `y` is ignored."""
        table = self._table(X, reset=True)
        self.schema_ = Schema.infer(table)
        matrix, levels = self.schema_.encode(table), self.schema_.levels
        self.scaler_ = Scaler.fit(matrix, levels)
        (self.filler_,) = self.fit_fillers([FitJob(self, self.scaler_.apply(matrix), levels)])
        self.indicator_columns_ = np.flatnonzero(np.isnan(matrix).any(axis=0) & self.add_indicator)
        return self

    def transform(self, X: Any) -> Any:
        """Return `X` with its gaps filled: a DataFrame for a DataFrame, else an array."""
        check_is_fitted(self, "filler_")
        table = self._table(X, reset=False)
        matrix = self.schema_.encode(table)
        filled = self.scaler_.invert(self.filler_.fill(self.scaler_.apply(matrix)))
        result = self.schema_.fill_gaps(table, filled)
        if len(self.indicator_columns_):
            gaps = np.isnan(matrix[:, self.indicator_columns_]).astype(np.float64)
            names = self._indicator_names([column.name for column in self.schema_.columns])
            result = pd.concat([result, pd.DataFrame(gaps, result.index, names)], axis=1)
        return result if hasattr(X, "columns") else result.to_numpy()

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """The input's column names, then those of the indicators."""
        names = list(super().get_feature_names_out(input_features))
        return np.array(names + self._indicator_names(names), dtype=object)

    def _indicator_names(self, names: Sequence[str]) -> list[str]:
        return [f"missingindicator_{names[column]}" for column in self.indicator_columns_]

    def _table(self, X: Any, *, reset: bool) -> pd.DataFrame:
        if not hasattr(X, "columns"):
            X = check_array(X, dtype=None, ensure_all_finite=False, estimator=self)
        validate_data(self, X, reset=reset, skip_check_array=True)
        return as_frame(X)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.input_tags.categorical = True
        tags.input_tags.string = True
        return tags
