"""The learners and imputers that a user names or brings, as steps of a search."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from sklearn.base import clone

from missfit.auto.efforts import (
    MOST_COLUMNS_OF_IMPUTER,
    PAPERS_IMPUTERS,
    SHORT_TRAINING,
    Effort,
    Size,
)
from missfit.errors import MissfitError, unknown_choice
from missfit.impute import IMPUTERS, BaseImputer, ExternalImputer
from missfit.impute.base import check_parameters
from missfit.learn.base import Learner
from missfit.learn.external import ExternalLearner
from missfit.model.findings import BASELINE, INDICATORS, NATIVE
from missfit.search.space import LEARNERS, Configuration, Imputation, Selector
from missfit.tables.frames import distinct_names

DEFAULT = "default"  # among learners or imputers: all that the effort would try by itself
MEAN_MODE = Imputation(BASELINE, IMPUTERS[BASELINE]())


def listed(given: Any, what: str) -> list[Any]:
    """A list of steps, of which one may be given bare."""
    if given is None:
        return [DEFAULT]
    if isinstance(given, Sequence) and not isinstance(given, str) and not hasattr(given, "fit"):
        if not given:
            raise MissfitError(f"{what} is empty. Name at least one, or leave it out.")
        return list(given)
    return [given]


def chosen_learners(given: Any, ours: Sequence[Learner]) -> list[Learner]:
    """A name stands for all of `ours` of that kind, or else for its default setting."""
    found: list[Learner] = []
    for entry in listed(given, "learners"):
        if not isinstance(entry, str):
            found.append(entry if isinstance(entry, Learner) else ExternalLearner.of(entry))
        elif entry == DEFAULT:
            found += ours
        elif entry in LEARNERS:
            found += [each for each in ours if each.name == entry] or [_plain(entry)]
        else:
            raise unknown_choice("learner", entry, [DEFAULT, *LEARNERS])
    return list(dict.fromkeys(found))


def _plain(name: str) -> Learner:
    learner: Any = LEARNERS[name]()
    return replace(learner, on_means=True) if name == "kernel_ridge" else learner


def chosen_ways(
    given: Any, effort: Effort, size: Size, seed: int
) -> tuple[list[Imputation], list[str]]:
    """The ways with gaps that the model may use, and sentences on what the effort left out."""
    entries, left_out = [], []
    for entry in listed(given, "imputers"):
        if not isinstance(entry, str) or entry != DEFAULT:
            entries.append(entry)
            continue
        if untried := [name for name in PAPERS_IMPUTERS if name not in effort.imputers]:
            left_out.append(
                f"The {effort.name} effort leaves out the imputers {', '.join(untried)}."
            )
        for name in effort.imputers:
            if size.columns > (most := MOST_COLUMNS_OF_IMPUTER.get(name, size.columns)):
                left_out.append(f"{name} is left out beyond {most} columns.")
            else:
                entries.append(name)
    named = dict.fromkeys(entry for entry in entries if isinstance(entry, str))
    ways = [_named_way(name, seed) for name in named]
    brought = [_own_imputer(entry) for entry in entries if not isinstance(entry, str)]
    taken = list(dict.fromkeys([BASELINE, NATIVE, INDICATORS, *named]))
    names = distinct_names([*taken, *(name for name, _ in brought)])[len(taken) :]
    ways += [Imputation(name, imputer) for name, (_, imputer) in zip(names, brought, strict=True)]
    return ways, left_out


def _named_way(name: str, seed: int) -> Imputation:
    if name == NATIVE:
        return Imputation(name)
    if name not in IMPUTERS:
        raise unknown_choice("imputer", name, [DEFAULT, NATIVE, *IMPUTERS])
    imputer = IMPUTERS[name](**SHORT_TRAINING.get(name, {}))
    seeds = {"random_state": seed} if "random_state" in imputer.get_params() else {}
    return Imputation(name, imputer.set_params(**seeds))


def _own_imputer(estimator: Any) -> tuple[str, BaseImputer]:
    if isinstance(estimator, type) or not all(
        hasattr(estimator, method) for method in ("fit", "transform", "get_params")
    ):
        raise MissfitError(
            "An imputer is a name or a scikit-learn transformer, with fit, transform and "
            f"get_params, but got {estimator!r:.80}."
        )
    names = {kind: name for name, kind in IMPUTERS.items()}
    name = names.get(type(estimator), type(estimator).__name__)
    if isinstance(estimator, BaseImputer):
        check_parameters(estimator)
        return name, clone(estimator)
    return name, ExternalImputer(clone(estimator))


def following(
    way: Imputation,
    learners: Sequence[Learner],
    indicators: bool = True,
    selector: Selector | None = None,
) -> list[Configuration]:
    """Each learner after `way`. Under `native`, those that need values get the mean or mode."""
    filled = way.with_values()
    return [
        Configuration(way, False, None, learner)
        if way.estimator is None and learner.takes_gaps and selector is None
        else Configuration(filled, indicators, selector, learner)
        for learner in learners
    ]
