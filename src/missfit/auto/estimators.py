"""`AutoClassifier` and `AutoRegressor`: the whole fit as a scikit-learn estimator."""

import html
import math
import os
import time as clock
import warnings
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace
from numbers import Integral, Real
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils import Tags, check_random_state
from sklearn.utils.validation import check_is_fitted, column_or_1d
from threadpoolctl import threadpool_limits

from missfit.arrays import n_outputs_for
from missfit.auto.choices import listed
from missfit.auto.efforts import EFFORTS
from missfit.auto.fitting import Fit, Request
from missfit.auto.memory import check_memory
from missfit.auto.problem import Problem
from missfit.errors import MissfitError, MissfitWarning, unknown_choice
from missfit.evaluate.metrics import Metric, metric_for
from missfit.model.answers import Answers, ClassAnswers, NumberAnswers
from missfit.model.model import Model, threshold_weights
from missfit.report.model_text import summary_lines
from missfit.screening import Overrules
from missfit.tables import ReadOptions, Target, as_frame
from missfit.tables.frames import as_labels, native
from missfit.tables.target import row_weights

COLUMN_LISTS = ("drop", "features", "always", "text")


class _Auto(Answers, BaseEstimator):
    task: ClassVar[str]

    def __init__(
        self,
        effort: str = "standard",
        *,
        metric: str | None = None,
        learners: Sequence[Any] | None = None,
        imputers: Sequence[Any] | None = None,
        max_features: int | None = None,
        time_limit: float | None = None,
        margin: float | None = None,
        drop: Sequence[Any] | None = None,
        features: Sequence[Any] | None = None,
        always: Sequence[Any] | None = None,
        text: Sequence[Any] | None = None,
        group: Any = None,
        time: Any = None,
        read_options: ReadOptions | None = None,
        n_jobs: int | None = -1,
        random_state: int | None = 0,
        progress: Callable[[float], None] | None = None,
    ) -> None:
        self.effort = effort
        self.metric = metric
        self.learners = learners
        self.imputers = imputers
        self.max_features = max_features
        self.time_limit = time_limit
        self.margin = margin
        self.drop = drop
        self.features = features
        self.always = always
        self.text = text
        self.group = group
        self.time = time
        self.read_options = read_options
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.progress = progress

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Compare the imputers, search the learners, and refit their best blend on all rows.

        Parameters
        ----------
        X : DataFrame or array of shape (n_rows, n_columns)
            Numbers, categories, dates and text, with missing values.
        y : array-like of shape (n_rows,)
            Rows without a target are set aside.
        sample_weight : array-like of shape (n_rows,), optional
            How much each row counts, in the learners, the metric, the estimate and the verdict.

        Returns
        -------
        self
        """
        started = clock.time()
        self._check_parameters()
        table = as_frame(X)
        if isinstance(y, np.ndarray) and y.ndim == 2:
            y = column_or_1d(y, warn=True)
        target = Target.infer(y, self.task, getattr(self, "positive", None), self.read_options)
        check_memory(len(table), table.shape[1], n_outputs_for(target.n_classes))
        weights = None if sample_weight is None else row_weights(sample_weight, len(table))
        seed = self.random_state
        if not isinstance(seed, Integral):
            seed = check_random_state(seed).randint(2**31)
        request = Request(
            effort=EFFORTS[self.effort],
            metric=self._metric(target),
            learners=self.learners,
            imputers=self.imputers,
            max_features=self.max_features,
            margin=self.margin,
            deadline=started + (self.time_limit or math.inf),
            seed=int(seed) % 2**30,  # folds add to it, and other packages' seeds are 32-bit
            n_jobs=self.n_jobs,
            progress=self.progress,
            parameters=self._storable_parameters(),
        )
        named: Any = {name: as_labels(getattr(self, name)) for name in COLUMN_LISTS}
        overrules = Overrules(group=self.group, time=self.time, **named)
        with threadpool_limits(1):
            problem = Problem.of(table, y, target, overrules, self.read_options, weights)
            fit = Fit(problem, target, request)
            fit.run()
        self.model_ = model = fit.model
        outputs = np.full((len(table), model.n_outputs), np.nan)
        outputs[problem.rows] = model.bounded(fit.out_of_fold)
        self.out_of_fold_ = model.by_class(outputs) if target.n_classes else outputs[:, 0]
        for sentence in (*model.findings.warnings(), *problem.screening.decisions()):
            warnings.warn(sentence, MissfitWarning, stacklevel=2)
        if all(isinstance(label, str) for label in table.columns):
            self.feature_names_in_ = np.array(table.columns, dtype=object)
        elif hasattr(self, "feature_names_in_"):
            del self.feature_names_in_
        return self

    def report(self, path: str | os.PathLike[str]) -> Path:
        """Write the page that `missfit fit` writes, and return its path."""
        from missfit.report.model import write_model_report  # matplotlib is slow to import

        return write_model_report(self._fitted, Path(path))

    def _repr_mimebundle_(self, **options: Any) -> dict[str, str]:
        """A notebook shows a fitted model's summary."""
        if not hasattr(self, "model_"):
            return super()._repr_mimebundle_(**options)
        lines = [repr(self), *summary_lines(self.model_, None)]
        paragraphs = "".join(f"<p>{html.escape(line)}</p>" for line in lines)
        return {"text/plain": "\n".join(lines), "text/html": paragraphs}

    @property
    def _fitted(self) -> Model:
        check_is_fitted(self, "model_")
        return self.model_

    def _metric(self, target: Target) -> Metric:
        return metric_for(target.task, self.metric)

    def _storable_parameters(self) -> dict[str, Any]:
        """The parameters that say what was fitted, rather than how it was run."""
        kept: dict[str, Any] = {}
        for name, value in self.get_params(deep=False).items():
            if value is None or name in ("n_jobs", "progress", "random_state"):
                continue
            if name in ("learners", "imputers"):  # an estimator is recorded by its class alone
                steps = listed(value, name)
                value = tuple(s if isinstance(s, str) else type(s).__name__ for s in steps)
            elif name in ("read_options", "costs"):
                value = value.given() if name == "read_options" else dict(value)
            kept[name] = as_labels(value) if name in COLUMN_LISTS else native(value)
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
        if (n_always := len(set(as_labels(self.always)))) > (self.max_features or math.inf):
            raise MissfitError(
                f"always names {n_always} columns, but max_features is {self.max_features}."
            )

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.categorical = tags.input_tags.string = True
        return tags


