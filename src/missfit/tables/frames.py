"""Whatever users call a table, as a pandas DataFrame."""

from collections.abc import Hashable, Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from missfit.errors import MissfitError

# Text in Arrow's memory with NaN for a gap, which pandas 3 calls `str`. In pandas 2, `str` means
# Python objects, among which `astype` would turn a gap into the word "nan".
TEXT = (
    pd.StringDtype("pyarrow_numpy")
    if pd.__version__.startswith("2.2.")
    else pd.StringDtype("pyarrow", na_value=np.nan)
)


def as_frame(table: Any) -> pd.DataFrame:
    """A pandas or polars DataFrame, 2-D array or list of rows as a pandas DataFrame.

    An array's columns are labelled 0 to d - 1. The result may share memory with `table`.
    """
    if isinstance(table, pd.DataFrame):
        frame = table
    elif hasattr(table, "to_pandas") and hasattr(table, "columns"):
        frame = table.to_pandas()
    elif isinstance(table, list) and table and all(isinstance(row, Mapping) for row in table):
        frame = pd.DataFrame(table)
    else:
        frame = pd.DataFrame(_as_matrix(table), copy=False)
    if not frame.columns.is_unique:
        repeated = frame.columns[frame.columns.duplicated()].unique()
        raise MissfitError(f"More than one column is called {listing(repeated)}. Rename them.")
    return frame


def from_arrow(table: pa.Table | pa.RecordBatch, **options: Any) -> pd.DataFrame:
    """An Arrow table whose text stays as it is in memory."""
    if pd.__version__.startswith("2."):  # pandas 3 needs no telling, and is quicker without
        options["types_mapper"] = dict.fromkeys((pa.string(), pa.large_string()), TEXT).get
    return table.to_pandas(**options)


def as_array(values: Any) -> np.ndarray:
    """Like `numpy.asarray`, but numbers among text stay numbers and masked cells are gaps."""
    if hasattr(values, "toarray"):
        raise MissfitError(
            "Sparse input is not supported, since its absent cells could be zeros or gaps. "
            "Pass a dense array, such as X.toarray()."
        )
    if np.ma.isMaskedArray(values):
        return np.ma.filled(values.astype(float if values.dtype.kind in "iuf" else object), np.nan)
    try:
        array = np.asarray(values)
    except ValueError:
        raise MissfitError("The rows are not all of one length.") from None
    return np.asarray(values, dtype=object) if array.dtype.kind in "US" else array


def _as_matrix(table: Any) -> np.ndarray:
    array = as_array(table)
    if array.ndim == 0:
        raise MissfitError(
            f"Expected a DataFrame, a 2-D array or a list of rows, not a {type(table).__name__}. "
            "To read a file, use missfit.read_table."
        )
    if array.ndim != 2:
        raise MissfitError(
            f"Expected a 2-D table, got {array.ndim}-D. Reshape your data with "
            "array.reshape(-1, 1) if it is one column, or array.reshape(1, -1) if it is one row."
        )
    return array


def native(value: Any) -> Any:
    """A numpy scalar as the Python one, which can be stored."""
    return value.item() if isinstance(value, np.number | np.bool_ | np.str_) else value


def distinct_names(names: Iterable[str]) -> list[str]:
    """Number the repeats as pandas does (a, a.1, a.2), so that its frames and our files agree."""
    names = list(names)
    taken, repeats = set(names), dict[str, int]()
    for position, name in enumerate(names):
        if name in repeats:
            while names[position] in taken:
                repeats[name] += 1
                names[position] = f"{name}.{repeats[name]}"
            taken.add(names[position])
        repeats.setdefault(name, 0)
    return names


def listing(values: Iterable[Hashable], most: int = 10) -> str:
    """The first few of `values`, quoted and cut short, for a message."""
    values = list(values)
    shown = [repr(v[:60] if isinstance(v, str) else native(v)) for v in values[:most]]
    return ", ".join(shown) + (f" and {len(values) - most:,} more" if len(values) > most else "")


def as_labels(given: Any) -> tuple[Any, ...]:
    """Column labels, of which one may be given bare."""
    if given is None:
        return ()
    return tuple(map(native, given if pd.api.types.is_list_like(given) else [given]))
