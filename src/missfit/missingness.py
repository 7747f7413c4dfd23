"""Masks that simulate missing values, by each of the usual mechanisms.

All but MCAR give each cell a score, and lose it with logistic probability. One seed keeps its
drivers and weights at every fraction.
"""

from typing import Any, Literal

import numpy as np
from scipy.optimize import brentq
from scipy.special import expit, logit

from missfit.arrays import Integers, Mask, Matrix
from missfit.errors import MissfitError, unknown_choice
from missfit.tables import Schema, Target, as_frame

__all__ = ["label_driven", "mar", "mcar", "mnar"]

RandomSource = int | np.random.Generator | np.random.RandomState | None
N_DRIVERS = 12  # the paper's survey found that a real column's gaps depend on about this many


def mcar(X: Any, fraction: float, *, random_state: RandomSource = None) -> Mask:
    """Missing completely at random: each cell is lost independently.

    Parameters
    ----------
    X : DataFrame or array of shape (n_rows, n_columns)
        The table, without its target.
    fraction : float
        The expected share of all cells that the mask marks, from 0 to 1.
    random_state : int, Generator or RandomState, optional
        The same seed gives the same mask.

    Returns
    -------
    ndarray of bool, of the shape of `X`
        True for each cell to remove, as with `X.mask(...)` on a DataFrame.

    Examples
    --------
    >>> mcar(np.zeros((1000, 10)), 0.25, random_state=0).mean().round(2).item()
    0.25
    """
    _check_share("fraction", fraction)
    return np.random.default_rng(random_state).random(as_frame(X).shape) < fraction


def mar(
    X: Any,
    fraction: float,
    *,
    n_drivers: int = N_DRIVERS,
    nonlinear: bool = False,
    observed: float = 0.0,
    random_state: RandomSource = None,
) -> Mask:
    """Missing at random: a column's missing values depend on other columns, its drivers.

    Parameters
    ----------
    X : DataFrame or array of shape (n_rows, n_columns)
        The table, without its target.
    fraction : float
        The expected share of all cells that the mask marks, from 0 to 1.
    n_drivers : int, default=12
        The most drivers that a column has.
    nonlinear : bool, default=False
        Use the drivers' magnitudes and products in place of their values.
    observed : float, default=0.0
        The share of the columns that stays whole and alone drives the rest, which is MAR in the
        strict sense. At 0, the drivers lose values too, as in the paper.
    random_state : int, Generator or RandomState, optional
        The same seed gives the same mask.

    Returns
    -------
    ndarray of bool, of the shape of `X`
        True for each cell to remove, as with `X.mask(...)` on a DataFrame.

    Examples
    --------
    >>> X = np.random.default_rng(0).normal(size=(1000, 4))
    >>> mask = mar(X, 0.2, observed=0.5, random_state=0)
    >>> sorted(mask.mean(axis=0).round(1).tolist())  # by column
    [0.0, 0.0, 0.4, 0.4]
    """
    _check_share("fraction", fraction)
    _check_share("observed", observed)
    if n_drivers < 1:
        raise MissfitError(f"n_drivers must be at least 1, but is {n_drivers!r}.")
    rng = np.random.default_rng(random_state)
    values = _driver_values(X, rng)
    columns = _shuffled_columns(values, rng)
    n_whole = max(1, round(observed * len(columns))) if observed else 0
    whole, masked = columns[:n_whole], columns[n_whole:]
    if fraction * len(columns) > len(masked):
        raise MissfitError(
            f"With {n_whole} of {len(columns)} columns kept whole, the others can't hold gaps in "
            f"{fraction:.0%} of all cells. Lower `observed` or the fraction."
        )
    rates = np.zeros(len(columns))
    rates[masked] = fraction * len(columns) / max(1, len(masked))
    scores = _driven_scores(values, whole if n_whole else columns, n_drivers, nonlinear, rng)
    return _draw(scores, rates, rng)


def mnar(
    X: Any,
    fraction: float,
    *,
    driver: Literal["self", "hidden"] = "self",
    random_state: RandomSource = None,
) -> Mask:
    """Missing not at random: what is lost depends on values that can't be seen afterwards.

    Parameters
    ----------
    X : DataFrame or array of shape (n_rows, n_columns)
        The table, without its target.
    fraction : float
        The expected share of all cells that the mask marks, from 0 to 1.
    driver : {"self", "hidden"}, default="self"
        With "self", each column tends to lose its high values, or its low ones. With "hidden",
        some columns decide what the others lose, and are then lost whole. They take up to half of
        the marked cells; where one column is more than that, it is lost in only some rows.
    random_state : int, Generator or RandomState, optional
        The same seed gives the same mask.

    Returns
    -------
    ndarray of bool, of the shape of `X`
        True for each cell to remove, as with `X.mask(...)` on a DataFrame.

    Examples
    --------
    >>> X = np.random.default_rng(0).normal(size=(1000, 1))
    >>> kept = X[~mnar(X, 0.5, random_state=0)]
    >>> bool(abs(kept.mean() - X.mean()) > 0.3)  # what is left is biased
    True
    """
    _check_share("fraction", fraction)
    if driver not in ("self", "hidden"):
        raise unknown_choice("MNAR driver", driver, ("self", "hidden"))
    rng = np.random.default_rng(random_state)
    values = _driver_values(X, rng)
    n_columns = values.shape[1]
    if driver == "self":
        return _draw(values * rng.choice([-1, 1], n_columns), np.full(n_columns, fraction), rng)
    gaps_a_row = fraction * n_columns
    hidden = _shuffled_columns(values, rng)[: max(1, int(gaps_a_row / 2))]
    hidden_rate = min(1.0, gaps_a_row / 2)
    other_rate = (gaps_a_row - hidden_rate * len(hidden)) / (n_columns - len(hidden))
    rates = np.full(n_columns, other_rate)
    rates[hidden] = hidden_rate
    return _draw(_driven_scores(values, hidden, N_DRIVERS, False, rng), rates, rng)


