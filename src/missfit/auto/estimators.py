"""`AutoClassifier` and `AutoRegressor`: the whole fit as a scikit-learn estimator."""

import math
import os
import time as clock
import warnings
from collections.abc import Callable, Sequence
from dataclasses import asdict
from numbers import Integral, Real
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils import Tags, check_random_state
from sklearn.utils.validation import check_is_fitted, column_or_1d
from threadpoolctl import threadpool_limits

from missfit.arrays import Matrix
from missfit.auto.efforts import EFFORTS
from missfit.auto.fitting import Request, fit_model
from missfit.auto.problem import Problem
from missfit.errors import MissfitError, MissfitWarning, unknown_choice
from missfit.evaluate.metrics import metric_for
from missfit.model.findings import Estimate
from missfit.model.model import Model
from missfit.screening import Overrules
from missfit.tables import ReadOptions, Target, as_frame
from missfit.tables.frames import as_array, native

VERDICT_COLUMNS = (
    "gain",
    "low",
    "high",
    "decision",
    "fit_seconds",
    "predict_seconds",
    "size_bytes",
)


class _Auto(BaseEstimator):
    task: ClassVar[str]

    def __init__(
        self,
        effort: str = "standard",
        *,
        metric: str | None = None,
        max_features: int | None = None,
        time_limit: float | None = None,
        margin: float | None = None,
        drop: Sequence[Any] | None = None,
        features: Sequence[Any] | None = None,
        group: Any = None,
        time: Any = None,
        read_options: ReadOptions | None = None,
        n_jobs: int | None = -1,
        random_state: int | None = 0,
        progress: Callable[[float], None] | None = None,
    ) -> None:
        self.effort = effort
        self.metric = metric
        self.max_features = max_features
        self.time_limit = time_limit
        self.margin = margin
        self.drop = drop
        self.features = features
        self.group = group
        self.time = time
        self.read_options = read_options
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.progress = progress

    def fit(self, X: Any, y: Any) -> Self:
        """Search, blend and refit on a DataFrame or array. Rows without a target are set aside."""
        started = clock.time()
        self._check_parameters()
        table = as_frame(X)
        if isinstance(y, np.ndarray) and y.ndim == 2:
            y = column_or_1d(y, warn=True)
        target = Target.infer(y, self.task, getattr(self, "positive", None), self.read_options)
        seed = self.random_state
        if not isinstance(seed, Integral):
            seed = check_random_state(seed).randint(2**31)
        request = Request(
            effort=self.effort,
            metric=metric_for(target.task, self.metric),
            max_features=self.max_features,
            margin=self.margin,
            deadline=started + (self.time_limit or math.inf),
            seed=int(seed) % 2**30,  # folds add to it, and LightGBM's seeds are 32-bit
            n_jobs=self.n_jobs,
            progress=self.progress,
            parameters=self._storable_parameters(),
        )
        overrules = Overrules(_labels(self.drop), _labels(self.features), self.group, self.time)
        with threadpool_limits(1):
            problem = Problem.of(table, y, target, overrules, self.read_options)
            self.model_ = fit_model(problem, target, request)
        for sentence in (*self.model_.findings.warnings(), *problem.screening.decisions()):
            warnings.warn(sentence, MissfitWarning, stacklevel=2)
        if all(isinstance(label, str) for label in table.columns):
            self.feature_names_in_ = np.array(table.columns, dtype=object)
        elif hasattr(self, "feature_names_in_"):
            del self.feature_names_in_
        return self

    def predict(self, X: Any) -> np.ndarray:
        """A DataFrame needs only `required_features_`, in any order."""
        return self._fitted.predict(X)

    def save(self, folder: str | os.PathLike[str], *, overwrite: bool = False) -> None:
        """Write the model as a folder that `load` and the command line read."""
        self._fitted.save(folder, overwrite=overwrite)

    @property
    def estimate_(self) -> Estimate:
        """The score to expect on new rows: `metric`, `value`, and `low` and `high` at 95 %."""
        return self._fitted.findings.estimate

    @property
    def estimate_for_new_(self) -> Estimate | None:
        """`estimate_` for new subjects, where a feature may be a subject's id; else None."""
        return self._fitted.findings.estimate_for_new

    @property
    def roles_(self) -> dict[str, str]:
        """What each column was taken for, such as "measurement" or "subject id"."""
        return {c.name: c.role or c.kind for c in self._fitted.findings.screening.columns}

    @property
    def leaderboard_(self) -> pd.DataFrame:
        """Every configuration, best first, with its weight in the ensemble."""
        return pd.DataFrame(self._fitted.findings.leaderboard)

    @property
    def verdict_(self) -> pd.DataFrame:
        """Each imputer against mean/mode, and indicators against none. Empty without gaps."""
        lines = [asdict(line) for line in self._fitted.findings.verdict]
        return pd.DataFrame(lines, columns=["name", *VERDICT_COLUMNS]).set_index("name")

    @property
    def required_features_(self) -> list[Any]:
        """The columns that the model reads, its imputers included."""
        return self._fitted.required_features

    @property
    def equivalent_features_(self) -> dict[str, tuple[str, ...]]:
        """For each column that SES selects, the others that could stand in for it."""
        return {group[0]: group[1:] for group in self._fitted.findings.equivalent_features}

    @property
    def not_tried_(self) -> tuple[str, ...]:
        """What the table's size or the time limit left out of the search."""
        return self._fitted.findings.not_tried

    @property
    def n_features_in_(self) -> int:
        return self._fitted.schema.width

    @property
    def _fitted(self) -> Model:
        check_is_fitted(self, "model_")
        return self.model_

    def _storable_parameters(self) -> dict[str, Any]:
        """The parameters that say what was fitted, rather than how it was run."""
        kept = {
            name: _labels(value) if name in ("drop", "features") else native(value)
            for name, value in self.get_params(deep=False).items()
            if value is not None and name not in ("n_jobs", "progress", "random_state")
        }
        if self.read_options:
            kept["read_options"] = self.read_options.given()
        return kept

    def _check_parameters(self) -> None:
        if self.effort not in EFFORTS:
            raise unknown_choice("effort", self.effort, EFFORTS)
        rules: dict[str, tuple[type, Callable[[Any], bool], str]] = {
            "max_features": (Integral, lambda count: count >= 1, "a whole number from 1 up"),
            "time_limit": (Real, lambda seconds: seconds > 0, "a number of seconds above 0"),
            "margin": (Real, lambda gain: 0 <= gain < math.inf, "a number from 0 up"),
            "n_jobs": (Integral, lambda count: count != 0, "a number of workers, or -1 for all"),
        }
        for name, (kind, accepts, wording) in rules.items():
            value = getattr(self, name)
            if value is not None and not (isinstance(value, kind) and accepts(value)):
                raise MissfitError(f"{name} must be {wording}, not {value!r}.")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.categorical = tags.input_tags.string = True
        return tags


