"""What a fitted imputer is inside: something that fills the gaps of a standardised matrix."""

from collections.abc import Callable
from typing import ClassVar, Protocol

import numpy as np

from missfit.arrays import Matrix
from missfit.deadline import check_deadline

BLOCK_CELLS = 1 << 20


class Filler(Protocol):
    """A fitted imputer. Ours are stored dataclasses that need numpy and our kernels only."""

    multivariate: ClassVar[bool]  # whether a fill reads the row's other columns

    def fill(self, X: Matrix) -> Matrix:
        """Return a copy of `X` without gaps. A row's fill depends on that row alone."""
        ...


def fill_in_blocks(X: Matrix, estimate: Callable[[Matrix], Matrix], cells_a_row: int) -> Matrix:
    """Fill gaps from `estimate(rows)`, which sees only rows with a gap, a block at a time."""
    filled = X.copy()
    incomplete = np.flatnonzero(np.isnan(X).any(axis=1))
    size = max(1, BLOCK_CELLS // max(cells_a_row, X.shape[1], 1))
    for start in range(0, len(incomplete), size):
        check_deadline()
        rows = incomplete[start : start + size]
        block = X[rows]
        filled[rows] = np.where(np.isnan(block), estimate(block), block)
    return filled
