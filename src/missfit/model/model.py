"""A fitted model: raw tables in, predictions out. It needs neither scikit-learn nor torch."""

import math
import os
import time
import warnings
from collections.abc import Collection
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import cached_property, partial
from numbers import Real
from typing import Any, Self

import numba
import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

import missfit.model.blend_filler
import missfit.model.embedded_fillers  # noqa: F401  (registers those fillers for loading)
from missfit.arrays import Integers, Mask, Matrix, Vector, n_outputs_for
from missfit.errors import MissfitError, MissfitWarning, unknown_choice
from missfit.model import folder as store
from missfit.model.ensemble import Ensemble
from missfit.model.fallback import Fallback, fallback_share
from missfit.model.findings import Findings
from missfit.model.intervals import ErrorSpread
from missfit.model.packing import stored
from missfit.model.predictors import decide, every_class
from missfit.model.reasons import Explainer, Population, worth_measuring
from missfit.model.text import Grams, TextEncoder
from missfit.screening import summary
from missfit.screening.shift import Familiar, ShiftWatch
from missfit.tables import Column, Schema, Target, as_frame
from missfit.tables.column import TEXT
from missfit.tables.frames import as_labels

# These sit below this package, so they can't register themselves.
for kind, cls in {
    "column": Column,
    "schema": Schema,
    "target": Target,
    "column_summary": summary.ColumnSummary,
    "leak": summary.Leak,
    "gap_pattern": summary.GapPattern,
    "screening": summary.Screening,
}.items():
    stored(kind)(cls)

ROWS_AT_ONCE, CELLS_AT_ONCE = 4096, 1 << 19  # bound the memory of each thread that predicts


def _threads(n_jobs: int | None) -> int:
    """As joblib counts them, which a machine that only predicts lacks."""
    count = n_jobs or 1
    cores: int = numba.config.NUMBA_NUM_THREADS  # type: ignore[attr-defined]
    return count if count > 0 else max(cores + 1 + count, 1)


