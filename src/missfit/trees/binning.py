"""Columns reduced to one byte a cell, which is what the forest kernel splits on."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from missfit.arrays import Integers, Mask, Matrix, Vector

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
    def of(cls, X: Matrix, levels: Integers, most: int = GAP_BIN) -> Self:
        """A number gets at most `most` bins, beside that of its gaps."""
        n_rows, n_columns = X.shape
        bins = cls(
            np.empty((n_columns, n_rows), np.uint8),
            np.zeros((n_columns, GAP_BIN), np.float32),
            levels > 0,
        )
        for column, values in enumerate(X.T):
            bins.set_column(column, np.ascontiguousarray(values, np.float32), min(most, GAP_BIN))
        return bins

    def set_column(self, column: int, values: Vector, most: int = GAP_BIN) -> None:
        values = values.astype(np.float32, copy=False)
        gaps = np.isnan(values)
        ordered = np.sort(values)[: len(values) - np.count_nonzero(gaps)]
        if self.is_category[column]:
            present, counts = np.unique(ordered, return_counts=True)
            cuts = np.sort(present[np.argsort(-counts, kind="stable")[:GAP_BIN]])
            gaps |= ~np.isin(values, cuts)
        else:
            cuts = _cuts(ordered, most)
        self.cuts[column, : len(cuts)] = cuts
        self.codes[column] = np.where(gaps, GAP_BIN, np.searchsorted(cuts, values))


def _cuts(ordered: Vector, most: int) -> Vector:
    """Points between neighbouring values: all of them if they fit, else some by rank and gap."""
    steps = np.flatnonzero(ordered[1:] != ordered[:-1])
    if len(steps) >= most:
        # Quantiles alone would put a long tail, where the variance is, into one bin.
        span = ordered[steps] - ordered[0]
        position = 0.8 * steps / steps[-1] + 0.2 * span / span[-1]
        wanted = np.linspace(position[0], position[-1], most - 1, endpoint=False)
        steps = steps[np.unique(np.searchsorted(position, wanted))]
    below, above = ordered[steps], ordered[steps + 1]
    middle = below / 2 + above / 2
    return np.where(middle < above, middle, below)
