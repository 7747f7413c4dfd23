"""The reports' tables, as rows of finished text.

Each has few enough columns for a phone: what matters less stands in small print under a cell.
"""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from markupsafe import Markup

from missfit.evaluate.drift import Drift
from missfit.evaluate.new_rows import Scored, Subgroup
from missfit.model.findings import BASELINE, INDICATORS, Comparison, Diagnostics, Estimate, Findings
from missfit.model.model import Model, class_name
from missfit.report.evaluation_text import class_of, outcome, span, value
from missfit.report.model_text import number, prose
from missfit.report.page import short_label

Rows = list[dict[str, Any]]

LEADERBOARD_ROWS = 15
CALIBRATION_MEANINGS = {
    "brier": ("Brier score", "The mean squared error of the probabilities. Lower is better."),
    "slope": ("Slope", "1 is ideal. Below 1, predictions are too extreme; above, too timid."),
    "intercept": ("Intercept", "0 is ideal. Below 0, predictions are too high; above, too low."),
}


def stacked(main: object, small: str) -> Markup:
    return Markup("{}<small>{}</small>").format(main, small) if small else Markup.escape(main)


def _ranged(estimate: Estimate) -> Markup:
    return stacked(value(estimate), span(estimate))


def verdict(findings: Findings) -> Rows:
    return [
        {
            "way": stacked(line.name, line.decision),
            "gain": _gain(line, findings.margin),
            "time to fit": _costs(line),
        }
        for line in findings.verdict
    ]


def _gain(line: Comparison, margin: float) -> str:
    if line.name == BASELINE or not math.isfinite(line.high):
        return stacked("–", "too few rows" * (line.name != BASELINE))
    scale = max(abs(line.low), abs(line.high), margin)
    gain, low, high = (number(each, "+", scale) for each in (line.gain, line.low, line.high))
    return stacked(gain, f"{low} to {high}")


def _costs(line: Comparison) -> str:
    if line.name == INDICATORS or math.isnan(line.fit_seconds):
        return "–"
    amounts = 1000 * line.fit_seconds, 1000 * line.predict_seconds, line.size_bytes / 1000
    fit, fill, size = (f"{each:,.{int(each < 10)}f}" for each in amounts)
    return stacked(f"{fit} ms", f"{fill} ms, {size} kB")


def calibration(diagnostics: Diagnostics) -> Rows:
    return [
        {"measure": stacked(*CALIBRATION_MEANINGS[each.metric]), "value": _ranged(each)}
        for each in diagnostics.calibration
    ]


def class_rows(model: Model, diagnostics: Diagnostics) -> Rows:
    counts = diagnostics.class_rows
    labels = model.target.decode(np.arange(len(counts))).tolist()
    return [
        {"class": class_name(label), "rows": count}
        for count, label in sorted(zip(counts, labels, strict=True), key=lambda pair: -pair[0])
    ]


def cuts(model: Model, diagnostics: Diagnostics) -> Rows:
    if (found := diagnostics.cuts) is None:
        return []
    rates = {
        "flagged": found.flagged,
        "sensitivity": found.sensitivity,
        "specificity": found.specificity,
        "PPV": found.positive_predictive_value,
        "NPV": found.negative_predictive_value,
    }
    return [
        {"threshold": stacked(f"{threshold:.3g}", "in use" * (threshold == model.threshold))}
        | {name: _percentage(*rate[place]) for name, rate in rates.items()}
        for place, threshold in enumerate(found.thresholds.tolist())
    ]


def _percentage(share: float, low: float, high: float) -> str:
    if math.isnan(share):
        return "–"
    return stacked(f"{share:z.0%}", f"{100 * low:z.0f}–{100 * high:z.0f}" * bool(low <= high))


