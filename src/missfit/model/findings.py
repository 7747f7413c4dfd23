"""What a fit found out about its table, kept with the model. None of it is a training row."""

from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np

from missfit.arrays import Integers, Matrix, Vector
from missfit.model.packing import stored
from missfit.screening import Screening

Decision = Literal["worth it", "not worth it", "can't tell", "baseline"]

BASELINE, INDICATORS = "mean_mode", "indicators"  # the names of the verdict's first and last lines
NATIVE = "native"  # no imputer: the gaps are left to the learner


@stored("roc_curve")
@dataclass(frozen=True)
class Roc:
    """Sensitivity for one class against the rest, at even steps of the false-positive rate."""

    class_code: int  # 1 for a binary target's positive class
    sensitivity: Vector


@stored("binned_predictions")
@dataclass(frozen=True)
class PredictionGroups:
    """Rows in equal groups by prediction: a calibration curve, or binned residuals."""

    n_rows: Integers  # of equal weight, that would be as precise
    predicted: Vector  # means
    observed: Vector
    spread: Vector  # the deviation of observed minus predicted


@stored("estimate")
@dataclass(frozen=True)
class Estimate:
    """The score to expect on new rows, corrected for selection, with its 95 % interval."""

    metric: str
    value: float
    low: float
    high: float


@stored("cuts")
@dataclass(frozen=True)
class Cuts:
    """What each threshold does. A rate is (thresholds, 3): its value and its interval's ends."""

    thresholds: Vector
    flagged: Matrix  # the share of rows above it
    sensitivity: Matrix
    specificity: Matrix
    positive_predictive_value: Matrix
    negative_predictive_value: Matrix


@stored("gap_outcomes")
@dataclass(frozen=True)
class GapOutcomes:
    """The target's mean, or a class's share, in the rows with and without each column's gap."""

    names: tuple[str, ...]
    n_gaps: Integers
    outputs: Integers  # when multiclass, the class whose share differs most
    with_gap: Vector
    without_gap: Vector


@stored("effect")
@dataclass(frozen=True)
class Effect:
    """The mean prediction when one column is set to each of a few values."""

    name: str
    values: Vector  # as in the model's matrix; a gap comes last
    predicted: Vector
    output: int  # when multiclass, the class whose probability moves most


@stored("diagnostics")
@dataclass(frozen=True)
class Diagnostics:
    rocs: tuple[Roc, ...] = ()  # for the commonest classes; empty for regression
    # When multiclass, of the predicted class's probability against being right.
    bins: PredictionGroups = field(
        default_factory=lambda: PredictionGroups(np.zeros(0, int), *np.zeros((3, 0)))
    )
    importance: dict[str, float] = field(default_factory=dict)  # largest first
    calibration: tuple[Estimate, ...] = ()  # for classes the Brier score; slope and intercept
    class_rows: tuple[int, ...] = ()  # by class code
    cuts: Cuts | None = None  # of a binary target
    gap_outcomes: GapOutcomes | None = None
    effects: tuple[Effect, ...] = ()  # of the most important columns


@stored("comparison")
@dataclass(frozen=True)
class Comparison:
    """One line of the verdict: an imputer against mean/mode, or indicators against none.

    A positive gain is an improvement, whichever way the metric points.
    """

    name: str
    gain: float
    low: float
    high: float
    decision: Decision
    fit_seconds: float
    predict_seconds: float  # to fill 1,000 rows
    size_bytes: int


@stored("findings")
@dataclass(frozen=True)
class Findings:
    """Everything but the fitted steps. It holds summaries only, never a training row."""

    effort: str
    seed: int
    n_rows: int  # that have a target
    estimate: Estimate
    cv_score: float  # of the best single configuration, uncorrected
    # Best first. Keys: imputer, imputer_settings, indicators, selector, learner,
    # learner_settings, cv_score, folds, seconds, status, weight.
    leaderboard: tuple[dict[str, Any], ...]
    # CPU seconds. Keys: imputation, selection, learning, total.
    seconds: dict[str, float]
    margin: float = 0.0  # the least gain that matters, in the metric's units
    # Mean/mode comes first, with a gain of zero. Empty for a table without gaps.
    verdict: tuple[Comparison, ...] = ()
    # Sentences: what the effort or the time limit left out, and why.
    not_tried: tuple[str, ...] = ()
    # Each group is a feature that SES chose, then those that could stand in for it.
    equivalent_features: tuple[tuple[str, ...], ...] = ()
    # A study takes its tables as they are, so its models have an empty screening.
    screening: Screening = field(default_factory=Screening)
    diagnostics: Diagnostics = field(default_factory=Diagnostics)
    # For rows whose value in the first of `screening.subject_ids` is new.
    estimate_for_new: Estimate | None = None
    beats_chance: bool = True  # the whole interval is better than a constant prediction
    parameters: dict[str, Any] = field(default_factory=dict)  # the estimator's, as far as given
    recommendation: str = ""  # the way with gaps that the model uses
    advice: str = ""  # the way that it would use, were mean/mode allowed too
    holding_rows: tuple[str, ...] = ()  # the steps that may have stored training rows
    labels: tuple[Any, ...] = ()  # of all the columns at fit
    absence: tuple[float, ...] = ()  # the score to expect without each column that the model reads

    @property
    def imputer(self) -> str:
        """An older model may blend several; that of its heaviest member stands for them."""
        return (
            self.recommendation or max(self.leaderboard, key=lambda row: row["weight"])["imputer"]
        )

    def warnings(self) -> list[str]:
        """Sentences that change what the estimate means."""
        sentences = self.screening.warnings()
        if self.holding_rows:
            sentences.append(
                f"This model may hold training rows, in {', '.join(self.holding_rows)}. Share it "
                "only as you would the table."
            )
        if not self.beats_chance:
            sentences.append(
                "The model is no better than chance, as far as these rows can tell: the "
                "estimate's interval includes the score of ignoring every column."
            )
        return sentences
