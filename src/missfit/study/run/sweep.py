"""`missfit run`: one cell, or a sweep over cells, from a Hydra command line."""

import os
import shutil
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Self

import hydra
from hydra.core.hydra_config import HydraConfig
from omegaconf import DictConfig

from missfit.errors import MissfitError
from missfit.study.config.composition import HYDRA_VERSION, frozen_conf, plain
from missfit.study.config.options import GROUPS, Cell, Settings
from missfit.study.config.overrides import given_texts, given_values, override
from missfit.study.run.datasets import fetch_dataset
from missfit.study.run.jobs import COMPLETE, Job, build_jobs, settle_imputer
from missfit.study.run.logbook import Entry, search_and_log
from missfit.study.run.runner import SEARCH
from missfit.study.run.stages import write_report
from missfit.study.run.tables import CELL, SCORES
from missfit.study.run.unused import refuse_unused

LAUNCHER_KEYS = ("hydra/launcher", "hydra.launcher")
IN_EVERY_NAME = ("dataset", "imputer", "missingness", "percentage", "seed")


@dataclass(frozen=True)
class ComposedCell:
    """What Hydra composed for one of its jobs."""

    cell: Cell
    settings: Settings
    folder: Path
    overrides: list[str]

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
        job = HydraConfig.get()
        return cls(cell, settings, Path(job.runtime.output_dir), list(job.overrides.task))


def run(arguments: Sequence[str]) -> None:
    """Let Hydra compose every cell first, so that all are checked before any is computed."""
    composed: list[ComposedCell] = []
    local = [each for each in arguments if not each.lstrip("+~").startswith(LAUNCHER_KEYS)]
    with frozen_conf() as conf:
        _call_hydra(conf, local, lambda config: composed.append(ComposedCell.of(config)))
        if not composed:  # Hydra was only asked to show something, as by --cfg
            return
        settings, folder = composed[0].settings, composed[0].folder
        swept = _swept_keys(composed)
        jobs = _jobs(composed, [key for key in swept if key not in IN_EVERY_NAME])
        refuse_unused(jobs, given_values(composed[0].overrides))
        entry = Entry.of("sweep", "_".join(swept), jobs, settings)
        if launched := len(local) < len(arguments):
            # The launcher's jobs compose their configs again, later and on other machines.
            kept = shutil.copytree(conf, folder / "conf", dirs_exist_ok=True)
            settled = {repr(each.cell): settle_imputer(each.cell) for each in composed}
            arguments = [override("hydra.sweep.dir", str(folder)), *arguments]
            _call_hydra(kept, arguments, lambda config: _launched(config, settled))
    _, winners = search_and_log(entry, jobs, settings, folder, launched=launched)
    columns = [*CELL, "seed", *jobs[0].cell.swept, *SCORES, "r2", "rmse", "cv_score", "seconds"]
    shown = winners.reindex(columns=columns).dropna(axis=1, how="all")
    print(shown.to_string(index=False, float_format="{:.4g}".format, na_rep=""))
    print(f"Tables are in {folder}. `missfit ui` shows the runs and their models.")
    if len(jobs) == 1:
        return
    if (winners.mechanism == COMPLETE).all():
        print("There is no report, since no table had gaps. missingness=mcar would add some.")
    else:
        write_report(folder, settings.experiment)


def _swept_keys(composed: Sequence[ComposedCell]) -> list[str]:
    texts = [given_texts(each.overrides) for each in composed]
    swept = [key for key in texts[0] if len({each.get(key) for each in texts}) > 1]
    for key in swept:
        if key.partition(".")[0] not in (*GROUPS, *IN_EVERY_NAME):
            raise MissfitError(f"{key} holds for a whole sweep, so give it a single value.")
    return swept


def _jobs(composed: Sequence[ComposedCell], swept: Sequence[str] = ()) -> list[Job]:
    cells = [
        replace(each.cell, swept={key: given_texts(each.overrides)[key] for key in swept})
        for each in composed
    ]
    return build_jobs(cells, partial(fetch_dataset, data=composed[0].settings.data))


def _launched(config: DictConfig, settled: dict[str, Cell]) -> None:
    """A launcher's job. It only fills the cache: SQLite is not safe on a network disk."""
    own = ComposedCell.of(config)
    # Left to choose its own device, a node would file its result under another key.
    cell = settled.get(repr(own.cell), own.cell)
    SEARCH.run(_jobs([replace(own, cell=cell)]), own.settings)


def _call_hydra(conf: Path, arguments: Sequence[str], task: Callable[[DictConfig], None]) -> None:
    # Hydra reads only sys.argv, and would print errors itself, with their tracebacks.
    flags = [each for each in arguments if each in ("-m", "--multirun")]
    argv, full_error = sys.argv, os.environ.get("HYDRA_FULL_ERROR", "0")
    sys.argv = ["missfit run", *flags, *(each for each in arguments if each not in flags)]
    os.environ["HYDRA_FULL_ERROR"] = "1"
    try:
        hydra.main(str(conf), "config", HYDRA_VERSION)(task)()
    finally:
        sys.argv, os.environ["HYDRA_FULL_ERROR"] = argv, full_error