@stored("model")
@dataclass(frozen=True)
class Model:
    schema: Schema  # of the columns that the ensemble reads
    positions: Integers  # of those columns in the matrix that the ensemble was fitted on
    width: int  # of that matrix
    target: Target
    ensemble: Ensemble
    class_weights: Vector  # see `decide`; empty for regression
    findings: Findings
    lowest: float = -math.inf  # of a regression's predictions
    texts: tuple[TextEncoder, ...] = ()
    # A study's models, and those of format version 1, lack these.
    fallback: Fallback | None = None
    spread: ErrorSpread | None = None
    population: Population | None = None

    @classmethod
    def of(cls, schema: Schema, ensemble: Ensemble, **rest: Any) -> Self:
        """Keep only as much of `schema`, which describes the whole matrix, as is really read."""
        positions = ensemble.reads()
        if len(positions) == 0:  # a constant prediction still takes its row count from a column
            positions = np.array([0])
        return cls(
            schema.subset(positions), positions, len(schema.columns), ensemble=ensemble, **rest
        )

    @property
    def required_features(self) -> list[Any]:
        return list(self.schema.labels)

    @cached_property
    def familiar(self) -> Familiar:
        return Familiar.of(self.findings.screening, self.schema)

    @property
    def n_outputs(self) -> int:
        return n_outputs_for(self.target.n_classes)

    @property
    def packages(self) -> tuple[str, ...]:
        """The pinned requirements of the steps that come from other packages."""
        from importlib.metadata import packages_distributions, version

        steps: list[Any] = [each.predictor for each in self.ensemble.pipelines]
        steps += [each.filler for each in self.ensemble.preparations]
        modules = [step.foreign.modules() for step in steps if hasattr(step, "foreign")]
        if not modules:
            return ()
        owners = packages_distributions()
        names = {name for module in {"skops"}.union(*modules) for name in owners.get(module, ())}
        return tuple(f"{name}=={version(name)}" for name in sorted(names - {"missfit"}))

    def timed_from(self, started: float) -> Self:
        """With the CPU seconds of the whole fit, which began at the process time `started`."""
        seconds = self.findings.seconds | {"total": time.process_time() - started}
        return replace(self, findings=replace(self.findings, seconds=seconds))

    def with_threshold(self, threshold: float) -> Self:
        return replace(self, class_weights=np.array(threshold_weights(self.target, threshold)))

    @property
    def threshold(self) -> float | None:
        """The probability above which a binary model predicts its positive class."""
        weights = self.class_weights
        return float(weights[0] / weights.sum()) if self.target.n_classes == 2 else None

    def absent_inputs(self, labels: Any) -> Mask:
        """Which of `required_features` are among `labels`. Other columns of the fit may be too."""
        labels = as_labels(labels)
        if labels:
            self.part("fallback", "declare a column absent")
        for label in labels:
            if label not in self.findings.labels:
                raise unknown_choice("absent column", label, self.findings.labels)
        return np.array([label in labels for label in self.schema.labels])

    def encode(self, table: Any, absent: Mask | None = None) -> Matrix:
        """The model's matrix. The table need not hold the inputs that are `absent`."""
        schema = self.schema
        if absent is None or not absent.any():
            X = schema.encode(table)
        else:
            present = np.flatnonzero(~absent[schema.inputs])
            schema = schema.subset(present)
            X = np.tile(self.part("fallback", "").blank, (len(as_frame(table)), 1))
            if len(present):
                X[:, present] = schema.encode(table)
        for encoder in (each for each in self.texts if each.label in schema.labels):
            components = encoder.apply(Grams.of(schema.cells(as_frame(table), encoder.label)))
            for cells, column in zip(X.T, self.schema.columns, strict=True):
                if column.part == TEXT and column.label == encoder.label:
                    np.copyto(cells, components[:, column.component], where=~np.isnan(cells))
        return X

    def watch(self, absent: Mask | None = None) -> ShiftWatch:
        return ShiftWatch(self.familiar, None if absent is None else absent[self.schema.inputs])

    def checked(self, table: Any, absent: Any = None) -> tuple[Matrix, Mask]:
        """A table's matrix and the absent inputs, with a warning for what is unfamiliar."""
        inputs = self.absent_inputs(absent)
        X = self.encode(table, inputs)
        for sentence in self.watch(inputs).add(X).sentences():
            warnings.warn(sentence, MissfitWarning, stacklevel=4)
        return X, inputs

    def outputs(self, table: Any, absent: Any = None, n_jobs: int | None = 1) -> Matrix:
        """The predictions for a table; for a binary target, of the positive class."""
        return self.outputs_of_matrix(*self.checked(table, absent), n_jobs)

    def outputs_of_matrix(
        self, X: Matrix, absent: Mask | None = None, n_jobs: int | None = 1
    ) -> Matrix:
        absent = np.zeros(len(self.schema.labels), bool) if absent is None else absent
        size = min(ROWS_AT_ONCE, max(1, CELLS_AT_ONCE // self.width))
        blocks = [X[first : first + size] for first in range(0, max(len(X), 1), size)]
        predict = partial(self._predict, absent=absent)
        if len(blocks) == 1 or (threads := _threads(n_jobs)) == 1:
            return self.bounded(np.concatenate(list(map(predict, blocks))))
        with threadpool_limits(1), ThreadPoolExecutor(threads) as pool:
            return self.bounded(np.concatenate(list(pool.map(predict, blocks))))

    def _predict(self, X: Matrix, absent: Mask) -> Matrix:
        fallback, wide = self.fallback, np.full((len(X), self.width), np.nan)
        wide[:, self.positions] = fallback.for_ensemble(X, absent) if fallback else X
        if not fallback or not (accidents := fallback.accidents(X, absent)).any():
            return self.ensemble.predict(wide)
        outputs, ordinary = np.empty((len(X), self.n_outputs)), np.ones(len(X), bool)
        if stand_in := fallback.stand_in:
            ordinary = accidents[:, stand_in.lacks] < 0.5
            if not ordinary.all():
                outputs[~ordinary] = stand_in.ensemble.predict(wide[~ordinary])
                accidents[~ordinary, stand_in.lacks] = 0
        if ordinary.any():
            outputs[ordinary] = self.ensemble.predict(wide[ordinary])
        shares = fallback_share(accidents @ fallback.needs)
        if len(rows := np.flatnonzero(shares)):
            change = fallback.predict(X[rows], absent) - outputs[rows]
            outputs[rows] += shares[rows, None] * change
        return outputs

    def bounded(self, outputs: Matrix) -> Matrix:
        return np.maximum(outputs, self.lowest)

    def interval(self, X: Matrix, absent: Mask, outputs: Matrix, level: float) -> Matrix:
        """(rows, 2): the ends of a range that holds the target of about `level` of such rows."""
        if self.target.n_classes:
            raise MissfitError("Intervals are for a regression. Classes have probabilities.")
        if not (isinstance(level, int | float) and 0 < level < 1):
            raise MissfitError(f"An interval's level is between 0 and 1, such as 0.9, not {level}.")
        spread, fallback = (self.part(name, "give intervals") for name in ("spread", "fallback"))
        shares = fallback_share(fallback.accidents(X, absent) @ fallback.needs)
        reach = spread.reach(fallback, X, outputs, shares, level)
        return self.bounded(outputs + reach[:, None] * [-1, 1])

    def explainer(self, absent: Mask) -> Explainer:
        if (key := absent.tobytes()) not in self._explainers:
            population, fallback = (self.part(n, "explain") for n in ("population", "fallback"))
            predict = partial(self.outputs_of_matrix, absent=absent)
            self._explainers[key] = Explainer(
                predict, self.ensemble.microseconds_a_row(), population, fallback, absent
            )
        return self._explainers[key]

    @cached_property
    def _explainers(self) -> dict[bytes, Explainer]:
        return {}

    def worth_measuring(self, X: Matrix, absent: Mask) -> Matrix:
        parts = [self.part(name, "rank gaps") for name in ("population", "fallback")]
        predict = partial(self.outputs_of_matrix, absent=absent)
        return worth_measuring(predict, parts[0], parts[1], X, self.schema.levels, absent)

    def part(self, name: str, purpose: str) -> Any:
        if (found := getattr(self, name)) is None:
            raise MissfitError(
                f"This model can't {purpose}: it comes from a study or an earlier release. Fit it "
                "again with `missfit fit`, AutoClassifier or AutoRegressor."
            )
        return found

    def frame_of(self, outputs: Matrix) -> pd.DataFrame:
        columns = {"prediction": self.decisions(outputs)}
        if self.target.n_classes:
            names = (f"probability_{class_name(label)}" for label in self.target.classes)
            columns |= zip(names, self.by_class(outputs).T, strict=True)
        return pd.DataFrame(columns)

    def save(self, folder: str | os.PathLike[str], *, overwrite: bool = False) -> None:
        store.save(self, folder, overwrite=overwrite)

    @classmethod
    def load(cls, folder: str | os.PathLike[str], trusted: Collection[str] | None = ()) -> Self:
        """With `trusted=None` the model can be looked at, but its foreign steps can't run."""
        model = store.load(folder, trusted)
        if not isinstance(model, cls):
            raise MissfitError(f"{folder} holds a {type(model).__name__}, not a model.")
        return model

    def check(self) -> None:
        """The kernels' indices are checked where they are kept; a trial finds any other misfit."""
        n_classes = self.target.n_classes
        if not len(self.schema.columns) <= self.width <= CELLS_AT_ONCE:
            raise ValueError("the model's width doesn't fit its columns")
        levels = self.schema.levels.astype(np.float64)
        # The last row trips any step that takes a number for a level's code.
        trial = np.stack([levels * np.nan, levels * 0, levels, np.where(levels, levels, 1e6)])
        outputs = self.outputs_of_matrix(trial)[:-1]
        fits = outputs.shape == (3, self.n_outputs)
        if not fits or not np.isfinite(outputs).all() or self.class_weights.shape != (n_classes,):
            raise ValueError("the model's steps don't fit together")

    def by_class(self, outputs: Matrix) -> Matrix:
        shares = every_class(outputs)
        return (
            shares[:, ::-1] if self.target.n_classes == 2 and not self.target.positive else shares
        )

    def decisions(self, outputs: Matrix) -> np.ndarray:
        if self.target.n_classes == 0:
            return outputs[:, 0]
        return self.target.decode(decide(outputs, self.class_weights))


def class_name(label: Any) -> str:
    """A class as it is written: 1 and not 1.0, as a column with gaps would have made it."""
    return str(int(label) if isinstance(label, float) and label.is_integer() else label)


def threshold_weights(target: Target, threshold: Any) -> tuple[float, float]:
    """The class weights that cut at `threshold`."""
    if target.n_classes != 2:
        raise MissfitError(f"A threshold or costs need a binary target, not a {target.task} one.")
    if not (isinstance(threshold, Real) and 0 < float(threshold) < 1):
        raise MissfitError(f"A threshold is a probability between 0 and 1, not {threshold!r}.")
    return float(threshold), 1 - float(threshold)
