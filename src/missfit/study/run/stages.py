"""The DVC stages. Each writes its outputs afresh, so they never depend on what ran before."""

import io
import shutil
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd

from missfit.arrays import Mask
from missfit.atomic import write_atomically
from missfit.errors import MissfitError
from missfit.study.config.composition import Study
from missfit.study.config.options import Cell, DatasetOption
from missfit.study.run.datasets import Dataset, draw_mask, fetch_dataset, split
from missfit.study.run.jobs import Job, build_jobs
from missfit.study.run.logbook import cell_logger
from missfit.study.run.results import (
    CELLS,
    REPORT,
    RESULTS,
    Result,
    read_result,
    write_csv,
    write_quality_table,
    write_search_tables,
)
from missfit.study.run.runner import QUALITY, SEARCH
from missfit.tables import Schema, Target
from missfit.tracking import log_report

TABLES = Path("data/tables")
MASKS = Path("data/masks")


def fetch(study: Study) -> None:
    options = {cell.dataset.name: cell.dataset for cell in study.cells}
    datasets = {name: fetch_dataset(each, study.settings.data) for name, each in options.items()}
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
    _write_searches(jobs, SEARCH.run(jobs, study.settings, cell_logger(study.settings)))


def quality(study: Study) -> None:
    jobs = _jobs(study)
    write_quality_table(jobs, QUALITY.run(_with_hidden_values(jobs), study.settings), RESULTS)
    _write_meta_features(jobs)


def collect(study: Study) -> None:
    """Write the outputs of `automl` and `quality` from the finished cells, computing none."""
    jobs = _jobs(study)
    _adopt_pulled_cells(jobs)
    results = SEARCH.finished(jobs)
    if not results:
        raise MissfitError(f"No cell of {study.name} has finished with this code, config and data.")
    _write_searches(jobs, results)
    write_quality_table(jobs, QUALITY.finished(jobs), RESULTS)
    _write_meta_features(jobs)
    print(f"{len(results)} of {len(jobs)} cells are in; {RESULTS / 'absent.csv'} names the rest.")


def analyze(study: Study) -> None:
    from missfit.study.report import write_study_report

    def table(name: str) -> Path:
        return _made_by("automl quality", RESULTS / f"{name}.csv")

    page = write_study_report(
        table("scores"),
        REPORT,
        complete=table("complete_scores"),
        times=table("imputer_times"),
        quality=table("imputation_quality"),
        meta_features=table("meta_features"),
        whole_search=table("whole_search_scores"),
        absent=table("absent"),
        excluded=study.excluded,
    )
    log_report(
        REPORT, {"study": study.name, "seed": study.settings.seed}, study.settings.experiment
    )
    print(f"The report is {page.resolve()}")


STAGES: dict[str, Callable[[Study], None]] = {
    stage.__name__: stage for stage in (fetch, mask, automl, quality, collect, analyze)
}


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
    return build_jobs(study.cells, _load_dataset, _load_mask)


def _with_hidden_values(jobs: Sequence[Job]) -> list[Job]:
    return [job for job in jobs if job.cell.masked and job.cell.imputer.estimator]


def _adopt_pulled_cells(jobs: Sequence[Job]) -> None:
    """Fill the resume cache from results that another clone computed."""
    for job in jobs:
        with suppress(MissfitError):
            path = CELLS / f"{job.cell.name}.zip"
            if not SEARCH.path(job).exists() and read_result(path).record["key"] == job.key:
                SEARCH.keep(job, path.read_bytes())


def _write_searches(jobs: Sequence[Job], results: Mapping[str, Result]) -> None:
    shutil.rmtree(CELLS, ignore_errors=True)
    CELLS.mkdir(parents=True)
    for job in jobs:
        if job.key in results:
            write_atomically(CELLS / f"{job.cell.name}.zip", results[job.key].path.read_bytes())
    write_search_tables(jobs, results, RESULTS)


def _write_meta_features(jobs: Sequence[Job]) -> None:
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
    write_csv(table, RESULTS / "meta_features.csv")
