"""The column to predict: its task, and its labels as they came."""

from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from missfit.arrays import Task, Vector
from missfit.errors import MissfitError, unknown_choice
from missfit.tables.column import Column, spelled, with_gap_codes
from missfit.tables.frames import as_array, listing, native
from missfit.tables.gaps import GAPS_AMONG_NUMBERS
from missfit.tables.inference import infer_column
from missfit.tables.levels import Distinct, Level, key, loose_key, observed_levels, trimmed
from missfit.tables.limits import MOST_CLASSES, check_limit
from missfit.tables.options import ReadOptions
from missfit.tables.texts import Clues

TASKS = ("classification", "binary", "multiclass", "regression")
MOST_WHOLE_CLASSES = 10  # more distinct whole numbers than this are taken for amounts

_NEGATIVE = {"no", "n", "negative", "neg", "absent", "normal", "healthy", "control", "benign"}
_NEGATIVE |= {"none", "survived", "alive", "-", "-1", "0"}
_NEGATIONS = ("no ", "no_", "no-", "non", "not ", "not_", "not-")


@dataclass(frozen=True)
class Target:
    """Turns labels into the `y` of `missfit.arrays.Sample`, and back."""

    task: Task
    column: Column
    positive: int | None = None  # index into `classes`, when binary

    @classmethod
    def infer(
        cls,
        y: Any,
        task: str | None = None,
        positive: Any = None,
        options: ReadOptions | None = None,
    ) -> Self:
        """Read `y`, and infer the task unless it is given.

        Text, booleans, categories and up to ten repeated whole numbers are classes, as are any
        two numbers. The positive class is the last in sorted order, unless that one is a word
        such as "normal" or "no relapse".
        """
        if task is not None and task not in TASKS:
            raise unknown_choice("task", task, TASKS)
        cells = _as_series(y)
        label = "target" if cells.name is None else native(cells.name)
        if task == "regression" and (cells.dtype == "category" or cells.dtype.kind == "b"):
            cells = cells.astype(float if cells.dtype.kind == "b" else object)
        clues = Clues.of(cells.to_frame(), options)
        column, values = infer_column(Column(label, str(label), "number"), cells, clues)
        column = with_gap_codes(column, values, clues.options.not_gaps)
        values = column.derived(values)
        observed = values[~np.isnan(values)]
        distinct = np.unique(observed)
        _check_varies(column, cells[~np.isnan(values)], len(distinct))
        if column.kind == "date":
            raise MissfitError(f"The target {column.name!r} holds dates. Give numbers or classes.")
        is_number = column.kind == "number"
        continuous = is_number and len(distinct) > 2 and (distinct % 1 != 0).any()
        many = len(distinct) > max(2, min(MOST_WHOLE_CLASSES, len(observed) / 2))
        if task == "regression" or (task is None and is_number and (continuous or many)):
            if not is_number:
                raise MissfitError(
                    f"Regression needs numbers, but the target {column.name!r} has "
                    f"{listing(column.levels, 5)}. Use --task classification (AutoClassifier)."
                )
            if positive is not None:
                raise MissfitError("A positive class needs a binary target, not a regression.")
            return cls("regression", column)
        if continuous:
            raise MissfitError(
                f"The target {column.name!r} is continuous, so it has no classes. Use --task "
                "regression (AutoRegressor), or --category to take its values as labels."
            )
        if is_number:
            column = _as_classes(column, cells, values)
        if clues.separator:
            column = replace(column, levels=_as_typed(tuple(map(trimmed, column.levels))))
        return cls._classifying(column, task, positive)

    @classmethod
    def _classifying(cls, column: Column, task: str | None, positive: Any) -> Self:
        classes = column.levels
        check_limit(len(classes), MOST_CLASSES, f"classes in the target {column.name!r}")
        found: Task = "binary" if len(classes) == 2 else "multiclass"
        if task not in (None, "classification", found) or (
            positive is not None and found != "binary"
        ):
            asked = (
                f"The task {task}" if task in TASKS[1:] and task != found else "A positive class"
            )
            raise MissfitError(
                f"{asked} does not fit the target {column.name!r}, which has {len(classes)} "
                f"classes: {listing(classes)}."
            )
        if found == "multiclass":
            return cls(found, column)
        if positive is None:
            first, last = _is_negative(*classes), _is_negative(*classes[::-1])
            return cls(found, column, 0 if last and not first else 1)
        code = column.codes.of(positive)
        if not code < 2:
            raise unknown_choice("positive class", positive, classes)
        return cls(found, column, int(code))

    def check(self) -> None:
        fitting = {"regression": self.n_classes == 0, "binary": self.n_classes == 2}
        fitting["multiclass"] = self.n_classes > 2
        positives = (0, 1) if self.task == "binary" else (None,)
        if not fitting.get(self.task) or self.positive not in positives:
            raise ValueError("the target's task, classes and positive class don't fit together")

    @property
    def name(self) -> str:
        return self.column.name

    @property
    def classes(self) -> tuple[Level, ...]:
        return self.column.levels

    @property
    def n_classes(self) -> int:
        return len(self.classes)

    def encode(self, y: Any) -> Vector:
        """Values, or class codes with 1 for a positive class. NaN where there is no target."""
        cells = _as_series(y)
        values = self.column.read(cells, Clues.of(cells.to_frame()))
        values = values if self.n_classes else self.column.derived(values)
        if self.n_classes and (unseen := values == self.n_classes).any():
            raise MissfitError(
                f"The target {self.name!r} has {listing(cells[unseen].unique())}, but its classes "
                f"at fit were {listing(self.classes)}."
            )
        return 1 - values if self.positive == 0 else np.array(values)

    def decode(self, codes: Any) -> np.ndarray:
        """The inverse of `encode`."""
        if not self.n_classes:
            return np.asarray(codes, dtype=np.float64)
        indices = np.asarray(codes).astype(np.intp)
        return self._labels[1 - indices if self.positive == 0 else indices]

    @cached_property
    def _labels(self) -> np.ndarray:
        return as_array(self.classes)


