"""What a worker does with a job. Each function returns the bytes of a result file."""

import time
from collections import Counter
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from missfit.arrays import Mask
from missfit.errors import MissfitError
from missfit.impute.quality import energy_distance, imputation_quality
from missfit.missingness import mcar
from missfit.model.folder import size_bytes
from missfit.study.run.datasets import split
from missfit.study.run.holdout import search_and_score
from missfit.study.run.jobs import Job, build_imputers
from missfit.study.run.results import pack_result
from missfit.tables import Schema
from missfit.tracking.runs import model_metrics, write_model_files

Progress = Callable[[float], None] | None


def search_cell(job: Job, n_jobs: int = 1, progress: Progress = None) -> bytes:
    """Search the train half, and score the winners on the test half."""
    cell, dataset, started = job.cell, job.dataset, time.time()
    X, y = dataset.X.mask(job.mask), dataset.y
    train, test = split(dataset, cell.seed)
    holdout = search_and_score(
        X.iloc[train],
        y.iloc[train],
        X.iloc[test],
        y.iloc[test],
        task=dataset.task,
        imputer_name=cell.imputer.name,
        imputers=build_imputers(cell.imputer),
        plan=cell.search.plan,
        seed=cell.seed,
        n_jobs=n_jobs,
        progress=progress,
    )
    storable = True
    try:
        size_bytes(holdout.model)
    except MissfitError:  # a stranger's step that only pickle could save
        storable = False
    record = {
        "key": job.key,
        "name": cell.name,
        "columns": job.columns,
        "task": dataset.task,
        "config": asdict(cell),
        "digests": job.digests,
        "started": started,
        "finished": time.time(),
        "winners": [asdict(winner) for winner in holdout.winners],
        "best": asdict(holdout.best),
        "n_configurations": Counter(
            row["indicators"] for row in holdout.model.findings.leaderboard
        ),
        "metrics": model_metrics(holdout.model, storable),
        "has_model": storable,
    }
    with TemporaryDirectory() as folder:
        write_model_files(holdout.model, Path(folder), storable)
        return pack_result(record, Path(folder))


def has_fills_to_score(job: Job) -> bool:
    return job.cell.imputer.estimator is not None and bool(_hidden_values(job).any())


def _hidden_values(job: Job) -> Mask:
    """Those of the cell's mask. Without one, the search's plan may ask for some to be hidden."""
    percentage = job.cell.search.plan.get("hidden_percentage")
    if job.cell.masked or not percentage:
        return job.mask
    return np.array(mcar(job.dataset.X, percentage / 100, random_state=job.cell.seed))


def assess_cell(job: Job, n_jobs: int = 1, progress: Progress = None) -> bytes:
    """Fit the imputer's default setting on the train half, and score its fills in both halves."""
    (train, test), hidden = split(job.dataset, job.cell.seed), _hidden_values(job)
    schema = Schema.infer(job.dataset.X.mask(hidden).iloc[train])
    truth = schema.encode(job.dataset.X)
    mask = pd.DataFrame(hidden, columns=job.dataset.X.columns)
    mask = mask[[column.label for column in schema.columns]].to_numpy()
    holed = np.where(mask, np.nan, truth)
    (imputer,) = build_imputers(job.cell.imputer, grid=False)
    filled = imputer.fit_filling(holed[train], schema.levels).fill(holed)
    quality = []
    for half, rows in (("train", train), ("test", test)):
        fills = truth[rows], filled[rows], mask[rows], schema.levels
        scores = imputation_quality(*fills) | {"energy_distance": energy_distance(*fills)}
        quality += [
            {"half": half, "metric": metric, "value": value}
            for metric, value in scores.items()
            if not np.isnan(value)
        ]
    return pack_result({"columns": job.columns, "quality": quality})
