"""The one way from a finished search to a model: rank, calibrate, refit and record."""

import math
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from threading import Lock
from typing import Any

import numpy as np
from joblib import Parallel, delayed

from missfit.arrays import Integers, Matrix, Sample, Vector
from missfit.evaluate.bootstrap import ranking
from missfit.evaluate.calibration import Calibrator, tuned_class_weights
from missfit.evaluate.diagnostics import diagnose
from missfit.impute.base import FitJob
from missfit.learn.base import Design
from missfit.long_work import OutOfTime, check_deadline, until
from missfit.model.ensemble import Ensemble, Pipeline, Preparation
from missfit.model.findings import Findings
from missfit.model.folder import size_bytes
from missfit.model.model import Model
from missfit.search.executor import Search
from missfit.search.space import Configuration, Imputation
from missfit.search.tasks import explaining_machine_faults
from missfit.search.training_set import ColumnChoice, TrainingSet
from missfit.tables import Schema, Target


@dataclass(frozen=True)
class Prepared:
    """An imputer fitted alone, so that its CPU seconds owe nothing to sharing."""

    preparation: Preparation
    rows: Matrix
    fit_seconds: float
    seconds_a_row: float

    def size_bytes(self) -> int:
        return size_bytes(self.preparation.filler) if self.preparation.filler else 0


class Refitter:
    """Fits configurations on all the training rows, each shared step once."""

    def __init__(
        self, sample: Sample, seed: int, choose: ColumnChoice | None = None, fenced: bool = False
    ) -> None:
        self.sample, self.seed = sample, seed
        self.training = TrainingSet(sample, choose, fenced)
        self._prepared: dict[Imputation, Prepared] = {}
        self._designs: dict[tuple, tuple[Integers, Design]] = {}
        self._sharing = Lock()  # threads may refit at once, and must find the same shared steps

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
            rows = preparation.apply(self.sample.X)
            seconds_a_row = (time.thread_time() - fitted) / len(rows)
            self._prepared[imputation] = Prepared(
                preparation, rows, fitted - started, seconds_a_row
            )
        return self._prepared[imputation]

    @explaining_machine_faults()
    def pipeline(self, configuration: Configuration, slope: float, offset: Vector) -> Pipeline:
        """`slope` and `offset` calibrate the configuration's scores."""
        learner, choice = configuration.learner, (configuration.indicators, configuration.selector)
        key = (configuration.imputation, choice, learner.encoding)
        with self._sharing:
            check_deadline()
            prepared = self.prepared(configuration.imputation)
            if key not in self._designs:
                selected, sample = self.training.select(prepared.rows, *choice)
                self._designs[key] = selected, Design(sample, learner.encoding, self.seed)
        selected, design = self._designs[key]
        return Pipeline(
            prepared.preparation,
            selected,
            design.features,
            learner.fit(design),
            slope * self.training.target_scale,
            offset + slope * self.training.target_mean,
        )


@dataclass(frozen=True)
class Refitted:
    """An ensemble, with what the search knows of its members."""

    ensemble: Ensemble
    indices: Integers  # of the members in the search's space
    calibrations: list[tuple[float, Vector]]  # each member's slope and offset
    out_of_fold: Matrix  # the ensemble's calibrated predictions, as the search's entries


class Finisher:
    """Ranks a search's complete configurations, which it knows by their place among those."""

    def __init__(self, search: Search) -> None:
        self.search, self.scores = search, search.scores[search.complete]
        self.configurations = [search.space[index] for index in search.complete]
        self.order, merits = ranking(self.scores, search.truth, search.validation.metric)
        self.cv_scores = search.validation.metric.sign * merits
        rules = search.validation
        self.refitter = Refitter(search.sample, rules.seed, rules.choose_columns, rules.fenced)

    def refit(self, weights: Vector, deadline: float = math.inf) -> Refitted:
        """The heaviest configuration, and the others that have a weight while time lasts."""
        truth = self.search.truth
        chosen = np.argsort(-weights, kind="stable")[: np.count_nonzero(weights)]
        calibrator = Calibrator(self.scores[chosen], truth)

        def pipeline(rank: int) -> Pipeline | None:
            with suppress(OutOfTime), until(deadline if rank else math.inf):
                configuration = self.configurations[chosen[rank]]
                return self.refitter.pipeline(configuration, *calibrator.affine(rank))
            return None

        pool = Parallel(self.search.validation.n_jobs, require="sharedmem")
        fitted = pool(map(delayed(pipeline), range(len(chosen))))
        ranks = [rank for rank, each in enumerate(fitted) if each]
        shares = weights[chosen[ranks]] / weights[chosen[ranks]].sum()
        return Refitted(
            Ensemble(tuple(filter(None, fitted)), shares, truth.is_regression),
            self.search.complete[chosen[ranks]],
            [calibrator.affine(rank) for rank in ranks],
            np.tensordot(shares, calibrator.predictions()[ranks], 1),
        )

    def model(
        self,
        refitted: Refitted,
        schema: Schema,
        target: Target,
        started: float,
        importance: Mapping[str, float],
        **found: Any,
    ) -> Model:
        """`started` is the process time at which the fit began; `found` joins the findings."""
        search, validation = self.search, self.search.validation
        by_row = np.full((len(search.sample.y), search.sample.n_outputs), np.nan)
        by_row[np.concatenate([fold.valid for fold in validation.folds])] = refitted.out_of_fold
        findings = Findings(
            seed=validation.seed,
            n_rows=len(by_row),
            cv_score=float(self.cv_scores[self.order[0]]),
            leaderboard=self._leaderboard(refitted),
            seconds=search.seconds | {"total": time.process_time() - started},
            diagnostics=diagnose(search.sample, by_row, dict(importance)),
            **found,
        )
        class_weights: Vector = np.empty(0)
        if target.n_classes:
            class_weights = tuned_class_weights(refitted.out_of_fold, validation.metric.name)
        return Model.of(
            schema, refitted.ensemble, target=target, class_weights=class_weights, findings=findings
        )

    def _leaderboard(self, refitted: Refitted) -> tuple[dict[str, Any], ...]:
        """The complete configurations, best first; the others follow, without a score."""
        search = self.search
        scores, weights = np.full(len(search.space), np.nan), np.zeros(len(search.space))
        scores[search.complete] = self.cv_scores
        weights[refitted.indices] = refitted.ensemble.weights
        others = np.setdiff1d(np.arange(len(search.space)), search.complete)
        others = others[np.argsort(-search.folds_done[others], kind="stable")]
        return tuple(
            search.space[index].described()
            | {
                "cv_score": float(scores[index]),
                "folds": int(search.folds_done[index]),
                "seconds": float(search.learner_seconds[index]),
                "status": search.status[index],
                "weight": float(weights[index]),
            }
            for index in np.append(search.complete[self.order], others).tolist()
        )
