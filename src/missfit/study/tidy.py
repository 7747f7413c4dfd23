"""Results as tidy tables, in the columns of the paper's published files."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from missfit.atomic import write_atomically
from missfit.study.jobs import COMPLETE, Job
from missfit.study.results import Result

CONDITION = ["dataset", "mechanism", "percentage"]
CELL = [*CONDITION, "imputer"]
SCORES = ["auc", "accuracy", "f1"]
DETAILS = ["seed", "task", "cv_score", "imputer_size_bytes", "n_selected", "n_indicators_selected"]


def write_csv(table: pd.DataFrame, path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    write_atomically(path, table.to_csv(index=False, lineterminator="\n").encode())


def write_search_tables(
    jobs: Sequence[Job], results: Mapping[str, Result], folder: Path
) -> pd.DataFrame:
    """Write the tables of the finished cells and name the others. Returns each cell's winner."""
    records = [results[job.key].record for job in jobs if job.key in results]
    winners = _rows([(record, winner) for record in records for winner in record["winners"]])
    best = _rows([(record, record["best"]) for record in records])
    others = [name for name in ("r2", "rmse", "mae") if name in winners]
    scores = [*SCORES, *others, *DETAILS]
    gappy, complete = (winners[(winners.mechanism == COMPLETE) == side] for side in (False, True))
    # Without gaps, imputers and indicators change nothing: one of them stands for all.
    complete = complete.sort_values("native", kind="stable")
    complete = complete.drop_duplicates(["dataset", "seed", "selection"])
    times = gappy[gappy.selection == "overall"].rename(
        columns={"imputer_fit_seconds": "fit_seconds"}
    )
    whole = best[best.mechanism != COMPLETE]
    whole = whole.loc[whole.groupby([*CONDITION, "seed"], sort=False).cv_score.idxmax()]
    absent = [job.columns for job in jobs if job.key not in results]
    summary = _summary(best)
    tables = {
        "scores": gappy[[*CELL, "indicators", "selection", *scores, "n_configurations"]],
        "complete_scores": complete[["dataset", "selection", *scores]],
        "whole_search_scores": whole[[*CONDITION, *scores, "imputer", "indicators"]],
        "imputer_times": times[[*CELL, "indicators", "fit_seconds", "seed"]],
        "absent": pd.DataFrame(absent, columns=[*CELL, "seed"]),
        "summary": summary,
    }
    for name, table in tables.items():
        write_csv(table, folder / f"{name}.csv")
    metrics = summary.set_index("imputer").round(4).to_dict("index")
    write_atomically(folder / "metrics.json", json.dumps(metrics, indent=1).encode())
    return best


def write_quality_table(jobs: Sequence[Job], results: Mapping[str, Result], folder: Path) -> None:
    records = [results[job.key].record for job in jobs if job.key in results]
    rows = [record["columns"] | row for record in records for row in record["quality"]]
    table = pd.DataFrame(rows, columns=[*CELL, "half", "metric", "value", "seed"])
    write_csv(table, folder / "imputation_quality.csv")


def _rows(winners: Sequence[tuple[dict[str, Any], dict[str, Any]]]) -> pd.DataFrame:
    table = pd.DataFrame(
        record["columns"]
        | dict.fromkeys(SCORES)
        | winner["test_scores"]
        | winner
        | {
            "task": record["task"],
            "native": record["config"]["imputer"]["estimator"] is None,
            "seconds": record["metrics"]["total_seconds"],
            "n_configurations": record["n_configurations"][str(winner["indicators"]).lower()],
        }
        for record, winner in winners
    )
    return table.astype(dict.fromkeys(SCORES, float))


def _summary(best: pd.DataFrame) -> pd.DataFrame:
    """Each imputer's means over its cells with gaps. `score` is AUC, or R² for a regression."""
    gappy = best[best.mechanism != COMPLETE]
    return (
        gappy.assign(score=gappy.auc.fillna(gappy.get("r2", gappy.auc)))
        .groupby("imputer", sort=False, as_index=False)
        .agg(
            score=("score", "mean"),
            fit_seconds=("imputer_fit_seconds", "mean"),
            size_bytes=("imputer_size_bytes", "mean"),
            cells=("score", "size"),
        )
    )
