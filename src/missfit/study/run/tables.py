"""A study's results as tidy tables, in the paper's columns and one more for each setting."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from missfit.atomic import write_atomically
from missfit.study.run.datasets import split
from missfit.study.run.jobs import COMPLETE, Job
from missfit.study.run.results import Result
from missfit.tables import Schema, Target

CONDITION = ["dataset", "mechanism", "percentage"]
CELL = [*CONDITION, "imputer"]
SCORES = ["auc", "accuracy", "f1"]
DETAILS = ["seed", "task", "cv_score", "imputer_size_bytes", "n_selected", "n_indicators_selected"]


def write_search_tables(
    jobs: Sequence[Job], results: Mapping[str, Result], folder: Path
) -> pd.DataFrame:
    """Write the tables of the finished cells and name the others. Returns each cell's winner."""
    settings = list(jobs[0].cell.settings)
    records = [(job, results[job.key].record) for job in jobs if job.key in results]
    winners = _rows([(job, record, each) for job, record in records for each in record["winners"]])
    best = _rows([(job, record, record["best"]) for job, record in records])
    others = [name for name in ("r2", "rmse", "mae") if name in winners]
    scores = [*SCORES, *others, *DETAILS]
    gappy, complete = (winners[(winners.mechanism == COMPLETE) == side] for side in (False, True))
    # Without gaps, imputers and indicators change nothing: one of them stands for all.
    complete = complete.sort_values("native", kind="stable")
    complete = complete.drop_duplicates(["dataset", "seed", "selection", *settings])
    times = gappy[gappy.selection == "overall"].rename(
        columns={"imputer_fit_seconds": "fit_seconds", "seconds": "cell_seconds"}
    )
    whole = best[best.mechanism != COMPLETE]
    whole = whole.loc[whole.groupby([*CONDITION, "seed", *settings], sort=False).cv_score.idxmax()]
    absent = [job.columns for job in jobs if job.key not in results]
    tables = {
        "scores": (
            gappy,
            [*CELL, "indicators", "selection", *scores, "n_configurations", "generated"],
        ),
        "complete_scores": (complete, ["dataset", "selection", *scores]),
        "whole_search_scores": (whole, [*CONDITION, *scores, "imputer", "indicators"]),
        "imputer_times": (times, [*CELL, "indicators", "fit_seconds", "cell_seconds", "seed"]),
        "absent": (pd.DataFrame(absent, columns=list(jobs[0].columns)), [*CELL, "seed"]),
    }
    for name, (table, columns) in tables.items():
        _write_csv(table[[*columns, *settings]], folder / f"{name}.csv")
    _write_summary(best, settings, list(jobs[0].cell.swept), folder)
    return best


def write_quality_table(jobs: Sequence[Job], results: Mapping[str, Result], folder: Path) -> None:
    finished = [job for job in jobs if job.key in results]
    rows = [job.columns | row for job in finished for row in results[job.key].record["quality"]]
    columns = [*CELL, "half", "metric", "value", "seed", *jobs[0].cell.settings]
    _write_csv(pd.DataFrame(rows, columns=columns), folder / "imputation_quality.csv")


def write_meta_features(jobs: Sequence[Job], folder: Path) -> None:
    """Describe the train half, at the first seed, of each table that has gaps of its own."""
    from missfit.study.analysis.meta_features import meta_features

    rows = {}
    for job in jobs:
        name, dataset = job.cell.dataset.name, job.dataset
        if job.columns["mechanism"] == "native" and name not in rows:
            train, _ = split(dataset, job.cell.seed)
            X, y = dataset.X.iloc[train], dataset.y.iloc[train]
            schema, target = Schema.infer(X), Target.infer(y, task=dataset.task)
            found = meta_features(
                schema.encode(X), schema.levels, target.encode(y), target.n_classes
            )
            rows[name] = {"dataset": name, **found}
    table = pd.DataFrame(rows.values()) if rows else pd.DataFrame(columns=["dataset"])
    _write_csv(table, folder / "meta_features.csv")


def _write_csv(table: pd.DataFrame, path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    write_atomically(path, table.to_csv(index=False, lineterminator="\n").encode())


def _rows(winners: Sequence[tuple[Job, dict[str, Any], dict[str, Any]]]) -> pd.DataFrame:
    # The columns are the job's, since another sweep may have computed its record.
    table = pd.DataFrame(
        job.columns
        | dict.fromkeys(SCORES)
        | winner["test_scores"]
        | winner
        | {
            "task": record["task"],
            "native": job.cell.imputer.estimator is None,
            "generated": job.cell.dataset.is_generated,
            "seconds": record["metrics"]["total_seconds"],
            "n_configurations": record["n_configurations"][str(winner["indicators"]).lower()],
        }
        for job, record, winner in winners
    )
    return table.astype(dict.fromkeys(SCORES, float))


def _write_summary(best: pd.DataFrame, settings: list[str], swept: list[str], folder: Path) -> None:
    """The means of each imputer and setting over its cells with gaps. `score` is AUC, or R²."""
    gappy = best[best.mechanism != COMPLETE]
    means = (
        gappy.assign(score=gappy.auc.fillna(gappy.get("r2", gappy.auc)))
        .groupby(["imputer", *settings], sort=False)
        .agg(
            score=("score", "mean"),
            fit_seconds=("imputer_fit_seconds", "mean"),
            size_bytes=("imputer_size_bytes", "mean"),
            cells=("score", "size"),
        )
    )
    summary = means.reset_index()[["imputer", *means, *settings]]
    summary["name"] = [
        " ".join([row["imputer"], *(f"{key}={row[key]}" for key in swept)])
        for _, row in summary.iterrows()
    ]
    _write_csv(summary, folder / "summary.csv")
    metrics = means.set_index(summary["name"]).round(4).to_dict("index")
    write_atomically(folder / "metrics.json", json.dumps(metrics, indent=1).encode())
