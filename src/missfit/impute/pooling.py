"""Rubin's rules: one result from the analyses of several completed tables."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.stats import t

from missfit.errors import MissfitError


class Pooled(NamedTuple):
    """What `pool` returns. Each field has the form of one table's estimate."""

    estimate: Any
    standard_error: Any
    degrees_of_freedom: Any
    low: Any
    high: Any

    @property
    def interval(self) -> tuple[Any, Any]:
        return self.low, self.high


def pool(
    estimates: Any, variances: Any, *, complete_df: float | None = None, level: float = 0.95
) -> Pooled:
    """Combine an estimate from each completed table by Rubin's rules (1987).

    Parameters
    ----------
    estimates : array-like of shape (n_tables,) or (n_tables, n_quantities)
        A list of Series, or a DataFrame with a row for each table, keeps its names.
    variances : array-like of the same shape
        The squares of the estimates' standard errors.
    complete_df : float, optional
        The degrees of freedom that the analysis would have without gaps, such as rows minus
        coefficients. With it, the correction of Barnard and Rubin (1999) for small samples applies.
    level : float, default=0.95
        The confidence level of the interval.

    Returns
    -------
    Pooled
        `estimate`, `standard_error`, `degrees_of_freedom`, and the interval's `low` and `high`.

    Examples
    --------
    >>> pooled = pool([10.1, 9.7, 10.5], [0.25, 0.24, 0.26])
    >>> [round(value, 2) for value in pooled]
    [10.1, 0.68, 9.43, 8.57, 11.63]
    """
    values, within, names = _aligned(estimates, variances)
    if not 0 < level < 1:
        raise MissfitError(f"level must be between 0 and 1 (0.95 for 95 %), not {level!r}.")
    if complete_df is not None and not complete_df > 0:
        raise MissfitError(f"complete_df must be None or above 0, not {complete_df!r}.")
    n_tables, estimate = len(values), values.mean(axis=0)
    between = (1 + 1 / n_tables) * values.var(axis=0, ddof=1)
    total = within.mean(axis=0) + between
    missing_share = between / np.where(total > 0, total, 1)
    with np.errstate(divide="ignore"):  # tables that agree give infinite degrees of freedom
        inverse_df = np.square(missing_share) / (n_tables - 1)
        if complete_df is not None and np.isfinite(complete_df):
            inverse_df += (complete_df + 3) / (complete_df + 1) / complete_df / (1 - missing_share)
        df = 1 / inverse_df
    reach = np.where(df > 0, t.ppf((1 + level) / 2, df), np.inf) * np.sqrt(total)
    fields = estimate, np.sqrt(total), df, estimate - reach, estimate + reach
    if names is not None:
        return Pooled(*(pd.Series(field, names) for field in fields))
    return Pooled(*(map(float, fields) if values.ndim == 1 else fields))


def _aligned(estimates: Any, variances: Any) -> tuple[np.ndarray, np.ndarray, pd.Index | None]:
    """Both as checked arrays, with named quantities in the same order, and those names."""
    estimates, variances = _named(estimates), _named(variances)
    names = estimates.columns if isinstance(estimates, pd.DataFrame) else None
    if names is not None and isinstance(variances, pd.DataFrame):
        if set(variances.columns) != set(names):
            raise MissfitError(
                f"The estimates are of {list(names)}, but the variances of {list(variances)}."
            )
        variances = variances[names]
    try:
        values, within = np.asarray(estimates, float), np.asarray(variances, float)
    except (TypeError, ValueError) as error:
        raise MissfitError(f"Give the same count of numbers for each table: {error}") from error
    if values.ndim not in (1, 2) or len(values) < 2 or values.shape != within.shape:
        raise MissfitError(
            "pool needs estimates from at least 2 tables, and one variance for each estimate (of a "
            f"covariance matrix, its diagonal). The shapes are {values.shape} and {within.shape}."
        )
    if not (np.isfinite(values).all() and np.isfinite(within).all() and (within >= 0).all()):
        raise MissfitError(
            "Every table needs a finite estimate of each quantity, and a variance of 0 or more."
        )
    return values, within, names


def _named(results: Any) -> Any:
    is_series = isinstance(results, list | tuple) and results and isinstance(results[0], pd.Series)
    return pd.DataFrame(list(results)) if is_series else results
