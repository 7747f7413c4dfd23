"""The values that imputers' parameters accept. A name means the same in every imputer."""

import math
from collections.abc import Callable
from numbers import Integral, Real
from typing import Any, NamedTuple

from sklearn.base import BaseEstimator

from missfit.errors import MissfitError


class Rule(NamedTuple):
    wording: str
    accepts: Callable[[Any], bool]


def _number(wording: str, within: Callable[[Any], bool]) -> Rule:
    return Rule(f"a number {wording}", lambda value: isinstance(value, Real) and within(value))


COUNT = Rule("a whole number from 1 up", lambda value: isinstance(value, Integral) and value >= 1)
OPTIONAL_COUNT = Rule(f"None or {COUNT.wording}", lambda n: n is None or COUNT.accepts(n))
POSITIVE = _number("above 0", lambda value: 0 < value < math.inf)

RULES = {
    "add_indicator": Rule("True or False", lambda value: value in (True, False)),
    "alpha": POSITIVE,
    "batch_size": COUNT,
    "dropout": _number("from 0 to below 1", lambda value: 0 <= value < 1),
    "epochs": COUNT,
    "hint_rate": _number("from 0 to 1", lambda value: 0 <= value <= 1),
    "learning_rate": POSITIVE,
    "max_depth": OPTIONAL_COUNT,
    "max_iter": COUNT,
    "max_leaf_nodes": OPTIONAL_COUNT,
    "n_estimators": COUNT,
    "n_neighbors": COUNT,
    "objective": Rule("'masked' or 'published'", lambda name: name in ("masked", "published")),
    "steps": COUNT,
    "theta": COUNT,
    "variance_explained": _number("above 0 and at most 1", lambda value: 0 < value <= 1),
}


def check_parameters(imputer: BaseEstimator) -> None:
    """Raise a `MissfitError` for the first parameter that is out of its range."""
    for name, value in imputer.get_params(deep=False).items():
        if name in RULES and not RULES[name].accepts(value):
            raise MissfitError(
                f"{name} of {type(imputer).__name__} must be {RULES[name].wording}, not {value!r}."
            )