def _as_series(y: Any) -> pd.Series:
    if y is None:
        raise MissfitError("This requires y to be passed, but the target y is None.")
    if hasattr(y, "to_pandas"):
        y = y.to_pandas()
    if isinstance(y, pd.DataFrame) and y.shape[1] == 1:
        y = y.iloc[:, 0]
    if isinstance(y, pd.Series):
        return y
    if isinstance(y, pd.api.extensions.ExtensionArray):
        return pd.Series(y)
    array = as_array(y)
    if array.ndim == 0 or array.shape[1:] not in ((), (1,)):
        raise MissfitError(f"y should be a 1d array, but its shape is {array.shape}.")
    return pd.Series(array.ravel())


def _check_varies(column: Column, labelled: pd.Series, n_distinct: int) -> None:
    if n_distinct == 0:
        raise MissfitError(f"The target {column.name!r} has no values: every cell is a gap.")
    if n_distinct == 1:
        raise MissfitError(
            f"The target {column.name!r} has only one class or value, {listing(labelled[:1])}, in "
            f"its {len(labelled)} sample(s), so there is nothing to learn."
        )


def _as_classes(column: Column, cells: pd.Series, values: Vector) -> Column:
    """A number column as a category of its cells, so that 1 comes back as 1 and "1" as "1".

    A word among the numbers is a class too: setting its rows aside would lose them.
    """
    gaps = (*column.gaps, *(spelled(column, code) for code in column.gap_codes))
    kept = ~np.isnan(values) | ~cells.map(_is_gap_or_number).to_numpy(bool)
    levels = observed_levels(Distinct.of(cells[kept]), gaps)
    return replace(column, kind="category", levels=levels, gaps=gaps, notes=())


def _as_typed(labels: tuple[Level, ...]) -> tuple[Level, ...]:
    """A text file's labels as numbers or booleans, if those are written back the same."""
    kinds: tuple[Any, ...] = (int, float, "True".__eq__)
    for kind in kinds:
        with suppress(ValueError):
            if all(str(kind(label)) == label for label in labels):
                return tuple(sorted(map(kind, labels)))
    return labels


def _is_gap_or_number(cell: Any) -> bool:
    return not isinstance(cell, str) or key(cell) in GAPS_AMONG_NUMBERS


def _is_negative(label: Level, other: Level) -> bool:
    word = loose_key(label)
    negates_other = word in {prefix + loose_key(other) for prefix in ("not", "no", "un")}
    return word in _NEGATIVE or word.startswith(_NEGATIONS) or negates_other


def row_weights(given: Any, n_rows: int) -> Vector:
    """Weights as checked numbers, one a row. Text is read as any column of numbers is."""
    cells = given if isinstance(given, pd.Series) else pd.Series(as_array(given).ravel())
    if np.ndim(given if hasattr(given, "ndim") else as_array(given)) != 1 or len(cells) != n_rows:
        raise MissfitError(f"The weights must be one number for each of the {n_rows:,} rows.")
    name = "weight" if cells.name is None else str(cells.name)
    column, values = infer_column(Column(name, name, "number"), cells, Clues.of(cells.to_frame()))
    if cells.dtype.kind == "b":
        values = cells.to_numpy(np.float64)
    elif column.kind != "number":
        raise MissfitError(f"The weights in {name!r} must be numbers, not {listing(cells[:3])}.")
    if (n_bad := np.count_nonzero(~(values >= 0))) or not values.any():
        cause = f"{n_bad:,} are missing or negative" if n_bad else "all are zero"
        raise MissfitError(f"The weights in {name!r} must be 0 or more, but {cause}.")
    return np.array(values, np.float64)
