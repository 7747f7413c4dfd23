"""A boosted sum of trees as it grows: the boosting kernel's caller."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from typing import Any, Self

import numpy as np

from missfit.arrays import Integers, Matrix, Task, Vector
from missfit.model.predictors import log_loss
from missfit.model.trees import GAPS_GO_LEFT, LEAF, Trees
from missfit.trees import boosting_kernel as kernel
from missfit.trees.binning import GAP_BIN, Bins
from missfit.trees.boosting_kernel import Grown, Rules

TASKS = {"regression": kernel.REGRESSION, "binary": kernel.BINARY, "multiclass": kernel.MULTICLASS}
MOST_LEAVES = 2**15  # nodes are numbered in 16 bits
SPARE_DRAWS = 4096  # places from which a tree may start to read the random numbers
Mapper = Callable[..., Iterable[Any]]


@dataclass(frozen=True)
class BinnedRows:
    """`targets` is (rows, outputs). For classes it holds probabilities, which needn't be 0 or 1."""

    bins: Bins
    targets: Matrix
    task: Task
    weights: Vector | None = None

    @classmethod
    def of(cls, X: Matrix, targets: Matrix, task: Task, weights: Vector | None = None) -> Self:
        return cls(Bins.of(X, np.zeros(X.shape[1], int)), targets, task, weights)


