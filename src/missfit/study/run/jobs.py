"""A cell with its data and imputers: all that a worker needs, wherever it runs."""

import hashlib
import sys
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from hydra.errors import InstantiationException
from hydra.utils import instantiate
from sklearn.base import clone
from sklearn.model_selection import ParameterGrid

from missfit.arrays import Mask
from missfit.errors import MissfitError
from missfit.impute import BaseImputer, ExternalImputer
from missfit.impute.base import check_parameters
from missfit.study.config.options import Cell, DatasetOption, ImputerOption
from missfit.study.run.datasets import Dataset, draw_mask, split
from missfit.study.run.fingerprints import code_digest, digest
from missfit.study.run.holdout import planned_repeats, planned_space

COMPLETE = "complete"  # the mechanism of a table that has no gap at all
PUBLISHED = "published"  # the `objective` of an imputer that runs its authors' algorithm


@dataclass(frozen=True)
class Job:
    cell: Cell
    dataset: Dataset
    mask: Mask

    @cached_property
    def digests(self) -> dict[str, str]:
        return {
            "data": self.dataset.digest,
            "mask": hashlib.sha256(np.packbits(self.mask).tobytes()).hexdigest(),
            "code": code_digest([self.cell.imputer.estimator, self.cell.search.plan]),
        }

    @cached_property
    def key(self) -> str:
        """Equal for two jobs exactly when nothing that could change their scores differs."""
        return digest([asdict(replace(self.cell, swept={})), self.digests])[:32]

    @cached_property
    def columns(self) -> dict[str, object]:
        """What identifies the cell in result tables, in the published files' words."""
        cell = self.cell
        if cell.masked:
            mechanism = cell.missingness.name
        else:
            mechanism = "native" if self.dataset.X.isna().any(axis=None) else COMPLETE
        return {
            "dataset": cell.dataset.name,
            "mechanism": mechanism,
            "percentage": cell.percentage,
            "imputer": cell.imputer.label,
            "seed": cell.seed,
            **cell.settings,
        }

    @cached_property
    def cost(self) -> float:
        """A rough guess at the work, to start long jobs first and to tell the time left."""
        imputers = build_imputers(self.cell.imputer)
        iterative = any(each.stacked or hasattr(each, "n_estimators") for each in imputers)
        return max(1, len(imputers)) * (10_000 + self.mask.size * (10 if iterative else 1))


def build_jobs(
    cells: Sequence[Cell],
    load_dataset: Callable[[DatasetOption], Dataset],
    load_mask: Callable[[Cell, Dataset], Mask] = draw_mask,
) -> list[Job]:
    """Load and check all that the cells need, so that a fault stops a study before any search."""
    datasets: dict[str, Dataset] = {}
    masks: dict[str, Mask] = {}
    needs_imputer = False
    jobs = []
    for cell in map(settle_imputer, cells):
        space = planned_space(cell.imputer.name, build_imputers(cell.imputer), cell.search.plan)
        if not space:
            raise MissfitError(
                f"search={cell.search.name} has no learner that can follow {cell.imputer.name}."
            )
        if not cell.search.plan.get("native_fills_where_needed"):
            needs_imputer |= not all(each.learner.takes_gaps for each in space)
        source = repr(cell.dataset)
        if source not in datasets:
            datasets[source] = load_dataset(cell.dataset)
        for learner in {each.learner for each in space}:
            learner.check(datasets[source].task, weighted=False)
        gaps = repr((source, cell.missingness, cell.percentage, cell.seed))
        if gaps not in masks:
            masks[gaps] = load_mask(cell, datasets[source])
        jobs.append(Job(_settle_repeats(cell, datasets[source]), datasets[source], masks[gaps]))
    if needs_imputer and any(cell.imputer.estimator is None for cell in cells):
        print(
            "Note: some of this search's learners can't run without imputation. "
            "search=trees compares `native` with the imputers on the same learners.",
            file=sys.stderr,
        )
    return _told_apart(jobs)


def _settle_repeats(cell: Cell, dataset: Dataset) -> Cell:
    """A plan gives the most repeats of its folds. The cell's says how many its table gets."""
    plan = {key: value for key, value in cell.search.plan.items() if key != "most_validated"}
    plan["repeats"] = planned_repeats(cell.search.plan, len(split(dataset, cell.seed)[0]))
    return replace(cell, search=replace(cell.search, plan=plan))


