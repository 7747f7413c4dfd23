"""`missfit run`: one cell, or a sweep over cells, from a Hydra command line."""

import os
import shutil
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Self
from unittest.mock import patch

import hydra
from hydra.core.hydra_config import HydraConfig
from omegaconf import DictConfig

from missfit.errors import MissfitError
from missfit.study.config import HYDRA_VERSION, frozen_conf, override, plain
from missfit.study.datasets import fetch_dataset
from missfit.study.jobs import Job, build_jobs
from missfit.study.logbook import cell_logger
from missfit.study.options import GROUPS, Cell, Settings
from missfit.study.runner import SEARCH
from missfit.study.tidy import CELL, SCORES, write_search_tables

LAUNCHER_KEYS = ("hydra/launcher", "hydra.launcher")
SHOWN = [*CELL, "seed", *SCORES, "r2", "rmse", "cv_score", "seconds"]


@dataclass(frozen=True)
class Request:
    """What Hydra composed for one of its jobs."""

    cell: Cell
    settings: Settings
    folder: Path

    @classmethod
    def of(cls, config: DictConfig) -> Self:
        values = plain(config, HydraConfig.get())
        if values.get("study"):
            raise MissfitError(
                "`missfit run` takes single cells and -m sweeps. For a whole study, name it in "
                "params.yaml and run `dvc repro`."
            )
        settings = Settings.of(values)
        options = {group: values[group] for group in GROUPS}
        cell = Cell(**options, percentage=settings.percentage, seed=settings.seed)
        return cls(cell, settings, Path(HydraConfig.get().runtime.output_dir))


def run(arguments: Sequence[str]) -> None:
    """Let Hydra compose every cell first, so that all are checked before any is computed."""
    requests: list[Request] = []
    local = [each for each in arguments if not each.lstrip("+~").startswith(LAUNCHER_KEYS)]
    with frozen_conf() as conf:
        _call_hydra(conf, local, lambda config: requests.append(Request.of(config)))
        if not requests:  # Hydra was only asked to show something, as by --cfg
            return
        settings, folder = requests[0].settings, requests[0].folder
        jobs = _jobs(requests)
        if len(local) < len(arguments):
            # The launcher's jobs compose their configs again, later and on other machines.
            kept = shutil.copytree(conf, folder / "conf", dirs_exist_ok=True)
            _call_hydra(kept, [override("hydra.sweep.dir", str(folder)), *arguments], _launched)
            results = SEARCH.run(jobs, replace(settings, resume=True), cell_logger(settings))
        else:
            results = SEARCH.run(jobs, settings, cell_logger(settings))
    winners = write_search_tables(jobs, results, folder)
    shown = winners.reindex(columns=SHOWN).dropna(axis=1, how="all")
    print(shown.to_string(index=False, float_format="{:.4g}".format, na_rep=""))
    print(f"Tables are in {folder}. `missfit ui` shows the runs and their models.")


def _jobs(requests: Sequence[Request]) -> list[Job]:
    data = requests[0].settings.data
    if any(request.settings.data != data for request in requests):
        raise MissfitError("A sweep reads from one place: give data.folder a single value.")
    return build_jobs([request.cell for request in requests], partial(fetch_dataset, data=data))


def _launched(config: DictConfig) -> None:
    """A launcher's job. It only fills the cache: SQLite is not safe on a network disk."""
    request = Request.of(config)
    SEARCH.run(_jobs([request]), request.settings)


def _call_hydra(conf: Path, arguments: Sequence[str], task: Callable[[DictConfig], None]) -> None:
    # Hydra reads only sys.argv, and would print errors itself, with their tracebacks.
    flags = [each for each in arguments if each in ("-m", "--multirun")]
    argv = ["missfit run", *flags, *(each for each in arguments if each not in flags)]
    with patch.object(sys, "argv", argv), patch.dict(os.environ, HYDRA_FULL_ERROR="1"):
        hydra.main(str(conf), "config", HYDRA_VERSION)(task)()
