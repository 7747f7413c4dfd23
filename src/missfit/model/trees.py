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
# Small trees are faster where a block of rows meets every split, 8 or 16 rows to an instruction.
MOST_SWEPT_LEAVES, LEAST_SWEPT_ROWS = 100, 48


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
        small = len(self.values) <= MOST_SWEPT_LEAVES * len(self.roots)
        _add_leaves(
            np.array(X, np.float32, order="C"),
            self.roots,
            self.first_output,
            self.feature,
            self.threshold,
            self.child,
            self.flags,
            self.values,
            small and len(X) >= LEAST_SWEPT_ROWS,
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
    sweeps: bool,
    total: Matrix,
) -> None:
    at, waiting = np.empty(ROWS_IN_CACHE, np.uint32), np.empty(ROWS_IN_CACHE, np.uint32)
    row_of = np.empty(ROWS_IN_CACHE, np.uint32)
    columns = np.empty((X.shape[1] * sweeps, ROWS_IN_CACHE), np.float32)
    for first in range(0, len(X), ROWS_IN_CACHE):
        block, block_total = X[first : first + ROWS_IN_CACHE], total[first : first + ROWS_IN_CACHE]
        n_rows = len(block)
        for j in range(len(columns)):
            for i in range(n_rows):
                columns[j, i] = block[i, j]
        # A lane is one row in one tree. Few rows fill the lanes with several trees.
        at_once = 1 if sweeps else ROWS_IN_CACHE // n_rows
        for lane in range(at_once * n_rows):
            row_of[lane] = lane % n_rows
        for start in range(0, len(roots), at_once):
            n_trees = min(at_once, len(roots) - start)
            for tree in range(n_trees):
                for i in range(n_rows):
                    at[np.uint32(tree * n_rows + i)] = roots[start + tree]
            waiting[0], budget = roots[start], 2 * MOST_SWEPT_LEAVES
            n_waiting = int(sweeps and feature[roots[start]] != LEAF)
            while n_waiting and budget:  # what is left of a larger tree is descended below
                n_waiting, budget = n_waiting - 1, budget - 1
                node = waiting[n_waiting]
                cells, left = columns[np.uint32(feature[node])], np.uint32(child[node])
                limit, flag = threshold[node], flags[node]
                for i in range(n_rows):
                    goes_to = left if _goes_left(cells[i], limit, flag) else np.uint32(left + 1)
                    at[i] = goes_to if at[i] == node else at[i]
                for side in range(2):
                    waiting[n_waiting] = left + side
                    n_waiting += feature[left + side] != LEAF
            # Lanes descend together, a level at a time. No step then waits for the one before it,
            # and no branch depends on the data.
            n_descending = 0
            for lane in range(n_trees * n_rows if n_waiting or not sweeps else 0):
                waiting[n_descending] = lane
                n_descending += feature[at[lane]] != LEAF
            while n_descending:
                kept = 0
                for position in range(n_descending):
                    lane = waiting[position]
                    node = at[lane]
                    value = block[row_of[lane], np.uint32(feature[node])]
                    at[lane] = child[node] + 1 - _goes_left(value, threshold[node], flags[node])
                    waiting[kept] = lane
                    kept += feature[at[lane]] != LEAF
                n_descending = kept
            for tree in range(n_trees):
                for k in range(values.shape[1]):
                    output = np.uint32(first_output[start + tree] + k)
                    for i in range(n_rows):
                        leaf = np.uint32(child[at[np.uint32(tree * n_rows + i)]])
                        block_total[i, output] += values[leaf, k]


@compiled
def _goes_left(value: float, threshold: float, flags: int) -> bool:
    below = (value < threshold) & (flags & TESTS_EQUALITY == 0)
    return below | (value == threshold) | ((value != value) & (flags & GAPS_GO_LEFT != 0))
