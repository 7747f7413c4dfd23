"""Files and DataFrames to one numeric matrix and back, by a schema that is frozen at fit."""

from missfit.tables.column import Column
from missfit.tables.frames import as_frame
from missfit.tables.options import ReadOptions
from missfit.tables.schema import Schema
from missfit.tables.target import Target

__all__ = ["Column", "ReadOptions", "Schema", "Target", "as_frame"]
