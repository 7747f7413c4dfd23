"""Platt scaling of many models' scores at once, and the thresholds that go with it."""

import numpy as np

from missfit.arrays import Matrix, Vector
from missfit.evaluate.truth import Truth
from missfit.model.predictors import every_class, probabilities

# Pulls a slope towards one log-odds a deviation, which matters only with very few rows of a class.
PRIOR_PRECISION = 0.05
# A model that looks useless is flattened, but keeps its order of the rows.
LEAST_SLOPE = 0.02


class Calibrator:
    """Fits `slope * scores + offset` as log-odds, for scores (models, entries, outputs).

    A model has two parameters: its slope, and how much of the classes' base rates to add.
    A regression's values pass through unchanged.
    """

    def __init__(self, scores: Matrix, truth: Truth) -> None:
        self.truth = truth
        self.centre = scores.mean(axis=1, keepdims=True, dtype=np.float64)
        self.spread = np.sqrt(scores.var(axis=1, dtype=np.float64).mean(axis=1)).clip(1e-9)
        self.standard = (scores - self.centre) / self.spread[:, None, None]
        self.parameters: Matrix = np.zeros((2, len(scores)))
        if truth.is_regression:
            self._values = scores
            return
        # Platt's softened labels keep the slope finite when a model is never wrong.
        members = every_class(truth.targets)
        counts = members.sum(axis=0)
        # They add up to two mistakes, however many classes there are.
        doubt = (members @ (2 / len(counts) / (counts + 2)))[:, None]
        softened = members * (1 - doubt) + (1 - members) * doubt / (len(counts) - 1)
        self.softened = softened[:, -truth.targets.shape[1] :]
        log_rates = np.log(counts + 0.5) - np.log(counts + 0.5).mean()
        self.base = log_rates if len(counts) > 2 else np.ones(1)
        self.parameters[1] = 1.0 if len(counts) > 2 else log_rates[1] - log_rates[0]
        self.usual = self.parameters[1, 0] * self.base  # the log-odds of the classes' rates
        for _ in range(30):
            before, self.parameters = self.parameters, self._step(self.parameters, truth.once[:, 0])
            if np.abs(self.parameters - before).max() < 1e-3:
                break

    def scores(self, weights: Vector | None = None) -> Matrix:
        """Calibrated on all entries, or on the resample that `weights` describes."""
        if self.truth.is_regression:
            return self._values
        # From the fit to all entries, one Newton step all but reaches a resample's.
        fitted = self.parameters if weights is None else self._step(self.parameters, weights)
        return self._log_odds(fitted)

    def predictions(self) -> Matrix:
        return self._values if self.truth.is_regression else probabilities(self.scores())

    def affine(self, model: int) -> tuple[float, Vector]:
        """The slope and offset that calibrate one model's raw scores."""
        if self.truth.is_regression:
            return 1.0, np.zeros(1)
        slope = float(self.parameters[0, model] / self.spread[model])
        return slope, self.parameters[1, model] * self.base - slope * self.centre[model, 0]

    def _log_odds(self, parameters: Matrix) -> Matrix:
        slope, shift = parameters[:, :, None, None]
        return slope * self.standard + shift * self.base

    def _step(self, parameters: Matrix, weights: Vector) -> Matrix:
        shares = probabilities(self._log_odds(parameters))
        scores: Matrix = self.standard
        base: Matrix = self.base
        if shares.shape[2] == 1:
            curvature: Matrix = shares * (1 - shares)
        else:
            curvature = shares
            scores = scores - (shares * scores).sum(axis=2, keepdims=True)
            base = base - (shares @ base)[:, :, None]
        each = np.repeat(weights.astype(np.float64), shares.shape[2])

        def total(values: Matrix) -> Vector:
            return values.reshape(len(values), -1) @ each

        error, curved = shares - self.softened, curvature * scores
        by_slope = total(error * scores) + PRIOR_PRECISION * (parameters[0] - 1)
        by_shift = total(error * base)
        slope_slope = total(curved * scores) + PRIOR_PRECISION
        slope_shift = total(curved * base)
        shift_shift = total(curvature * base * base) + PRIOR_PRECISION
        determinant = slope_slope * shift_shift - slope_shift**2
        change = (slope_shift * by_shift - shift_shift * by_slope) / determinant
        # Newton's step overshoots where the probabilities are nearly all 0 or 1.
        reach = 1 + 0.5 * parameters[0]
        change = np.maximum(change.clip(-reach / 2, reach), LEAST_SLOPE - parameters[0])
        shift_change = -(by_shift + slope_shift * change) / shift_shift
        return parameters + np.stack([change, shift_change.clip(-reach, reach)])


def tuned_class_weights(shares: Matrix, metric: str, weights: Vector | None = None) -> Vector:
    """The weights that maximise `metric` as expected under calibrated out-of-fold probabilities.

    The best threshold for the labels themselves would be far noisier on a few hundred rows.
    """
    weights = np.ones(len(shares)) if weights is None else weights
    prevalence = np.average(every_class(shares), axis=0, weights=weights)
    if metric == "balanced_accuracy":
        return 1 / np.maximum(prevalence, 1e-9)
    if metric == "f1" and shares.shape[1] == 1:
        descending = np.argsort(-shares[:, 0])
        hits, sizes = (shares[:, 0] * weights)[descending].cumsum(), weights[descending].cumsum()
        expected = 2 * hits / (sizes + hits[-1])
        threshold = expected.max() / 2  # Lipton et al. (2014)
        return np.array([threshold, 1 - threshold])
    return np.ones(len(prevalence))
