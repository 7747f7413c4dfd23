"""How good fills are: against the values that a mask hid, or cells hidden in held-out rows."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd
from sklearn.metrics import euclidean_distances

from missfit.arrays import Integers, Mask, Matrix, Vector
from missfit.impute.base import BaseImputer, FitJob
from missfit.model.embedded_fillers import Embedding
from missfit.model.fillers import ConstantFiller
from missfit.tables import Column

FOLDS = 6
ENOUGH_ROWS = 300  # a short table holds out one fold after another, until it has scored these
MOST_ROWS = 3000  # by here an error is known to within a few per cent
# Each row is scored in this many copies at most. A wider table hides several cells in a copy.
MOST_COPIES = 24
LEAST_COMPANY = 0.2  # a weaker tie between two columns' gaps hardly changes an error
MOST_ROWS_PAIRED = 2000  # the energy distance looks at every pair of rows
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


def energy_distance(truth: Matrix, filled: Matrix, mask: Mask, levels: Integers) -> float:
    """How unlike the true rows the filled ones are, as a distribution (Székely and Rizzo, 2013).

    It is twice the mean distance between a filled and a true row, less the mean distance among
    each, so 0 is best. Unlike R², it faults fills that huddle around their mean. It takes the first
    2,000 rows with a masked cell whose truth is known, and is NaN if there is none. Each column has
    a total variance of 1, and a cell whose truth is unknown stands at its mean on both sides.

    >>> truth = np.array([[0.0], [2.0]])
    >>> energy_distance(truth, np.ones((2, 1)), truth >= 0, np.array([0]))
    1.0
    """
    scored = mask & ~np.isnan(truth)
    rows = np.flatnonzero(scored.any(axis=1))[:MOST_ROWS_PAIRED]
    embedding = Embedding.fit(truth, levels)
    if not len(rows) or not embedding.width:
        return np.nan
    true, made = (
        np.nan_to_num(embedding.encode(X[rows])) for X in (truth, np.where(scored, filled, truth))
    )
    within = euclidean_distances(true).mean() + euclidean_distances(made).mean()
    return max(float(2 * euclidean_distances(true, made).mean() - within), 0.0)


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


def companions(gaps: Matrix, columns: Integers) -> Matrix:
    """[i, k]: how often column k is missing along with `columns[i]`, where it otherwise isn't.

    Columns often go missing together, as the values of one blood test do. Hiding one alone would
    score fills from evidence that its real gaps never have.
    """
    counts, both = gaps.sum(axis=0), gaps[:, columns].T @ gaps
    missing, present = counts[columns, None].clip(1), (len(gaps) - counts[columns, None]).clip(1)
    with_gap, without = both / missing, (counts - both) / present
    share = counts / len(gaps)
    chance = np.sqrt(share * (1 - share) * (1 / missing + 1 / present))
    excess = (with_gap - without) / (1 - without).clip(1e-9)
    return excess * ((with_gap - without > 3 * chance) & (excess > LEAST_COMPANY))


def hidden_in_turn(
    X: Matrix, held_out: Mask, columns: Integers, random: np.random.Generator
) -> Iterator[tuple[Matrix, dict[int, Integers]]]:
    """Copies of the held-out rows with some of `columns` hidden, and the rows to score for each.

    A column is hidden with its `companions`, and columns that have any take turns at the rows.
    """
    gaps, X = np.isnan(X).astype(np.float32), X[held_out]
    for hidden in np.array_split(random.permutation(columns), min(len(columns), MOST_COPIES) or 1):
        scored, copy = ~np.isnan(X[:, hidden]), X.copy()
        company = companions(gaps, hidden)
        in_company = np.count_nonzero(company, axis=1) > 1  # each is its own companion
        copy[:, hidden[~in_company]] = np.nan
        if in_company.any():
            turn = (random.random(scored.shape) * (scored & in_company)).argmax(axis=1)
            scored &= ~in_company | (turn[:, None] == np.arange(len(hidden)))
            has_turn = (scored & in_company).any(axis=1, keepdims=True)
            copy[has_turn & (random.random((len(X), 1)) < company[turn])] = np.nan
        if scored.any():
            each = zip(hidden.tolist(), scored.T, strict=True)
            yield copy, {j: np.flatnonzero(rows) for j, rows in each if rows.any()}


def summed_errors(truth: Vector, fills: Vector, plain: Vector | float, is_category: bool) -> Vector:
    """A row of `held_out_errors`, from an imputer's `fills` and mean/mode's `plain` ones."""
    misses = (np.subtract(guesses, truth) for guesses in (fills, plain))
    losses = (np.count_nonzero(miss) if is_category else miss @ miss for miss in misses)
    return np.array([len(truth), *losses], float)


def held_out_errors(
    imputer: BaseImputer, X: Matrix, levels: Integers, columns: Integers, seed: int = 0
) -> Matrix:
    """Fit `imputer` without some rows of `X`, and score its fills of their observed cells.

    Parameters
    ----------
    imputer : BaseImputer
        Only its settings are used. It is fitted once, or up to six times on a short table.
    X : ndarray of shape (n_rows, n_columns)
        Standardised, as in a `FitJob`.
    levels : ndarray of shape (n_columns,)
    columns : ndarray of int
        Those to score.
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
        for copy, lost in hidden_in_turn(X, fold, columns, random):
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


def error_text(error: float, measure: str, column: Column) -> str:
    """An error of `quality_table` for people to read, with its unit where one is known."""
    if np.isnan(error):
        return "–"
    if measure == "error_rate":
        return f"{error:.1%}" if 0 < error < 0.1 else f"{error:.0%}"
    return (f"{error:,.0f}" if error >= 100 else f"{error:.3g}") + " days" * (column.kind == "date")


def error_sentence(row: pd.Series, column: Column) -> str:
    """A row of `quality_table` in words."""
    if np.isnan(row.error):
        return "Too few values to measure the error."
    own, plain = (error_text(each, row.measure, column) for each in (row.error, row.baseline_error))
    if row.measure == "error_rate":
        return f"Error rate {own}, against {plain} for the mode."
    return f"Error {own}, against {plain} for the mean."