def label_driven(X: Any, fraction: float, *, y: Any, random_state: RandomSource = None) -> Mask:
    """Missing values that share a cause with the label, as when only the sick are sent for tests.

    The cause is the label plus as much noise again, so which cells are missing predicts `y`.

    Parameters
    ----------
    X : DataFrame or array of shape (n_rows, n_columns)
        The table, without its target.
    fraction : float
        The expected share of all cells that the mask marks, from 0 to 1.
    y : array of shape (n_rows,)
        The target: classes or numbers.
    random_state : int, Generator or RandomState, optional
        The same seed gives the same mask.

    Returns
    -------
    ndarray of bool, of the shape of `X`
        True for each cell to remove, as with `X.mask(...)` on a DataFrame.

    Examples
    --------
    >>> y = np.repeat([0, 1], 500)
    >>> mask = label_driven(np.zeros((1000, 1)), 0.3, y=y, random_state=0)
    >>> bool(abs(mask[y == 1].mean() - mask[y == 0].mean()) > 0.2)
    True
    """
    _check_share("fraction", fraction)
    n_rows, n_columns = as_frame(X).shape
    if len(y) != n_rows:
        raise MissfitError(f"X has {n_rows} rows, but y has {len(y)}.")
    rng = np.random.default_rng(random_state)
    target = Target.infer(y)
    label = _as_numbers(target.encode(y)[:, None], np.array([target.n_classes]), rng)
    cause = label + rng.normal(size=label.shape)
    return _draw(cause * rng.choice([-1, 1], n_columns), np.full(n_columns, fraction), rng)


def _check_share(name: str, share: float) -> None:
    if not 0 <= share <= 1:
        raise MissfitError(f"{name} must be from 0 to 1 (0.25 for 25 %), but is {share!r}.")


def _shuffled_columns(values: Matrix, rng: np.random.Generator) -> Integers:
    """The columns in random order, those that vary first, since a constant drives nothing."""
    if values.shape[1] < 2:
        raise MissfitError("Gaps that depend on other columns need at least two columns.")
    columns = rng.permutation(values.shape[1])
    return columns[np.argsort(~values[:, columns].any(axis=0), kind="stable")]


def _driver_values(X: Any, rng: np.random.Generator) -> Matrix:
    table = as_frame(X)
    schema = Schema.infer(table)
    return _as_numbers(schema.encode(table), schema.levels, rng)


def _as_numbers(X: Matrix, levels: Integers, rng: np.random.Generator) -> Matrix:
    """Standardised columns. Levels have no order, so each gets a random effect."""
    X = X.copy()
    for column in np.flatnonzero(levels):
        seen = ~np.isnan(X[:, column])
        X[seen, column] = rng.normal(size=levels[column])[X[seen, column].astype(np.intp)]
    return _standardised(X)


def _standardised(X: Matrix) -> Matrix:
    """Mean 0 and deviation 1, with 0 in gaps and in constant columns."""
    cells = np.ma.masked_invalid(X)
    varies = cells.max(axis=0) > cells.min(axis=0)
    return (varies * (cells - cells.mean(axis=0)) / cells.std(axis=0)).filled(0.0)


def _driven_scores(
    values: Matrix, pool: Integers, n_drivers: int, nonlinear: bool, rng: np.random.Generator
) -> Matrix:
    """For each column, a Gaussian-weighted sum over drivers drawn from the rest of `pool`."""
    scores = np.zeros(values.shape)
    for column in range(values.shape[1]):
        terms = values[:, rng.permutation(pool[pool != column])[:n_drivers]]
        if nonlinear:
            terms = np.tanh(terms)  # bounded, or a few outliers would hold all of the variance
            terms = np.hstack([np.abs(terms), terms * np.roll(terms, 1, axis=1)])
        scores[:, column] = terms @ rng.normal(size=terms.shape[1])
    return scores


def _draw(scores: Matrix, rates: Matrix, rng: np.random.Generator) -> Mask:
    """Lose cells with logistic probability, solving each column's intercept for its rate."""

    def excess(intercept: float, score: Matrix, rate: float) -> float:
        return expit(score + intercept).mean() - rate

    chance = np.tile(rates, (len(scores), 1))
    for column, (score, rate) in enumerate(zip(_standardised(scores).T, rates, strict=True)):
        if 0 < rate < 1:
            reach = np.abs(score).max() + 1
            intercept = brentq(excess, logit(rate) - reach, logit(rate) + reach, (score, rate))
            chance[:, column] = expit(score + intercept)
    return rng.random(scores.shape) < chance
