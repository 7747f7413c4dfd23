"""Result files as MLflow runs. The files are the record; MLflow can be refilled from them."""

import json
import shutil
import sys
import time
from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import nullcontext, suppress
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any, Self

import pandas as pd
import yaml

from missfit.atomic import write_atomically
from missfit.errors import MissfitError
from missfit.evaluate.metrics import metric_for
from missfit.study.config.options import GROUPS, Settings
from missfit.study.run.fingerprints import digest
from missfit.study.run.jobs import Job
from missfit.study.run.results import CACHE, CELLS, REPORT, RESULTS, Result, read_result
from missfit.study.run.runner import SEARCH
from missfit.study.run.tables import write_search_tables
from missfit.tracking.runs import Dataset, Run, flatten, report_run, versions
from missfit.tracking.tracker import Tracker, member_tag

COUNTS = ("imputer_size_bytes", "imputer_fit_seconds", "n_selected", "n_indicators_selected")
ENTRY = "study.json"
NOTE = "mlflow.note.content"  # the description on a run's page
SWEEPS = Path("outputs")


@dataclass(frozen=True)
class Entry:
    """A study or sweep as a whole. It is kept beside the tables, and is its cells' parent run."""

    key: str
    name: str
    params: dict[str, Any]
    tags: dict[str, str]
    started: float
    cells: dict[str, dict[str, Any]]  # by key: the run's name, and its table's shape

    @classmethod
    def of(cls, kind: str, name: str, jobs: Sequence[Job], settings: Settings) -> Self:
        """A study that is run again with the same cells is the same, unless `resume` is off."""
        started, sharing, values = time.time(), defaultdict(list), defaultdict(list)
        for job in jobs:
            sharing[job.key].append(job)
            cell = job.cell
            own = _identity(asdict(cell), job.columns) | cell.swept
            for key, value in own.items():
                values[key].append(str(value))
        cells = {
            key: {"name": _shared_name(same), "shape": same[0].dataset.X.shape}
            for key, same in sharing.items()
        }
        params = {key: ", ".join(dict.fromkeys(each)) for key, each in values.items()}
        params |= {kind: name, "cells": str(len(cells))}
        key = digest([name, params, sorted(cells), settings.resume or started])[:32]
        return cls(key, f"{kind}_{name}", params, {"kind": kind, **versions()}, started, cells)

    @classmethod
    def read(cls, folder: Path) -> Self | None:
        with suppress(OSError, ValueError, TypeError):  # an earlier release wrote none
            return cls(**json.loads((folder / ENTRY).read_bytes()))
        return None

    def write(self, folder: Path) -> None:
        write_atomically(folder / ENTRY, json.dumps(asdict(self), indent=1).encode())

    def run(self, folder: Path) -> Run | None:
        """Its run, with the means and the scores that `folder` holds. A single cell needs none."""
        if len(self.cells) == 1:
            return None
        means = {}
        with suppress(OSError, ValueError):
            means = json.loads((folder / "metrics.json").read_bytes())

        def write_artifacts(artifacts: Path) -> None:
            for name in ("scores.csv", "summary.csv"):
                with suppress(FileNotFoundError):
                    shutil.copy(folder / name, artifacts)

        note = (
            "A cell that an earlier study computed is under that study's run. The filter "
            f"`tags.{member_tag(self.key)} = 'yes'` lists all {len(self.cells)} cells."
        )
        return Run(
            key=self.key,
            name=self.name,
            params=self.params,
            metrics={f"{of}/{name}": value for of in means for name, value in means[of].items()},
            tags=self.tags | {NOTE: note},
            started=self.started,
            write_artifacts=write_artifacts,
            has_children=True,
        )


def _shared_name(jobs: Sequence[Job]) -> str:
    """One cell may stand for several values of a swept key. Its run is named after none of them."""
    cell = jobs[0].cell
    swept = {
        key: value
        for key, value in cell.swept.items()
        if all(job.cell.swept[key] == value for job in jobs)
    }
    return replace(cell, swept=swept).name


def _identity(config: Mapping[str, Any], columns: Mapping[str, Any]) -> dict[str, Any]:
    names = {group: config[group]["name"] for group in GROUPS}
    return names | {key: columns[key] for key in ("mechanism", "percentage", "seed")}


