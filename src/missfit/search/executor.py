"""Cross-validates a space of configurations as a tree: each shared prefix is fitted once a fold."""

import math
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import product
from typing import Any, Self, TypeVar

import numpy as np
from joblib import effective_n_jobs
from joblib.parallel import get_active_backend

from missfit.arrays import Integers, Matrix, Sample
from missfit.errors import MissfitError
from missfit.evaluate.bootstrap import hopeless, of_other_settings
from missfit.evaluate.metrics import Metric
from missfit.long_work import Listener, in_parallel, part, reporting_to, stretches
from missfit.search import tasks
from missfit.search.folds import Fold, truth_of
from missfit.search.space import Configuration, Imputation
from missfit.search.tasks import explaining_machine_faults, warn_of_failures
from missfit.search.training_set import ColumnChoice

T = TypeVar("T")
RUNNING, COMPLETE, DROPPED = "running", "complete", "dropped"
SHARE_FOR_IMPUTING = 0.6  # of a multivariate imputer's stretch of the progress bar


@dataclass(frozen=True)
class Validation:
    """How configurations are validated. Results depend on neither `n_jobs` nor `progress`."""

    folds: list[Fold]
    units: Integers
    metric: Metric
    seed: int
    choose_columns: ColumnChoice | None = None
    # A fold's training and validation rows, where some columns must be learned from the former.
    rows_of: Callable[[Integers, Integers], tuple[Sample, Matrix]] | None = None
    # With early dropping, a configuration competes with those for which this gives the same.
    # Once every row has been validated, each such group keeps one imputer setting for the repeats.
    dropping_group: Callable[[Configuration], Hashable] | None = None
    fenced: bool = False  # whether wild values are pulled in first; the paper doesn't do that
    deadline: float = math.inf
    n_jobs: int | None = 1
    progress: Listener | None = None


