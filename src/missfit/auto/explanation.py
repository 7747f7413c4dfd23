"""What a model leans on, what could stand in for that, and what its training rows were like."""

import numpy as np

from missfit.arrays import Matrix, Sample, Vector, thinned
from missfit.auto.problem import Problem
from missfit.long_work import check_deadline
from missfit.model.fillers import standardised_and_filled
from missfit.model.model import Model
from missfit.model.reasons import POPULATION_ROWS, STEPS, Population, normal_scores
from missfit.select import ses_select
from missfit.select.ses import MOST_SES_ROWS

SWAPPED_ROWS = 3000  # over all columns together
CELLS_SWAPPED_AT_ONCE = 1 << 20
MOST_FACTORS = 10


def influence(problem: Problem, model: Model, seed: int) -> tuple[dict[str, float], Vector]:
    """How far predictions move when an input is swapped for another row's value.

    Returns each input's share of all movement, largest first, and half its mean squared movement,
    which is what not knowing it costs. The swap comes after imputation, so an input counts for what
    the learners make of it.
    """
    source, X, ensemble = problem.schema.inputs, problem.sample.X, model.ensemble
    inputs = np.array([problem.schema.labels.index(label) for label in model.schema.labels])
    count = int(np.clip(SWAPPED_ROWS // len(inputs), 4, 200))
    random, weights = np.random.default_rng(seed), problem.sample.weights
    rows = random.choice(len(X), 2 * count, p=None if weights is None else weights / weights.sum())
    halves = [np.split(each.apply(X[rows]), 2) for each in ensemble.preparations]
    unchanged = ensemble.from_prepared([own for own, _ in halves])

    def swapped(batch: np.ndarray) -> list[Matrix]:
        return [
            np.concatenate(
                [np.where(np.tile(source[p.columns] == i, 2), other, own) for i in batch]
            )
            for p, (own, other) in zip(ensemble.preparations, halves, strict=True)
        ]

    size = max(1, CELLS_SWAPPED_AT_ONCE // (count * X.shape[1]))
    changed = [
        ensemble.from_prepared(swapped(inputs[first : first + size]))
        for first in range(0, len(inputs), size)
    ]
    moves = np.concatenate(changed).reshape(-1, *unchanged.shape) - unchanged
    distances = np.abs(moves).mean(axis=(1, 2))
    shares = {
        str(model.schema.labels[i]): float(distances[i] / (distances.sum() or 1))
        for i in np.argsort(-distances, kind="stable")
    }
    return shares, np.square(moves).sum(axis=2).mean(axis=1) / 2


def fit_population(sample: Sample, seed: int) -> Population:
    weights = None if sample.weights is None else sample.weights / sample.weights.sum()
    random, n_rows = np.random.default_rng(seed), len(sample.y)
    if weights is not None or n_rows > POPULATION_ROWS:
        sample = sample.rows(random.choice(n_rows, POPULATION_ROWS, p=weights))
    values = np.zeros((STEPS, len(sample.levels)))
    for column, cells in enumerate(sample.X.T):
        seen, y = cells[~np.isnan(cells)], sample.y[~np.isnan(cells)]
        if len(seen):
            code = np.unique(seen, return_inverse=True)[1]
            means = (np.bincount(code, y) / np.bincount(code))[code]
            order = np.lexsort((seen, means * (sample.levels[column] > 0)))
            values[:, column] = seen[order[(2 * np.arange(STEPS) + 1) * len(seen) // (2 * STEPS)]]
    scores = np.nan_to_num(normal_scores(sample.X, values, sample.levels))
    scores /= np.maximum(scores.std(axis=0), 1e-9) * np.sqrt(len(scores))
    _, lengths, axes = np.linalg.svd(scores - scores.mean(axis=0), full_matrices=False)
    # Probabilistic PCA: what the other directions hold is taken for each column's own noise.
    kept = min(MOST_FACTORS, len(lengths) // 2)
    explained = np.maximum(lengths[:kept] ** 2 - np.square(lengths[kept:]).mean(), 0)
    return Population(values, axes[:kept].T * np.sqrt(explained))


def equivalent_features(problem: Problem) -> tuple[tuple[str, ...], ...]:
    """The columns that SES selects, each followed by those that tell the same."""
    check_deadline()
    sample = thinned(problem.sample, MOST_SES_ROWS)
    filled = standardised_and_filled(sample.X, sample.levels)
    selection = ses_select(Sample(filled, sample.levels, sample.y, sample.n_classes))
    return tuple(
        tuple(problem.schema.columns[j].name for j in (i, *selection.equivalents.get(i, ())))
        for i in selection.columns.tolist()
    )
