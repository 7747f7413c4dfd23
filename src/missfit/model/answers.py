"""What a fitted model tells about a user's table, in its own names and values.

The estimators, the command line and a served model all answer through this module.
"""

import os
import re
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
import pandas as pd

from missfit.arrays import Integers, Mask, Matrix
from missfit.errors import MissfitError, unknown_choice
from missfit.model.findings import Estimate
from missfit.model.model import Model
from missfit.model.predictors import decide
from missfit.tables import as_frame
from missfit.tables.frames import as_array

VERDICT_COLUMNS = (
    "gain",
    "low",
    "high",
    "decision",
    "fit_seconds",
    "predict_seconds",
    "size_bytes",
)
LONGEST_QUOTED_CELL = 60


@dataclass(frozen=True)
class Extras:
    """What a table of predictions holds beside them."""

    interval: float | None = None  # its level
    reasons: int = 0
    warnings: bool = False

    def check(self, model: Model) -> None:
        """Refuse what the model can't give, before any row is read."""
        nothing, absent = np.zeros((0, len(model.positions))), model.absent_inputs(None)
        if self.interval is not None:
            model.interval(nothing, absent, np.zeros((0, 1)), self.interval)
        if self.reasons < 0:
            raise MissfitError(f"The number of reasons must be 0 or more, not {self.reasons}.")
        if self.reasons:
            model.part("population", "give reasons")


def prediction_table(
    model: Model, table: Any, X: Matrix, absent: Mask, extras: Extras, n_jobs: int = 1
) -> pd.DataFrame:
    """`prediction`, each class's probability, and the extras, for `table` and its matrix `X`."""
    outputs = model.outputs_of_matrix(X, absent, n_jobs)
    frame = model.frame_of(outputs)
    if extras.interval is not None:
        frame["low"], frame["high"] = model.interval(X, absent, outputs, extras.interval).T
    if extras.reasons:
        frame = pd.concat([frame, _reasons(model, table, X, absent, extras.reasons)], axis=1)
    if extras.warnings:
        frame["warning"] = pd.Series(model.watch(absent).remarks(X), dtype=object)
    return frame.set_axis(table.index) if isinstance(table, pd.DataFrame) else frame


def _contributions(model: Model, X: Matrix, absent: Mask, label: Any = None) -> Matrix:
    """(rows, inputs + 1), with the baseline last."""
    explainer, target = model.explainer(absent), model.target
    output: Integers | int = 0
    if label is not None:
        if not target.column.codes.of(label) < target.n_classes:
            raise unknown_choice("class", label, target.classes)
        output = int(target.encode([label])[0])
    elif model.n_outputs > 1:
        output = decide(model.outputs_of_matrix(X, absent), model.class_weights)
    parts = explainer.contributions(X)
    parts = np.concatenate([parts, np.tile(explainer.baseline, (len(X), 1, 1))], axis=1)
    if model.n_outputs > 1:
        return parts[np.arange(len(X)), :, output]
    of_negative = label is not None and output == 0
    return np.eye(parts.shape[1])[-1] - parts[:, :, 0] if of_negative else parts[:, :, 0]


def _next_to_measure(model: Model, X: Matrix, absent: Mask) -> pd.Series:
    worth = model.worth_measuring(X, absent)
    labels = np.array([*model.schema.labels, None], object)
    best = np.nan_to_num(worth, nan=-1).argmax(axis=1)
    return pd.Series(labels[np.where(np.isnan(worth).all(axis=1), -1, best)], dtype=object)


