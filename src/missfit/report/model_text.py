"""What a fit found, in the sentences that both the terminal and the report show."""

import math
from collections.abc import Mapping
from typing import Any

from missfit.model.findings import BASELINE, INDICATORS, NATIVE, Comparison, Estimate, Findings
from missfit.model.model import Model
from missfit.tables.frames import listing

PROSE = {"auc": "AUC", "f1": "F1", "r2": "R²", "rmse": "RMSE", "mae": "MAE", "brier": "Brier"}
PROSE |= {"mean_mode": "mean/mode", "missforest": "MissForest", "soft_impute": "SoftImpute"}
PROSE |= {"ppca": "PPCA", "dae": "DAE", "gain": "GAIN", "svm": "SVM", "native": "unfilled gaps"}
PROSE |= {"knn": "k-nearest neighbours", "auto": "AutoImputer", "iterative": "iterative imputation"}
NOT_IMPUTERS = {"native": "Leaving gaps to the learner", INDICATORS: "Indicators of gaps"}


def prose(name: str) -> str:
    """A metric's, imputer's or learner's name as it is written in a sentence."""
    return PROSE.get(name, name.replace("_", " "))


def number(value: float, sign: str = "", scale: float | None = None) -> str:
    """Three decimals for a score near 1, and three digits of `scale` for errors in other units."""
    scale = abs(value if scale is None else scale)
    ordinary = 0.01 <= scale < 10 or not 0 < scale < math.inf
    decimals = 3 if ordinary else max(0, 2 - math.floor(math.log10(scale)))
    return f"{value:{sign}z,.{decimals}f}"


def task_sentence(model: Model) -> str:
    target = model.target
    task: str = target.task
    if task == "binary":
        task += f", positive class {str(target.decode([1])[0])!r} (see --positive)"
    elif task == "multiclass":
        task += f", {target.n_classes} classes"
    return (
        f"Target {target.name!r} in {model.findings.n_rows:,} rows: {task}. "
        "--task changes the task."
    )


def estimate_sentence(findings: Findings) -> str:
    estimate = findings.estimate
    sentence = f"Expected {prose(estimate.metric)} on new rows: {_with_interval(estimate)}."
    if for_new := findings.estimate_for_new:
        name = findings.screening.subject_ids[0]
        sentence += f" For new values of {name!r}: {_with_interval(for_new)}."
    return sentence


def _with_interval(estimate: Estimate) -> str:
    low, high = number(estimate.low), number(estimate.high)
    return f"{number(estimate.value)} (95% interval {low} to {high})"


def verdict_sentences(findings: Findings) -> list[str]:
    """The verdict on imputers and what to do, then those on no imputer and on indicators."""
    if not findings.verdict:
        if any(column.gap_share and not column.left_out for column in findings.screening.columns):
            return [f"No verdict on imputation: nothing was compared. {_action(findings)}"]
        return ["The table has no gaps, so no imputer was compared. The model still takes gaps."]
    imputers = [line for line in findings.verdict if line.name not in (BASELINE, *NOT_IMPUTERS)]
    others = [
        f"{NOT_IMPUTERS[line.name]}: {line.decision}, with {_gain(line, findings)}."
        for line in findings.verdict
        if line.name in NOT_IMPUTERS
    ]
    return [f"{_on_imputers(imputers, findings)} {_action(findings)}", " ".join(others)][
        : 1 + bool(others)
    ]


def _on_imputers(lines: list[Comparison], findings: Findings) -> str:
    if not lines:
        return "No imputer was compared with mean/mode."
    names = [prose(line.name) for line in lines]
    compared = f"{', '.join(names[:-1])} and {names[-1]}" if names[1:] else names[0]
    for decision, opening in (
        ("worth it", "Imputation is"),
        ("can't tell", "Can't tell if imputation is"),
    ):
        if found := [line for line in lines if line.decision == decision]:
            best = max(found, key=lambda line: (line.name == findings.imputer, line.gain))
            among = f" Compared: {compared}." * (len(lines) > 1)
            return (
                f"{opening} worth it: {prose(best.name)} has {_gain(best, findings)} over "
                f"mean/mode{_cost(best)}.{among}"
            )
    gains = "gains" if len(lines) == 1 else "each gain"
    return (
        f"Imputation is not worth it: {compared} {gains} less than {findings.margin:.3g} "
        f"{prose(findings.estimate.metric)} over mean/mode."
    )


def _cost(line: Comparison) -> str:
    if math.isnan(line.fit_seconds):
        return ""
    took = "under a second" if line.fit_seconds < 1 else f"{line.fit_seconds:,.0f} s"
    kilobytes = max(line.size_bytes / 1000, 1)
    size = f"{kilobytes:.0f} kB" if kilobytes < 1000 else f"{kilobytes / 1000:.1f} MB"
    return f", takes {took} to fit, adds {size} to the model and needs every column"


def _action(findings: Findings) -> str:
    def doing(name: str) -> str:
        return "leave the gaps to the learners" if name == NATIVE else f"use {prose(name)}"

    used, advised = findings.imputer, findings.advice
    if not advised:
        return f"This model's heaviest member has {prose(used)}."
    if used != advised:
        return f"Recommended: {doing(advised)}. As you asked, this model has {prose(used)}."
    undecided = any(
        line.name == used and line.decision == "can't tell" for line in findings.verdict
    )
    return f"Recommended{', on balance' * undecided}: {doing(used)}, as this model does."


def _gain(line: Comparison, findings: Findings) -> str:
    if not math.isfinite(line.high):
        return "too few rows to measure a gain"
    scale = max(abs(line.low), abs(line.high), findings.margin)
    gain, low, high = (number(value, "+", scale) for value in (line.gain, line.low, line.high))
    return f"a gain of {gain} {prose(findings.estimate.metric)} ({low} to {high})"


def model_sentence(model: Model) -> str:
    board = model.findings.leaderboard
    members = [row for row in board if row["weight"] > 0] or [board[0]]
    heaviest = max(members, key=lambda row: row["weight"])
    n_tried = sum(row["folds"] > 0 for row in board)
    lead = f"an ensemble of {len(members)}, led by " if len(members) > 1 else ""
    return f"Model: {lead}{_describe(heaviest)}; {n_tried:,} configurations were tried."


def _describe(row: Mapping[str, Any]) -> str:
    indicators = " and indicators" if row["indicators"] else ""
    return f"{prose(row['learner'])} with {prose(row['imputer'])}{indicators}"


def features_sentence(model: Model, most: int = 5) -> str:
    names = [str(label) for label in model.required_features]
    n_columns = len(model.findings.screening.columns)
    return f"The model reads {len(names)} of {n_columns} columns: {listing(names, most)}."


def summary_lines(model: Model, tested: str | None) -> list[str]:
    """At most nine lines, which leaves the tenth for where things were saved."""
    findings = model.findings
    warnings = " ".join(findings.warnings())
    cut = ""
    if (threshold := model.threshold) is not None:
        cut = f" The positive class is predicted above a probability of {threshold:.3g}."
    lines = [
        warnings and f"Warning: {warnings}",
        " ".join([task_sentence(model), *findings.screening.remarks()]),
        " ".join(findings.screening.decisions()),
        estimate_sentence(findings) + cut,
        tested,
        *verdict_sentences(findings),
        f"{model_sentence(model)} {features_sentence(model)}",
        " ".join(findings.not_tried),
    ]
    return [line for line in lines if line]