def gap_outcomes(model: Model) -> Rows:
    """The most telling first: by the difference, over its standard error up to a factor."""
    if (found := model.findings.diagnostics.gap_outcomes) is None:
        return []
    balance = found.n_gaps * (model.findings.n_rows - found.n_gaps)
    telling = np.abs(found.with_gap - found.without_gap) * np.sqrt(balance)
    return [
        {
            "column": stacked(
                found.names[j],
                f"share of {class_of(model, found.outputs[j])}" * (model.n_outputs > 1),
            ),
            "gaps": found.n_gaps[j],
            "with a gap": outcome(model, found.with_gap[j]),
            "with a value": outcome(model, found.without_gap[j]),
        }
        for j in np.argsort(-telling, kind="stable")
    ]


def absence(model: Model) -> Rows:
    findings = model.findings
    expected, scale = findings.estimate.value, abs(findings.estimate.value)
    pairs = zip(model.required_features, findings.absence, strict=False)  # older models have none
    return [
        {
            "column": str(label),
            f"{prose(findings.estimate.metric)} without it": number(score, scale=scale),
            "cost": number(abs(score - expected), scale=scale),
        }
        for label, score in sorted(pairs, key=lambda pair: -abs(pair[1] - expected))
    ]


def columns(model: Model) -> Rows:
    """Those with a note come first."""
    required = {str(label) for label in model.required_features}
    required |= {column.name for column in model.schema.columns}
    noted = [
        (
            column,
            [f"Left out: it {column.left_out}."] * bool(column.left_out)
            + [f"{code} is a code for a gap." for code in column.gap_codes]
            + [*column.notes],
        )
        for column in model.findings.screening.columns
    ]
    return [
        {
            "column": stacked(column.name, " ".join(notes)),
            "read as": stacked(column.role or column.kind, f"{column.distinct:,} values"),
            "gaps": f"{column.gap_share:.1%}",
            "needed": column.name in required,
        }
        for column, notes in sorted(noted, key=lambda pair: not pair[1])
    ]


def leaderboard(findings: Findings) -> Rows:
    return [
        {
            "configuration": stacked(f"{rank}. {row['learner']}, {row['imputer']}", _settings(row)),
            prose(findings.estimate.metric): number(row["cv_score"]),
            "weight": f"{row['weight']:.0%}" if row["weight"] else "–",
        }
        for rank, row in enumerate(findings.leaderboard, start=1)
        if row["weight"] > 0 or (rank <= LEADERBOARD_ROWS and not math.isnan(row["cv_score"]))
    ]


def _settings(row: Mapping[str, Any]) -> str:
    selector = "" if row["selector"] == "none" else row["selector"]
    parts = row["learner_settings"], row["imputer_settings"], INDICATORS * row["indicators"]
    return "; ".join(filter(None, (*parts, selector)))


def scores(model: Model, scored: Scored) -> Rows:
    expected = {each.metric: each for each in model.findings.diagnostics.calibration}
    expected[model.findings.estimate.metric] = model.findings.estimate
    return [
        {
            "metric": prose(name),
            "these rows": _ranged(score),
            "at fit": _ranged(expected[name]) if name in expected else "–",
        }
        for name, score in scored.scores.items()
    ]


def subgroups(model: Model, groups: Sequence[Subgroup]) -> Rows:
    return [
        {
            "subgroup": stacked(group.name, f"{group.n_rows:,} rows"),
            prose(group.score.metric): _ranged(group.score),
            "observed": outcome(model, group.observed),
            "predicted": outcome(model, group.predicted),
        }
        for group in groups
    ]


def _standing(column: Drift, importance: Mapping[str, float]) -> str:
    notes = ["drifted"] * bool(column.sentences)
    if column.name in importance:
        notes.append(f"importance {importance[column.name]:.0%}")
    return "; ".join(notes)


def drift(model: Model, found: Sequence[Drift]) -> Rows:
    """Those that drifted come first, and among them those that the model leans on most."""
    importance = model.findings.diagnostics.importance
    return [
        {
            "column": stacked(column.name, _standing(column, importance)),
            "gaps": "{:.0%} → {:.0%}".format(*column.gaps),
            "values": stacked(
                "{:z.0%} → {:z.0%}".format(*column.shares), short_label(column.values)
            )
            if column.values
            else "–",
        }
        for column in sorted(found, key=lambda c: (not c.sentences, -importance.get(c.name, 0)))
    ]