class AutoClassifier(ClassifierMixin, ClassAnswers, _Auto):
    """Find a classifier for a table with missing values, and say whether imputing was worth it.

    Parameters
    ----------
    effort : {"quick", "standard", "thorough"}, default="standard"
        How many imputers and learners to try.
    metric : str, optional
        "auc" (the default), "average_precision", "accuracy", "balanced_accuracy", "f1", "log_loss"
        or "brier". The estimate and the verdict are in this metric.
    learners : list of str or estimators, optional
        The learners to try: "ridge", "boosting", "forest", "extra_trees", "kernel_ridge",
        "network", "tree", "svm", or any scikit-learn estimator. "default" stands for the effort's.
    imputers : list of str or transformers, optional
        The imputers that the model may use: names from `missfit.impute.IMPUTERS`, "native",
        "default", or any scikit-learn imputer. Each is compared with mean/mode. With only one, the
        model uses it whatever the verdict.
    max_features : int, optional
        The most columns that the model may need.
    time_limit : float, optional
        Seconds after which `fit` returns the best model so far.
    margin : float, optional
        The least gain in `metric` that makes an imputer worth it. The default is 0.01 for AUC.
    drop : list of column names, optional
        Columns to leave out.
    features : list of column names, optional
        Columns to keep although they look like ids.
    always : list of column names, optional
        Columns to keep under `max_features`.
    text : list of column names, optional
        Columns to read as text, beside those that look like it.
    group : column name, optional
        Subjects' ids. A subject's rows stay in one fold, and the column is no feature.
    time : column name, optional
        Dates or numbers. Each fold then trains on earlier rows and validates on later ones.
    positive : class, optional
        The positive class of a binary target.
    threshold : float, optional
        The probability above which the positive class is predicted.
    costs : dict, optional
        In place of `threshold`, the costs of a false negative and a false positive, such as
        ``{"fn": 5, "fp": 1}``.
    read_options : missfit.tables.ReadOptions, optional
        How to read cells that are text.
    n_jobs : int, default=-1
        Threads to fit and predict with; -1 is one for each core. The result doesn't depend on it.
    random_state : int, default=0
        Two fits with the same seed agree, unless a time limit cuts them short.
    progress : callable, optional
        Is told the share of the fit that is done.

    Attributes
    ----------
    out_of_fold_ : ndarray of shape (n_rows, n_classes)
        Each training row's probabilities from models that had not seen it. NaN for rows that were
        not validated, as many of a long table are not. It is not saved.

    Examples
    --------
    >>> from sklearn.datasets import load_breast_cancer
    >>> from missfit.missingness import mcar
    >>> X, y = load_breast_cancer(return_X_y=True, as_frame=True)
    >>> X = X.iloc[:, :8].mask(mcar(X.iloc[:, :8], 0.1, random_state=0))
    >>> model = AutoClassifier("quick").fit(X, y)
    >>> model.estimate_.value > 0.95
    True
    >>> model.verdict_.index.tolist()
    ['mean_mode', 'native', 'ppca', 'indicators']
    >>> model.predict_proba(X.head(3), absent=["mean radius"]).shape
    (3, 2)
    """

    task = "classification"

    def __init__(
        self,
        effort: str = "standard",
        *,
        metric: str | None = None,
        learners: Sequence[Any] | None = None,
        imputers: Sequence[Any] | None = None,
        max_features: int | None = None,
        time_limit: float | None = None,
        margin: float | None = None,
        drop: Sequence[Any] | None = None,
        features: Sequence[Any] | None = None,
        always: Sequence[Any] | None = None,
        text: Sequence[Any] | None = None,
        group: Any = None,
        time: Any = None,
        positive: Any = None,
        threshold: float | None = None,
        costs: Mapping[str, float] | None = None,
        read_options: ReadOptions | None = None,
        n_jobs: int | None = -1,
        random_state: int | None = 0,
        progress: Callable[[float], None] | None = None,
    ) -> None:
        super().__init__(
            effort,
            metric=metric,
            learners=learners,
            imputers=imputers,
            max_features=max_features,
            time_limit=time_limit,
            margin=margin,
            drop=drop,
            features=features,
            always=always,
            text=text,
            group=group,
            time=time,
            read_options=read_options,
            n_jobs=n_jobs,
            random_state=random_state,
            progress=progress,
        )
        self.positive = positive
        self.threshold = threshold
        self.costs = costs

    def _metric(self, target: Target) -> Metric:
        threshold, costs = self.threshold, self.costs
        if costs is not None:
            if threshold is not None:
                raise MissfitError("Give a threshold or costs, but not both.")
            if (
                not isinstance(costs, Mapping)
                or set(costs) != {"fn", "fp"}
                or not all(
                    isinstance(cost, Real) and 0 < float(cost) < math.inf for cost in costs.values()
                )
            ):
                raise MissfitError(
                    "costs must give fn and fp, the costs of a false negative and a false "
                    f"positive, as numbers above 0. Got {costs!r}."
                )
            threshold = costs["fp"] / (costs["fp"] + costs["fn"])
        weights = () if threshold is None else threshold_weights(target, threshold)
        return replace(metric_for(target.task, self.metric), class_weights=weights)


