"""A whole fit: the verdict on the ways with gaps, then the search for a model with the best."""

import math
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from missfit.arrays import Matrix, Sample
from missfit.auto import efforts
from missfit.auto.choices import DEFAULT, chosen_learners, chosen_ways, following, listed
from missfit.auto.efforts import Effort, Size
from missfit.auto.explanation import equivalent_features, fit_population, influence
from missfit.auto.fallback import fit_fallback, with_stand_in
from missfit.auto.intervals import fit_error_spread
from missfit.auto.problem import Problem
from missfit.auto.verdict import Contest, recommended
from missfit.errors import MissfitError
from missfit.evaluate.bootstrap import RESAMPLES, estimate_of
from missfit.evaluate.effects import main_effects
from missfit.evaluate.ensemble import blend, blended
from missfit.evaluate.metrics import Metric
from missfit.evaluate.truth import Truth
from missfit.learn.ridge import Ridge
from missfit.long_work import OutOfTime, listener, part, reporting_to, until
from missfit.model.findings import BASELINE, INDICATORS, Comparison, Estimate
from missfit.model.model import Model
from missfit.search.executor import Search, Validation
from missfit.search.finishing import Finisher, Refitted
from missfit.search.folds import Fold, first_folds, forward_folds, stratified_folds
from missfit.search.space import SES, Configuration, Imputation, Lasso
from missfit.search.tasks import OUT_OF_TIME, explaining_machine_faults
from missfit.search.training_set import ColumnBudget
from missfit.tables import Target

# Shares of the search's time that the statistics and the fallback take, and that a refit takes
# beyond its rows'.
CLOSING_SHARE = 0.35
REFIT_ALLOWANCE = 2.0
VERDICT_SHARE = 0.3  # of the time limit, and of the progress bar
SEARCH_ENDS, REFIT_ENDS = 0.7, 0.9  # on the progress bar


@dataclass(frozen=True)
class Request:
    effort: Effort
    metric: Metric
    learners: Any
    imputers: Any
    max_features: int | None
    margin: float | None
    deadline: float
    seed: int
    n_jobs: int | None
    progress: Callable[[float], None] | None
    parameters: dict[str, Any]  # kept with the model, for `load`


