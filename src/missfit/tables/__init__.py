"""Files and DataFrames to one numeric matrix and back, by a schema that is frozen at fit."""

from missfit.tables.column import Column
from missfit.tables.files.reading import read_cells, read_chunks, read_table
from missfit.tables.files.writing import write_filled, write_table
from missfit.tables.frames import as_frame
from missfit.tables.options import ReadOptions
from missfit.tables.schema import Schema
from missfit.tables.target import Target

__all__ = [
    "Column",
    "ReadOptions",
    "Schema",
    "Target",
    "as_frame",
    "read_cells",
    "read_chunks",
    "read_table",
    "write_filled",
    "write_table",
]
