"""Which columns a model leans on, and which others could stand in for them."""

import numpy as np

from missfit.arrays import Matrix, Sample
from missfit.auto.problem import Problem
from missfit.long_work import check_deadline
from missfit.model.ensemble import Ensemble
from missfit.model.fillers import standardised_and_filled
from missfit.select import ses_select

SHUFFLED_ROWS = 2000  # over all columns together
CELLS_SWAPPED_AT_ONCE = 1 << 20


def importance(problem: Problem, ensemble: Ensemble, seed: int) -> dict[str, float]:
    """Each input's share of how far predictions move when it is swapped for another row's value.

    The swap comes after imputation, so an input counts for what the learners make of it.
    """
    source, X = problem.source, problem.sample.X
    inputs = np.unique(source[ensemble.reads()])
    count = int(np.clip(SHUFFLED_ROWS // max(len(inputs), 1), 4, 200))
    rows = np.random.default_rng(seed).integers(len(X), size=2 * count)
    halves = [np.split(each.apply(X[rows]), 2) for each in ensemble.preparations]
    unchanged = ensemble.from_prepared([own for own, _ in halves])

    def swapped(batch: np.ndarray) -> list[Matrix]:
        return [
            np.concatenate(
                [np.where(np.tile(source[p.columns] == i, 2), other, own) for i in batch]
            )
            for p, (own, other) in zip(ensemble.preparations, halves, strict=True)
        ]

    moves: list[float] = []
    size = max(1, CELLS_SWAPPED_AT_ONCE // (count * X.shape[1]))
    for first in range(0, len(inputs), size):
        check_deadline()
        changed = ensemble.from_prepared(swapped(inputs[first : first + size]))
        moves += (
            np.abs(changed.reshape(-1, *unchanged.shape) - unchanged).mean(axis=(1, 2)).tolist()
        )
    first_column = np.unique(source, return_index=True)[1]
    names = (problem.schema.columns[first_column[i]].name for i in inputs)
    total = sum(moves) or 1.0
    return {name: move / total for name, move in zip(names, moves, strict=True)}


def equivalent_features(problem: Problem) -> tuple[tuple[str, ...], ...]:
    """The columns that SES selects, each followed by those that tell the same."""
    check_deadline()
    sample = problem.sample
    filled = standardised_and_filled(sample.X, sample.levels)
    selection = ses_select(Sample(filled, sample.levels, sample.y, sample.n_classes))
    return tuple(
        tuple(problem.schema.columns[j].name for j in (i, *selection.equivalents.get(i, ())))
        for i in selection.columns.tolist()
    )
