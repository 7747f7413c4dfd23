"""The scikit-learn face that every imputer shares: checked parameters, tables in, tables out."""

import math
import re
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from numbers import Integral, Real
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
import pandas as pd
from numpy.random import RandomState
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from missfit.arrays import Integers, Mask, Matrix
from missfit.errors import MissfitError, MissfitWarning
from missfit.model.embedded_fillers import Embedding
from missfit.model.fillers import Filler, Filling
from missfit.model.scaling import Scaler
from missfit.screening.summary import spelled_codes
from missfit.tables import Schema, as_frame
from missfit.tables.column import with_gap_codes
from missfit.tables.frames import listing
from missfit.tables.texts import Clues


class Rule(NamedTuple):
    wording: str
    accepts: Callable[[Any], bool]


def _number(wording: str, within: Callable[[Any], bool]) -> Rule:
    return Rule(f"a number {wording}", lambda value: isinstance(value, Real) and within(value))


def one_of(*names: str) -> Rule:
    return Rule(" or ".join(map(repr, names)), lambda name: name in names)


def optional(rule: Rule) -> Rule:
    return Rule(f"None or {rule.wording}", lambda value: value is None or rule.accepts(value))


COUNT = Rule(
    "a whole number from 1 up", lambda value: isinstance(value, Integral) and int(value) > 0
)
SWITCH = Rule("True or False", lambda value: value in (True, False))
POSITIVE = _number("above 0", lambda value: 0 < value < math.inf)
SHARE = _number("above 0 and at most 1", lambda value: 0 < value <= 1)
SEED = Rule(
    "a whole number from 0 to 2**32 - 1",
    lambda seed: isinstance(seed, RandomState) or (isinstance(seed, Integral) and seed >> 32 == 0),
)

RULES = {
    "add_indicator": SWITCH,
    "alpha": POSITIVE,
    "batch_size": COUNT,
    "device": Rule(
        "'auto', 'cpu', 'cuda' or 'cuda:N'",
        lambda name: bool(re.fullmatch(r"auto|cpu|cuda(:\d+)?", str(name))),
    ),
    "dropout": _number("from 0 to below 1", lambda value: 0 <= value < 1),
    "effort": one_of("quick", "standard"),
    "epochs": COUNT,
    "hint_rate": _number("from 0 to 1", lambda value: 0 <= value <= 1),
    "learning_rate": optional(POSITIVE),
    "max_depth": optional(COUNT),
    "max_features": Rule(
        f"'sqrt' or {SHARE.wording}", lambda value: value == "sqrt" or SHARE.accepts(value)
    ),
    "max_iter": COUNT,
    "max_leaf_nodes": optional(COUNT),
    "max_samples": optional(COUNT),
    "max_steps": optional(COUNT),
    "n_estimators": COUNT,
    "n_nearest_features": optional(COUNT),
    "n_neighbors": COUNT,
    "objective": one_of("masked", "published"),
    "random_state": optional(SEED),
    "skip_complete": SWITCH,
    "steps": COUNT,
    "theta": COUNT,
    "variance_explained": SHARE,
}


def check_parameters(imputer: BaseEstimator) -> None:
    """Raise a `MissfitError` for the first parameter that is out of its range."""
    rules = RULES | getattr(imputer, "own_rules", {})
    for name, value in imputer.get_params(deep=False).items():
        if name in rules and not rules[name].accepts(value):
            raise MissfitError(
                f"{name} of {type(imputer).__name__} must be {rules[name].wording}, not {value!r}."
            )


