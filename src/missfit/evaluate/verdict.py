"""Was a step worth it? The gain of one side's predictions over another's, on the same rows."""

from collections.abc import Sequence
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from missfit.arrays import Matrix
from missfit.evaluate.metrics import Metric
from missfit.evaluate.truth import Truth
from missfit.model.findings import Decision
from missfit.model.predictors import drawn_classes

# The chance that any interval lies wholly above its true gain, and that a given one lies below.
# "None is worth it" needs every interval to be low, so it takes no allowance for their number.
RISK = 0.04
# With fewer independent rows, or fewer of a second class, resampling shows too little of chance.
LEAST_UNITS, LEAST_RARE = 20, 5
PAIRED_RESAMPLES = 300  # a deviation is then known to 4 %
SIMULATED_SCORES = 60_000
# Both are multiples of what is at stake, and were chosen on the tuning tables: how far true gains
# spread, and how far a gain moves between the folds' models and a refit on all rows.
GAINS_SPREAD = 1.0
REFIT_SPREAD = 0.45
MOST_REFIT_SPREAD = 0.8  # of the gain's noise: more rows steady a refit as they do a score
# Of the gain's noise. On a handful of rows both sides are flat, and so agree for no good reason.
LEAST_PRIOR = 0.35


class PairedGain(NamedTuple):
    gain: float
    deviation: float  # of `gain`, over resamples of the rows
    stake: float  # what either side would gain if its predictions were the true probabilities


class Judgement(NamedTuple):
    gain: float
    low: float
    high: float
    decision: Decision


def paired_gain(sides: Matrix, truth: Truth, metric: Metric, seed: int) -> PairedGain:
    """Of `sides[0]` over `sides[1]`, which are calibrated predictions (entries, outputs)."""
    weights = np.hstack([truth.once, truth.resamples(PAIRED_RESAMPLES, seed)])
    gains = -np.diff(metric.merit(sides, truth, weights), axis=0)[0]
    resampled = gains[1:][np.isfinite(gains[1:])]
    stakes = [_gain_if_right(order, truth, metric, seed) for order in (sides, sides[::-1])]
    deviation = float(resampled.std()) if len(resampled) > 1 else np.inf
    return PairedGain(float(gains[0]), deviation, max(float(np.mean(stakes)), 0.0))


def _gain_if_right(sides: Matrix, truth: Truth, metric: Metric, seed: int) -> float:
    """The first side's gain on targets that are drawn from its own predictions.

    It is small where the sides nearly agree, as when few cells that matter are missing, and it
    owes nothing to the luck of the real targets.
    """
    random, (n_entries, n_outputs) = np.random.default_rng(seed), truth.targets.shape
    copies = 2 * max(1, SIMULATED_SCORES // (2 * truth.targets.size))
    entries = np.repeat(np.arange(n_entries), copies)
    right = sides[0, entries]
    if truth.is_regression:
        errors = random.choice((truth.targets - sides[0])[:, 0], len(entries) // 2)
        targets = right + np.stack([errors, -errors], axis=1).reshape(-1, 1)
    else:
        evenly = (np.arange(copies) + random.random((n_entries, 1))).reshape(-1, 1) / copies
        codes = drawn_classes(right, evenly)[:, None]
        targets = (codes == np.arange(max(n_outputs, 2)))[:, -n_outputs:].astype(np.float64)
    weights = truth.once[entries, 0]
    drawn = Truth(targets, truth.is_regression, truth.fold[entries], truth.unit[entries], weights)
    return -np.diff(metric.merit(sides[:, entries], drawn, drawn.once)[:, 0]).item()


def judge(gains: Sequence[PairedGain], margin: float, truth: Truth) -> list[Judgement]:
    """Each gain to expect, with its interval.

    A true gain seldom exceeds what is at stake. So a measured gain is pulled towards zero as far
    as its noise exceeds the stake, which is Bayes' rule for a normal prior of that width.
    """
    if truth.n_units < LEAST_UNITS or truth.n_rare < LEAST_RARE:
        return [Judgement(each.gain, -np.inf, np.inf, "can't tell") for each in gains]
    below, above = (NormalDist().inv_cdf(1 - RISK / n) for n in (max(len(gains), 1), 1))
    judged = []
    for measured, deviation, stake in gains:
        if not np.isfinite([measured, deviation, stake]).all():
            judged.append(Judgement(np.nan, -np.inf, np.inf, "can't tell"))
            continue
        prior = (GAINS_SPREAD * stake) ** 2 + (LEAST_PRIOR * deviation) ** 2
        trust = prior / (prior + deviation**2) if deviation else 1.0
        gain = trust * measured
        refit = min(REFIT_SPREAD * stake, MOST_REFIT_SPREAD * deviation)
        spread = float(np.sqrt(trust * deviation**2 + refit**2))
        low, high = gain - below * spread, gain + above * spread
        judged.append(Judgement(gain, low, high, _decision(gain, low, high, margin)))
    return judged


def _decision(gain: float, low: float, high: float, margin: float) -> Decision:
    if low > 0 and gain >= margin:
        return "worth it"
    return "not worth it" if high < margin or high <= 0 else "can't tell"
