"""Result files as MLflow runs. The files are the record; MLflow can be refilled from them."""

import sys
from collections.abc import Callable, Sequence
from pathlib import Path

import yaml

from missfit.errors import MissfitError
from missfit.evaluate.metrics import metric_for
from missfit.study.config.options import Settings
from missfit.study.run.results import CACHE, CELLS, REPORT, Result, read_result
from missfit.tracking.runs import Run, flatten, report_run
from missfit.tracking.tracker import Tracker

COUNTS = ("imputer_size_bytes", "imputer_fit_seconds", "n_selected", "n_indicators_selected")


def cell_run(result: Result, *, again: bool = False) -> Run:
    """The run of one cell. `again` asks for a new run beside the cell's earlier one."""
    record = result.record
    config, columns, best = record["config"], record["columns"], record["best"]
    names = {group: option["name"] for group, option in config.items() if isinstance(option, dict)}
    identity = names | {key: columns[key] for key in ("mechanism", "percentage", "seed")}
    metrics = record["metrics"] | best["test_scores"] | {name: best[name] for name in COUNTS}
    metric = metric_for(record["task"]).name
    for winner in record["winners"]:
        group = f"{'indicators' if winner['indicators'] else 'plain'}/{winner['selection']}"
        scores = winner["test_scores"] | {f"cv_{metric}": winner["cv_score"]}
        metrics |= {f"{group}/{name}": value for name, value in scores.items()}
    settings = {key: value for key, value in flatten(config).items() if value not in (None, [])}
    tags = identity | {"kind": "cell", "task": record["task"], "winner": best["configuration"]}
    if not record["has_model"]:
        tags["mlflow.note.content"] = "No model is logged: a third-party step could not be saved."

    def write_artifacts(folder: Path) -> None:
        result.extract(folder)
        (folder / "config.yaml").write_text(yaml.safe_dump(config, sort_keys=False), "utf-8")

    return Run(
        key=record["key"] + (f"-{record['finished']:.3f}" if again else ""),
        name=record["name"],
        params=settings | identity | {f"{of}_digest": d for of, d in record["digests"].items()},
        metrics=metrics,
        tags=tags,
        started=record["started"],
        finished=record["finished"],
        write_artifacts=write_artifacts,
    )


def cell_logger(settings: Settings) -> Callable[[Result], object]:
    """A function that logs a cell's result, unless MLflow has it already."""
    tracker = Tracker(settings.experiment)
    return lambda result: tracker.log(cell_run(result, again=not settings.resume))


def log_results(paths: Sequence[Path], experiment: str) -> tuple[int, int]:
    """Log the result files at or under `paths`. Returns how many runs were new, and of how many."""
    for path in paths:
        if not path.exists():
            raise MissfitError(f"There is no file or folder {path}.")
    files = [
        file
        for path in paths or (CELLS, CACHE / "search")
        for file in ([path] if path.is_file() else sorted(path.rglob("*.zip")))
    ]
    runs = {}
    for file in files:
        try:
            run = cell_run(read_result(file))
        except (MissfitError, KeyError) as error:
            if file in paths:
                raise MissfitError(str(error)) from error
            print(f"Skipped {file}: {error}", file=sys.stderr)
        else:
            runs[run.key] = run
    if not runs:
        raise MissfitError("Found no result files. Run a study, or get one's with `dvc pull`.")
    if not paths and REPORT.is_dir():
        runs["report"] = report_run(REPORT, {})
    tracker = Tracker(experiment, strict=True)
    for run in runs.values():
        tracker.log(run)
    return tracker.n_added, len(runs)
