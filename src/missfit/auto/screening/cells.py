"""A matrix recoded as whole numbers, so that equal cells and rows are cheap to find."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from missfit.arrays import Integers, Matrix, Vector


@dataclass(frozen=True)
class Cells:
    """`codes` is 0 for a gap, and else the rank from 1 among the column's distinct values."""

    codes: Integers
    distinct: Integers  # observed values in each column
    # How many values each column's range has room for, at the finest spacing seen in it.
    room: Vector

    @classmethod
    def of(cls, X: Matrix) -> Self:
        columns = np.ascontiguousarray(X.T)
        gaps = np.isnan(columns)
        filled = np.where(gaps, np.inf, columns)  # sorts last, and several times faster than NaN
        order = np.argsort(filled, axis=1)
        ordered = np.take_along_axis(columns, order, axis=1)
        steps = np.diff(ordered, axis=1)
        rises = steps > 0
        ranks = np.ones(columns.shape, np.int32)
        ranks[:, 1:] += np.cumsum(rises, axis=1, dtype=np.int32)
        codes = np.empty_like(ranks)
        np.put_along_axis(codes, order, ranks, axis=1)
        codes[gaps] = 0
        finest = steps.min(axis=1, where=rises, initial=np.inf)
        with np.errstate(over="ignore"):
            room = np.minimum(steps.sum(axis=1, where=rises) / finest + 1, 1e18)
        return cls(np.ascontiguousarray(codes.T), codes.max(axis=1), room)

    def columns(self, columns: Integers) -> Self:
        return type(self)(self.codes[:, columns], self.distinct[columns], self.room[columns])


def distinct_rows(rows: np.ndarray) -> tuple[Integers, Integers, Integers]:
    """Return each distinct row's first position, each row's number among them, and their counts."""
    rows = np.ascontiguousarray(rows)
    whole_rows = rows.view(np.dtype((np.void, rows.itemsize * rows.shape[1]))).ravel()
    return np.unique(whole_rows, return_index=True, return_inverse=True, return_counts=True)[1:]