def _reasons(model: Model, table: Any, X: Matrix, absent: Mask, count: int) -> pd.DataFrame:
    """The largest contributions, as `reason_N` and `effect_N`, and then `measure_next`."""
    parts, labels = _contributions(model, X, absent)[:, :-1], model.schema.labels
    present = model.schema.subset(np.flatnonzero(~absent[model.schema.inputs]))
    gaps = np.isnan(X[:, model.part("fallback", "give reasons").gap_columns])
    largest = np.argsort(-np.abs(parts), axis=1, kind="stable")[:, :count]
    sentences = np.empty(largest.shape, object)
    for place in np.unique(largest).tolist():
        rows, ranks = np.nonzero(largest == place)
        sentences[rows, ranks] = f"{labels[place]} is missing"
        if (seen := ~gaps[rows, place]).any():
            cells = present.cells(as_frame(table), labels[place]).iloc[rows[seen]]
            quoted = [f"{labels[place]} = {_as_written(cell)}" for cell in cells]
            sentences[rows[seen], ranks[seen]] = quoted
    columns: dict[str, Any] = {}
    for rank in range(largest.shape[1]):
        columns[f"reason_{rank + 1}"] = sentences[:, rank]
        columns[f"effect_{rank + 1}"] = parts[np.arange(len(X)), largest[:, rank]]
    return pd.DataFrame(columns | {"measure_next": _next_to_measure(model, X, absent)})


def _as_written(cell: Any) -> str:
    text = str(cell).removesuffix(" 00:00:00")
    if re.fullmatch(r"-?\d+\.(0|\d{5,})", text):  # as a program writes numbers, not a person
        text = np.format_float_positional(float(text), 6, fractional=False, trim="-")
        text = text if abs(float(cell)) < 1e6 else f"{float(cell):.0f}"
    return text if len(text) <= LONGEST_QUOTED_CELL else f"{text[:LONGEST_QUOTED_CELL]}…"


class Answers:
    """The methods and attributes of a fitted model of either task."""

    model_: Model
    n_jobs: int | None = -1

    @property
    def _fitted(self) -> Model:
        return self.model_

    def predict(self, X: Any, *, absent: Any = None) -> np.ndarray:
        """Predict each row's class or value.

        Parameters
        ----------
        X : DataFrame or array of shape (n_rows, n_columns)
            A DataFrame needs only `required_features_`, in any order. It may have missing values.
        absent : list of column names, optional
            Columns that have stopped arriving. `X` need not hold them.

        Returns
        -------
        ndarray of shape (n_rows,)
        """
        return self._fitted.decisions(self._fitted.outputs(X, absent, self.n_jobs))

    def explain(self, X: Any, *, label: Any = None, absent: Any = None) -> pd.DataFrame:
        """Give each column's contribution to each row's prediction, as Shapley values.

        Parameters
        ----------
        X : DataFrame or array of shape (n_rows, n_columns)
        label : class, optional
            The class whose probability is explained. By default it is the positive class or, with
            more than two, each row's predicted class.
        absent : list of column names, optional

        Returns
        -------
        DataFrame
            A column for each column at fit, and "baseline". A row sums to its prediction.
        """
        model = self._fitted
        parts = _contributions(model, *model.checked(X, absent), label)
        labels = model.findings.labels
        every = np.zeros((len(parts), len(labels) + 1))
        every[:, [*map(labels.index, model.schema.labels), -1]] = parts
        return pd.DataFrame(every, _index_of(X), [*labels, "baseline"])

    def measure_next(self, X: Any, *, absent: Any = None) -> pd.Series:
        """Name each row's missing column that is likeliest to change its prediction.

        Returns
        -------
        Series
            None for a row without missing values.
        """
        found = _next_to_measure(self._fitted, *self._fitted.checked(X, absent))
        return pd.Series(found.to_numpy(), _index_of(X), object, "measure_next")

    def save(self, folder: str | os.PathLike[str], *, overwrite: bool = False) -> None:
        """Write the model as a folder that `load` and the command line read."""
        self._fitted.save(folder, overwrite=overwrite)

    @property
    def estimate_(self) -> Estimate:
        """The score to expect on new rows: `metric`, `value`, and `low` and `high` at 95 %."""
        return self._fitted.findings.estimate

    @property
    def estimate_for_new_(self) -> Estimate | None:
        """`estimate_` for new subjects, where a feature may be a subject's id; else None."""
        return self._fitted.findings.estimate_for_new

    @property
    def verdict_(self) -> pd.DataFrame:
        """Each imputer against mean/mode, and indicators against none. Empty without gaps."""
        lines = [asdict(line) for line in self._fitted.findings.verdict]
        return pd.DataFrame(lines, columns=["name", *VERDICT_COLUMNS]).set_index("name")

    @property
    def recommendation_(self) -> str:
        """The name of the imputer that the model uses, or "native" for none."""
        return self._fitted.findings.imputer

    @property
    def absence_(self) -> pd.DataFrame:
        """By column, the `score` to expect without it and the `cost` of that, dearest first."""
        model = self._fitted
        model.part("fallback", "say what a column's absence costs")
        scores = pd.Series(model.findings.absence, pd.Index(model.schema.labels, name="column"))
        table = pd.DataFrame({"score": scores, "cost": abs(scores - model.findings.estimate.value)})
        return table.sort_values("cost", ascending=False, kind="stable")

    @property
    def feature_importances_(self) -> pd.Series:
        """Each column's share of how far predictions move when it is swapped for another row's."""
        model = self._fitted
        model.part("fallback", "give importances")
        shares = model.findings.diagnostics.importance
        by_label = {label: shares[str(label)] for label in model.schema.labels}
        return pd.Series({label: by_label.get(label, 0.0) for label in model.findings.labels})

    @property
    def roles_(self) -> dict[str, str]:
        """What each column was taken for, such as "measurement" or "subject id"."""
        return {c.name: c.role or c.kind for c in self._fitted.findings.screening.columns}

    @property
    def leaderboard_(self) -> pd.DataFrame:
        """Every configuration, best first, with its weight in the ensemble."""
        return pd.DataFrame(self._fitted.findings.leaderboard)

    @property
    def required_features_(self) -> list[Any]:
        """The columns that the model reads, its imputer included."""
        return self._fitted.required_features

    @property
    def equivalent_features_(self) -> dict[str, tuple[str, ...]]:
        """For each column that SES selects, the others that could stand in for it."""
        return {group[0]: group[1:] for group in self._fitted.findings.equivalent_features}

    @property
    def not_tried_(self) -> tuple[str, ...]:
        """What the effort, the table's size or the time limit left out of the search."""
        return self._fitted.findings.not_tried

    @property
    def n_features_in_(self) -> int:
        """The number of columns at fit."""
        return self._fitted.schema.width


