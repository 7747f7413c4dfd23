"""The DVC stages. Each writes its outputs afresh, so they never depend on what ran before."""

import io
import shutil
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np

from missfit.arrays import Mask
from missfit.atomic import write_atomically
from missfit.errors import MissfitError
from missfit.study.config.options import Cell, DatasetOption, Settings
from missfit.study.config.study import Study
from missfit.study.run.compute import has_fills_to_score
from missfit.study.run.datasets import Dataset, draw_mask, fetch_dataset
from missfit.study.run.jobs import Job, build_jobs
from missfit.study.run.logbook import ENTRY, Entry, search_and_log, study_runs
from missfit.study.run.results import CELLS, REPORT, RESULTS, Result, read_result
from missfit.study.run.runner import QUALITY, SEARCH
from missfit.study.run.tables import write_meta_features, write_quality_table, write_search_tables
from missfit.study.run.unused import refuse_unused
from missfit.tracking import Tracker
from missfit.tracking.database import HOME

TABLES = Path("data/tables")
MASKS = Path("data/masks")


def check(study: Study) -> None:
    """Composing the study has refused any unknown key."""
    print(f"The study {study.name} has {len(study.cells)} cells.")


def fetch(study: Study) -> None:
    data = study.settings.data
    if data.folder and not Path(data.folder).expanduser().exists():
        # DVC's copy of the project, for --temp and --queue, lacks what Git ignores.
        data = replace(data, folder=str(HOME / data.folder))
    options = {cell.dataset.name: cell.dataset for cell in study.cells}
    datasets = {name: fetch_dataset(each, data) for name, each in options.items()}
    _replace_files(TABLES, {f"{name}.parquet": each.parquet for name, each in datasets.items()})


def mask(study: Study) -> None:
    files = {}
    for name, cell in {cell.mask_name: cell for cell in study.cells if cell.masked}.items():
        buffer = io.BytesIO()
        np.savez_compressed(buffer, mask=draw_mask(cell, _load_dataset(cell.dataset)))
        files[f"{name}.npz"] = buffer.getvalue()
    _replace_files(MASKS, files)


def automl(study: Study) -> None:
    jobs = _jobs(study)
    _adopt_pulled_cells(jobs)
    entry = Entry.of("study", study.name, jobs, study.settings)
    results, _ = search_and_log(entry, jobs, study.settings, RESULTS)
    _write_cells(jobs, results)


def quality(study: Study) -> None:
    write_fills(_jobs(study), study.settings, RESULTS)


def collect(study: Study) -> None:
    """Write the outputs of `automl` and `quality` from the finished cells, computing none."""
    jobs = _jobs(study)
    _adopt_pulled_cells(jobs)
    _write_cells(jobs, write_finished(jobs, RESULTS))


def analyze(study: Study) -> None:
    for name in ("scores", "imputation_quality"):
        _made_by("automl quality", RESULTS / f"{name}.csv")
    write_report(RESULTS, study.settings.experiment, study.excluded)


STAGES: dict[str, Callable[[Study], None]] = {
    stage.__name__: stage for stage in (check, fetch, mask, automl, quality, collect, analyze)
}


def write_fills(jobs: Sequence[Job], settings: Settings, folder: Path) -> None:
    """Score the fills of the cells that have hidden values, and describe the tables."""
    hidden = list(filter(has_fills_to_score, jobs))
    write_quality_table(jobs, QUALITY.run(hidden, settings), folder)
    write_meta_features(jobs, folder)


def write_finished(jobs: Sequence[Job], folder: Path) -> dict[str, Result]:
    """Write every table from the cells that have finished, and return those."""
    results = SEARCH.finished(jobs)
    if not results:
        raise MissfitError("No cell of the study has finished with this code, config and data.")
    write_search_tables(jobs, results, folder)
    write_quality_table(jobs, QUALITY.finished(jobs), folder)
    write_meta_features(jobs, folder)
    (folder / ENTRY).unlink(missing_ok=True)  # it would tell of an earlier, whole study
    print(f"{len(results)} of {len(jobs)} cells are in; {folder / 'absent.csv'} names the rest.")
    return results


def write_report(folder: Path, experiment: str, excluded: Sequence[str] = ()) -> None:
    """Analyse the tables that `folder` holds into a report within it, and log that."""
    from missfit.study.report import write_study_report

    def table(name: str) -> Path | None:
        return path if (path := folder / f"{name}.csv").is_file() else None

    page = write_study_report(
        folder / "scores.csv",
        folder / REPORT.name,
        complete=table("complete_scores"),
        times=table("imputer_times"),
        quality=table("imputation_quality"),
        meta_features=table("meta_features"),
        whole_search=table("whole_search_scores"),
        absent=table("absent"),
        excluded=excluded,
    )
    tracker = Tracker(experiment)
    for run in study_runs(folder):
        tracker.log(run)
    print(f"The report is {page.resolve()}")


def _replace_files(folder: Path, files: Mapping[str, bytes]) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for name, content in files.items():
        write_atomically(folder / name, content)
    for stale in {file.name for file in folder.iterdir()} - files.keys():
        (folder / stale).unlink()


def _made_by(stage: str, path: Path) -> Path:
    if not path.is_file():
        raise MissfitError(f"There is no {path}. Run `missfit stage {stage}` or `dvc repro` first.")
    return path


def _load_dataset(option: DatasetOption) -> Dataset:
    return Dataset(_made_by("fetch", TABLES / f"{option.name}.parquet").read_bytes())


def _load_mask(cell: Cell, dataset: Dataset) -> Mask:
    if not cell.masked:
        return draw_mask(cell, dataset)
    with np.load(_made_by("mask", MASKS / f"{cell.mask_name}.npz")) as arrays:
        return arrays["mask"]


def _jobs(study: Study) -> list[Job]:
    jobs = build_jobs(study.cells, _load_dataset, _load_mask)
    refuse_unused(jobs, study.given)
    return jobs


def _adopt_pulled_cells(jobs: Sequence[Job]) -> None:
    """Fill the resume cache from results that another clone computed."""
    for job in jobs:
        with suppress(MissfitError):
            path = CELLS / f"{job.cell.name}.zip"
            if not SEARCH.path(job).exists() and read_result(path).record["key"] == job.key:
                SEARCH.keep(job, path.read_bytes())


def _write_cells(jobs: Sequence[Job], results: Mapping[str, Result]) -> None:
    shutil.rmtree(CELLS, ignore_errors=True)
    CELLS.mkdir(parents=True)
    for job in jobs:
        if job.key in results:
            write_atomically(CELLS / f"{job.cell.name}.zip", results[job.key].path.read_bytes())
