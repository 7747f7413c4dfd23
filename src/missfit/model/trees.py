"""Fitted trees as flat arrays: the one form for single trees, forests and boosted trees."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from missfit.arrays import Matrix
from missfit.kernels import compiled
from missfit.model.packing import stored

LEAF = -1
GAPS_GO_LEFT = 1
TESTS_EQUALITY = 2
ROWS_IN_CACHE = 256


@stored("trees")
@dataclass(frozen=True)
class Trees:
    """A sum of trees.

    Node i sends a row to `child[i]` if its value in column `feature[i]` is at most (or, by
    `flags[i]`, equal to) `threshold[i]`, and else to `child[i] + 1`. At a leaf, `child[i]` is a
    row of `values`, which tree t adds to the outputs from `first_output[t]` on.
    """

    roots: NDArray[np.int32]
    first_output: NDArray[np.int32]
    feature: NDArray[np.int32]
    threshold: NDArray[np.float32]
    child: NDArray[np.int32]
    flags: NDArray[np.uint8]
    values: NDArray[np.float32]
    n_features: int
    n_outputs: int

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        """The sum of several sums of trees."""
        if len(parts) == 1:
            return parts[0]
        roots, children, nodes, leaves = [], [], 0, 0
        for part in parts:
            roots.append(part.roots + nodes)
            children.append(part.child + np.where(part.feature == LEAF, leaves, nodes))
            nodes, leaves = nodes + len(part.child), leaves + len(part.values)
        unshifted = ("first_output", "feature", "threshold", "flags", "values")
        return cls(
            roots=np.concatenate(roots),
            child=np.concatenate(children, dtype=np.int32),
            **{name: np.concatenate([getattr(part, name) for part in parts]) for name in unshifted},
            n_features=parts[0].n_features,
            n_outputs=parts[0].n_outputs,
        )

    def scores(self, X: Matrix) -> Matrix:
        if X.ndim != 2 or X.shape[1] != self.n_features:
            raise ValueError(f"the trees read {self.n_features} columns, not shape {X.shape}")
        total = np.zeros((len(X), self.n_outputs))
        _add_leaves(
            np.array(X, np.float32, order="C"),
            self.roots,
            self.first_output,
            self.feature,
            self.threshold,
            self.child,
            self.flags,
            self.values,
            total,
        )
        return total

    def reads(self) -> NDArray[np.int32]:
        return np.unique(self.feature[self.feature != LEAF])

    def check(self) -> None:
        """The kernel checks no bounds, so every index must be in range and every path must end."""
        nodes, trees = (self.feature.size,), (self.roots.size,)
        layout = (
            (self.roots, np.int32, trees),
            (self.first_output, np.int32, trees),
            (self.feature, np.int32, nodes),
            (self.threshold, np.float32, nodes),
            (self.child, np.int32, nodes),
            (self.flags, np.uint8, nodes),
            (self.values, np.float32, self.values.shape[:1] + self.values.shape[-1:]),
        )
        if any(array.dtype != dtype or array.shape != shape for array, dtype, shape in layout):
            raise ValueError("the trees' arrays have the wrong types or shapes")
        n_leaves, width = self.values.shape
        is_leaf = self.feature == LEAF
        lowest_child = np.where(is_leaf, 0, np.arange(nodes[0]) + 1)
        ranges = (
            (self.roots, 0, nodes[0]),
            (self.first_output, 0, self.n_outputs - width + 1),
            (self.feature, LEAF, self.n_features),
            (self.child, lowest_child, np.where(is_leaf, n_leaves, nodes[0] - 1)),
        )
        if not all(np.all((low <= index) & (index < end)) for index, low, end in ranges):
            raise ValueError("the trees hold an index that is out of range")
        if not 0 < self.n_outputs <= max(width, trees[0]):
            raise ValueError("the trees have outputs that none of them writes")


@compiled
def _add_leaves(
    X: Matrix,
    roots: NDArray[np.int32],
    first_output: NDArray[np.int32],
    feature: NDArray[np.int32],
    threshold: NDArray[np.float32],
    child: NDArray[np.int32],
    flags: NDArray[np.uint8],
    values: NDArray[np.float32],
    total: Matrix,
) -> None:
    # Rows descend a tree together, a level at a time. No step then waits for the one before it,
    # and no branch depends on the data.
    at = np.empty(ROWS_IN_CACHE, np.uint32)
    descending = np.empty(ROWS_IN_CACHE, np.uint32)
    for first in range(0, len(X), ROWS_IN_CACHE):
        block = X[first : first + ROWS_IN_CACHE]
        block_total = total[first : first + ROWS_IN_CACHE]
        for tree in range(len(roots)):
            for i in range(len(block)):
                at[i] = roots[tree]
                descending[i] = i
            n_descending = len(block) if feature[roots[tree]] != LEAF else 0
            while n_descending:
                kept = 0
                for position in range(n_descending):
                    row = descending[position]
                    node = at[row]
                    value = block[row, np.uint32(feature[node])]
                    below = (value < threshold[node]) & (flags[node] & TESTS_EQUALITY == 0)
                    gap = (value != value) & (flags[node] & GAPS_GO_LEFT != 0)
                    at[row] = child[node] + 1 - (below | gap | (value == threshold[node]))
                    descending[kept] = row
                    kept += feature[at[row]] != LEAF
                n_descending = kept
            for k in range(values.shape[1]):
                output = np.uint32(first_output[tree] + k)
                for i in range(len(block)):
                    block_total[i, output] += values[np.uint32(child[at[i]]), k]