class Search:
    """After `run`, `scores[c]` holds configuration c's out-of-fold scores.

    Imputers run in the order given. Under a deadline so do kinds of learner, each through all
    folds, so that something is finished whenever time runs out; the very first always finishes.
    """

    def __init__(
        self, sample: Sample, space: Sequence[Configuration], validation: Validation
    ) -> None:
        self.sample, self.space, self.validation = sample, list(dict.fromkeys(space)), validation
        self.truth = truth_of(sample, validation.folds, validation.units)
        precision = np.float32 if sample.n_classes else np.float64
        self.scores = np.zeros((len(self.space), *self.truth.targets.shape), precision)
        self.status = np.full(len(self.space), RUNNING, object)
        self.folds_done = np.zeros(len(self.space), int)
        self.learner_seconds = np.zeros(len(self.space))
        self.lessons: dict[Configuration, list[float]] = defaultdict(list)
        self.seconds = dict.fromkeys(("imputation", "selection", "learning"), 0.0)
        self._index = {configuration: i for i, configuration in enumerate(self.space)}
        self._edges = np.cumsum([0, *(len(fold.valid) for fold in validation.folds)])

    def run(self) -> Self:
        sample, validation = self.sample, self.validation
        imputers = grouped(self.space, lambda each: each.imputation.name)
        n_folds = len(validation.folds)
        self._n_jobs = n_jobs = effective_n_jobs(validation.n_jobs)
        with explaining_machine_faults(), reporting_to(validation.progress):
            with reporting_to(None):
                calls = [partial(_fold_data, sample, validation, n) for n in range(n_folds)]
                self._folds = list(in_parallel(calls, n_jobs, anywhere=True))
            if min(n_jobs, len(imputers)) > 1 and self._imputers_may_overlap():
                self._n_jobs = max(n_jobs // len(imputers), 1)
                slowest_first = [partial(self._run_imputer, each) for each in imputers[::-1]]
                list(in_parallel(slowest_first, n_jobs))
            else:
                for members, start, stop in stretches(imputers, len):
                    with part(start, stop):
                        self._run_imputer(members)
        del self._folds
        self.status[self.status == RUNNING] = COMPLETE
        self.complete = np.flatnonzero(self.status == COMPLETE)
        if len(self.complete) == 0:
            raise MissfitError(f"No configuration could be fitted. The first {self.status[0]}")
        warn_of_failures(self.space, self.status.tolist())
        return self

    def _imputers_may_overlap(self) -> bool:
        """Not where their order matters, nor on a cluster, which other threads wouldn't know of."""
        in_order = self.validation.deadline < math.inf or self.validation.dropping_group
        return not in_order and get_active_backend(prefer="threads")[0].supports_sharedmem

    def _deadline(self) -> float:
        finished = (self.folds_done == len(self._folds)).any()
        return self.validation.deadline if finished else math.inf

    def _run_imputer(self, members: list[Configuration]) -> None:
        numbers = list(range(len(self._folds)))
        # A setting that is dropped need not be fitted on the later folds.
        may_spare = self.validation.dropping_group and len(_settings(members)) > 1
        at_once = self._n_jobs if may_spare else len(numbers)
        rounds = [numbers[first : first + at_once] for first in numbers[::at_once]]
        for folds, start, stop in stretches(rounds, len):
            with part(start, stop):
                failed = self._run_folds(self._running(members), folds)
            if failed and folds[0]:  # others may have been dropped in favour of what has now failed
                return self._run_again([each for each in members if each.imputation not in failed])

    def _run_again(self, members: list[Configuration]) -> None:
        for each in members:
            self.status[self._index[each]], self.folds_done[self._index[each]] = RUNNING, 0
            self.lessons.pop(each, None)
        with reporting_to(None):
            self._run_imputer(members)

    def _run_folds(self, members: list[Configuration], numbers: list[int]) -> set[Imputation]:
        """Returns the imputer settings that failed."""
        imputing = SHARE_FOR_IMPUTING * any(each.imputation.is_multivariate for each in members)
        with part(0, imputing):
            fills = self._impute(_settings(members), numbers)
        causes = {key[0]: values for key, values in fills.items() if isinstance(values, str)}
        for each in members:
            self.status[self._index[each]] = causes.get(each.imputation, RUNNING)
        waves = [[number] for number in numbers] if self.validation.dropping_group else [numbers]
        hurried = self.validation.deadline < math.inf
        batches = grouped(members, lambda each: hurried and each.learner.kin)
        with part(imputing, 1):
            for (batch, wave), start, stop in stretches(list(product(batches, waves)), lambda _: 1):
                with part(start, stop):
                    self._validate(self._running(batch), wave, fills)
                if wave[-1] + 1 < len(self._folds):
                    self._drop(self._running(batch), self._edges[wave[-1] + 1])
        return set(causes)

    def _running(self, members: list[Configuration]) -> list[Configuration]:
        return [each for each in members if self.status[self._index[each]] == RUNNING]

    def _impute(
        self, settings: list[Imputation], numbers: list[int]
    ) -> dict[tuple[Imputation, int], Any]:
        settings = [setting for setting in settings if setting.estimator is not None]
        if not settings:
            return {}
        folds, deadline = {n: self._folds[n] for n in numbers}, self._deadline()
        if settings[0].estimator.stacked:
            outcomes: Iterable[tasks.Outcome] = [tasks.impute(settings, folds, deadline)]
        else:
            calls = [partial(tasks.impute, settings, {n: folds[n]}, deadline) for n in folds]
            outcomes = in_parallel(calls, self._n_jobs, anywhere=True)
        fills: dict[tuple[Imputation, int], Any] = {}
        for outcome in outcomes:
            fills |= outcome.values
            self.seconds["imputation"] += outcome.seconds["imputation"]
        return fills

    def _validate(self, members: list[Configuration], wave: list[int], fills: dict) -> None:
        branches, n_jobs = grouped(members, _branch), self._n_jobs
        if len(branches) * len(wave) < 6 * (n_jobs - 1):
            # Too few to keep the workers busy. Finer tasks repeat a little work, to the same end.
            branches = grouped(members, lambda each: (_branch(each), each.learner.encoding))[::-1]
        work = [(number, branch) for branch in branches for number in wave]
        known: dict[int, dict] = {number: {} for number in wave}
        deadline = self._deadline()
        calls = []
        for n, branch in work:
            own = fills.get((branch[0].imputation, n))
            calls.append(partial(tasks.validate, branch, self._folds[n], own, known[n], deadline))
        outcomes = in_parallel(calls, n_jobs, anywhere=True)
        for outcome, (number, _) in zip(outcomes, work, strict=True):
            self._record(outcome, number)

    def _record(self, outcome: tasks.Outcome, number: int) -> None:
        for configuration, scores in outcome.values.items():
            index = self._index[configuration]
            if isinstance(scores, str):
                self.status[index] = scores
            else:
                self.scores[index, self._edges[number] : self._edges[number + 1]] = scores
                self.folds_done[index] += 1
        n_trained = len(self.validation.folds[number].train)
        for configuration, lesson in outcome.lessons.items():
            # More rows bear longer training.
            self.lessons[configuration].append(lesson * (len(self.sample.y) / n_trained) ** 0.6)
        self.seconds["selection"] += outcome.seconds.pop("selection")
        for family, seconds in outcome.seconds.items():
            self.seconds["learning"] += seconds
            self.learner_seconds[[self._index[each] for each in family]] += seconds / len(family)

    def _drop(self, members: list[Configuration], n_entries: int) -> None:
        validation = self.validation
        if validation.dropping_group and len(members) > 1:
            indices = np.array([self._index[each] for each in members])
            evidence = (
                self.scores[indices, :n_entries],
                self.truth.head(n_entries),
                validation.metric,
                _labels(list(map(validation.dropping_group, members))),
                _labels([each.imputation for each in members]),
            )
            if n_entries == len(self.sample.y) and len(_settings(members)) > 1:
                dropped = of_other_settings(*evidence)
            else:
                dropped = hopeless(*evidence, validation.seed)
            self.status[indices[dropped]] = DROPPED


def _fold_data(sample: Sample, validation: Validation, number: int) -> tasks.FoldData:
    fold, seed = validation.folds[number], validation.seed + number
    if validation.rows_of:
        train, valid = validation.rows_of(fold.train, fold.valid)
    else:
        train, valid = sample.rows(fold.train), sample.X[fold.valid]
    return tasks.FoldData(train, valid, validation.choose_columns, seed, validation.fenced)


def _settings(members: list[Configuration]) -> list[Imputation]:
    return list(dict.fromkeys(each.imputation for each in members))


def _labels(keys: list[Any]) -> Integers:
    numbers = {key: number for number, key in enumerate(dict.fromkeys(keys))}
    return np.array([numbers[key] for key in keys])


def _branch(configuration: Configuration) -> tuple[Imputation, bool]:
    return configuration.imputation, configuration.indicators


def grouped(items: Iterable[T], key: Callable[[T], object]) -> list[list[T]]:
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return list(groups.values())
