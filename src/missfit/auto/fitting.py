"""A whole fit: search, blend, refit, verdict."""

import math
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from joblib import Parallel, delayed

from missfit.arrays import Integers, Matrix, Vector
from missfit.auto.comparisons import comparisons, judgements
from missfit.auto.diagnostics import diagnose
from missfit.auto.efforts import Plan, plan_for
from missfit.auto.explanation import equivalent_features, importance
from missfit.auto.findings import Findings
from missfit.auto.model import Model
from missfit.auto.problem import Problem
from missfit.deadline import OutOfTime, until
from missfit.errors import MissfitError
from missfit.evaluate.bootstrap import RESAMPLES, Estimate, ranking
from missfit.evaluate.calibration import Calibrator
from missfit.evaluate.decisions import tuned_class_weights
from missfit.evaluate.ensemble import blend
from missfit.evaluate.metrics import Metric
from missfit.evaluate.truth import Truth
from missfit.learn.likelihood import probabilities
from missfit.search.column_budget import ColumnBudget
from missfit.search.executor import Protocol, Search
from missfit.search.folds import Fold, forward_folds, stratified_folds
from missfit.search.leaderboard import leaderboard
from missfit.search.pipeline import Ensemble, Pipeline
from missfit.search.refit import Refitter
from missfit.search.tasks import OUT_OF_TIME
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
    protocol = Protocol(
        folds=folds,
        units=problem.units,
        metric=metric,
        seed=seed,
        choose_columns=budget,
        dropping_group=plan.dropping_group,
        deadline=_search_deadline(request.deadline, folds, len(sample.y)),
        n_jobs=request.n_jobs,
        progress=request.progress,
    )
    search = Search(sample, plan.space, protocol)
    truth, scores = search.truth, search.scores[search.complete]
    order, merits = ranking(scores, truth, metric)
    margin = metric.default_margin(truth) if request.margin is None else request.margin
    judged = judgements(search, margin) if np.isnan(sample.X).any() else {}
    finished = [search.space[index] for index in search.complete]
    costly = np.array([each.imputation.is_multivariate for each in finished])
    blended = blend(scores, truth, metric, costly, IMPUTER_TOLL, seed)

    refitter = Refitter(sample, budget, seed)
    chosen = np.argsort(-blended.weights, kind="stable")[: np.count_nonzero(blended.weights)]
    calibrator = Calibrator(scores[chosen], truth)
    members = _refit(search, search.complete[chosen], calibrator, refitter, request.deadline)
    places = chosen[list(members)]
    weights = blended.weights[places] / blended.weights[places].sum()
    ensemble = Ensemble(tuple(members.values()), weights, truth.is_regression)
    predictions = np.tensordot(weights, calibrator.predictions()[list(members)], 1)
    not_tried = [*plan.left_out, *_cut_short(search)]
    if unfitted := len(chosen) - len(members):
        not_tried.append(
            f"The time limit left {unfitted} of the ensemble's members unfitted; the estimate is "
            "for the ensemble with them."
        )

    shares: dict[str, float] = {}
    equivalents: tuple[tuple[str, ...], ...] = ()
    with until(request.deadline), suppress(OutOfTime):
        verdict = comparisons(judged, [finished[place] for place in order], refitter)
        shares = importance(problem, ensemble, seed)
        equivalents = equivalent_features(problem)
    estimate, estimate_for_new = Estimate.of(metric, blended.out_of_bag, truth), None
    if problem.doubtful_units is not None and time.time() < request.deadline:
        with suppress(MissfitError):  # there may be too few values to validate on
            by_value = replace(problem, units=problem.doubtful_units)
            estimate_for_new = _estimate_again(
                search,
                replace(protocol, folds=_folds(by_value, plan, seed), units=by_value.units),
                {
                    search.complete[chosen[place]]: (weight, *calibrator.affine(place))
                    for place, weight in zip(members, weights, strict=True)
                },
            )
    findings = Findings(
        effort=request.effort,
        seed=seed,
        n_rows=len(sample.y),
        estimate=estimate,
        cv_score=float(metric.sign * merits[order[0]]),
        leaderboard=leaderboard(
            search, order, merits, dict(zip(search.complete[places], weights, strict=True))
        ),
        seconds=search.seconds | {"total": time.process_time() - started},
        margin=float(margin),
        verdict=verdict,
        not_tried=tuple(not_tried),
        equivalent_features=equivalents,
        screening=problem.screening,
        diagnostics=diagnose(sample, _by_row(predictions, folds, len(sample.y)), shares),
        estimate_for_new=estimate_for_new,
        beats_chance=_beats_chance(estimate, metric, truth),
        parameters=request.parameters,
    )
    class_weights: Vector = np.empty(0)
    if not truth.is_regression:
        class_weights = tuned_class_weights(predictions, metric.name)
    return Model.of(
        problem.schema, ensemble, target=target, class_weights=class_weights, findings=findings
    )


def _estimate_again(
    search: Search, protocol: Protocol, members: dict[int, tuple[float, float, Vector]]
) -> Estimate | None:
    """The ensemble's score on other folds. `members` have their weight, slope and offset."""
    protocol = replace(protocol, dropping_group=None, deadline=math.inf, progress=None)
    again = Search(search.sample, [search.space[index] for index in members], protocol)
    if len(again.complete) < len(members):
        return None
    truth, blended = again.truth, np.zeros(again.scores.shape[1:])
    for scores, (weight, slope, offset) in zip(again.scores, members.values(), strict=True):
        calibrated = slope * scores + offset
        blended += weight * (calibrated if truth.is_regression else probabilities(calibrated))
    resamples = truth.resamples(RESAMPLES, protocol.seed)
    return Estimate.of(
        protocol.metric, protocol.metric.merit(blended[None], truth, resamples)[0], truth
    )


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


def _refit(
    search: Search, indices: Integers, calibrator: Calibrator, refitter: Refitter, deadline: float
) -> dict[int, Pipeline]:
    """Pipelines by their place in `indices`: the first, and the others while time lasts."""

    def refit(place: int) -> Pipeline | None:
        with suppress(OutOfTime), until(deadline if place else math.inf):
            return refitter.pipeline(search.space[indices[place]], *calibrator.affine(place))
        return None

    pool = Parallel(search.protocol.n_jobs, require="sharedmem")
    fitted = pool(map(delayed(refit), range(len(indices))))
    return {place: pipeline for place, pipeline in enumerate(fitted) if pipeline}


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


def _by_row(predictions: Matrix, folds: list[Fold], n_rows: int) -> Matrix:
    by_row = np.full((n_rows, predictions.shape[1]), np.nan)
    by_row[np.concatenate([fold.valid for fold in folds])] = predictions
    return by_row
