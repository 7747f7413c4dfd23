"""The reports of a fit and of an evaluation: each one HTML page that needs no other file."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from missfit.evaluate.new_rows import Evaluation, Scored
from missfit.model.findings import INDICATORS
from missfit.model.model import Model
from missfit.report import effects, evaluation_text, model_figures, model_text, rows
from missfit.report.page import write_page

WAYS = {
    "mean_mode": "Fills a number with its column's mean, and a category with its commonest level.",
    "native": "Fills nothing for trees, which learn where to send a gap. Other learners get "
    "mean/mode.",
    "auto": "Blends several models for each column, by how well they restore hidden cells.",
    "missforest": "Predicts each column from the others with a random forest, in rounds.",
    "soft_impute": "Completes the table as a matrix of low rank, by shrinking its singular values.",
    "ppca": "Probabilistic PCA: finds a few factors behind the columns, and fills from those.",
    "dae": "A denoising autoencoder: a network that learns to restore cells that were hidden.",
    "gain": "A network that learns to make fills which a second one can't tell from real values.",
    "knn": "Averages the most similar training rows, which the model then has to keep.",
    "iterative": "Predicts each column from the others with a linear model, in rounds.",
    INDICATORS: "A yes/no column for each column with gaps, so that a learner still sees what was "
    "missing after it is filled.",
}


def write_model_report(
    model: Model, path: Path, *, tested: Scored | None = None, warnings: Sequence[str] = ()
) -> Path:
    """Write the page to `path`, whole or not at all. `warnings` join the table's own at the top."""
    findings = model.findings
    return write_page(
        "model.html",
        path,
        title=f"A model for {model.target.name}",
        warnings=[*findings.warnings(), *warnings],
        tested=tested,
        ways=WAYS,
        panels=effects.panels(model),
        gap_shares={c.name: c.gap_share for c in findings.screening.columns if c.gap_share},
        timed=[
            line
            for line in findings.verdict
            if line.name != INDICATORS and math.isfinite(line.fit_seconds + line.gain)
        ],
        **_shared(model),
    )


def write_evaluation_report(model: Model, evaluation: Evaluation, path: Path) -> Path:
    return write_page(
        "evaluation.html",
        path,
        title=f"The model for {model.target.name}, on new rows",
        warnings=evaluation_text.warnings(model, evaluation),
        evaluation=evaluation,
        **_shared(model),
    )


def _shared(model: Model) -> dict[str, Any]:
    return {
        "model": model,
        "findings": model.findings,
        "metric": model_text.prose(model.findings.estimate.metric),
        "text": model_text,
        "scoring": evaluation_text,
        "figures": model_figures,
        "rows": rows,
    }