class Fit:
    """After `run`, `model` is the result, and `out_of_fold` its predictions for validated rows."""

    def __init__(self, problem: Problem, target: Target, request: Request) -> None:
        self.problem, self.target, self.request = problem, target, request
        sample, effort = problem.sample, request.effort
        n_rows, n_columns = sample.X.shape
        self.size = Size(
            n_rows, min(n_columns, request.max_features or n_columns), sample.n_outputs
        )
        hurried = request.deadline < math.inf
        self.learners = chosen_learners(
            request.learners, efforts.portfolio(self.size, effort, hurried)
        )
        for learner in self.learners:
            learner.check(sample.task, sample.weights is not None)
        self.ways, self.not_tried = chosen_ways(request.imputers, effort, self.size, request.seed)
        usual = request.metric.default_margin(Truth.of(sample))
        self.margin = usual if request.margin is None else request.margin
        self.has_gaps = bool(np.isnan(sample.X).any())
        self.contest: Contest | None = None

    def run(self) -> None:
        started, problem, request = time.process_time(), self.problem, self.request
        with reporting_to(request.progress), explaining_machine_faults():
            verdict_ends = VERDICT_SHARE * self.has_gaps
            with part(0, verdict_ends):
                verdict = self.compare_ways()
            names = [way.name for way in self.ways]
            way = self.ways[names.index(recommended(verdict, names, self.margin))]
            with part(verdict_ends, SEARCH_ENDS):
                validation = self._validation(self._folds(problem))
                validation = replace(validation, deadline=self._search_deadline(validation.folds))
                search = Search(problem.sample, self._space(way, verdict), validation).run()
            finisher = Finisher(search, [self.contest.search] if self.contest else [])
            chosen = blend(finisher.scores, search.truth, request.metric, request.seed)
            with part(SEARCH_ENDS, REFIT_ENDS):
                refitted = finisher.refit(chosen.weights, request.deadline)
            self.not_tried += _cut_short(search)
            if unfitted := np.count_nonzero(chosen.weights) - len(refitted.indices):
                self.not_tried.append(
                    f"The time limit left {unfitted} of the ensemble's members unfitted; the "
                    "estimate is for the ensemble with them."
                )
            estimate = estimate_of(request.metric, chosen.out_of_bag, search.truth)
            equivalents: tuple[tuple[str, ...], ...] = ()
            with until(request.deadline), suppress(OutOfTime):
                equivalents = equivalent_features(problem)
            self.out_of_fold = finisher.by_row(refitted)
            model = finisher.model(
                refitted,
                problem.schema,
                self.target,
                effort=request.effort.name,
                estimate=estimate,
                margin=float(self.margin),
                verdict=verdict,
                recommendation=way.name,
                advice=recommended(verdict, list(dict.fromkeys([BASELINE, *names])), self.margin),
                not_tried=tuple(self.not_tried),
                equivalent_features=equivalents,
                screening=problem.screening,
                estimate_for_new=self._estimate_for_new(search, refitted),
                beats_chance=_beats_chance(estimate, request.metric, search.truth),
                parameters=request.parameters,
                labels=problem.labels,
            )
            del finisher  # with its prepared copy of the table
            with part(REFIT_ENDS, 1), reporting_to(None):
                self.model = self._completed(model, search, refitted).timed_from(started)

    def compare_ways(self) -> tuple[Comparison, ...]:
        problem, request, effort = self.problem, self.request, self.request.effort
        if not self.has_gaps:
            self.not_tried = []
            return ()
        judged_on = self.size._replace(rows=min(self.size.rows, effort.most_judged_on))
        panel = chosen_learners(request.learners, efforts.panel(judged_on))
        repeats = efforts.verdict_repeats(self.size, effort)
        folds = _enough_folds(problem, 5, repeats, effort.enough_judged, request.seed)
        folds = _thinned(folds, problem.sample, effort.most_judged_on, 2 * effort.enough_judged)
        now = time.time()
        validation = self._validation(folds)
        validation = replace(validation, deadline=now + VERDICT_SHARE * (request.deadline - now))
        self.contest = Contest(problem.sample, self.ways, panel, validation)
        self.not_tried += _cut_short(self.contest.search.run())
        if len(folds[0].train) < self.size.rows / 2:
            self.not_tried.append(
                f"The ways with gaps were compared on {len(folds[0].train):,} training rows."
            )
        return self.contest.verdict(self.margin)

    def _space(self, way: Imputation, verdict: tuple[Comparison, ...]) -> list[Configuration]:
        space = following(way, self.learners, self.has_gaps)
        if DEFAULT not in listed(self.request.learners, "learners"):
            return space
        if self.size.rows <= efforts.MOST_ROWS_OF_A_SHORT_TABLE:
            for selector in (Lasso(), SES()):
                space += following(way, [Ridge("normal")], self.has_gaps, selector)
            # Few rows may be better off without so many more columns.
            if any(line.name == INDICATORS and line.gain < 0 for line in verdict):
                space += following(way, efforts.panel(self.size), indicators=False)
        return space

    def _folds(self, problem: Problem) -> list[Fold]:
        effort = self.request.effort
        n_folds, repeats = efforts.folds_and_repeats(self.size, effort)
        most_validated = efforts.MOST_SCORES // self.size.outputs
        enough = min(effort.enough_validated, most_validated)
        folds = _enough_folds(problem, n_folds, repeats, enough, self.request.seed)
        return _thinned(folds, problem.sample, effort.most_trained, min(most_validated, 20_000))

    def _validation(self, folds: list[Fold]) -> Validation:
        problem, request, budget = self.problem, self.request, None
        if request.max_features:
            budget = ColumnBudget(request.max_features, problem.schema.inputs, problem.always)
        return Validation(
            folds=folds,
            units=problem.units,
            metric=request.metric,
            seed=request.seed,
            choose_columns=budget,
            rows_of=problem.texts.rows_of if problem.texts else None,
            fenced=True,
            n_jobs=request.n_jobs,
            progress=listener(),
        )

    def _search_deadline(self, folds: list[Fold]) -> float:
        """Ends the search early enough for everything that it tried to be refitted."""
        refit_share = REFIT_ALLOWANCE * self.size.rows / sum(len(fold.train) for fold in folds)
        now = time.time()
        return now + (self.request.deadline - now) / (1 + CLOSING_SHARE + refit_share)

    def _estimate_for_new(self, search: Search, refitted: Refitted) -> Estimate | None:
        """The ensemble's score on folds that keep each value of the doubtful column together."""
        if self.problem.doubtful_units is None or time.time() >= self.request.deadline:
            return None
        by_value = replace(self.problem, units=self.problem.doubtful_units)
        try:
            validation = replace(self._validation(self._folds(by_value)), progress=None)
        except MissfitError:  # there are too few values to validate on
            return None
        members = [search.space[index] for index in refitted.indices]
        again = Search(search.sample, members, replace(validation, units=by_value.units)).run()
        if len(again.complete) < len(members):
            return None
        truth, metric = again.truth, validation.metric
        predicted = blended(again.scores, refitted.ensemble.weights, refitted.calibrations, truth)
        resamples = truth.resamples(RESAMPLES, validation.seed)
        return estimate_of(metric, metric.merit(predicted[None], truth, resamples)[0], truth)

    def _completed(self, model: Model, search: Search, refitted: Refitted) -> Model:
        """Add what serves new gaps, intervals and explanations. A time limit only hurries it."""
        request, problem = self.request, self.problem
        sample, folds = problem.sample, search.validation.folds
        if len(model.positions) < model.width:
            sample = sample.columns(model.positions)
        effort = efforts.QUICK if request.deadline < math.inf else request.effort
        shares, moves = influence(problem, model, request.seed)
        budget = efforts.fallback_budget(self.size, effort)
        predicted = model.bounded(self.out_of_fold)
        fitted = fit_fallback(
            sample,
            model.schema,
            folds,
            predicted,
            moves,
            request.metric,
            budget,
            request.seed,
            request.n_jobs,
        )
        if request.deadline == math.inf and efforts.repays_a_stand_in(self.size):
            fitted = with_stand_in(fitted, search, refitted, model.positions)
        estimate, findings = model.findings.estimate, model.findings
        without = np.clip(
            estimate.value - request.metric.sign * fitted.absence_costs, *request.metric.limits
        )
        return replace(
            model,
            texts=problem.texts.encoders_for(model.schema) if problem.texts else (),
            fallback=fitted.fallback,
            spread=None if sample.n_classes else fit_error_spread(sample, predicted, fitted),
            population=fit_population(sample, request.seed),
            findings=replace(
                findings,
                diagnostics=replace(
                    findings.diagnostics,
                    importance=shares,
                    effects=main_effects(model, sample, shares),
                ),
                absence=tuple(without.tolist()),
            ),
        )


