"""Parquet files."""

from collections.abc import Iterator
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from missfit.tables.files.layout import labelled
from missfit.tables.limits import MOST_CELLS, MOST_COLUMNS, MOST_FILE_BYTES, check_limit


def read_parquet(path: Path, most_cells: int | None) -> Iterator[pd.DataFrame]:
    """The rows in frames of about `most_cells` cells, or in one frame. There is at least one."""
    with pq.ParquetFile(path, pre_buffer=False) as file:
        about = file.metadata
        check_limit(about.num_columns, MOST_COLUMNS, "columns")
        check_limit(about.num_rows * about.num_columns, MOST_CELLS, "cells")
        unpacked = sum(about.row_group(at).total_byte_size for at in range(about.num_row_groups))
        check_limit(unpacked, MOST_FILE_BYTES, "bytes when unpacked")
        if most_cells and about.num_rows * about.num_columns > most_cells:
            yield from map(_as_frame, file.iter_batches(max(most_cells // about.num_columns, 1)))
        else:
            yield _as_frame(file.read())


def _as_frame(table: pa.Table | pa.RecordBatch) -> pd.DataFrame:
    table.validate(full=True)
    numbered = table.rename_columns([str(at) for at in range(table.num_columns)])
    frame = numbered.replace_schema_metadata().to_pandas()
    for at, column in enumerate(table.columns):
        if column.null_count and pa.types.is_integer(column.type):  # floats would round an id
            name = str(column.type).replace("uint", "UInt").replace("int", "Int")
            frame.isetitem(at, pd.Series(pd.arrays.ArrowExtensionArray(column)).astype(name))
    return labelled(frame, table.column_names)
