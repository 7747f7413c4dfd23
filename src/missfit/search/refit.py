"""Fits chosen configurations on all the training rows, each shared step once."""

import time
from dataclasses import dataclass
from functools import cache, partial
from threading import Lock

from missfit.arrays import Integers, Matrix, Sample, Vector
from missfit.deadline import check_deadline
from missfit.impute.base import FitJob
from missfit.learn.learner import Design
from missfit.search.failures import explaining_machine_faults
from missfit.search.pipeline import Pipeline, Preparation
from missfit.search.space import Configuration, Imputation
from missfit.search.training_set import ColumnChoice, TrainingSet
from missfit.store import size_bytes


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
    def __init__(self, sample: Sample, choose_columns: ColumnChoice | None, seed: int) -> None:
        self.sample, self.seed = sample, seed
        self._training = cache(partial(TrainingSet, sample, choose_columns))
        self._prepared: dict[Imputation, Prepared] = {}
        self._designs: dict[tuple, tuple[Integers, Design]] = {}
        self._sharing = Lock()  # threads may refit at once, and must find the same shared steps

    @explaining_machine_faults()
    def prepared(self, imputation: Imputation) -> Prepared:
        if imputation not in self._prepared:
            training = self._training(imputation.fenced)
            estimator, filler = imputation.estimator, None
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
            training = self._training(configuration.imputation.fenced)
            if key not in self._designs:
                selected, sample = training.select(prepared.rows, *choice)
                self._designs[key] = selected, Design(sample, learner.encoding, self.seed)
        selected, design = self._designs[key]
        return Pipeline(
            prepared.preparation,
            selected,
            design.features,
            learner.fit(design),
            slope * training.target_scale,
            offset + slope * training.target_mean,
        )
