"""Finds columns that predict the target almost alone."""

import numpy as np

from missfit.arrays import Integers, Sample, Vector

# Shares of the target's variance. A bell-shaped column explains 0.77 of a balanced class at an AUC
# of about 0.98.
SUSPICIOUS_FOR_CLASSES = 0.77
SUSPICIOUS_FOR_VALUES = 0.9
LEAST_ROWS_TO_LEAK = 20
MOST_ROWS_FOR_LEAKS = 20_000
MANY_VALUES = 20
LEAST_VARIANCE_OBSERVED = 0.4


def find_leaks(sample: Sample, rows: Integers) -> list[tuple[int, str, float]]:
    """Return (column, "values" or "gaps", share of variance explained), strongest first."""
    if len(rows) < LEAST_ROWS_TO_LEAK or np.ptp(sample.y[rows]) == 0:
        return []
    # Shuffling breaks ties at random, so a file sorted by its target proves nothing.
    sample = sample.rows(np.random.default_rng(0).permutation(rows)[:MOST_ROWS_FOR_LEAKS])
    by_gaps, by_values = _explained(sample)
    least = SUSPICIOUS_FOR_CLASSES if sample.n_classes else SUSPICIOUS_FOR_VALUES
    strength = np.where(by_gaps >= least, by_gaps, by_values)
    return [
        (int(j), "gaps" if by_gaps[j] >= least else "values", float(strength[j]))
        for j in np.argsort(-strength, kind="stable")
        if strength[j] >= least
    ]


def _explained(sample: Sample) -> tuple[Vector, Vector]:
    """The share of the target's variance that each column's gaps, and its values, explain.

    Rows that are neighbours in a column's order differ by twice the unexplained variance
    (Chatterjee, 2021). This needs no bins and finds any shape of dependence, with rare classes too.
    """
    y = sample.y if sample.n_classes else np.searchsorted(np.sort(sample.y), sample.y) * 1.0
    targets = sample.targets() if sample.n_classes else y[:, None]
    centred = targets - targets.mean(axis=0)
    squares = np.square(centred).sum(axis=1)
    total = max(squares.sum(), 1e-12)

    columns = np.ascontiguousarray(sample.X.T)
    seen = ~np.isnan(columns)
    n_seen = np.maximum(seen.sum(axis=1), 1)
    shift = np.square(seen @ centred).sum(axis=1)
    by_gaps = shift * (1 / n_seen + 1 / np.maximum(len(y) - n_seen, 1)) / total
    among_seen = np.maximum(seen @ squares - shift / n_seen, 1e-12)

    order = np.argsort(np.where(seen, columns, np.inf), axis=1)
    steps = np.diff(np.take_along_axis(columns, order, axis=1), axis=1)
    moves = np.diff(y[order], axis=1)
    misses = (moves != 0) * 1.0 if sample.n_classes > 2 else np.square(moves) / 2
    unexplained = misses.sum(axis=1, where=steps >= 0) / np.maximum(n_seen - 1, 1)
    # A measurement that is constant within subjects must also predict across its values.
    n_rises = (steps > 0).sum(axis=1)
    across = misses.sum(axis=1, where=steps > 0) / np.maximum(n_rises, 1)
    measured = (sample.levels == 0) & (n_rises > MANY_VALUES)
    unexplained = np.where(measured, np.maximum(unexplained, across), unexplained)
    by_values = 1 - unexplained * n_seen / among_seen
    return by_gaps, np.where(among_seen >= LEAST_VARIANCE_OBSERVED * total, by_values, 0.0)
