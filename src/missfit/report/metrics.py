"""Scores under names that say what they are, for `metrics.json` and MLflow alike."""

import json
import math
from collections.abc import Mapping
from pathlib import Path

from missfit.atomic import write_atomically
from missfit.evaluate.new_rows import Evaluation
from missfit.model.findings import Estimate
from missfit.model.model import Model


def estimate_metrics(model: Model) -> dict[str, float]:
    findings = model.findings
    found = _with_ends("estimate", findings.estimate)
    found[f"cv_{findings.estimate.metric}"] = findings.cv_score
    return found if model.threshold is None else found | {"threshold": model.threshold}


def evaluation_metrics(model: Model, evaluation: Evaluation) -> dict[str, float]:
    found: dict[str, float] = {}
    if scored := evaluation.scored:
        found = _with_ends("test", scored.scores[model.findings.estimate.metric])
        found |= {f"test_{name}": score.value for name, score in scored.scores.items()}
        line = scored.diagnostics.calibration[-2:]
        found |= {f"test_calibration_{each.metric}": each.value for each in line}
        found["scored_rows"] = scored.n_rows
    if evaluation.drift:
        found["drifted_columns"] = len(evaluation.drifted)
    return found


def _with_ends(kind: str, estimate: Estimate) -> dict[str, float]:
    name = f"{kind}_{estimate.metric}"
    return {name: estimate.value, f"{name}_low": estimate.low, f"{name}_high": estimate.high}


def write_metrics(metrics: Mapping[str, float], path: Path) -> None:
    """JSON has no NaN, so what is undefined is left out."""
    defined = {name: value for name, value in metrics.items() if math.isfinite(value)}
    write_atomically(path, f"{json.dumps(defined, indent=2)}\n".encode())
