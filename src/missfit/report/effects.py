"""The main effects as the report shows them: a few values a column, and the shape in words."""

from dataclasses import dataclass

import numpy as np

from missfit.arrays import Vector
from missfit.model.findings import Effect
from missfit.model.model import Model, class_name
from missfit.report.evaluation_text import class_of, outcome
from missfit.report.page import cell_text, short_label
from missfit.tables import Column
from missfit.tables.column import spelled

FLAT = 0.05  # of the largest effect's range
WOBBLE = 0.2  # of a curve's own range; a smaller turn is not worth a word
LOPSIDED = 0.8  # of the change, in one half of the values


@dataclass(frozen=True)
class Panel:
    name: str
    shape: str
    points: list[tuple[str, str, float]]  # a value, the prediction, and its place from 0 to 1


def panels(model: Model) -> list[Panel]:
    effects = model.findings.diagnostics.effects
    if not effects:
        return []
    every = np.concatenate([effect.predicted for effect in effects])
    widest = max(float(np.ptp(effect.predicted)) for effect in effects)
    columns = {str(column.label): column for column in reversed(model.schema.columns)}

    def panel(effect: Effect) -> Panel:
        column, curve = columns[effect.name], effect.predicted[~np.isnan(effect.values)]
        labels = [_label(column, value) for value in effect.values.tolist()]
        what = "The prediction"
        if model.target.n_classes:
            what = f"The probability of {class_of(model, effect.output)}"
        if np.ptp(curve) <= max(FLAT * widest, WOBBLE * float(np.ptp(effect.predicted))):
            how = "hardly depends on its value"
        elif column.levels:
            among = ", of these levels," * (len(curve) < len(column.levels))
            how = f"is{among} highest for {labels[curve.argmax()]!r}"
        else:
            how = shape(curve)
        last = effect.predicted[-1]  # only a gap's can lie outside the curve
        if abs(last - np.clip(last, curve.min(), curve.max())) > FLAT * widest:
            how += f", and is {'lower' if last < curve.min() else 'higher'} where it is missing"
        places = (effect.predicted - every.min()) / (np.ptp(every) or 1)
        shown = [outcome(model, each) for each in effect.predicted.tolist()]
        return Panel(effect.name, f"{what} {how}.", list(zip(labels, shown, places, strict=True)))

    return [panel(effect) for effect in effects]


def _label(column: Column, value: float) -> str:
    if np.isnan(value):
        return "(missing)"
    if column.levels:
        return short_label(class_name(column.levels[int(value)]))
    return spelled(column, value) if column.kind == "date" else cell_text(value)


def shape(curve: Vector) -> str:
    """Of predictions at rising values of a column.

    >>> shape(np.array([0.1, 0.1, 0.12, 0.3, 0.6]))
    'rises with it, mostly at high values'
    >>> shape(np.array([5.0, 1.0, 0.0, 1.0, 4.0]))
    'falls and then rises with it'
    """
    least = WOBBLE * np.ptp(curve)
    rises = (curve - np.minimum.accumulate(curve)).max() > least
    falls = (np.maximum.accumulate(curve) - curve).max() > least
    if rises and falls:
        peak = curve.max() - max(curve[0], curve[-1]) > least
        trough = min(curve[0], curve[-1]) - curve.min() > least
        if peak == trough:
            return "goes up and down with it"
        return "rises and then falls with it" if peak else "falls and then rises with it"
    early = (np.interp(0.5, np.linspace(0, 1, len(curve)), curve) - curve[0]) / (
        curve[-1] - curve[0]
    )
    where = {True: ", mostly at low values", False: ", mostly at high values"}[early > 0.5]
    return (
        ("rises" if rises else "falls") + " with it" + where * int(max(early, 1 - early) > LOPSIDED)
    )
