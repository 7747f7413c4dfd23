"""What a fit found out about its table, kept with the model and shown in its report."""

from dataclasses import dataclass, field
from typing import Any

from missfit.auto.diagnostics import Diagnostics
from missfit.evaluate.bootstrap import Estimate
from missfit.evaluate.verdict import Decision
from missfit.screening import Screening
from missfit.store import stored

BASELINE, INDICATORS = "mean_mode", "indicators"  # the names of the verdict's first and last lines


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
    # A study's cell leaves the rest empty.
    margin: float = 0.0  # the least gain that matters, in the metric's units
    # Mean/mode comes first, with a gain of zero. Empty for a table without gaps.
    verdict: tuple[Comparison, ...] = ()
    # Sentences: what the effort or the time limit left out, and why.
    not_tried: tuple[str, ...] = ()
    # Each group is a feature that SES chose, then those that could stand in for it.
    equivalent_features: tuple[tuple[str, ...], ...] = ()
    screening: Screening | None = None
    diagnostics: Diagnostics | None = None
    # For rows whose value in the first of `screening.subject_ids` is new.
    estimate_for_new: Estimate | None = None
    beats_chance: bool = True  # the whole interval is better than a constant prediction
    parameters: dict[str, Any] = field(default_factory=dict)  # the estimator's, as far as given

    def warnings(self) -> list[str]:
        """Sentences that change what the estimate means."""
        sentences = self.screening.warnings() if self.screening else []
        if not self.beats_chance:
            sentences.append(
                "The model is no better than chance, as far as these rows can tell: the "
                "estimate's interval includes the score of ignoring every column."
            )
        return sentences
