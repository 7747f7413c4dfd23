"""A whole fit: search, blend, refit, verdict."""

import math
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from missfit.auto.efforts import Plan, plan_for
from missfit.auto.explanation import equivalent_features, importance
from missfit.auto.problem import Problem
from missfit.auto.verdict import comparisons, judgements
from missfit.errors import MissfitError
from missfit.evaluate.bootstrap import RESAMPLES, estimate_of
from missfit.evaluate.ensemble import blend
from missfit.evaluate.metrics import Metric
from missfit.evaluate.truth import Truth
from missfit.long_work import OutOfTime, until
from missfit.model.findings import Estimate
from missfit.model.model import Model
from missfit.model.predictors import probabilities
from missfit.search.executor import Search, Validation
from missfit.search.finishing import Finisher, Refitted
from missfit.search.folds import Fold, forward_folds, stratified_folds
from missfit.search.tasks import OUT_OF_TIME
from missfit.search.training_set import ColumnBudget
from missfit.tables import Target

# Shares of the search's time that the statistics take, and that a refit takes beyond its rows'.
STATISTICS_SHARE = 0.15
REFIT_ALLOWANCE = 1.1
# A multivariate imputer makes a model larger and slower, so it must earn its place in the ensemble
# by cutting the squared error by this share.
IMPUTER_TOLL = 0.01


@dataclass(frozen=True)
class Request:
    effort: str
    metric: Metric
    max_features: int | None
    margin: float | None
    deadline: float
    seed: int
    n_jobs: int | None
    progress: Callable[[float], None] | None
    parameters: dict[str, Any]  # kept with the model, for `load`


def fit_model(problem: Problem, target: Target, request: Request) -> Model:
    started = time.process_time()
    sample, metric, seed = problem.sample, request.metric, request.seed
    hurried = request.deadline < math.inf
    plan = plan_for(request.effort, sample, request.max_features, seed, hurried=hurried)
    folds = _folds(problem, plan, seed)
    budget = ColumnBudget(request.max_features, problem.source) if request.max_features else None
    validation = Validation(
        folds=folds,
        units=problem.units,
        metric=metric,
        seed=seed,
        choose_columns=budget,
        dropping_group=plan.dropping_group,
        fenced=True,
        deadline=_search_deadline(request.deadline, folds, len(sample.y)),
        n_jobs=request.n_jobs,
        progress=request.progress,
    )
    search = Search(sample, plan.space, validation).run()
    truth, finisher = search.truth, Finisher(search)
    margin = metric.default_margin(truth) if request.margin is None else request.margin
    judged = judgements(search, margin) if np.isnan(sample.X).any() else {}
    costly = np.array([each.imputation.is_multivariate for each in finisher.configurations])
    blended = blend(finisher.scores, truth, metric, costly, IMPUTER_TOLL, seed)
    refitted = finisher.refit(blended.weights, request.deadline)
    not_tried = [*plan.left_out, *_cut_short(search)]
    if unfitted := np.count_nonzero(blended.weights) - len(refitted.indices):
        not_tried.append(
            f"The time limit left {unfitted} of the ensemble's members unfitted; the estimate is "
            "for the ensemble with them."
        )

    shares: dict[str, float] = {}
    equivalents: tuple[tuple[str, ...], ...] = ()
    with until(request.deadline), suppress(OutOfTime):
        verdict = comparisons(judged, finisher)
        shares = importance(problem, refitted.ensemble, seed)
        equivalents = equivalent_features(problem)
    estimate, estimate_for_new = estimate_of(metric, blended.out_of_bag, truth), None
    if problem.doubtful_units is not None and time.time() < request.deadline:
        with suppress(MissfitError):  # there may be too few values to validate on
            by_value = replace(problem, units=problem.doubtful_units)
            other = replace(validation, folds=_folds(by_value, plan, seed), units=by_value.units)
            estimate_for_new = _estimate_again(search, refitted, other)
    return finisher.model(
        refitted,
        problem.schema,
        target,
        started,
        shares,
        effort=request.effort,
        estimate=estimate,
        margin=float(margin),
        verdict=verdict,
        not_tried=tuple(not_tried),
        equivalent_features=equivalents,
        screening=problem.screening,
        estimate_for_new=estimate_for_new,
        beats_chance=_beats_chance(estimate, metric, truth),
        parameters=request.parameters,
    )


def _estimate_again(search: Search, refitted: Refitted, validation: Validation) -> Estimate | None:
    """The score of the ensemble's members, weights and calibration on other folds."""
    validation = replace(validation, dropping_group=None, deadline=math.inf, progress=None)
    members = [search.space[index] for index in refitted.indices]
    again = Search(search.sample, members, validation).run()
    if len(again.complete) < len(members):
        return None
    truth, metric = again.truth, validation.metric
    scores = np.array(
        [
            slope * s + offset
            for s, (slope, offset) in zip(again.scores, refitted.calibrations, strict=True)
        ]
    )
    blended = np.tensordot(
        refitted.ensemble.weights, scores if truth.is_regression else probabilities(scores), 1
    )
    resamples = truth.resamples(RESAMPLES, validation.seed)
    return estimate_of(metric, metric.merit(blended[None], truth, resamples)[0], truth)


def _beats_chance(estimate: Estimate, metric: Metric, truth: Truth) -> bool:
    constant = np.broadcast_to(truth.targets.mean(axis=0), truth.targets.shape)
    worst = estimate.low if metric.higher_is_better else estimate.high
    return bool(metric.sign * (worst - metric.score(constant, truth)) > 0)


def _folds(problem: Problem, plan: Plan, seed: int) -> list[Fold]:
    """The plan's folds, as far as they are needed: a long table is judged well by one."""
    sample = problem.sample
    if problem.time is None:
        folds = stratified_folds(sample, problem.units, plan.n_folds, plan.repeats, seed)
    else:
        folds = forward_folds(sample, problem.units, problem.time, plan.n_folds)
    # With a rare class, its rows are what counts.
    worth = 1.0
    if sample.n_classes:
        worth = min(1.0, 5 * np.sort(np.bincount(sample.y.astype(int)))[-2] / len(sample.y))
    validated = worth * np.cumsum([len(fold.valid) for fold in folds])
    return folds[: 1 + int(np.searchsorted(validated, plan.enough_validated))]


def _search_deadline(deadline: float, folds: list[Fold], n_rows: int) -> float:
    """Ends the search early enough for everything that it tried to be refitted."""
    refit_share = REFIT_ALLOWANCE * n_rows / sum(len(fold.train) for fold in folds)
    now = time.time()
    return now + (deadline - now) / (1 + STATISTICS_SHARE + refit_share)


def _cut_short(search: Search) -> list[str]:
    finished = {
        (search.space[index].imputation.name, search.space[index].learner.name)
        for index in search.complete
    }
    late: dict[str, dict[str, None]] = {}
    for index in np.flatnonzero(search.status == OUT_OF_TIME):
        imputer, learner = search.space[index].imputation.name, search.space[index].learner.name
        some = "some settings of " if (imputer, learner) in finished else ""
        late.setdefault(imputer, {})[some + learner] = None
    started = {imputer for imputer, _ in finished}
    parts = [
        f"{name} with {', '.join(learners)}" if name in started else name
        for name, learners in late.items()
    ]
    return [f"The time limit left untried: {'; '.join(parts)}."] if parts else []
