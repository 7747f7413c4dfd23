"""A cell with its data: all that a worker needs, wherever it runs."""

import hashlib
import sys
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from functools import cached_property

import numpy as np

from missfit.arrays import Mask
from missfit.auto.holdout import planned_space
from missfit.errors import MissfitError
from missfit.study.datasets import Dataset
from missfit.study.fingerprints import code_digest, digest
from missfit.study.imputers import build_imputers, settle_imputer
from missfit.study.masks import draw_mask
from missfit.study.options import Cell, DatasetOption

COMPLETE = "complete"  # the mechanism of a table that has no gap at all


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
            "code": code_digest(self.cell.imputer.estimator),
        }

    @cached_property
    def key(self) -> str:
        """Equal for two jobs exactly when nothing that could change their scores differs."""
        return digest([asdict(self.cell), self.digests])[:32]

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
    named: dict[str, str] = {}
    needs_imputer = False
    jobs = []
    for cell in map(settle_imputer, cells):
        space = planned_space(cell.imputer.name, build_imputers(cell.imputer), cell.search.plan)
        if not space:
            raise MissfitError(
                f"search={cell.search.name} has no learner that can follow {cell.imputer.name}."
            )
        needs_imputer |= not all(each.learner.takes_gaps for each in space)
        other = named.setdefault(cell.imputer.label, cell.imputer.name)
        if other != cell.imputer.name:
            raise MissfitError(f"Imputers {other} and {cell.imputer.name} need different labels.")
        source = repr(cell.dataset)
        if source not in datasets:
            datasets[source] = load_dataset(cell.dataset)
        gaps = repr((source, cell.missingness, cell.percentage, cell.seed))
        if gaps not in masks:
            masks[gaps] = load_mask(cell, datasets[source])
        jobs.append(Job(cell, datasets[source], masks[gaps]))
    if needs_imputer and any(cell.imputer.estimator is None for cell in cells):
        print(
            "Note: some of this search's learners can't run without imputation. "
            "search=trees compares `native` with the imputers on the same learners.",
            file=sys.stderr,
        )
    return list({job.key: job for job in jobs}.values())
