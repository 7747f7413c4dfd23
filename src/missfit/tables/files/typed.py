"""The formats whose columns come named and typed: Parquet, Feather, JSON, Stata, SPSS and SAS."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa

from missfit.errors import MissfitError
from missfit.tables.files.layout import labelled, typed_column, whole
from missfit.tables.files.source import open_text, survey
from missfit.tables.frames import from_arrow
from missfit.tables.limits import (
    MOST_CELLS,
    MOST_COLUMNS,
    MOST_FILE_BYTES,
    MOST_JSON_BYTES,
    MOST_UNSTREAMED_CELLS,
    check_limit,
)

# By a file's ending, pyreadstat's function for it.
STATISTICAL = {
    ".dta": "read_dta",
    ".sav": "read_sav",
    ".zsav": "read_sav",
    ".por": "read_por",
    ".sas7bdat": "read_sas7bdat",
    ".xpt": "read_xport",
}


def read_parquet(path: Path, most_cells: int | None) -> Iterator[pd.DataFrame]:
    """The rows in frames of about `most_cells` cells, or in one frame. There is at least one."""
    import pyarrow.parquet as pq

    # Spark's and Hive's INT96 times reach 9999-12-31, and nanoseconds only the year 2262.
    with pq.ParquetFile(path, pre_buffer=False, coerce_int96_timestamp_unit="us") as file:
        about = file.metadata
        _check_shape(about.num_rows, about.num_columns, MOST_CELLS)
        unpacked = sum(about.row_group(at).total_byte_size for at in range(about.num_row_groups))
        check_limit(unpacked, MOST_FILE_BYTES, "bytes when unpacked")
        if most_cells and about.num_rows * about.num_columns > most_cells:
            yield from map(_as_frame, file.iter_batches(max(most_cells // about.num_columns, 1)))
        else:
            yield _as_frame(file.read())


def read_feather(path: Path) -> pd.DataFrame:
    from pyarrow.dataset import dataset

    file = dataset(path, format="feather")
    _check_shape(file.count_rows(), len(file.schema), MOST_CELLS)
    return _as_frame(file.to_table())


def read_json(path: Path, encoding: str | None) -> pd.DataFrame:
    """A list of objects, or an object on each line. An object or list in a cell is text."""
    with open_text(path, survey(path, encoding, MOST_JSON_BYTES)) as file:
        text = file.read(MOST_JSON_BYTES + 1).strip()
    check_limit(len(text), MOST_JSON_BYTES, "characters in a JSON file")
    is_list = text.startswith("[")
    lines = [text] if is_list else text.split("\n")
    records: list[Any] = []
    for at, line in enumerate(lines):
        try:
            records += json.loads(line if is_list else f"[{line}]")
        except (ValueError, RecursionError) as error:
            where = f"Line {at + getattr(error, 'lineno', 1):,} ({getattr(error, 'msg', error)})"
            raise MissfitError(f"{where} is not a list of JSON records, or one a line.") from None
    are_records = any(records) and all(isinstance(record, dict) for record in records)
    is_lone = not is_list and len(records) == 1  # with lists, it is a table of some other shape
    if not are_records or (is_lone and any(map(_is_nested, records[0].values()))):
        raise MissfitError('Its JSON must be records, as in [{"age": 40}, {"age": 52}].')
    names = list({name: None for record in records for name in record})
    _check_shape(len(records), len(names), MOST_UNSTREAMED_CELLS)
    columns = ([record.get(name) for record in records] for name in names)
    flat = ([json.dumps(c) if _is_nested(c) else c for c in cells] for cells in columns)
    return labelled(pd.DataFrame(dict(enumerate(map(typed_column, flat)))), names)


def _is_nested(cell: Any) -> bool:
    return isinstance(cell, list | dict)


def read_statistical(path: Path, encoding: str | None) -> pd.DataFrame:
    """A Stata, SPSS or SAS file. The values that it declares missing are gaps."""
    import pyreadstat

    read = getattr(pyreadstat, STATISTICAL[path.suffix.lower()])
    told = {"encoding": encoding} if encoding and read is not pyreadstat.read_por else {}
    # pandas 2 holds no time before the year 1677 or after 2262 in pyreadstat's unit.
    too_far = (OverflowError, pd.errors.OutOfBoundsDatetime)
    try:
        _, about = read(path, metadataonly=True, **told)
        _check_shape(about.number_rows or 0, about.number_columns, MOST_UNSTREAMED_CELLS)
        # Not every format states its number of rows.
        most_rows = MOST_UNSTREAMED_CELLS // max(about.number_columns, 1) + 1
        frame, about = read(path, row_limit=most_rows, **told)
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, *too_far) as error:
        raise MissfitError(f"It is not a readable {path.suffix} file ({error}).") from None
    _check_shape(len(frame), frame.shape[1], MOST_UNSTREAMED_CELLS)
    for name, labels in about.variable_value_labels.items():
        codes = frame[name].dropna().drop_duplicates().sort_values().tolist()
        # Labels on a few values, such as a scale's two ends, leave it a column of numbers.
        if len(labels) > 1 and 2 * len(labels.keys() & codes) > len(codes):
            levels = {code: labels.get(code) or str(whole(code)) for code in codes if code != ""}
            kind = pd.CategoricalDtype(list(dict.fromkeys(levels.values())))
            frame[name] = frame[name].map(levels).astype(kind)
    return labelled(frame, list(frame.columns))


def _check_shape(n_rows: int, n_columns: int, most_cells: int) -> None:
    check_limit(n_columns, MOST_COLUMNS, "columns")
    check_limit(n_rows * n_columns, most_cells, "cells")


def _as_frame(table: pa.Table | pa.RecordBatch) -> pd.DataFrame:
    table.validate(full=True)
    numbered = table.rename_columns([str(at) for at in range(table.num_columns)])
    frame = from_arrow(numbered.replace_schema_metadata())
    for at, column in enumerate(table.columns):
        if column.null_count and pa.types.is_integer(column.type):  # floats would round an id
            name = str(column.type).replace("uint", "UInt").replace("int", "Int")
            frame.isetitem(at, pd.Series(pd.arrays.ArrowExtensionArray(column)).astype(name))
    return labelled(frame, table.column_names)
