"""Files and DataFrames to one numeric matrix and back, by a schema that is frozen at fit."""

from missfit.tables.column import Column
from missfit.tables.frames import as_frame
from missfit.tables.options import ReadOptions
from missfit.tables.reading import read_cells, read_chunks, read_table
from missfit.tables.schema import Schema
from missfit.tables.target import Target
from missfit.tables.writing import write_table

__all__ = [
    "Column",
    "ReadOptions",
    "Schema",
    "Target",
    "as_frame",
    "read_cells",
    "read_chunks",
    "read_table",
    "write_table",
]