class ClassAnswers(Answers):
    @property
    def classes_(self) -> np.ndarray:
        """The classes, in the order of `predict_proba`'s columns."""
        return as_array(self._fitted.target.classes)

    @property
    def threshold_(self) -> float | None:
        """The probability above which the positive class is predicted; None with more classes."""
        return self._fitted.threshold

    def predict_proba(self, X: Any, *, absent: Any = None) -> Matrix:
        """Give calibrated probabilities. The parameters are those of `predict`.

        Returns
        -------
        ndarray of shape (n_rows, n_classes)
        """
        return self._fitted.by_class(self._fitted.outputs(X, absent, self.n_jobs))


class NumberAnswers(Answers):
    def predict_interval(self, X: Any, *, level: float = 0.9, absent: Any = None) -> Matrix:
        """Give a range that holds the true value of about `level` of new rows.

        Parameters
        ----------
        X : DataFrame or array of shape (n_rows, n_columns)
            Rows that lack informative columns get wider ranges.
        level : float, default=0.9
        absent : list of column names, optional

        Returns
        -------
        ndarray of shape (n_rows, 2)
            Each row's lower and upper end.
        """
        model = self._fitted
        matrix, inputs = model.checked(X, absent)
        outputs = model.outputs_of_matrix(matrix, inputs, self.n_jobs)
        return model.interval(matrix, inputs, outputs, level)


class PredictOnly(ClassAnswers, NumberAnswers):
    """A saved model in a light install, where there is no scikit-learn to fit it again."""

    def __init__(self, model: Model) -> None:
        self.model_ = model


def _index_of(table: Any) -> pd.Index | None:
    return table.index if isinstance(table, pd.DataFrame) else None