def _beats_chance(estimate: Estimate, metric: Metric, truth: Truth) -> bool:
    mean = np.average(truth.targets, axis=0, weights=truth.weights)
    constant: Matrix = np.broadcast_to(mean, truth.targets.shape)
    worst = estimate.low if metric.higher_is_better else estimate.high
    return bool(metric.sign * (worst - metric.score(constant, truth)) > 0)


def _worth_of_a_row(sample: Sample) -> float:
    """With a class rarer than a fifth, its rows are what counts."""
    if not sample.n_classes:
        return 1.0
    return min(1.0, 5 * np.sort(np.bincount(sample.y.astype(int)))[-2] / len(sample.y))


def _enough_folds(
    problem: Problem, n_folds: int, repeats: int, enough: int, seed: int
) -> list[Fold]:
    sample = problem.sample
    if problem.time is None:
        folds = stratified_folds(sample, problem.units, n_folds, repeats, seed)
    else:
        folds = forward_folds(sample, problem.units, problem.time, n_folds)
    return first_folds(folds, enough, _worth_of_a_row(sample))


def _thinned(folds: list[Fold], sample: Sample, most_train: int, most_valid: int) -> list[Fold]:
    worth, random = _worth_of_a_row(sample), np.random.default_rng(0)

    def some(rows: np.ndarray, most: float) -> np.ndarray:
        return rows if len(rows) <= most else np.sort(random.choice(rows, int(most), replace=False))

    more = min(1 / worth, 4)  # beyond that, a rare class would cost more time than it is worth
    return [
        Fold(some(f.train, most_train * more), some(f.valid, most_valid / worth)) for f in folds
    ]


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
