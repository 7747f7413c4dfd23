"""Statistics of one model's predictions, with 95 % intervals from a bootstrap of the units."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from missfit.arrays import Integers, Matrix, Vector
from missfit.evaluate.bootstrap import estimate_of
from missfit.evaluate.metrics import Metric
from missfit.evaluate.truth import Truth
from missfit.model.findings import Estimate

# Takes predictions (entries, outputs) and weights (entries, resamples); gives (any, resamples).
Statistic = Callable[[Matrix, Truth, Matrix], Matrix]

# Of more, only a part is resampled, and its spread is scaled down. That bounds time and memory.
MOST_RESAMPLED_ENTRIES = 20_000


def part_of(truth: Truth, entries: Integers) -> Truth:
    weights = None if truth.weights is None else truth.weights[entries]
    parts = truth.fold[entries], truth.unit[entries], weights
    return Truth(truth.targets[entries], truth.is_regression, *parts)


class Resampled:
    """Predictions and their truth, with resamples that all their statistics share."""

    def __init__(self, predictions: Matrix, truth: Truth, count: int, seed: int = 0) -> None:
        self.predictions, self.truth = predictions, truth
        self._part, self._shrinking = (predictions, truth), 1.0
        if len(predictions) > MOST_RESAMPLED_ENTRIES:
            units = np.random.default_rng(seed).permutation(np.unique(truth.unit))
            wanted = len(units) * MOST_RESAMPLED_ENTRIES // len(predictions)
            taken = units[: max(wanted, 100)]  # fewer would show little of the spread
            entries = np.flatnonzero(np.isin(truth.unit, taken))
            self._part = predictions[entries], part_of(truth, entries)
            self._shrinking = np.sqrt(len(taken) / len(units))
        self._weights = self._part[1].resamples(count, seed).astype(np.float64)

    def draws(self, statistic: Statistic) -> tuple[Vector, Matrix]:
        """The statistic's values, and what they are in each resample."""
        with np.errstate(divide="ignore", invalid="ignore"):
            values = statistic(self.predictions, self.truth, self.truth.once)
            draws = statistic(*self._part, self._weights)
            if self._shrinking < 1:
                centre = statistic(*self._part, self._part[1].once)
                draws = values + self._shrinking * (draws - centre)
        return values[:, 0], draws

    def intervals(self, statistic: Statistic) -> Matrix:
        """(any, 3): each value, and the ends of its interval. NaN where it is undefined."""
        values, draws = self.draws(statistic)
        ordered = np.sort(np.where(np.isfinite(draws), draws, np.nan), axis=1)
        last = np.isfinite(draws).sum(axis=1, keepdims=True) - 1
        low, high = np.take_along_axis(ordered, np.rint(last * [0.025, 0.975]).astype(int), 1).T
        return np.column_stack([values, np.minimum(low, values), np.maximum(high, values)])

    def score(self, metric: Metric, class_weights: Vector) -> Estimate:
        def merit(predictions: Matrix, truth: Truth, weights: Matrix) -> Matrix:
            return metric.merit(predictions[None], truth, weights, class_weights)

        (own,), (draws,) = self.draws(merit)
        value, found = metric.sign * float(own), estimate_of(metric, draws, self.truth)
        return replace(found, value=value, low=min(found.low, value), high=max(found.high, value))
