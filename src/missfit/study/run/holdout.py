"""One cell of the study: a search on the train half, then one look at the test half."""

import time
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

import numpy as np
from hydra.errors import InstantiationException
from hydra.utils import instantiate
from threadpoolctl import threadpool_limits

from missfit.arrays import Sample, Task
from missfit.errors import MissfitError, unknown_choice
from missfit.evaluate.bootstrap import Bootstrap, estimate_of, preference
from missfit.evaluate.calibration import tuned_class_weights
from missfit.evaluate.metrics import METRICS, metric_for
from missfit.evaluate.truth import Truth
from missfit.impute import BaseImputer, ExternalImputer
from missfit.model.model import Model
from missfit.search import space
from missfit.search.executor import Search, Validation
from missfit.search.finishing import Finisher
from missfit.search.folds import stratified_folds
from missfit.tables import Schema, Target

PLAN_KEYS = ("folds", "repeats", "early_dropping", "selectors", "learners")
OPTIONAL_PLAN_KEYS = ("most_validated", "hidden_percentage", "native_fills_where_needed")


@dataclass(frozen=True)
class Winner:
    """The CV winner among the configurations with one choice of indicators and selection."""

    indicators: bool
    selection: str  # none, enforced or overall
    # auc, accuracy and f1 (macro averages when multiclass); r2, rmse and mae for regression.
    test_scores: dict[str, float]
    cv_score: float
    configuration: str
    imputer_size_bytes: int
    imputer_fit_seconds: float  # one stand-alone fit on the train half, compilation excluded
    n_selected: int
    n_indicators_selected: int


@dataclass(frozen=True)
class Holdout:
    winners: tuple[Winner, ...]
    best: Winner  # the CV winner among them
    model: Model  # of `best`; its `findings` hold the estimate, the leaderboard and the seconds


def planned_space(
    imputer_name: str, imputers: Sequence[Any], plan: Mapping[str, Any]
) -> list[space.Configuration]:
    """The configurations of a cell. A mistake in `plan` is refused here, before any work."""
    for key in plan.keys() - PLAN_KEYS - set(OPTIONAL_PLAN_KEYS):
        raise unknown_choice("setting of a search's plan", key, PLAN_KEYS + OPTIONAL_PLAN_KEYS)
    if absent := [key for key in PLAN_KEYS if key not in plan]:
        raise MissfitError(f"The search's plan lacks {', '.join(absent)}.")
    for key, least in (("folds", 2), ("repeats", 1), ("most_validated", 1)):
        if key in plan and not (isinstance(plan[key], int) and plan[key] >= least):
            raise MissfitError(f"{key} must be a whole number from {least} up, not {plan[key]!r}.")
    hidden = plan.get("hidden_percentage", 0)
    if not (isinstance(hidden, int | float) and 0 <= hidden < 100):
        raise MissfitError(f"hidden_percentage must be from 0 to below 100, not {hidden!r}.")
    settings = [space.Imputation(imputer_name)]
    if imputers:
        ours = [e if isinstance(e, BaseImputer) else ExternalImputer(e) for e in imputers]
        plug_in: Any = getattr(ours[0], "estimator", None)
        if hasattr(plug_in, "check_installed"):
            plug_in.check_installed()
        settings = space.imputations(imputer_name, ours)
    selectors = [None, *space.expand("selector", plan["selectors"], space.SELECTORS)]
    learners = space.expand("learner", map(_built, plan["learners"]), space.LEARNERS)
    planned = space.configurations(settings, (False, True), selectors, learners)
    if not imputers and plan.get("native_fills_where_needed"):
        needing = [learner for learner in learners if not learner.takes_gaps]
        planned += space.configurations([settings[0].with_values()], (False, True), [None], needing)
    return planned


