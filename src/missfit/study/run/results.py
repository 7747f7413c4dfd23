"""A study's results on disk: a file for each cell, and tidy tables in the paper's columns.

A cell's file is one zip archive with `result.json` and, for a search, its leaderboard and model. It
can be written atomically and sent between machines, and its checksums reveal damage.
"""

import io
import json
import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any
from zipfile import ZIP_DEFLATED, BadZipFile, ZipFile

import pandas as pd

from missfit.atomic import write_atomically
from missfit.errors import MissfitError

if TYPE_CHECKING:
    from missfit.study.run.jobs import Job

FORMAT = "missfit-result"
FORMAT_VERSION = 1
RECORD = "result.json"
CACHE = Path(".missfit/cache")
RESULTS = Path("results")
CELLS = RESULTS / "cells"
REPORT = RESULTS / "report"
COMPLETE = "complete"  # the mechanism of a table that has no gap at all
CONDITION = ["dataset", "mechanism", "percentage"]
CELL = [*CONDITION, "imputer"]
SCORES = ["auc", "accuracy", "f1"]
DETAILS = ["seed", "task", "cv_score", "imputer_size_bytes", "n_selected", "n_indicators_selected"]


@dataclass(frozen=True)
class Result:
    path: Path
    record: dict[str, Any]

    def extract(self, folder: Path) -> None:
        with ZipFile(self.path) as archive:
            archive.extractall(folder)


def pack_result(record: dict[str, Any], folder: Path | None = None) -> bytes:
    """The bytes of a result file that holds `record` and the files in `folder`."""
    record = {"format": FORMAT, "format_version": FORMAT_VERSION, **record}
    buffer = io.BytesIO()
    with ZipFile(buffer, "w", ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr(RECORD, json.dumps(record, indent=1, default=lambda value: value.item()))
        if folder:
            for file in sorted(folder.rglob("*")):
                archive.write(file, file.relative_to(folder))
    return buffer.getvalue()


def read_result(path: Path) -> Result:
    try:
        with ZipFile(path) as archive:
            if damaged := archive.testzip():
                raise ValueError(f"{damaged} fails its checksum")
            record = json.loads(archive.read(RECORD))
        if record["format"] != FORMAT:
            raise ValueError(f"its format is {record['format']!r}")
        version = record["format_version"]
    except (BadZipFile, zlib.error, EOFError, OSError, RuntimeError, KeyError, ValueError) as error:
        raise MissfitError(f"{path} is not a study result, or is damaged: {error}.") from error
    if version != FORMAT_VERSION:
        raise MissfitError(
            f"{path} is in format version {version}, and this release reads version "
            f"{FORMAT_VERSION}. A result from a newer missfit needs that release or a later one."
        )
    return Result(path, record)


def write_csv(table: pd.DataFrame, path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    write_atomically(path, table.to_csv(index=False, lineterminator="\n").encode())


def write_search_tables(
    jobs: Sequence["Job"], results: Mapping[str, Result], folder: Path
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


def write_quality_table(jobs: Sequence["Job"], results: Mapping[str, Result], folder: Path) -> None:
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
