"""The one way from a finished search to a model: rank, calibrate, refit and record."""

import math
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property, partial
from threading import Lock
from typing import Any

import numpy as np
from joblib import effective_n_jobs

from missfit.arrays import Integers, Matrix, Sample, Vector
from missfit.errors import MissfitError
from missfit.evaluate.bootstrap import ranking
from missfit.evaluate.diagnostics import diagnose_out_of_fold
from missfit.evaluate.effects import gap_outcomes
from missfit.evaluate.ensemble import blend_calibrations, blended
from missfit.impute.base import FitJob
from missfit.learn.design import Design
from missfit.long_work import OutOfTime, check_deadline, in_parallel, until
from missfit.model.ensemble import Ensemble, Pipeline, Preparation
from missfit.model.findings import Findings
from missfit.model.folder import size_bytes
from missfit.model.model import Model
from missfit.search.executor import Search, grouped
from missfit.search.space import Configuration, Imputation
from missfit.search.tasks import explaining_machine_faults
from missfit.search.training_set import ColumnChoice, TrainingSet
from missfit.tables import Schema, Target

# From here only boosting repays its time and memory, and it keeps all cores busy by itself.
LEAST_ROWS_OF_A_HUGE_TABLE = 250_000
ROWS_PREPARED_AT_ONCE = 10_000


@dataclass(frozen=True)
class Prepared:
    """An imputer fitted alone, so that its CPU seconds owe nothing to sharing."""

    preparation: Preparation
    rows: Matrix
    fit_seconds: float
    seconds_a_row: float

    def size_bytes(self) -> int:
        """0 without a filler, or if it is a stranger's and can't be saved."""
        with suppress(MissfitError):
            return size_bytes(self.preparation.filler) if self.preparation.filler else 0
        return 0