class Booster:
    """Grows `together` trees on the same gradients, so that as many threads can share the work.

    With several classes a tree has a value for each in every leaf, and its splits follow a random
    contrast of them. That needs far fewer trees than one for each class, and is more accurate.
    """

    def __init__(self, rows: BinnedRows, rules: Rules, seed: int, together: int = 1) -> None:
        self.rows, self.n_trees, self._batches = rows, 0, list[Grown]()
        codes, n_rows = rows.bins.codes, len(rows.targets)
        self._rules = rules._replace(leaves=max(min(rules.leaves, n_rows, MOST_LEAVES), 2))
        self._seeds, self._contrasts = np.random.default_rng(seed).spawn(2)
        self._spaces = [_workspace(n_rows, self._rules) for _ in range(together)]
        self._nodes = np.zeros((together, n_rows), np.uint16)
        mean = np.average(rows.targets, axis=0, weights=rows.weights)
        if rows.task != "regression":
            mean = mean.clip(1e-6, 1 - 1e-6)
            mean = mean / (1 - mean) if rows.task == "binary" else mean
        self._start = mean if rows.task == "regression" else np.log(mean)
        predicted = np.repeat(mean.astype(np.float32)[:, None], n_rows, axis=1)
        self._state = kernel.Rows(
            task=TASKS[rows.task],
            codes=codes,
            # Adding one within a byte turns the gaps' bin into the lowest.
            n_bins=(codes + np.uint8(1)).max(axis=1, initial=1).astype(np.int64),
            targets=np.array(rows.targets.T, np.float32, order="C"),
            weights=np.array(np.ones(n_rows) if rows.weights is None else rows.weights, np.float32),
            predicted=predicted,
            slopes=np.empty_like(predicted),
            curves=np.empty_like(predicted),
            uniform=self._seeds.random(n_rows + SPARE_DRAWS, np.float32),
        )
        kernel.advance(self._state, self._batch(0).values, self._nodes, 0, n_rows)

    def grow(self, count: int, mapper: Mapper = map) -> None:
        """Add at least `count` trees. `mapper` may be a thread pool's, which changes no result."""
        together, state, rules = len(self._spaces), self._state, self._rules
        if together == 1:
            kernel.grow_trees(state, rules, self._spaces[0], self._batch(count), self._nodes, True)
            return

        def grow_one(batch: Grown, place: int) -> None:
            own, nodes = Grown(*(each[place : place + 1] for each in batch)), self._nodes[place:]
            kernel.grow_trees(state, rules, self._spaces[place], own, nodes, False)

        edges = np.linspace(0, len(state.weights), together + 1).astype(int).tolist()
        for _ in range(0, count, together):
            batch = self._batch(together)
            list(mapper(partial(grow_one, batch), range(together)))
            advance = partial(kernel.advance, state, batch.values, self._nodes)
            list(mapper(advance, edges[:-1], edges[1:]))

    def _batch(self, count: int) -> Grown:
        leaves, n_outputs = self._rules.leaves, len(self._start)
        contrasts = np.ones((count, 1))
        if n_outputs > 1:  # cubed, so that a few classes stand out against the rest
            contrasts = self._contrasts.standard_normal((count, n_outputs)) ** 3
            contrasts -= contrasts.mean(axis=1, keepdims=True)
            contrasts /= np.abs(contrasts).max(axis=1, keepdims=True)
        batch = Grown(
            seeds=self._seeds.integers(2**62, size=count),
            contrasts=contrasts.astype(np.float32),
            n_splits=np.zeros(count, np.int64),
            splits=np.zeros((count, leaves - 1, 4), np.int32),
            gains=np.zeros((count, leaves - 1)),
            values=np.zeros((count, n_outputs, 2 * leaves - 1), np.float32),
        )
        self._batches.append(batch)
        self.n_trees += count
        return batch

    def keep(self, count: int) -> None:
        """End the training, and forget all trees after the first `count`."""
        arrays = zip(*self._batches, strict=True)
        self._batches = [Grown(*(np.concatenate(each)[:count] for each in arrays))]
        self.n_trees, self._spaces = min(count, self.n_trees), []

    def losses(self, rows: Integers) -> Vector:
        """Each row's squared error or log loss, after all trees so far."""
        predicted, targets = self._state.predicted[:, rows].T.astype(float), self.rows.targets[rows]
        if self.rows.task == "regression":
            return np.square(predicted - targets)[:, 0]
        odds = self.rows.task == "binary"
        return log_loss(predicted / (1 + predicted) if odds else predicted, targets)

    def gains(self) -> Vector:
        """How much the splits on each column lowered the loss."""
        (grown,) = self._batches
        columns, width = grown.splits[:, :, 1].ravel(), len(self._state.codes)
        return np.bincount(columns, grown.gains.ravel(), width).astype(float)

    def trees(self, first: int = 0, stop: int | None = None) -> Trees:
        """Some of the kept trees, as a model of unbinned rows. The very first holds the mean."""
        grown, cuts = Grown(*(each[first:stop] for each in self._batches[0])), self.rows.bins.cuts
        sizes = 2 * grown.n_splits + 1
        made = np.arange(grown.splits.shape[1]) < grown.n_splits[:, None]
        node, column, last_bin, gaps_left = grown.splits[made].T
        values = grown.values.swapaxes(1, 2)[np.arange(grown.values.shape[2]) < sizes[:, None]]
        if first == 0:
            values[: sizes[0]] += self._start
        tree_of, roots = np.nonzero(made)[0], (sizes.cumsum() - sizes).astype(np.int32)
        inner, feature = roots[tree_of] + node, np.full(len(values), LEAF, np.int32)
        threshold, flags = np.zeros(len(values), np.float32), np.zeros(len(values), np.uint8)
        feature[inner], flags[inner] = column, GAPS_GO_LEFT * gaps_left
        threshold[inner] = np.where(last_bin == GAP_BIN - 1, np.inf, cuts[column, last_bin])
        child = np.cumsum(feature == LEAF, dtype=np.int32) - 1
        child[inner] = 2 * np.arange(len(inner)) + tree_of + 1
        return Trees(
            roots=roots,
            first_output=np.zeros_like(roots),
            feature=feature,
            threshold=threshold,
            child=child,
            flags=flags,
            values=values[feature == LEAF],
            n_features=len(cuts),
            n_outputs=values.shape[1],
        )


def _workspace(n_rows: int, rules: Rules) -> kernel.Workspace:
    n_bins = rules.n_columns * (min(rules.n_bins, GAP_BIN) + 2)
    return kernel.Workspace(
        drawn=np.empty(n_rows + 1, np.uint32),
        tallies=np.empty(2 * n_rows, np.int64),
        histograms=np.empty((rules.leaves, n_bins), np.int64),
        words=np.empty((-(-rules.n_columns // kernel.COLUMNS_A_WORD), n_rows), np.uint64),
        orders=np.empty((2, n_rows + 1), np.uint32),
    )