class AutoRegressor(RegressorMixin, NumberAnswers, _Auto):
    """Find a regression for a table with missing values, and say whether imputing was worth it.

    The parameters are those of `AutoClassifier`, without `positive`, `threshold` and `costs`. The
    metrics are "r2" (the default), "rmse" and "mae". A target that is never negative is never
    predicted negative.

    Attributes
    ----------
    out_of_fold_ : ndarray of shape (n_rows,)
        Each training row's prediction from models that had not seen it, or NaN. It is not saved.

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> X, y = load_diabetes(return_X_y=True, as_frame=True)
    >>> model = AutoRegressor("quick").fit(X, y)
    >>> low, high = model.predict_interval(X.head(1), level=0.9)[0]
    >>> bool(low < model.predict(X.head(1))[0] < high)
    True
    >>> model.explain(X.head(1)).columns.tolist()[-3:]
    ['s5', 's6', 'baseline']
    """

    task = "regression"


def load(
    folder: str | os.PathLike[str], *, trusted: Collection[str] = ()
) -> AutoClassifier | AutoRegressor:
    """Open a saved model.

    Parameters
    ----------
    folder : path
        What `save` or `missfit fit` wrote.
    trusted : list of str, optional
        The types that a model with another package's estimator may load, such as
        "catboost.core.CatBoostClassifier". The error for such a model lists them. No other code
        in the folder is run.

    Returns
    -------
    AutoClassifier or AutoRegressor
    """
    model = Model.load(folder, trusted or ())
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
