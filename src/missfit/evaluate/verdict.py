"""Was a step worth it? Paired out-of-bag gains, with intervals that hold for all at once."""

import math
from typing import NamedTuple

import numpy as np

from missfit.arrays import Matrix
from missfit.evaluate.truth import Truth
from missfit.model.findings import Decision

# The chance that any interval lies wholly above its true gain; the same for wholly below.
RISK = 0.05
# With fewer independent rows, or fewer of a second class, resampling shows too little of chance.
LEAST_UNITS, LEAST_RARE = 20, 5
# An out-of-bag score rests on 1/e of the rows. Across resamples it varies e - 1 times as much as
# their mean, which rests on all rows, would across samples.
OUT_OF_BAG_INFLATION = math.e - 1


class Judgement(NamedTuple):
    gain: float
    low: float
    high: float
    decision: Decision


def judge(gains: Matrix, margin: float, truth: Truth) -> list[Judgement]:
    """One judgement for each row of `gains` (comparisons, resamples).

    The intervals reach as far as the most extreme standardised comparison does in all but `RISK`
    of the resamples (Westfall and Young's max-t), which costs less than Bonferroni's bound when
    comparisons share a baseline.
    """
    gains = gains[:, np.isfinite(gains).all(axis=0)]
    if gains.shape[1] < 2:
        return [Judgement(np.nan, -np.inf, np.inf, "can't tell")] * len(gains)
    mean, deviation = gains.mean(axis=1), gains.std(axis=1)
    standardised = (gains - mean[:, None]) / np.where(deviation > 0, deviation, 1)[:, None]
    extreme = np.quantile(np.abs(standardised).max(axis=0), 1 - 2 * RISK)
    reach = extreme * deviation / np.sqrt(OUT_OF_BAG_INFLATION)
    if truth.n_units < LEAST_UNITS or truth.n_rare < LEAST_RARE:
        reach = np.full(len(gains), np.inf)
    bounds = np.column_stack([mean, mean - reach, mean + reach]).tolist()
    return [Judgement(gain, low, high, _decision(low, high, margin)) for gain, low, high in bounds]


def _decision(low: float, high: float, margin: float) -> Decision:
    if high < margin:
        return "not worth it"
    return "worth it" if low > 0 else "can't tell"
