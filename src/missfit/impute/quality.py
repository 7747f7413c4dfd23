"""How good fills are: against the values that a mask hid, or cells hidden in held-out rows."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from missfit.arrays import Integers, Mask, Matrix, Vector
from missfit.impute.base import BaseImputer, FitJob
from missfit.model.fillers import ConstantFiller

FOLDS = 6
ENOUGH_ROWS = 300  # a short table holds out one fold after another, until it has scored these
MOST_ROWS = 3000  # by here an error is known to within a few per cent
# Each row is scored in this many copies at most. A wider table hides several cells in a copy.
MOST_COPIES = 24
LEAST_CELLS = 5  # fewer say nothing about a column


def imputation_quality(
    truth: Matrix, filled: Matrix, mask: Mask, levels: Integers
) -> dict[str, float]:
    """Score the cells of `mask`: mean R² over numeric columns, mean accuracy over categories.

    As in the paper's appendix C.3, each column's R² is clamped to 0-1. A column counts where it has
    a masked cell whose truth is known (two for a number), and a score is NaN where none counts.

    >>> truth = np.array([[1.0, 0], [3.0, 1]])
    >>> imputation_quality(truth, np.array([[1.5, 0], [2.5, 0]]), truth >= 0, np.array([0, 2]))
    {'r2': 0.75, 'accuracy': 0.5}
    """
    scores: dict[str, list[float]] = {"r2": [], "accuracy": []}
    for column, rows in enumerate((mask & ~np.isnan(truth)).T):
        hidden, fills = truth[rows, column], filled[rows, column]
        if levels[column] and len(hidden):
            scores["accuracy"].append(np.mean(hidden == fills))
        elif len(hidden) > 1:
            scores["r2"].append(_clamped_r2(hidden, fills))
    return {name: float(np.mean(found)) if found else np.nan for name, found in scores.items()}


def _clamped_r2(hidden: Vector, fills: Vector) -> float:
    if np.ptp(hidden) == 0:  # as scikit-learn scores a constant: all or nothing
        return float(np.allclose(hidden, fills, rtol=1e-9, atol=1e-12))
    return max(0.0, 1 - np.mean(np.square(hidden - fills)) / hidden.var())


def held_out_folds(n_rows: int, random: np.random.Generator, most: int = FOLDS) -> list[Mask]:
    """At most `most` disjoint sets of rows to hold out in turn; none of a handful of rows."""
    if n_rows < 2 * FOLDS:
        return []
    folds = np.array_split(random.permutation(n_rows), FOLDS)
    needed = min(-(-ENOUGH_ROWS // len(folds[0])), most)
    return [np.isin(np.arange(n_rows), fold[:MOST_ROWS]) for fold in folds[:needed]]


def hidden_in_turn(
    X: Matrix, columns: Integers, random: np.random.Generator
) -> Iterator[tuple[Matrix, dict[int, Integers]]]:
    """Copies of `X`, each with some of `columns` hidden, and the rows that lost a cell of each."""
    for hidden in np.array_split(random.permutation(columns), min(len(columns), MOST_COPIES) or 1):
        seen = ~np.isnan(X[:, hidden])
        if seen.any():
            copy = X.copy()
            copy[:, hidden] = np.nan
            yield (
                copy,
                {int(j): np.flatnonzero(rows) for j, rows in zip(hidden, seen.T, strict=True)},
            )


def summed_errors(truth: Vector, fills: Vector, plain: Vector | float, is_category: bool) -> Vector:
    """A row of `held_out_errors`, from an imputer's `fills` and mean/mode's `plain` ones."""
    misses = (np.subtract(guesses, truth) for guesses in (fills, plain))
    losses = (np.count_nonzero(miss) if is_category else miss @ miss for miss in misses)
    return np.array([len(truth), *losses], float)


def held_out_errors(imputer: BaseImputer, X: Matrix, levels: Integers, seed: int = 0) -> Matrix:
    """Fit `imputer` without some rows of `X`, and score its fills of their observed cells.

    Parameters
    ----------
    imputer : BaseImputer
        Only its settings are used. It is fitted once, or up to six times on a short table.
    X : ndarray of shape (n_rows, n_columns)
        Standardised, as in a `FitJob`.
    levels : ndarray of shape (n_columns,)
    seed : int, default=0

    Returns
    -------
    ndarray of shape (n_columns, 3)
        The cells scored, then the sums of the imputer's losses and of mean/mode's. A loss is a
        number's squared error, or 1 for a wrong level. `quality_table` makes them readable.
    """
    random = np.random.default_rng(seed)
    folds = held_out_folds(len(X), random)
    jobs = [FitJob(imputer, X[~fold], levels) for fold in folds]
    errors = np.zeros((len(levels), 3))
    for fold, job, filler in zip(
        folds, jobs, imputer.fit_fillers(jobs) if jobs else [], strict=True
    ):
        truth, plain = X[fold], ConstantFiller.fit(job.X, levels).values
        for copy, lost in hidden_in_turn(truth, np.arange(len(levels)), random):
            filled = filler.fill(copy)
            for j, rows in lost.items():
                errors[j] += summed_errors(truth[rows, j], filled[rows, j], plain[j], levels[j] > 0)
    return errors


def quality_table(
    errors: Matrix, levels: Integers, scales: Vector, names: Sequence[Any]
) -> pd.DataFrame:
    """Held-out errors by column, in each column's own unit.

    Parameters
    ----------
    errors : ndarray of shape (n_columns, 3)
        From `held_out_errors`, or the `errors` of a fitted `AutoImputer`'s filler.
    levels, scales : ndarray of shape (n_columns,)
        `scales` are what the numbers were divided by, a `Scaler`'s `scale`.
    names : sequence of length n_columns

    Returns
    -------
    DataFrame
        `measure` is "rmse" or "error_rate", of the fills in `error` and of mean/mode's in
        `baseline_error`. `skill` is the share of mean/mode's squared error, or of its wrong levels,
        that the fills avoid. All three are NaN where under five `cells` were scored.

    Examples
    --------
    >>> errors = np.array([[100, 25.0, 100.0]])
    >>> quality_table(errors, np.array([0]), np.array([8.0]), ["age"]).values.tolist()
    [['rmse', 4.0, 8.0, 0.75, 100]]
    """
    cells = errors[:, 0]
    means = errors[:, 1:].T / np.where(cells < LEAST_CELLS, np.nan, cells)
    error, baseline = np.where(levels > 0, means, np.sqrt(means) * scales)
    columns = {
        "measure": np.where(levels > 0, "error_rate", "rmse"),
        "error": error,
        "baseline_error": baseline,
        "skill": 1 - means[0] / np.where(means[1] > 0, means[1], np.nan),
        "cells": cells.astype(int),
    }
    return pd.DataFrame(columns, pd.Index(list(names), name="column"))