def cell_run(
    result: Result, entry: Entry | None = None, parent: Run | None = None, *, again: bool = False
) -> Run:
    """The run of one cell, within `entry`. `again` asks for a new run beside its earlier one."""
    record = result.record
    # What was swept labels the sweep that computed the cell. The other keys say what ran.
    config = {key: value for key, value in record["config"].items() if key != "swept"}
    identity, best = _identity(config, record["columns"]), record["best"]
    metrics = record["metrics"] | best["test_scores"] | {name: best[name] for name in COUNTS}
    metric = metric_for(record["task"]).name
    for winner in record["winners"]:
        group = f"{'indicators' if winner['indicators'] else 'plain'}/{winner['selection']}"
        scores = winner["test_scores"] | {f"cv_{metric}": winner["cv_score"]}
        metrics |= {f"{group}/{name}": value for name, value in scores.items()}
    settings = {key: value for key, value in flatten(config).items() if value not in (None, [])}
    note = (
        f"The report compares imputers by `indicators/overall/{metric}`. `{metric}` is the test "
        "score of this run's model, the CV winner with or without indicators."
    )
    if not record["has_model"]:
        note += " That model is not logged: a third-party step could not be saved."
    tags = identity | {"kind": "cell", "task": record["task"], "winner": best["configuration"]}
    listed = entry.cells[record["key"]] if entry else record

    def write_artifacts(folder: Path) -> None:
        result.extract(folder)
        (folder / "config.yaml").write_text(yaml.safe_dump(config, sort_keys=False), "utf-8")

    return Run(
        key=record["key"] + (f"-{record['finished']:.3f}" if again else ""),
        name=listed["name"],
        params=settings | identity | {f"{of}_digest": d for of, d in record["digests"].items()},
        metrics=metrics,
        tags=(entry.tags if entry else {}) | tags | {NOTE: note},
        started=record["started"],
        finished=record["finished"],
        write_artifacts=write_artifacts,
        dataset=_dataset(config["dataset"], record["digests"]["data"], listed.get("shape")),
        parent=parent,
    )


def _dataset(option: Mapping[str, Any], sha256: str, shape: Sequence[int] | None) -> Dataset:
    source: tuple[str, dict[str, Any]]
    if option["openml"]:
        source = "http", {"url": f"https://www.openml.org/d/{option['openml']}"}
    elif option["loader"]:
        source = "code", {"tags": option["loader"]}
    else:
        source = "local", {"uri": option["file"] or option["name"]}
    return Dataset(option["name"], sha256[:32], *source, shape)  # MLflow keeps 36 characters


def search_and_log(
    entry: Entry, jobs: Sequence[Job], settings: Settings, folder: Path, *, launched: bool = False
) -> tuple[dict[str, Result], pd.DataFrame]:
    """Finish the cells, logging each as it ends, and write their tables into `folder`.

    `launched` says that a launcher's jobs have just put them in the cache.
    Returns the results by key, and each cell's winner.
    """
    tracker, parent = Tracker(settings.experiment), entry.run(folder)

    def log(result: Result) -> None:
        tracker.log(cell_run(result, entry, parent, again=not settings.resume))

    with tracker.running(parent) if parent else nullcontext():
        results = SEARCH.run(jobs, replace(settings, resume=settings.resume or launched), log)
        winners = write_search_tables(jobs, results, folder)
        entry.write(folder)
        if completed := entry.run(folder):
            tracker.log(completed)
    return results, winners


def study_runs(folder: Path) -> list[Run]:
    """The run of the study whose tables `folder` holds, and under it that of their report."""
    entry, report = Entry.read(folder), folder / REPORT.name
    parent = entry.run(folder) if entry else None
    runs = [parent] if parent else []
    if (report / "report.html").is_file():
        runs.append(report_run(report, entry.params if entry else {}, parent))
    return runs


def log_results(paths: Sequence[Path], experiment: str) -> tuple[int, int]:
    """Log the result files at or under `paths`. Returns how many runs were new, and of how many."""
    results = _read_results(paths)
    if not results:
        raise MissfitError("Found no result files. Run a study, or get one's with `dvc pull`.")
    folders = [] if paths else [RESULTS]
    folders += sorted(file.parent for path in paths or [SWEEPS] for file in path.rglob(ENTRY))
    runs: list[Run] = []
    listed: set[str] = set()
    for folder in folders:
        entry = Entry.read(folder)
        if entry is None:
            runs += study_runs(folder)
        elif own := [results[key] for key in entry.cells if key in results]:
            parent = entry.run(folder)
            runs += [*study_runs(folder), *(cell_run(each, entry, parent) for each in own)]
            listed |= entry.cells.keys()
    runs += [cell_run(result) for key, result in results.items() if key not in listed]
    tracker = Tracker(experiment, strict=True)
    for run in runs:
        tracker.log(run)
    return tracker.n_added, len({run.key for run in runs})


def _read_results(paths: Sequence[Path]) -> dict[str, Result]:
    for path in paths:
        if not path.exists():
            raise MissfitError(f"There is no file or folder {path}.")
    results = {}
    for path in paths or (CELLS, CACHE / SEARCH.title):
        for file in [path] if path.is_file() else sorted(path.rglob("*.zip")):
            try:
                result = read_result(file)
                results[result.record["key"]] = result
            except (MissfitError, KeyError) as error:
                if file in paths:
                    raise MissfitError(str(error)) from error
                print(f"Skipped {file}: {error}", file=sys.stderr)
    return results