class AutoClassifier(ClassifierMixin, _Auto):
    """Finds a classifier for a table with gaps, and says whether imputing them was worth it.

    effort: "quick", "standard" or "thorough".
    metric: auc (the default), accuracy, balanced_accuracy, f1, log_loss or brier.
    max_features: the most columns that the model may need.
    time_limit: seconds after which `fit` returns the best model so far.
    margin: the least gain in `metric` that makes an imputer worth it.
    drop: columns to leave out.
    features: columns to keep, although they look like ids or free text.
    group: a column of subjects, whose rows then stay together. It is not a feature.
    time: a column of dates or numbers, along which validation then runs forward.
    positive: the class that a binary F1 is about.
    progress: a function that is told the share of the search that is done.
    """

    task = "classification"

    def __init__(
        self,
        effort: str = "standard",
        *,
        metric: str | None = None,
        max_features: int | None = None,
        time_limit: float | None = None,
        margin: float | None = None,
        drop: Sequence[Any] | None = None,
        features: Sequence[Any] | None = None,
        group: Any = None,
        time: Any = None,
        positive: Any = None,
        read_options: ReadOptions | None = None,
        n_jobs: int | None = -1,
        random_state: int | None = 0,
        progress: Callable[[float], None] | None = None,
    ) -> None:
        super().__init__(
            effort,
            metric=metric,
            max_features=max_features,
            time_limit=time_limit,
            margin=margin,
            drop=drop,
            features=features,
            group=group,
            time=time,
            read_options=read_options,
            n_jobs=n_jobs,
            random_state=random_state,
            progress=progress,
        )
        self.positive = positive

    @property
    def classes_(self) -> np.ndarray:
        return as_array(self._fitted.target.classes)

    def predict_proba(self, X: Any) -> Matrix:
        """Calibrated probabilities, a column for each of `classes_`."""
        return self._fitted.predict_proba(X)


class AutoRegressor(RegressorMixin, _Auto):
    """`AutoClassifier` for a numeric target. Its metrics are r2 (the default), rmse and mae."""

    task = "regression"


def load(folder: str | os.PathLike[str]) -> AutoClassifier | AutoRegressor:
    """Open a saved model. No code in the folder is run."""
    model = Model.load(folder)
    findings = model.findings
    kind = AutoClassifier if model.target.n_classes else AutoRegressor
    parameters = {"effort": findings.effort, "metric": findings.estimate.metric}
    estimator = kind(random_state=findings.seed).set_params(**parameters | findings.parameters)
    if estimator.read_options is not None:
        estimator.read_options = ReadOptions(**findings.parameters["read_options"])
    if model.target.positive is not None:
        estimator.positive = model.target.classes[model.target.positive]
    estimator.model_ = model
    return estimator


def _labels(given: Any) -> tuple[Any, ...]:
    """Column labels, of which one may be given bare."""
    if given is None:
        return ()
    return tuple(map(native, given if pd.api.types.is_list_like(given) else [given]))
