"""How the target goes with each column's gaps, and the prediction with its values."""

from collections.abc import Iterable

import numpy as np

from missfit.arrays import Integers, Sample, Vector
from missfit.model.findings import Effect, GapOutcomes
from missfit.model.model import Model
from missfit.screening.shift import private_columns
from missfit.tables import Schema
from missfit.tables.column import CALENDAR

LEAST_ROWS_SHOWN = 5  # a mean of fewer, or a level that fewer have, tells of single rows
MOST_EFFECTS, MOST_LEVELS = 6, 6
QUANTILES = np.array([0.05, 0.2, 0.4, 0.6, 0.8, 0.95])
BACKGROUND_ROWS = 40  # every value is tried in the same ones, so few are enough to show a shape


def gap_outcomes(sample: Sample, schema: Schema) -> GapOutcomes:
    weights = np.ones(len(sample.y)) if sample.weights is None else sample.weights
    targets = sample.targets()
    names, found = [], []
    for place in np.unique(schema.inputs, return_index=True)[1]:
        gaps = np.isnan(sample.X[:, place])
        if LEAST_ROWS_SHOWN <= gaps.sum() <= len(gaps) - LEAST_ROWS_SHOWN:
            sides = weights * [gaps, ~gaps]
            means = sides @ targets / sides.sum(axis=1, keepdims=True)
            output = np.abs(means[0] - means[1]).argmax()
            names.append(str(schema.columns[place].label))
            found.append([gaps.sum(), output, *means[:, output]])
    n_gaps, outputs, with_gap, without_gap = np.reshape(found, (-1, 4)).T.copy()
    return GapOutcomes(tuple(names), n_gaps.astype(int), outputs.astype(int), with_gap, without_gap)


def main_effects(model: Model, sample: Sample, ranked: Iterable[str]) -> tuple[Effect, ...]:
    """The partial dependence on the first of the `ranked` inputs. `sample` has the model's columns.

    A value is tried by lending a row that has it to each of a few others.
    """
    schema, random = model.schema, np.random.default_rng(0)
    chances = None if sample.weights is None else sample.weights / sample.weights.sum()
    background = sample.X[random.choice(len(sample.y), BACKGROUND_ROWS, p=chances)]
    private = private_columns(model.findings.screening)
    inputs = {str(label): number for number, label in enumerate(schema.labels)}
    plans, tried = [], []
    for name in (name for name in ranked if name not in private):
        places = np.flatnonzero(schema.inputs == inputs[name])
        column, cells = schema.columns[places[0]], sample.X[:, places[0]]
        lenders = _lenders(cells, len(column.levels) if column.kind == "category" else None)
        if column.part or len(lenders) < 2:
            continue
        rows = np.tile(background, (len(lenders), 1, 1))
        for place in places:
            # A date's weekday and month would only blur its trend.
            changed = np.isnan(cells[lenders]) | (schema.columns[place].part not in CALENDAR)
            rows[changed, :, place] = sample.X[lenders[changed], place, None]
        plans.append((name, cells[lenders]))
        tried.append(rows)
        if len(plans) == MOST_EFFECTS:
            break
    if not plans:
        return ()
    outputs = model.outputs_of_matrix(np.concatenate(tried).reshape(-1, sample.X.shape[1]))
    means = outputs.reshape(-1, BACKGROUND_ROWS, model.n_outputs).mean(axis=1)
    effects = []
    for name, values in plans:
        own, means = np.split(means, [len(values)])
        output = int(np.ptp(own, axis=0).argmax())
        effects.append(Effect(name, values, own[:, output].copy(), output))
    return tuple(effects)


def _lenders(cells: Vector, n_levels: int | None) -> Integers:
    """A row for each value to try: some quantiles or the commonest levels, and then a gap."""
    gaps = np.isnan(cells)
    seen = cells[~gaps]
    values: np.ndarray
    if n_levels is not None:
        counts = np.bincount(seen.astype(int), minlength=n_levels)[:n_levels]
        values = np.argsort(-counts, kind="stable")[:MOST_LEVELS]
        values = values[counts[values] >= LEAST_ROWS_SHOWN]
    elif len(seen) >= LEAST_ROWS_SHOWN:
        values = np.unique(np.quantile(seen, QUANTILES, method="nearest"))
    else:
        values = seen[:0]
    rows = [int(np.argmax(cells == value)) for value in values]
    return np.array(rows + [int(gaps.argmax())] * int(gaps.sum() >= LEAST_ROWS_SHOWN), int)
