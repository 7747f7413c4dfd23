"""The report of a fit: one HTML page that needs no other file."""

import math
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from missfit.model.findings import Comparison
from missfit.model.model import Model
from missfit.report import model_figures as figures
from missfit.report import model_text as text
from missfit.report.page import write_page
from missfit.screening import Screening

LEADERBOARD_ROWS = 15


def write_model_report(
    model: Model,
    path: Path,
    *,
    test_scores: Mapping[str, float] | None = None,
    warnings: Sequence[str] = (),
) -> Path:
    """Write the page to `path`, whole or not at all. `warnings` join the table's own at the top."""
    return write_page("model.html", path, **_context(model, test_scores, warnings))


def _context(
    model: Model, test_scores: Mapping[str, float] | None, warnings: Sequence[str]
) -> dict[str, Any]:
    findings, target = model.findings, model.target
    screening, diagnostics = findings.screening, findings.diagnostics
    return {
        "title": f"A model for {target.name}",
        "model": model,
        "findings": findings,
        "screening": screening,
        "diagnostics": diagnostics,
        "text": text,
        "figures": figures,
        "metric": text.prose(findings.estimate.metric),
        "warnings": [*findings.warnings(), *warnings],
        "test_scores": test_scores,
        "roc_classes": target.decode([roc.class_code for roc in diagnostics.rocs]).tolist(),
        "gap_shares": {c.name: c.gap_share for c in screening.columns if c.gap_share},
        "verdict": pd.DataFrame(map(_verdict_row, findings.verdict)),
        "timed": [
            line
            for line in findings.verdict
            if line.name != text.INDICATORS and not math.isnan(line.fit_seconds)
        ],
        "columns": _columns(model, screening),
        "leaderboard": pd.DataFrame(
            _leaderboard_row(rank, row)
            for rank, row in enumerate(findings.leaderboard, start=1)
            if row["weight"] > 0 or (rank <= LEADERBOARD_ROWS and not math.isnan(row["cv_score"]))
        ),
    }


def _verdict_row(line: Comparison) -> dict[str, Any]:
    baseline = line.name == text.BASELINE
    return {
        "": line.name,
        "decision": line.decision,
        **{end: None if baseline else getattr(line, end) for end in ("gain", "low", "high")},
        "ms to fit": float(f"{1000 * line.fit_seconds:.3g}"),
        "ms to fill 1,000 rows": float(f"{1000 * line.predict_seconds:.3g}"),
        "bytes": line.size_bytes,
    }


def _columns(model: Model, screening: Screening) -> pd.DataFrame:
    required = {str(label) for label in model.required_features}
    required |= {column.name for column in model.schema.columns}
    return pd.DataFrame(
        {
            "column": column.name,
            "read as": column.role or column.kind,
            "values": column.distinct,
            "% gaps": round(100 * column.gap_share, 1),
            "needed": column.name in required,
            "notes": " ".join(
                [f"Left out: it {column.left_out}."] * bool(column.left_out)
                + [f"{code} is a code for a gap." for code in column.gap_codes]
                + [*column.notes]
            ),
        }
        for column in screening.columns
    )


def _leaderboard_row(rank: int, row: Mapping[str, Any]) -> dict[str, Any]:
    return {
        "rank": rank,
        "score": row["cv_score"],
        "weight": row["weight"] or None,
        "learner": f"{row['learner']} {row['learner_settings']}",
        "imputer": f"{row['imputer']} {row['imputer_settings']}",
        "indicators": row["indicators"],
        "selector": row["selector"],
    }
