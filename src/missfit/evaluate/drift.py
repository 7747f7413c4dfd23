"""Which of a model's columns differ between its training rows and new ones."""

from dataclasses import dataclass

import numpy as np

from missfit.arrays import Mask, Matrix, Vector
from missfit.model.model import Model
from missfit.model.reasons import POPULATION_ROWS, STEPS
from missfit.screening.shift import private_columns, shares_differ
from missfit.tables import Column

ROUNDING = 0.5 / STEPS  # of a share that is read off a model's steps; twice that for a level's


@dataclass(frozen=True)
class Drift:
    """One column. Shares are pairs: in training, and in the new rows."""

    name: str
    gaps: tuple[float, float]
    values: str  # those whose share moved most, such as "above 115"; empty if none was compared
    shares: tuple[float, float]
    sentences: tuple[str, ...]  # empty unless it drifted


class _Tally:
    """The weight of a column's new values at each level, or above each of its training steps."""

    def __init__(self, column: Column, steps: Vector) -> None:
        self.levels, self.points = column.levels, np.unique(steps)
        self.before, self.rounding = (steps[:, None] > self.points).mean(axis=0), ROUNDING
        if self.levels:
            counts = np.bincount(steps.astype(int), minlength=len(self.levels))
            self.before, self.rounding = counts[: len(self.levels)] / STEPS, 2 * ROUNDING
        self.sums, self.total, self.squares = np.zeros(len(self.before)), 0.0, 0.0

    def add(self, cells: Vector, weights: Vector) -> None:
        cells, weights = cells[~np.isnan(cells)], weights[~np.isnan(cells)]
        size = len(self.sums)
        if self.levels:
            self.sums += np.bincount(cells.astype(int), weights, size)[:size]
        else:
            between = np.bincount(np.searchsorted(self.points, cells), weights, size + 1)
            self.sums += between[::-1].cumsum()[::-1][1:]
        self.total += float(weights.sum())
        self.squares += float(np.square(weights).sum())

    def largest_move(self, n_trained: float) -> tuple[str, tuple[float, float], bool]:
        """Which values moved most, their shares, and whether that is drift."""
        shares = self.sums / self.total
        place = int(np.abs(shares - self.before).argmax())
        before, now = float(self.before[place]), float(shares[place])
        nearest = float(np.clip(now, before - self.rounding, before + self.rounding))
        moved = shares_differ(now, nearest, (self.total**2 / self.squares, n_trained))
        if self.levels:
            return repr(str(self.levels[place])), (before, now), moved
        return f"above {self.points[place]:z,.6g}", (before, now), moved


class DriftWatch:
    """Adds the values' distributions to what `ShiftWatch` compares, over any number of chunks."""

    def __init__(self, model: Model, absent: Mask) -> None:
        self._watch, familiar = model.watch(absent), model.familiar
        self._tallies: dict[int, _Tally] = {}
        private = private_columns(model.findings.screening)
        for place, summary in zip(familiar.places.tolist(), familiar.columns, strict=True):
            column = model.schema.columns[place]
            moves_on = summary.role in ("date", "counter")
            if model.population and not (moves_on or column.part or summary.name in private):
                self._tallies[place] = _Tally(column, model.population.values[:, place])

    def add(self, X: Matrix, weights: Vector | None) -> None:
        self._watch.add(X)
        for place, tally in self._tallies.items():
            tally.add(X[:, place], np.ones(len(X)) if weights is None else weights)

    def columns(self) -> tuple[Drift, ...]:
        watch, familiar, found = self._watch, self._watch.familiar, []
        for number, summary in enumerate(familiar.columns):
            sentences, tally = watch.about(number), self._tallies.get(int(familiar.places[number]))
            values, shares = "", (np.nan, np.nan)
            if tally and tally.total and len(tally.sums):
                n_trained = min(familiar.n_rows, POPULATION_ROWS) * (1 - summary.gap_share)
                values, shares, moved = tally.largest_move(n_trained)
                if moved:
                    sentences.append(
                        f"Column {summary.name!r} is {values} in {shares[1]:.0%} of the rows that "
                        f"have it, against about {shares[0]:.0%} in training."
                    )
            gaps = summary.gap_share, float(watch.counts[0, number] / watch.n_rows)
            found.append(Drift(summary.name, gaps, values, shares, tuple(sentences)))
        return tuple(found)
