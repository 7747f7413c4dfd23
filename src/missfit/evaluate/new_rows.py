"""How a saved model does on new rows: as a whole, and in subgroups."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import compress, pairwise

import numpy as np
import pandas as pd

from missfit.arrays import Integers, Mask, Matrix, Sample, Vector
from missfit.errors import MissfitError
from missfit.evaluate.bootstrap import RESAMPLES
from missfit.evaluate.diagnostics import diagnose, paired
from missfit.evaluate.drift import Drift
from missfit.evaluate.metrics import METRICS, metrics_of
from missfit.evaluate.truth import Truth
from missfit.evaluate.uncertainty import Resampled, part_of
from missfit.evaluate.verdict import LEAST_UNITS
from missfit.model.findings import Diagnostics, Estimate
from missfit.model.model import Model, class_name
from missfit.tables import Schema
from missfit.tables.column import spelled, with_gap_codes

MOST_SUBGROUPS = 12
LEAST_SUBGROUP = 10  # rows; smaller ones are pooled, since their figures would tell of single rows
BANDS = (0.25, 0.5, 0.75)  # the quantiles that part a column of many numbers


@dataclass(frozen=True)
class Subgroup:
    name: str
    n_rows: int
    score: Estimate
    predicted: float  # means; with several classes, of the top probability and of being right
    observed: float


@dataclass(frozen=True)
class Scored:
    """The rows that have a target, and a weight above zero."""

    n_rows: int
    scores: dict[str, Estimate]
    diagnostics: Diagnostics
    subgroups: dict[str, tuple[Subgroup, ...]] = field(default_factory=dict)
    subject: str = ""  # the column whose rows were resampled together
    absent: tuple[str, ...] = ()  # the columns that were declared so


@dataclass(frozen=True)
class Evaluation:
    n_rows: int
    weighted: bool
    drift: tuple[Drift, ...]
    scored: Scored | None

    @property
    def drifted(self) -> list[Drift]:
        return [column for column in self.drift if column.sentences]


def score_rows(
    model: Model,
    outputs: Matrix,
    y: Vector,
    weights: Vector | None,
    subjects: pd.Series | None,
    by: Mapping[str, pd.Series],
    absent: Mask,
) -> Scored | None:
    """`y` is as `Target.encode` gives it. None if no row can be scored."""
    rows = np.flatnonzero(~np.isnan(y) & (True if weights is None else weights > 0))
    if len(rows) == 0:
        return None
    for column in model.findings.screening.columns:
        if column.name in by and column.role == "row id":  # its bands would be named by ids
            raise MissfitError(f"Column {column.name!r} names single rows, and makes no subgroup.")
    groups = {name: _subgroups(name, cells.iloc[rows]) for name, cells in by.items()}
    outputs, units, subject = outputs[rows], np.arange(len(rows)), ""
    if subjects is not None:
        ids = _read(subjects.iloc[rows])[1]
        found = np.unique(ids, return_inverse=True, equal_nan=False)[1]
        if found.max() + 1 >= LEAST_UNITS:
            units, subject = found, str(subjects.name)
    weights = None if weights is None else weights[rows] / weights[rows].mean()
    targets = Sample(outputs, model.positions, y[rows], model.target.n_classes).targets()
    truth = Truth(targets, not model.target.n_classes, 0 * units, units, weights)
    whole, cut = Resampled(outputs, truth, RESAMPLES), model.class_weights

    # R² would judge each subgroup against its own mean, and so compare no two alike.
    own_metric = METRICS[model.findings.estimate.metric.replace("r2", "rmse")]

    def subgroup(name: str, members: Integers) -> Subgroup:
        own, predictions = part_of(truth, members), outputs[members]
        means = np.average(paired(predictions, own), axis=1, weights=own.weights).tolist()
        score = Resampled(predictions, own, RESAMPLES).score(own_metric, cut)
        return Subgroup(name, len(members), score, *means)

    return Scored(
        len(rows),
        {metric.name: whole.score(metric, cut) for metric in metrics_of(model.target.task)},
        diagnose(whole, cut),
        {name: tuple(map(subgroup, own, own.values())) for name, own in groups.items()},
        subject,
        tuple(map(str, compress(model.required_features, absent))),
    )


def _read(cells: pd.Series) -> tuple[Schema, Vector]:
    schema, values = Schema.read(cells.to_frame())
    return schema, with_gap_codes(schema.columns[0], values[:, 0], ()).derived(values[:, 0])


def _subgroups(name: str, cells: pd.Series) -> dict[str, Integers]:
    """The rows of each common value, or of each quarter of many numbers; then gaps and the rest."""
    schema, values = _read(cells)
    column, gaps = schema.columns[0], np.isnan(values)
    distinct, counts = np.unique(values[~gaps], return_counts=True)

    def written(value: float) -> str:
        return class_name(column.levels[int(value)]) if column.levels else spelled(column, value)

    if column.kind == "category" or len(distinct) <= MOST_SUBGROUPS:
        commonest = np.sort(distinct[np.argsort(-counts, kind="stable")[:MOST_SUBGROUPS]])
        masks = {written(value): values == value for value in commonest}
    else:
        ends = np.unique(np.quantile(values[~gaps], BANDS, method="lower"))
        names = [f"over {written(low)}, up to {written(high)}" for low, high in pairwise(ends)]
        names = [f"up to {written(ends[0])}", *names, f"over {written(ends[-1])}"]
        bands = np.searchsorted(ends, values)
        masks = {each: (bands == band) & ~gaps for band, each in enumerate(names)}
    masks["(missing)"] = gaps
    masks = {each: mask for each, mask in masks.items() if mask.sum() >= LEAST_SUBGROUP}
    if not masks:
        raise MissfitError(
            f"Column {name!r} makes no subgroup: none of its values has {LEAST_SUBGROUP} rows with "
            "a target."
        )
    if (rest := ~np.any(list(masks.values()), axis=0)).sum() >= LEAST_SUBGROUP:
        masks["(others)"] = rest
    return {each: np.flatnonzero(mask) for each, mask in masks.items()}
