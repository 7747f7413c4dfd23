"""Floats back into a column's gaps, written as its other cells are."""

from typing import Any

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from missfit.arrays import Vector
from missfit.tables.column import Column
from missfit.tables.dates import format_dates, stamps_of
from missfit.tables.numbers import decimals_shown, format_numbers
from missfit.tables.texts import Clues, Parsed, as_texts, cleaned

MOST_EXAMPLES = 200  # cells that show how a column is written


def fill_column(column: Column, cells: pd.Series, fills: Vector, clues: Clues) -> pd.Series:
    """`cells` with `fills` in their gaps, or `cells` itself if they have none."""
    values, parsed = column.parse(cells, clues)
    gaps = np.isnan(values) & ~np.isnan(fills)
    if parsed and len(parsed.words):  # a word such as "haemolysed" says something, so it is kept
        gaps &= ~pc.is_in(cleaned(as_texts(cells)), parsed.words).to_numpy(zero_copy_only=False)
    if column.kind == "category":
        gaps &= fills < len(column.levels)
    if not gaps.any():
        return cells
    new: Any
    if column.kind == "category":
        new = _levels_like(cells, values, fills[gaps], column)
    elif column.kind == "date":
        days = fills[gaps] if column.has_time else np.round(fills[gaps])
        new = _dates_like(cells, values, days, parsed)
    elif parsed and _is_text(cells):
        style = parsed.style or column.style or _decimal_of_table(clues)
        new = format_numbers(fills[gaps], style, _examples(cells, values))
    elif cells.dtype.kind == "m":
        new = pd.to_timedelta(np.round(fills[gaps]), unit="s")
    else:
        new = np.round(fills[gaps]) if cells.dtype.kind in "iub" else fills[gaps]
    return _placed(cells, np.flatnonzero(gaps), new)


def _examples(cells: pd.Series, values: Vector) -> list[str]:
    return [str(cell).strip() for cell in cells[~np.isnan(values)].unique()[:MOST_EXAMPLES]]


def _is_text(cells: pd.Series) -> bool:
    return bool(pd.api.types.is_string_dtype(cells.dropna()))


def _decimal_of_table(clues: Clues) -> str:
    return clues.options.decimal or min(clues.elsewhere(decimals_shown), key=".,".index, default="")


def _levels_like(cells: pd.Series, codes: Vector, fills: Vector, column: Column) -> list[Any]:
    """Each level in this table's own spelling, where it has one."""
    seen, first = np.unique(codes, return_index=True)
    spelling = dict(enumerate(column.levels))
    spelling.update(zip(seen.tolist(), cells.iloc[first].tolist(), strict=True))
    return [spelling[round(code)] for code in fills]


def _dates_like(cells: pd.Series, days: Vector, fills: Vector, parsed: Parsed | None) -> Any:
    if parsed:
        texts = format_dates(fills, parsed.style, _examples(cells, days))
        if _is_text(cells):
            return texts
        if all(text.removesuffix(".0").isdigit() for text in texts):  # numbers such as 20210314
            return pd.to_numeric(texts)
    stamps = pd.DatetimeIndex(stamps_of(fills)).round("s")
    if pd.api.types.infer_dtype(cells) == "date":
        return stamps.date
    zone = getattr(cells.dtype, "tz", None)
    return stamps.tz_localize("UTC").tz_convert(zone) if zone else stamps


def _placed(cells: pd.Series, rows: np.ndarray, new: Any) -> pd.Series:
    """A copy of `cells` with `new` in `rows`, of the same dtype if that can hold them."""
    if isinstance(cells.dtype, pd.CategoricalDtype):
        filled = cells.cat.add_categories(pd.Index(new).difference(cells.cat.categories))
    else:
        filled = cells.copy()
    try:
        filled.iloc[rows] = pd.array(new, dtype=filled.dtype)
    except (TypeError, ValueError, OverflowError, NotImplementedError):  # an empty column, mostly
        filled = cells.astype(object)
        filled.iloc[rows] = new
    return filled
