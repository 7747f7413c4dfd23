"""Columns reduced to one byte a cell, which is what the forest kernel splits on."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from missfit.arrays import Integers, Mask, Matrix, Vector
from missfit.kernels import compiled

GAP_BIN = 255


@dataclass(frozen=True)
class Bins:
    """`codes[j, i]` is the bin of row i in column j.

    In a number, bins up to b hold the values up to `cuts[j, b]`. In a category, bin b holds the
    level `cuts[j, b]`, and levels too rare for a bin share the gaps'.
    """

    codes: NDArray[np.uint8]
    cuts: NDArray[np.float32]
    is_category: Mask

    @classmethod
    def of(cls, X: Matrix, levels: Integers) -> Self:
        n_rows, n_columns = X.shape
        bins = cls(
            np.empty((n_columns, n_rows), np.uint8),
            np.zeros((n_columns, GAP_BIN), np.float32),
            levels > 0,
        )
        for column, values in enumerate(X.T):
            bins.set_column(column, values)
        return bins

    def set_column(self, column: int, values: Vector) -> None:
        values = np.ascontiguousarray(values, np.float32)
        gaps = np.isnan(values)
        ordered = np.sort(values)[: len(values) - np.count_nonzero(gaps)]
        if self.is_category[column]:
            present, counts = np.unique(ordered, return_counts=True)
            cuts = np.sort(present[np.argsort(-counts, kind="stable")[:GAP_BIN]])
            gaps |= ~np.isin(values, cuts)
        else:
            cuts = _cuts(ordered)
        self.cuts[column, : len(cuts)] = cuts
        bounds = np.append(cuts, np.full(GAP_BIN - len(cuts), np.inf, np.float32))
        _find_bins(values, bounds, gaps, self.codes[column])


@compiled
def _find_bins(values: Vector, bounds: Vector, gaps: Mask, codes: NDArray[np.uint8]) -> None:
    """`np.searchsorted` without a branch, which makes it several times as fast."""
    for i in range(len(values)):
        code = np.uint32(0)
        for step in (128, 64, 32, 16, 8, 4, 2, 1):
            code = np.uint32(code + step * (bounds[np.uint32(code + step - 1)] < values[i]))
        codes[i] = GAP_BIN if gaps[i] else code


def _cuts(ordered: Vector) -> Vector:
    """Points between neighbouring values: all of them if they fit, else some by rank and gap."""
    steps = np.flatnonzero(ordered[1:] != ordered[:-1])
    if len(steps) >= GAP_BIN:
        # Quantiles alone would put a long tail, where the variance is, into one bin. And a value
        # that many rows share, such as zero, needs only one.
        span = ordered[steps] - ordered[0]
        rank = np.minimum(np.diff(steps, prepend=-1), len(ordered) / GAP_BIN).cumsum()
        position = 0.8 * rank / rank[-1] + 0.2 * span / span[-1]
        wanted = np.linspace(position[0], position[-1], GAP_BIN - 1, endpoint=False)
        steps = steps[np.unique(np.searchsorted(position, wanted))]
    below, above = ordered[steps], ordered[steps + 1]
    middle = below / 2 + above / 2
    return np.where(middle < above, middle, below)
