"""A fitted model: raw tables in, predictions out. It needs neither scikit-learn nor torch."""

import os
import warnings
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

import missfit.model.blend_filler
import missfit.model.embedded_fillers  # noqa: F401  (registers those fillers for loading)
from missfit.arrays import Integers, Matrix, Vector
from missfit.errors import MissfitError, MissfitWarning
from missfit.model import folder as store
from missfit.model.ensemble import Ensemble
from missfit.model.findings import Findings
from missfit.model.packing import stored
from missfit.model.predictors import decide, every_class
from missfit.screening import summary
from missfit.screening.shift import Familiar, ShiftWatch
from missfit.tables import Column, Schema, Target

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

CELLS_AT_ONCE = 1 << 19  # bounds the memory of a prediction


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

    def outputs(self, table: Any) -> Matrix:
        """The ensemble's predictions for a table; for a binary target, of the positive class."""
        X = self.schema.encode(table)
        for sentence in ShiftWatch(self.familiar).add(X).sentences():
            warnings.warn(sentence, MissfitWarning, stacklevel=4)
        return self.outputs_of_matrix(X)

    def outputs_of_matrix(self, X: Matrix) -> Matrix:
        size = max(1, CELLS_AT_ONCE // self.width)
        blocks = []
        for first in range(0, max(len(X), 1), size):
            block = np.full((len(X[first : first + size]), self.width), np.nan)
            block[:, self.positions] = X[first : first + size]
            blocks.append(self.ensemble.predict(block))
        return np.concatenate(blocks)

    def predict_proba(self, table: Any) -> Matrix:
        """A column for each of `target.classes`."""
        return self._by_class(self.outputs(table))

    def predict(self, table: Any) -> np.ndarray:
        return self._labels(self.outputs(table))

    def predict_frame(self, table: Any, *, flagged: bool = False) -> pd.DataFrame:
        """`prediction`, then `probability_<class>` for each class, in the order of the rows.

        With `flagged`, a last column `warning` says what is unfamiliar about each row.
        """
        if flagged:
            X = self.schema.encode(table)
            frame = self.frame_of(self.outputs_of_matrix(X))
            frame["warning"] = pd.Series(self.familiar.remarks(X), dtype=object)
        else:
            frame = self.frame_of(self.outputs(table))
        return frame.set_axis(table.index) if isinstance(table, pd.DataFrame) else frame

    def frame_of(self, outputs: Matrix) -> pd.DataFrame:
        columns = {"prediction": self._labels(outputs)}
        if self.target.n_classes:
            names = (f"probability_{label}" for label in self.target.classes)
            columns |= zip(names, self._by_class(outputs).T, strict=True)
        return pd.DataFrame(columns)

    def save(self, folder: str | os.PathLike[str], *, overwrite: bool = False) -> None:
        store.save(self, folder, overwrite=overwrite)

    @classmethod
    def load(cls, folder: str | os.PathLike[str]) -> Self:
        model = store.load(folder)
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
        fits = outputs.shape == (3, n_classes if n_classes > 2 else 1)
        if not fits or not np.isfinite(outputs).all() or self.class_weights.shape != (n_classes,):
            raise ValueError("the model's steps don't fit together")

    def _by_class(self, outputs: Matrix) -> Matrix:
        shares = every_class(outputs)
        return (
            shares[:, ::-1] if self.target.n_classes == 2 and not self.target.positive else shares
        )

    def _labels(self, outputs: Matrix) -> np.ndarray:
        if self.target.n_classes == 0:
            return outputs[:, 0]
        return self.target.decode(decide(outputs, self.class_weights))
