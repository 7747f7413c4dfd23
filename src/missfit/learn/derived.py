"""Chooses and fits derived columns, from the columns that a small boosted model found strongest."""

from dataclasses import replace
from itertools import combinations
from typing import NamedTuple

import numpy as np

from missfit.arrays import Integers, Matrix, Sample, Vector
from missfit.model.derived import CODES, Combinations, Crosses, Derived, GroupContrasts, Projections
from missfit.model.features import CROSS_FITS, PRIOR_ROWS, cross_fit_parts


class Breadth(NamedTuple):
    strongest: int  # numbers that are combined, and columns that are crossed
    combinations: int
    crosses: int
    groups: int  # categories within which numbers are averaged


# The 28 pairs of eight columns already triple an ordinary table's width.
BREADTHS = {"derived": Breadth(8, 60, 44, 2), "crossed": Breadth(14, 200, 140, 4)}
LEAST_REPEATED_SHARE = 0.5  # of rows whose value recurs, for a column to be worth crossing
LEAST_ROWS_A_KEY = 2  # a key that one row has would hold that row's values and target
GROUPED_NUMBERS, LEAST_GROUP_LEVELS = 4, 6
N_OPERATIONS = 5
MOST_PROJECTED, PRINCIPAL_AXES, PROJECTIONS_PENALTY = 100, 12, 0.02


def fit_derived(
    sample: Sample, strength: Vector, breadth: Breadth, seed: int
) -> tuple[list[Derived], list[Matrix]]:
    """The steps, and each one's output for the training rows."""
    X, levels = sample.X, sample.levels
    strongest = np.argsort(-strength, kind="stable")[: np.count_nonzero(strength)].tolist()
    random = np.random.default_rng(seed)
    numbers = [j for j in strongest if levels[j] == 0 and len(np.unique(X[:, j])) > 3]
    steps: list[Derived] = []
    if len(numbers) > 1:
        combined = np.array(numbers[: breadth.strongest])
        projected = [j for j in np.argsort(-strength, kind="stable") if levels[j] <= 2]
        steps.append(_combinations(sample, combined, breadth.combinations, random))
        steps.append(_projections(sample, np.array(projected[:MOST_PROJECTED])))
    groups = [j for j in strongest if levels[j] >= LEAST_GROUP_LEVELS and numbers]
    for column in groups[: breadth.groups]:
        steps.append(_contrasts(sample, column, np.array(numbers[:GROUPED_NUMBERS])))
    outputs = [step.apply(X) for step in steps]
    repeated = {j: values for j in strongest if len(values := _repeated_values(X[:, j]))}
    if len(repeated) > 1:
        crossed = dict(list(repeated.items())[: breadth.strongest])
        crosses, own = _crosses(sample, crossed, breadth.crosses, seed)
        steps.append(crosses)
        outputs.append(own)
    return steps, outputs


def _combinations(
    sample: Sample, columns: Integers, most: int, random: np.random.Generator
) -> Combinations:
    left, right = np.triu_indices(len(columns), 1)
    every = np.array(
        [(a, b, o) for a, b in zip(left, right, strict=True) for o in range(N_OPERATIONS)]
    )
    # Pairs of the strongest numbers are likeliest to be drawn, and ratios more than the others.
    odds = np.where(every[:, 2] == 0, 2.0, 1.0) / (2 + every[:, 0] + every[:, 1])
    count = min(most, len(every))
    chosen = every[np.sort(random.choice(len(every), count, replace=False, p=odds / odds.sum()))]
    return Combinations(columns, sample.own_scaling()[:, columns], *map(np.copy, chosen.T))


def _projections(sample: Sample, columns: Integers) -> Projections:
    """The directions of a ridge regression of the targets, and the principal axes."""
    step = Projections(columns, np.empty((len(columns), 0)))
    X = step.tamed(sample.X)
    X -= X.mean(axis=0)
    spreads, axes = np.linalg.eigh(X.T @ X / len(X))
    along_axes = axes.T @ (X.T @ sample.targets()) / (spreads[:, None] + PROJECTIONS_PENALTY)
    fitted = axes @ along_axes[:, :PRINCIPAL_AXES] / len(X)
    return replace(step, weights=np.hstack([fitted, axes[:, -PRINCIPAL_AXES:]]))


def _contrasts(sample: Sample, column: int, numbers: Integers) -> GroupContrasts:
    size = sample.levels[column] + 2
    codes = np.nan_to_num(sample.X[:, column], nan=size - 1).astype(np.intp)
    values = sample.X[:, numbers].T
    sums = np.stack([np.bincount(codes, np.nan_to_num(each), size) for each in values], 1)
    counts = np.stack([np.bincount(codes, ~np.isnan(each), size) for each in values], 1)
    return GroupContrasts(column, numbers, (counts > LEAST_ROWS_A_KEY) * sums / (counts + 1))


def _repeated_values(cells: Vector) -> Vector:
    """The values that recur, if most rows have one and there are more than two."""
    values, counts = np.unique(cells[~np.isnan(cells)], return_counts=True)
    recur = counts >= LEAST_ROWS_A_KEY
    enough = counts[counts > LEAST_ROWS_A_KEY].sum() >= LEAST_REPEATED_SHARE * len(cells)
    return values[recur & enough & (2 < recur.sum() < CODES)]


def _crosses(
    sample: Sample, values: dict[int, Vector], most: int, seed: int
) -> tuple[Crosses, Matrix]:
    """A training row gets the mean target of the rows outside its part, as in `LevelMeans`."""
    places = range(len(values))
    members = [(a, a, a) for a in places] + [(a, b, b) for a, b in combinations(places, 2)]
    members += sorted(combinations(places, 3), key=sum)
    empty = Crosses(
        np.array(list(values)),
        tuple(values.values()),
        np.array(members[:most]),
        np.empty(0, np.int64),
        np.empty((0, 0)),
    )
    targets = sample.targets() - sample.targets().mean(axis=0)
    # Of several classes, the one direction in which rows differ most.
    target = targets @ np.linalg.svd(targets.T @ targets)[0][:, 0] / (targets.std() or 1.0)
    parts = cross_fit_parts(len(target), seed)
    found = (_key_means(row_keys, target, parts) for row_keys in empty.keys_of(sample.X))
    keys, means, own = zip(*found, strict=True)
    table = np.concatenate([*means, [0.0]], dtype=np.float32)[:, None]
    return replace(empty, keys=np.concatenate(keys), table=table), np.array(own).T


def _key_means(
    row_keys: Integers, target: Vector, parts: Integers
) -> tuple[Integers, Vector, Vector]:
    """The keys that are kept, their mean targets, and each row's mean without its own part."""
    keys, key, counts = np.unique(row_keys, return_inverse=True, return_counts=True)
    sums, cell = np.bincount(key, target), key * CROSS_FITS + parts

    def means(sums: np.ndarray, counts: Integers) -> Vector:
        return (counts >= LEAST_ROWS_A_KEY) * sums / (counts + PRIOR_ROWS)

    own = means(sums[key] - np.bincount(cell, target)[cell], counts[key] - np.bincount(cell)[cell])
    kept = counts >= LEAST_ROWS_A_KEY
    return keys[kept], means(sums, counts)[kept], own.astype(np.float32)