def _told_apart(jobs: Sequence[Job]) -> list[Job]:
    """One job for each row of the tables. A setting that leaves a cell alone gives it two rows."""
    rows: dict[str, Job] = {}
    for job in jobs:
        other = rows.setdefault(repr(job.columns), job)
        if other.key != job.key:
            raise MissfitError(
                f"The result tables could not tell {other.cell.name} from {job.cell.name}. "
                "Two imputers need different labels."
            )
    return list(rows.values())


def settle_imputer(cell: Cell) -> Cell:
    """Move what the search and the seed say about the cell's imputer into the imputer's option.

    The option then says what runs, and no more: a parameter is either fixed or in the grid.
    What they say about other imputers is dropped, so changing it leaves this cell as it is.
    A GPU gives other scores than a CPU, so the device is chosen here, where it enters the key.
    """
    option, search = cell.imputer, cell.search
    if option.estimator is not None:
        grid = search.imputer_grids.get(option.name, option.grid)
        seed = {} if "random_state" in grid else {"random_state": cell.seed}
        offered = seed | search.imputer_settings
        default = _instantiate(option)
        accepted = default.get_params(deep=False)
        shared = {name: value for name, value in offered.items() if name in accepted}
        estimator = shared | option.estimator
        grid = {name: values for name, values in grid.items() if name not in estimator}
        option = replace(option, estimator=estimator, grid=grid)
        if isinstance(default, BaseImputer):
            option = _settle_ours(option, accepted | estimator)
    return replace(
        cell, imputer=option, search=replace(search, imputer_settings={}, imputer_grids={})
    )


def _settle_ours(option: ImputerOption, parameters: dict[str, Any]) -> ImputerOption:
    """Fix the device and the objective. One that is not the paper's ends the imputer's names."""
    if parameters.get("add_indicator") or "add_indicator" in option.grid:
        raise MissfitError("add_indicator would change nothing: each cell runs with and without.")
    if "objective" in option.grid:
        raise MissfitError(
            "Each objective is an imputer of its own in the results, so a grid can't search them. "
            "Sweep +imputer.estimator.objective instead."
        )
    chosen = {name: parameters[name] for name in ("objective", "device") if name in parameters}
    if chosen.get("device") == "auto":
        from missfit.networks.training import choose_device

        chosen["device"] = choose_device("auto").type
    option = replace(option, estimator=(option.estimator or {}) | chosen)
    if (objective := chosen.get("objective", PUBLISHED)) == PUBLISHED:
        return option
    name, label = (each.removesuffix(f"_{objective}") for each in (option.name, option.label))
    return replace(option, name=f"{name}_{objective}", label=f"{label}_{objective}")


def build_imputers(option: ImputerOption, *, grid: bool = True) -> list[BaseImputer]:
    """An unfitted imputer for each point of the grid, or just the default one; none for native."""
    if option.estimator is None:
        return []
    default = _instantiate(option)
    try:
        points = ParameterGrid(option.grid if grid else {})
        transformers = [clone(default).set_params(**point) for point in points]
    except (ValueError, TypeError) as error:
        raise MissfitError(f"Bad grid for imputer {option.name}: {error}") from error
    if not isinstance(default, BaseImputer):
        return [ExternalImputer(transformer) for transformer in transformers]
    for imputer in transformers:
        check_parameters(imputer)
    return transformers


def _instantiate(option: ImputerOption) -> Any:
    try:
        transformer = instantiate(option.estimator, _convert_="all")
    except InstantiationException as error:
        cause = error.__cause__ or error
        hint = ". search.imputer_settings reaches only the imputers that take a parameter."
        hint *= isinstance(cause, TypeError)
        raise MissfitError(f"Could not build imputer {option.name}: {cause}{hint}") from error
    if not all(hasattr(transformer, name) for name in ("fit", "transform", "get_params")):
        raise MissfitError(
            f"The estimator of imputer {option.name} needs a `_target_` that names a scikit-learn "
            "transformer, with fit, transform and get_params."
        )
    return transformer