class Refitter:
    """Fits configurations on all the training rows, each shared step once."""

    def __init__(
        self, sample: Sample, seed: int, choose: ColumnChoice | None = None, fenced: bool = False
    ) -> None:
        self.sample, self.seed = sample, seed
        self.is_huge = len(sample.y) >= LEAST_ROWS_OF_A_HUGE_TABLE
        learned_from = sample
        if self.is_huge:  # scales and fills settle on far fewer rows
            rows = np.random.default_rng(seed).permutation(len(sample.y))
            learned_from = sample.rows(rows[: LEAST_ROWS_OF_A_HUGE_TABLE // 2])
        self.training = TrainingSet(learned_from, choose, fenced)
        self.threads = 1  # that one learner may use
        self._prepared: dict[Imputation, Prepared] = {}
        self._sharing = Lock()  # threads may refit at once, and must find the same imputer

    @explaining_machine_faults()
    def prepared(self, imputation: Imputation) -> Prepared:
        if imputation not in self._prepared:
            training, estimator, filler = self.training, imputation.estimator, None
            started = time.thread_time()
            if estimator is not None:
                job = FitJob(estimator, training.sample.X, training.sample.levels)
                (filler,) = estimator.fit_fillers([job])
            fitted = time.thread_time()
            preparation = Preparation(training.columns, training.scaler, filler)
            rows = self._prepared_rows(preparation)
            seconds_a_row = (time.thread_time() - fitted) / len(rows)
            self._prepared[imputation] = Prepared(
                preparation, rows, fitted - started, seconds_a_row
            )
        return self._prepared[imputation]

    def _prepared_rows(self, preparation: Preparation) -> Matrix:
        """A huge table is prepared a block at a time, into the precision that trees read."""
        X = self.sample.X
        if not self.is_huge:
            return preparation.apply(X)
        rows = np.empty((len(X), 2 * len(preparation.columns)), np.float32)

        def prepare(first: int) -> None:
            block = slice(first, first + ROWS_PREPARED_AT_ONCE)
            rows[block] = preparation.apply(X[block])

        starts = range(0, len(X), ROWS_PREPARED_AT_ONCE)
        list(in_parallel([partial(prepare, first) for first in starts], self.threads))
        return rows

    def pipelines(self, alike: Sequence[Configuration]) -> Iterator[Pipeline]:
        """For configurations with one `design_key`. Scores are in the target's units."""
        first, training = alike[0], self.training
        with explaining_machine_faults():
            with self._sharing:
                check_deadline()
                prepared = self.prepared(first.imputation)
            choice = first.indicators, first.selector
            selected, sample = training.select(prepared.rows, *choice, self.sample)
            design = Design(sample, first.learner.encoding, self.seed)
            design.threads = self.threads
            for configuration in alike:
                yield Pipeline(
                    prepared.preparation,
                    selected,
                    design.features,
                    configuration.learner.fit(design),
                    training.target_scale,
                    np.full(1, training.target_mean),
                )


def design_key(each: Configuration) -> tuple:
    """Equal for configurations whose learners are given the same rows."""
    return each.imputation, each.indicators, each.selector, each.learner.encoding


@dataclass(frozen=True)
class Refitted:
    """An ensemble, with what the search knows of its members."""

    ensemble: Ensemble
    indices: Integers  # of the members in the search's space
    calibrations: list[tuple[float, Vector]]  # each member's slope and offset
    out_of_fold: Matrix  # the ensemble's calibrated predictions, as the search's entries


class Finisher:
    """Ranks a search's complete configurations, which it knows by their place among those."""

    def __init__(self, search: Search, earlier: Sequence[Search] = ()) -> None:
        """The configurations of `earlier` searches are only listed on the leaderboard."""
        self.earlier = earlier
        self.search, self.scores = search, search.scores[search.complete]
        self.configurations = [search.space[index] for index in search.complete]
        self.order, merits = ranking(self.scores, search.truth, search.validation.metric)
        self.cv_scores = search.validation.metric.sign * merits

    @cached_property
    def refitter(self) -> Refitter:
        rules = self.search.validation
        return Refitter(self.search.sample, rules.seed, rules.choose_columns, rules.fenced)

    def refit(self, weights: Vector, deadline: float = math.inf) -> Refitted:
        """The heaviest configuration, and the others that have a weight while time lasts."""
        truth, refitter = self.search.truth, self.refitter
        chosen = np.argsort(-weights, kind="stable")[: np.count_nonzero(weights)]

        members = [self._taught(self.configurations[place]) for place in chosen]
        fitted: dict[int, Pipeline] = {}

        def fit(ranks: list[int]) -> None:
            pipelines = refitter.pipelines([members[rank] for rank in ranks])
            with suppress(OutOfTime):
                for rank in ranks:
                    with until(deadline if rank else math.inf):
                        fitted[rank] = next(pipelines)

        groups = grouped(range(len(members)), lambda rank: design_key(members[rank]))
        if deadline == math.inf:  # the slowest first, so that no core ends up alone with one
            costs = self.search.learner_seconds[self.search.complete[chosen]]
            groups.sort(key=lambda ranks: -costs[ranks].sum())
        n_jobs = effective_n_jobs(self.search.validation.n_jobs)
        if refitter.is_huge:
            n_jobs, refitter.threads = 1, n_jobs
        list(in_parallel([partial(fit, ranks) for ranks in groups], n_jobs))
        ranks = sorted(fitted)
        shares = weights[chosen[ranks]] / weights[chosen[ranks]].sum()
        scores = self.scores[chosen[ranks]]
        calibrations = blend_calibrations(scores, shares, truth)
        pipelines = tuple(
            replace(each, slope=slope * each.slope, offset=slope * each.offset + offset)
            for each, (slope, offset) in zip(
                map(fitted.__getitem__, ranks), calibrations, strict=True
            )
        )
        return Refitted(
            Ensemble(pipelines, shares, truth.is_regression, of_log_odds=not truth.is_regression),
            self.search.complete[chosen[ranks]],
            calibrations,
            blended(scores, shares, calibrations, truth),
        )

    def _taught(self, configuration: Configuration) -> Configuration:
        lessons = self.search.lessons[configuration]
        return replace(configuration, learner=configuration.learner.taught(lessons))

    def by_row(self, refitted: Refitted) -> Matrix:
        """Each row's out-of-fold prediction, averaged over repeats; NaN if it has none."""
        sample, folds = self.search.sample, self.search.validation.folds
        rows, n_rows = np.concatenate([fold.valid for fold in folds]), len(sample.y)
        sums = np.stack([np.bincount(rows, each, n_rows) for each in refitted.out_of_fold.T], 1)
        counts = np.bincount(rows, minlength=n_rows)[:, None]
        return sums / np.where(counts > 0, counts, np.nan)

    def model(self, refitted: Refitted, schema: Schema, target: Target, **found: Any) -> Model:
        """`found` joins the findings."""
        search, validation = self.search, self.search.validation
        members = [search.space[index] for index in refitted.indices]
        steps = (step for each in members for step in (each.imputation, each.learner))
        searches = (search, *self.earlier)
        class_weights: Vector = np.empty(0)
        lowest = -math.inf
        if target.n_classes:
            class_weights = validation.metric.decision(refitted.out_of_fold, search.truth)
        elif search.sample.y.min() >= 0:
            lowest = 0.0
        by_row = np.maximum(self.by_row(refitted), lowest)
        diagnostics = diagnose_out_of_fold(search.sample, by_row, validation.units, class_weights)
        findings = Findings(
            seed=validation.seed,
            n_rows=len(search.sample.y),
            cv_score=float(self.cv_scores[self.order[0]]),
            leaderboard=self._leaderboard(refitted),
            seconds={step: sum(each.seconds[step] for each in searches) for step in search.seconds},
            diagnostics=replace(diagnostics, gap_outcomes=gap_outcomes(search.sample, schema)),
            holding_rows=tuple(dict.fromkeys(step.name for step in steps if step.may_hold_rows)),
            **found,
        )
        return Model.of(
            schema,
            refitted.ensemble,
            target=target,
            class_weights=class_weights,
            findings=findings,
            lowest=lowest,
        )

    def _leaderboard(self, refitted: Refitted) -> tuple[dict[str, Any], ...]:
        """The complete configurations, best first; the others follow, without a score."""
        weights = np.zeros(len(self.search.space))
        weights[refitted.indices] = refitted.ensemble.weights
        rows = self._rows(weights)
        for search in self.earlier:
            for configuration, row in Finisher(search)._rows(np.zeros(len(search.space))).items():
                rows.setdefault(configuration, row)
        sign = self.search.validation.metric.sign
        merits = np.array([sign * row["cv_score"] for row in rows.values()]).round(12)
        listed = list(rows.values())
        return tuple(listed[place] for place in np.argsort(-merits, kind="stable"))

    def _rows(self, weights: Vector) -> dict[Configuration, dict[str, Any]]:
        search = self.search
        scores = np.full(len(search.space), np.nan)
        scores[search.complete] = self.cv_scores
        others = np.setdiff1d(np.arange(len(search.space)), search.complete)
        others = others[np.argsort(-search.folds_done[others], kind="stable")]
        return {
            search.space[index]: search.space[index].described()
            | {
                "cv_score": float(scores[index]),
                "folds": int(search.folds_done[index]),
                "seconds": float(search.learner_seconds[index]),
                "status": search.status[index],
                "weight": float(weights[index]),
            }
            for index in np.append(search.complete[self.order], others).tolist()
        }
