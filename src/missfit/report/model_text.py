"""What a fit found, in the sentences that both the terminal and the report show."""

from collections.abc import Mapping
from typing import Any

from missfit.auto.findings import Comparison, Findings
from missfit.auto.model import Model
from missfit.auto.screening.summary import Screening, listed

METRIC_NAMES = {"auc": "AUC", "f1": "F1", "r2": "R²", "rmse": "RMSE", "mae": "MAE"}
BASELINE = "mean_mode"
INDICATORS = "indicators"


def _screening(findings: Findings) -> Screening:
    assert findings.screening, "only a study's models lack it, and they have no summary"
    return findings.screening


def metric_name(metric: str) -> str:
    return METRIC_NAMES.get(metric, metric.replace("_", " "))


def number(value: float, sign: str = "") -> str:
    """Three decimals for a score near 1, and as many digits for an error in any other unit."""
    if value == 0 or 0.001 <= abs(value) < 10:
        return f"{value:{sign}.3f}"
    return f"{value:{sign},.0f}" if abs(value) >= 1000 else f"{value:{sign}.3g}"


def task_sentence(model: Model) -> str:
    target = model.target
    task = {
        "binary": lambda: (
            f"binary, positive class {str(target.classes[target.positive])!r} (see --positive)"
        ),
        "multiclass": lambda: f"multiclass, {target.n_classes} classes",
        "regression": lambda: "regression",
    }[target.task]()
    return (
        f"Target {target.name!r} in {model.findings.n_rows:,} rows: {task}. "
        "--task changes the task."
    )


def estimate_sentence(findings: Findings) -> str:
    estimate = findings.estimate
    return (
        f"Expected {metric_name(estimate.metric)} on new rows: {number(estimate.value)} "
        f"(95% interval {number(estimate.low)} to {number(estimate.high)})."
    )


def scores_text(scores: Mapping[str, float]) -> str:
    return ", ".join(f"{metric_name(metric)} {number(value)}" for metric, value in scores.items())


def verdict_sentences(findings: Findings) -> list[str]:
    """The verdict on imputers, then the one on indicators if they were compared."""
    if not findings.verdict:
        if any(column.gap_share and not column.left_out for column in _screening(findings).columns):
            return ["No verdict on imputation: the search ended before it could compare any."]
        return ["The table has no gaps, so no imputer was tried. The model still takes gaps."]
    rivals = [line for line in findings.verdict if line.name not in (BASELINE, INDICATORS)]
    return [_on_imputers(rivals, findings)] + [
        f"Indicators of gaps: {line.decision}, with {_gain(line, findings)}."
        for line in findings.verdict
        if line.name == INDICATORS
    ]


def _on_imputers(rivals: list[Comparison], findings: Findings) -> str:
    if not rivals:
        return "No verdict on imputation: nothing was compared with mean/mode."
    if winners := [line for line in rivals if line.decision == "worth it"]:
        best = max(winners, key=lambda line: line.gain)
        claim = "Leaving gaps to the learner" if best.name == "native" else "Imputation"
        return f"{claim} is worth it: {best.name} beats mean/mode with {_gain(best, findings)}."
    if undecided := [line for line in rivals if line.decision == "can't tell"]:
        best = max(undecided, key=lambda line: line.gain)
        return (
            "Can't tell whether imputation is worth it: nothing clearly beats mean/mode, but "
            f"{best.name} may, with {_gain(best, findings)}."
        )
    return (
        f"Imputation beyond mean/mode is not worth it: none of the {len(rivals)} tried gains as "
        f"much as {findings.margin:.3g} {metric_name(findings.estimate.metric)}."
    )


def _gain(line: Comparison, findings: Findings) -> str:
    gain, low, high = (number(value, "+") for value in (line.gain, line.low, line.high))
    return f"a gain of {gain} {metric_name(findings.estimate.metric)} ({low} to {high})"


def model_sentence(model: Model) -> str:
    board = model.findings.leaderboard
    members = [row for row in board if row["weight"] > 0] or [board[0]]
    heaviest = max(members, key=lambda row: row["weight"])
    n_tried = sum(row["folds"] > 0 for row in board)
    lead = f"an ensemble of {len(members)}, led by " if len(members) > 1 else ""
    return f"Model: {lead}{describe(heaviest)}; {n_tried:,} configurations were tried."


def describe(row: Mapping[str, Any]) -> str:
    return f"{row['learner']} on {row['imputer']}{' with indicators' if row['indicators'] else ''}"


def features_sentence(model: Model) -> str:
    names = [str(label) for label in model.required_features]
    n_columns = len(_screening(model.findings).columns)
    return f"It reads {len(names)} of {n_columns} columns: {listed(names)}."


def summary_lines(model: Model, test_scores: Mapping[str, float] | None) -> list[str]:
    """At most nine lines, which leaves the tenth for where things were saved."""
    findings = model.findings
    tested = f" On the test table: {scores_text(test_scores)}." if test_scores else ""
    warnings = " ".join(_screening(findings).warnings())
    lines = [
        warnings and f"Warning: {warnings}",
        task_sentence(model),
        " ".join(_screening(findings).remarks()),
        estimate_sentence(findings) + tested,
        *verdict_sentences(findings),
        model_sentence(model),
        features_sentence(model),
        " ".join(findings.not_tried),
    ]
    return [line for line in lines if line]