@dataclass(frozen=True)
class FitJob:
    """One imputer setting to fit on one matrix, whose numbers are already standardised."""

    imputer: Any  # an instance of the class whose `fit_fillers` gets the job
    X: Matrix
    levels: Integers
    to_fill: Mask | None = None  # the only columns that will have gaps, where that is known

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
    own_rules: ClassVar[dict[str, Rule]] = {}  # for parameters that take other values than usual

    add_indicator: bool

    @classmethod
    def fit_fillers(cls, jobs: Sequence[FitJob]) -> list[Filler]:
        """Fit one filler a job. No job's result depends on another job's data."""
        return [job.imputer._fit_filler(job.X, job.levels) for job in jobs]

    def _fit_filler(self, X: Matrix, levels: Integers) -> Filler:
        raise NotImplementedError

    def fit_filling(self, X: Matrix, levels: Integers) -> Filling:
        """Fit on a matrix whose numbers are not standardised."""
        scaler = Scaler.fit(X, levels)
        return Filling(scaler, *self.fit_fillers([FitJob(self, scaler.apply(X), levels)]))

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn to fill gaps from the rows of `X`, a DataFrame or 2-D array. `y` is ignored."""
        table = as_frame(X)
        schema, raw = Schema.read(table)
        not_gaps = Clues.of(table).options.not_gaps
        columns = tuple(
            with_gap_codes(c, raw[:, j], not_gaps) for j, c in enumerate(schema.columns)
        )
        self.schema_ = replace(schema, columns=columns)
        if coded := [
            f"{' and '.join(spelled_codes(c))} in {c.name!r}" for c in columns if c.gap_codes
        ]:
            warnings.warn(
                f"These look like codes for gaps: {'; '.join(coded[:5])}. Nothing is learned from "
                "them, and they stay as they are. Replace them by NaN to have them filled.",
                MissfitWarning,
                stacklevel=2,
            )
        self._labels = table.columns
        # scikit-learn records names only if all are strings, and refuses a mixture.
        named = all(isinstance(label, str) for label in self._labels)
        validate_data(self, table if named else table.iloc[:1].to_numpy(), skip_check_array=True)
        matrix, levels = self.schema_.encode(table), self.schema_.levels
        filling = self.fit_filling(matrix, levels)
        self.scaler_, self.filler_ = filling.scaler, filling.filler
        self.indicator_columns_ = np.flatnonzero(np.isnan(matrix).any(axis=0) & self.add_indicator)
        if hasattr(self, "max_iter"):  # a table with nothing to learn from takes no sweep
            self.n_iter_ = getattr(self.filler_, "sweeps", 0)
        return self

    def transform(self, X: Any) -> Any:
        """Return `X` with its gaps filled: a DataFrame for a DataFrame, else an array.

        Named columns may come in any order, and leave in that of `fit`.
        """
        table, matrix = self._read(X)
        return self._written(X, table, matrix, Filling(self.scaler_, self.filler_).fill(matrix))

    def _read(self, X: Any) -> tuple[pd.DataFrame, Matrix]:
        check_is_fitted(self, "filler_")
        table = self._as_at_fit(as_frame(X))
        return table, self.schema_.encode(table)

    def _written(self, X: Any, table: pd.DataFrame, matrix: Matrix, filled: Matrix) -> Any:
        """`filled` in the form of `X`, which `_read` gave as `table` and `matrix`."""
        result = self.schema_.fill_gaps(table, filled)
        if len(self.indicator_columns_):
            gaps = np.isnan(matrix[:, self.indicator_columns_]).astype(np.float64)
            indicators = pd.DataFrame(gaps, result.index, self._indicator_names(self._labels))
            result = pd.concat([result, indicators], axis=1)
        if type(X).__module__.startswith("polars"):
            return type(X)(result)
        return result if hasattr(X, "columns") else result.infer_objects().to_numpy(copy=True)

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """The input's column names, then those of the indicators."""
        names = list(super().get_feature_names_out(input_features))
        return np.array(names + self._indicator_names(names), dtype=object)

    def _indicator_names(self, labels: Sequence[Any]) -> list[str]:
        columns = (self.schema_.columns[column] for column in self.indicator_columns_)
        return [f"missingindicator_{labels[column.position]}" for column in columns]

    def _as_at_fit(self, table: pd.DataFrame) -> pd.DataFrame:
        """Put the columns in the order that the next step of a pipeline expects."""
        given, expected = table.columns, self._labels
        if set(given) == set(expected):
            return table.reindex(columns=expected)
        if not any(labels.equals(pd.RangeIndex(len(labels))) for labels in (given, expected)):
            raise MissfitError(
                "The columns differ from those at fit. "
                f"Missing: {listing(expected.difference(given, sort=False)) or 'none'}. "
                f"New: {listing(given.difference(expected, sort=False)) or 'none'}."
            )
        if len(given) != len(expected):
            raise MissfitError(
                f"X has {len(given)} features, but {type(self).__name__} is expecting "
                f"{len(expected)} features as input."
            )
        return table

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.input_tags.categorical = True
        tags.input_tags.string = True
        return tags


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
