"""The values that imputers' parameters accept. A name means the same in every imputer."""

import math
import re
from collections.abc import Callable
from numbers import Integral, Real
from typing import Any, NamedTuple

from numpy.random import RandomState
from sklearn.base import BaseEstimator

from missfit.errors import MissfitError


class Rule(NamedTuple):
    wording: str
    accepts: Callable[[Any], bool]


def _number(wording: str, within: Callable[[Any], bool]) -> Rule:
    return Rule(f"a number {wording}", lambda value: isinstance(value, Real) and within(value))


def _optional(rule: Rule) -> Rule:
    return Rule(f"None or {rule.wording}", lambda value: value is None or rule.accepts(value))


COUNT = Rule(
    "a whole number from 1 up", lambda value: isinstance(value, Integral) and int(value) > 0
)
POSITIVE = _number("above 0", lambda value: 0 < value < math.inf)
SHARE = _number("above 0 and at most 1", lambda value: 0 < value <= 1)
SEED = Rule(
    "a whole number from 0 to 2**32 - 1",
    lambda seed: isinstance(seed, RandomState) or (isinstance(seed, Integral) and seed >> 32 == 0),
)

RULES = {
    "add_indicator": Rule("True or False", lambda value: value in (True, False)),
    "alpha": POSITIVE,
    "batch_size": COUNT,
    "device": Rule(
        "'auto', 'cpu', 'cuda' or 'cuda:N'",
        lambda name: bool(re.fullmatch(r"auto|cpu|cuda(:\d+)?", str(name))),
    ),
    "dropout": _number("from 0 to below 1", lambda value: 0 <= value < 1),
    "epochs": COUNT,
    "hint_rate": _number("from 0 to 1", lambda value: 0 <= value <= 1),
    "learning_rate": _optional(POSITIVE),
    "max_depth": _optional(COUNT),
    "max_features": Rule(
        f"'sqrt' or {SHARE.wording}", lambda value: value == "sqrt" or SHARE.accepts(value)
    ),
    "max_iter": COUNT,
    "max_leaf_nodes": _optional(COUNT),
    "max_samples": _optional(COUNT),
    "max_steps": _optional(COUNT),
    "n_estimators": COUNT,
    "n_nearest_features": _optional(COUNT),
    "n_neighbors": COUNT,
    "objective": Rule("'masked' or 'published'", lambda name: name in ("masked", "published")),
    "random_state": _optional(SEED),
    "steps": COUNT,
    "theta": COUNT,
    "variance_explained": SHARE,
}


def check_parameters(imputer: BaseEstimator) -> None:
    """Raise a `MissfitError` for the first parameter that is out of its range."""
    for name, value in imputer.get_params(deep=False).items():
        if name in RULES and not RULES[name].accepts(value):
            raise MissfitError(
                f"{name} of {type(imputer).__name__} must be {RULES[name].wording}, not {value!r}."
            )
