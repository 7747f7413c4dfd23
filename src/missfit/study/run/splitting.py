"""Parts a user's table into train and test files, along the lines that a fit's folds follow."""

import warnings
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from missfit.arrays import Integers
from missfit.auto.problem import Problem
from missfit.errors import MissfitError
from missfit.search.folds import stratified_folds
from missfit.tables import ReadOptions, read_cells, write_table
from missfit.tables.options import origin

N_PARTS = 20  # the test share is met to the nearest of these


def held_out_rows(problem: Problem, share: float, seed: int) -> Integers:
    """The table's rows that go to the test side. None of them lacks a target."""
    if problem.time is not None:
        # A subject goes with its first row, so that no row is lost and no subject parted.
        starts = pd.Series(problem.time).groupby(problem.units).transform("min").to_numpy()
        later = np.unique(starts)[1:]
        if len(later) == 0:
            raise MissfitError("Can't split by time: every row or subject starts at the same time.")
        shares = 1 - np.searchsorted(np.sort(starts), later) / len(starts)
        return problem.rows[starts >= later[np.abs(shares - share).argmin()]]
    folds = stratified_folds(problem.sample, problem.units, N_PARTS, 1, seed)
    count = max(round(share * len(folds)), 1)
    taken = np.arange(count) * len(folds) // count  # evenly, as the classes were dealt in turn
    return problem.rows[np.sort(np.concatenate([folds[k].valid for k in taken]))]


def part_names(cells: pd.DataFrame) -> list[str]:
    """Text stays text, and a workbook a workbook. Parquet keeps the types of any other file."""
    noted = origin(cells)
    ending = "xlsx" if "sheet" in noted else "parquet"
    if "separator" in noted:
        ending = {"\t": "tsv", " ": "txt"}.get(noted["separator"], "csv")
    return [f"train.{ending}", f"test.{ending}"]


def write_parts(
    cells: pd.DataFrame, test_rows: Integers, paths: Sequence[Path], options: ReadOptions
) -> None:
    """Write both parts, and keep them only if they read back as they were."""
    tested = np.isin(np.arange(len(cells)), test_rows)
    for path, part in zip(paths, (cells[~tested], cells[tested]), strict=True):
        write_table(part, path)
        with warnings.catch_warnings(action="ignore"):  # the first reading gave them
            again = read_cells(path, replace(options, sheet=None, keep_rows=True))
        if not _same_cells(part, again):
            for written in paths:
                written.unlink(missing_ok=True)
            raise MissfitError(
                f"{path.name} would not read back as the rows that were written, so nothing was "
                "kept. Name the file's --encoding or --header, or save the table as CSV in UTF-8."
            )


def _same_cells(first: pd.DataFrame, second: pd.DataFrame) -> bool:
    if len(first) != len(second) or set(first.columns) != set(second.columns):
        return False
    for label in first.columns:
        one, other = (frame[label].to_numpy(object, na_value="") for frame in (first, second))
        # Parquet writes a column of mixed types as text.
        if any(a != b and str(a) != str(b) for a, b in zip(one, other, strict=True)):
            return False
    return True
