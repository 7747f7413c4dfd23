"""Someone else's scikit-learn estimator, as a learner in the search."""

from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
from sklearn.base import clone
from sklearn.utils import get_tags
from sklearn.utils.validation import has_fit_parameter

from missfit.arrays import Task
from missfit.errors import MissfitError
from missfit.learn.base import Learner
from missfit.learn.design import Design
from missfit.model.foreign import Foreign
from missfit.model.predictors import ForeignPredictor


@dataclass(frozen=True)
class ExternalLearner(Learner):
    """A clone of `estimator` sees standardised numbers, one-hot categories and indicators."""

    estimator: Any = field(default=None, compare=False)
    spelt: str = ""  # its parameters, which tell it from its siblings, also in another process
    label: str = ""

    @classmethod
    def of(cls, estimator: Any) -> Self:
        if isinstance(estimator, type) or not all(
            hasattr(estimator, method) for method in ("fit", "predict", "get_params")
        ):
            raise MissfitError(
                f"A learner is a name or a scikit-learn estimator, with fit, predict and "
                f"get_params, but got {estimator!r:.80}."
            )
        spelt = repr(sorted(estimator.get_params().items()))
        return cls(estimator=estimator, spelt=spelt, label=type(estimator).__name__)

    @property
    def name(self) -> str:  # type: ignore[override]
        return self.label

    @property
    def takes_gaps(self) -> bool:  # type: ignore[override]
        with suppress(AttributeError):  # an estimator that predates tags
            return get_tags(self.estimator).input_tags.allow_nan
        return False

    @property
    def may_hold_rows(self) -> bool:
        return True

    def settings(self) -> dict[str, Any]:
        with suppress(TypeError):  # a class that can't be built without arguments has no defaults
            default = type(self.estimator)().get_params(deep=False)
            given = self.estimator.get_params(deep=False).items()
            return {key: value for key, value in given if repr(value) != repr(default.get(key))}
        return self.estimator.get_params(deep=False)

    def check(self, task: Task, weighted: bool) -> None:
        """Refuse before the search what would fail in every fold."""
        scores_classes = any(
            hasattr(self.estimator, method) for method in ("predict_proba", "decision_function")
        )
        if scores_classes == (task == "regression"):
            needed = "a regressor" if scores_classes else "predict_proba or decision_function"
            raise MissfitError(f"{self.label} doesn't fit a {task} target, which needs {needed}.")
        if weighted and not has_fit_parameter(self.estimator, "sample_weight"):
            raise MissfitError(f"{self.label} takes no sample_weight, so it can't honour weights.")

    def fit(self, design: Design) -> ForeignPredictor:
        estimator = clone(self.estimator)
        unseeded = (key for key, value in estimator.get_params().items() if value is None)
        seeds = {key: design.seed for key in unseeded if key.split("__")[-1] == "random_state"}
        if seeds:
            estimator.set_params(**seeds)
        weights = {} if design.weights is None else {"sample_weight": design.weights}
        classes = np.empty(0, np.int64)
        y: np.ndarray = design.y
        if design.task != "regression":
            classes, y = np.unique(design.y.astype(np.int64), return_inverse=True)
        estimator.fit(design.X.copy(), y, **weights)
        n_features, n_outputs = design.X.shape[1], design.targets.shape[1]
        return ForeignPredictor(Foreign(estimator), n_features, n_outputs, classes)