def planned_repeats(plan: Mapping[str, Any], n_rows: int) -> int:
    """Few rows are judged by the luck of their folds, so they get more repeats than many."""
    if "most_validated" not in plan:
        return plan["repeats"]
    return max(1, min(plan["repeats"], plan["most_validated"] // n_rows))


def _built(entry: Any) -> Any:
    """An entry with a `_target_` names a scikit-learn estimator."""
    if not isinstance(entry, Mapping) or "_target_" not in entry:
        return entry
    try:
        return instantiate(entry, _convert_="all")
    except InstantiationException as error:
        cause = error.__cause__ or error
        raise MissfitError(f"Could not build the learner {entry['_target_']}: {cause}") from error


def search_and_score(
    train: Any,
    y_train: Any,
    test: Any,
    y_test: Any,
    *,
    task: Task,
    imputer_name: str,
    imputers: Sequence[Any],
    plan: Mapping[str, Any],
    seed: int,
    n_jobs: int = 1,
    progress: Callable[[float], None] | None = None,
) -> Holdout:
    """Search one imputer's settings on the train half and score each winner on the test half.

    `imputers` holds an unfitted transformer for each setting, and is empty for `native`. `plan` is
    an option of `conf/search` as plain containers. `progress` is told the share that is done.
    """
    started = time.process_time()
    configurations = planned_space(imputer_name, imputers, plan)
    schema, target = Schema.infer(train), Target.infer(y_train, task)
    sample, held_out = (
        Sample(schema.encode(table), schema.levels, target.encode(y), target.n_classes)
        for table, y in ((train, y_train), (test, y_test))
    )
    rows, metric = np.arange(len(sample.y)), metric_for(task)
    validation = Validation(
        folds=stratified_folds(sample, rows, plan["folds"], planned_repeats(plan, len(rows)), seed),
        units=rows,
        metric=metric,
        seed=seed,
        dropping_group=_reported_group if plan["early_dropping"] else None,
        n_jobs=n_jobs,
        progress=progress,
    )
    with threadpool_limits(1):
        search = Search(sample, configurations, validation).run()
        finals = _Finals(search, held_out)
        places: dict[tuple[bool, str], int] = {}
        for indicators in (False, True):
            for selection in ("none", "enforced", "overall"):
                entered = [
                    place
                    for place, (flagged, selecting) in enumerate(finals.groups)
                    if flagged == indicators and selection in (selecting, "overall")
                ]
                if entered:
                    earlier = places.values() if selection == "overall" else entered
                    places[indicators, selection] = finals.preferred(entered, earlier)
        winners = [finals.winner(place, selection) for (_, selection), place in places.items()]
        overall = [place for (_, selection), place in places.items() if selection == "overall"]
        first = finals.preferred(list(range(len(finals.groups))), overall)
        out_of_bag = Bootstrap(finals.scores, search.truth, metric, seed).of_winner()

    best, estimate = finals.winner(first, "overall"), estimate_of(metric, out_of_bag, search.truth)
    model = finals.model(finals.alone(first), schema, target, effort="study", estimate=estimate)
    model = replace(model, findings=replace(model.findings, cv_score=best.cv_score))
    return Holdout(tuple(winners), best, model.timed_from(started))


def _reported_group(configuration: space.Configuration) -> tuple[bool, str]:
    return configuration.indicators, "enforced" if configuration.selector else "none"


class _Finals(Finisher):
    """Refits single configurations, and scores them on the test half."""

    def __init__(self, search: Search, held_out: Sample) -> None:
        super().__init__(search)
        self.held_out = held_out
        self.alone = cache(lambda place: self.refit(np.eye(1, len(self.order), place)[0]))
        self.groups = list(map(_reported_group, self.configurations))

    def preferred(self, entered: list[int], eligible: Collection[int]) -> int:
        """The first that is eligible, when those entered are put in order of preference."""
        rules = self.search.validation
        order = preference(self.scores[entered], self.search.truth, rules.metric, rules.seed)
        return next(entered[rank] for rank in order if entered[rank] in eligible)

    def winner(self, place: int, selection: str) -> Winner:
        configuration, refitted = self.configurations[place], self.alone(place)
        ensemble = refitted.ensemble
        predictions, truth = ensemble.predict(self.held_out.X), Truth.of(self.held_out)
        tuned = () if truth.is_regression else ("accuracy", "f1")
        class_weights = {name: tuned_class_weights(refitted.out_of_fold, name) for name in tuned}
        reported = ("r2", "rmse", "mae") if truth.is_regression else ("auc", "accuracy", "f1")
        prepared = self.refitter.prepared(configuration.imputation)
        selected = ensemble.pipelines[0].selected
        return Winner(
            indicators=configuration.indicators,
            selection=selection,
            test_scores={
                name: METRICS[name].score(predictions, truth, class_weights.get(name))
                for name in reported
            },
            cv_score=float(self.cv_scores[place]),
            configuration=str(configuration),
            imputer_size_bytes=prepared.size_bytes(),
            imputer_fit_seconds=prepared.fit_seconds,
            n_selected=len(selected),
            n_indicators_selected=int((selected >= len(self.held_out.levels)).sum()),
        )
