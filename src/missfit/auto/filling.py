"""Filling a table for people to read, where a fill must look like the cells around it."""

import numpy as np
import pandas as pd

from missfit.arrays import Vector
from missfit.auto.screening.identifiers import identifies_rows
from missfit.impute.base import BaseImputer, FitJob
from missfit.learn.encoding import Scaler
from missfit.tables import ReadOptions, Schema

MOST_DECIMALS = 12


def fill_table(
    table: pd.DataFrame, imputer: BaseImputer, options: ReadOptions | None = None
) -> tuple[pd.DataFrame, list[str]]:
    """Return `table` with plausible values in its gaps, and sentences on those that were left.

    An id says nothing about other cells, and one can't be made up, so ids take no part.
    """
    schema = Schema.infer(table, options)
    X = schema.encode(table)
    usable, warnings = [], []
    for j, (column, values) in enumerate(zip(schema.columns, X.T, strict=True)):
        seen = values[~np.isnan(values)]
        if len(seen) and not identifies_rows(column, values, len(np.unique(seen))):
            usable.append(j)
            warnings += [f"Column {column.name!r}: {note}" for note in column.notes]
        elif len(seen) < len(values):
            reason = "it names the rows" if len(seen) else "it has no values"
            warnings.append(f"Column {column.name!r} keeps its gaps, since {reason}.")
    schema, X = schema.subset(usable), X[:, usable]
    if not np.isnan(X).any():
        return table, warnings
    scaler = Scaler.fit(X, schema.levels)
    scaled = scaler.apply(X)
    (filler,) = imputer.fit_fillers([FitJob(imputer, scaled, schema.levels)])
    fills = scaler.invert(filler.fill(scaled))
    plausible = np.column_stack(list(map(_like_observed, fills.T, X.T)))
    return schema.fill_gaps(table, plausible), warnings


def _like_observed(fills: Vector, values: Vector) -> Vector:
    """Keep `fills` inside the observed range, with no more decimals than the observed values."""
    seen = values[~np.isnan(values)]
    for decimals in range(MOST_DECIMALS + 1):
        if np.array_equal(seen.round(decimals), seen):
            fills = fills.round(decimals)
            break
    return np.clip(fills, seen.min(), seen.max())
