"""The fitted models that `AutoImputer` blends, of those that estimate every column at once.

They read ranked rows, in which a category's levels are numbered from the commonest, and write
slots. A number has one slot, for its value. A category has a slot for each level's chance, and
where it has too many levels, the rarest share the last slot.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray

from missfit.arrays import Integers, Mask, Matrix, Vector
from missfit.kernels import compiled
from missfit.model.packing import stored

Singles = NDArray[np.float32]

# Bumps along a number's normal score let a small network learn a bend in few steps.
BUMPS = np.linspace(-1.5, 1.5, 6)
# A cluster's likelihood treats related columns as separate evidence, and so is too sure.
CLUSTER_TEMPERATURE = 2.0
LEAST_LOG_SHARE = -30.0  # smaller shares change nothing, and slow float32 down


@stored("slots")
@dataclass(frozen=True)
class Slots:
    """Column j takes `widths[j]` neighbouring slots. Only a number takes exactly one."""

    widths: Integers

    @classmethod
    def of(cls, sizes: Integers, most: int) -> Self:
        """For columns with `sizes` levels, 0 for a number."""
        return cls(np.clip(sizes, 1, most))

    @cached_property
    def column(self) -> Integers:
        return np.repeat(np.arange(len(self.widths)), self.widths)

    @cached_property
    def starts(self) -> Integers:
        return np.r_[0, np.cumsum(self.widths)]

    @cached_property
    def is_number(self) -> Mask:
        return self.widths[self.column] == 1

    @cached_property
    def level(self) -> Integers:
        return np.arange(len(self.column)) - self.starts[self.column]

    def span(self, column: int) -> slice:
        return slice(self.starts[column], self.starts[column + 1])

    def spread(self, ranked: Matrix) -> Matrix:
        """(rows, columns) to (rows, slots). A gap is NaN in all the slots of its column."""
        cells = ranked.take(self.column, axis=1)
        chosen = np.minimum(cells, self.widths[self.column] - 1) == self.level
        return np.where(self.is_number | np.isnan(cells), cells, chosen)


@stored("normal_scores")
@dataclass(frozen=True)
class NormalScores:
    """Bends each number, through knots, to a standard normal shape."""

    columns: Integers
    knots: tuple[Vector, ...]
    scores: tuple[Vector, ...]

    def apply(self, ranked: Matrix) -> Matrix:
        bent = ranked.copy()
        for column, knots, scores in zip(self.columns, self.knots, self.scores, strict=True):
            bent[:, column] = np.interp(ranked[:, column], knots, scores)
        return bent


@stored("gaussian_member")
@dataclass(frozen=True)
class Gaussian:
    """A normal distribution: in effect, a linear regression for every pattern of gaps.

    It leaves out each category's first slot, which the others determine.
    """

    slots: Slots
    mean: Vector
    precision: Matrix

    @staticmethod
    def free(slots: Slots) -> Mask:
        return slots.is_number | (slots.level > 0)

    def estimate(self, ranked: Matrix) -> Matrix:
        centred = self.slots.spread(ranked).compress(self.free(self.slots), axis=1) - self.mean
        gaps = np.ascontiguousarray(np.isnan(centred))
        centred = np.ascontiguousarray(np.where(gaps, 0.0, centred))
        _conditional_means(gaps, *self._squares, centred)
        return self.in_slots(centred)

    @cached_property
    def _squares(self) -> tuple[Matrix, Matrix]:
        return np.array(self.precision, np.float64, order="C"), np.linalg.inv(self.precision)

    def in_slots(self, centred: Matrix) -> Matrix:
        free = self.free(self.slots)
        values = np.zeros((len(centred), len(free)))
        values[:, free] = centred + self.mean
        totals = np.add.reduceat(values, self.slots.starts[:-1], axis=1)
        values[:, ~free] = 1 - totals[:, self.slots.widths > 1]
        return values

    def check(self) -> None:
        width = np.count_nonzero(self.free(self.slots))
        if self.mean.shape != (width,) or self.precision.shape != (width, width):
            raise ValueError("a normal distribution's arrays don't fit its columns")


@compiled(error_model="numpy", fastmath={"reassoc", "contract"})
def _conditional_means(gaps: Mask, precision: Matrix, covariance: Matrix, centred: Matrix) -> None:
    """Put each gap's mean in the place of its 0, by solving for the gaps or for the rest.

    Whichever are fewer: the cost is the cube of their count.
    """
    width = gaps.shape[1]
    root, solved = np.empty((width, width)), np.empty(width)
    for row in range(len(gaps)):
        cells, missing = centred[row], np.flatnonzero(gaps[row])
        by_gaps = 2 * len(missing) <= width
        few = missing if by_gaps else np.flatnonzero(~gaps[row])
        square = precision if by_gaps else covariance
        for a in range(len(few)):  # Cholesky's factor, and the forward solution with it
            for b in range(a + 1):
                rest = square[few[a], few[b]] - _dot(root[a], root[b], b)
                root[a, b] = np.sqrt(rest) if a == b else rest / root[b, b]
            known = -_dot(precision[few[a]], cells, width) if by_gaps else cells[few[a]]
            solved[a] = (known - _dot(root[a], solved, a)) / root[a, a]
        for a in range(len(few) - 1, -1, -1):
            solved[a] /= root[a, a]
            for b in range(a):
                solved[b] -= root[a, b] * solved[a]
        for a in range(len(missing)):
            if by_gaps:
                cells[missing[a]] = solved[a]
            else:
                for b in range(len(few)):
                    cells[missing[a]] += covariance[missing[a], few[b]] * solved[b]


@compiled(inline="always")
def _dot(left: Vector, right: Vector, count: int) -> float:
    total = 0.0
    for i in range(count):
        total += left[i] * right[i]
    return total


@stored("clusters_member")
@dataclass(frozen=True)
class Clusters:
    """Several mixtures of many small clusters, each of which averages a few similar rows.

    They find what nearest neighbours would, such as one customer's other orders.
    """

    slots: Slots
    normal: NormalScores
    log_terms: tuple[Singles, ...]  # (terms, clusters): a row's log likelihood is linear in these
    sums: tuple[Singles, ...]  # (clusters, slots + columns): of values, then of their weights

    @staticmethod
    def terms(slots: Slots, normal: NormalScores, ranked: Matrix) -> Matrix:
        """Each slot's value, then each number's square, then whether each column is observed."""
        values = np.nan_to_num(slots.spread(normal.apply(ranked)))
        return np.hstack([values, np.square(values[:, slots.is_number]), ~np.isnan(ranked)])

    def estimate(self, ranked: Matrix) -> Matrix:
        terms = self.terms(self.slots, self.normal, ranked).astype(ranked.dtype)
        terms /= CLUSTER_TEMPERATURE
        width = len(self.slots.column)
        total = np.zeros((len(ranked), width))
        for log_terms, sums in zip(self.log_terms, self.sums, strict=True):
            found = relative_shares(terms @ log_terms) @ sums
            total += found[:, :width] / found[:, width + self.slots.column]
        return total / len(self.sums)


def relative_shares(logs: Matrix) -> Matrix:
    """In place, turn each row's logs into shares of its largest."""
    logs -= logs.max(axis=1, keepdims=True)
    return np.exp(np.maximum(logs, LEAST_LOG_SHARE, out=logs), out=logs)


@stored("network_member")
@dataclass(frozen=True)
class Network:
    """A residual network that was trained to recover hidden cells."""

    slots: Slots
    normal: NormalScores
    weights: tuple[Singles, ...]  # of the hidden layers, the output, and from input to output
    biases: tuple[Singles, ...]  # of the hidden layers and the output

    @staticmethod
    def inputs(slots: Slots, normal: NormalScores, ranked: Matrix) -> tuple[Matrix, Integers]:
        """What the network reads, with zeros for gaps, and the column that each input is from."""
        bent, numbers = normal.apply(ranked), normal.columns
        parts = [
            slots.spread(bent),
            np.where(np.isnan(ranked), 0.0, 0.5),
            np.arcsinh(ranked[:, numbers]),
            *(np.exp(-4 * np.square(bent[:, numbers] - centre)) for centre in BUMPS.tolist()),
        ]
        sources = [slots.column, np.arange(ranked.shape[1]), np.tile(numbers, 1 + len(BUMPS))]
        inputs = np.hstack(parts, dtype=ranked.dtype)
        inputs[np.isnan(inputs)] = 0
        return inputs, np.concatenate(sources)

    def estimate(self, ranked: Matrix) -> Matrix:
        return self.forward(self.inputs(self.slots, self.normal, ranked)[0])[0]

    def forward(self, inputs: Matrix) -> tuple[Matrix, list[Matrix], list[Matrix]]:
        """The slots, what each layer read, and what each hidden layer added."""
        read, added = [inputs], []
        for weights, bias in zip(self.weights, self.biases[:-1], strict=False):
            layer = read[-1] @ weights
            layer += bias
            added.append(np.maximum(layer, 0, out=layer))
            read.append(layer + read[-1] if len(read) > 1 else layer)
        outputs = read[-1] @ self.weights[-2] + inputs @ self.weights[-1] + self.biases[-1]
        chances, same_column = self._chances
        if len(chances):
            odds = np.exp(outputs[:, chances].clip(LEAST_LOG_SHARE, -LEAST_LOG_SHARE))
            outputs[:, chances] = odds / (odds @ same_column @ same_column.T)
        return outputs, read, added

    @cached_property
    def _chances(self) -> tuple[Integers, Singles]:
        chances = np.flatnonzero(~self.slots.is_number)
        owner = self.slots.column[chances]
        return chances, (owner[:, None] == np.unique(owner)).astype(np.float32)


@stored("lookup_member")
@dataclass(frozen=True)
class Lookup:
    """The usual value of `column` for some values of the column `key`, each shared by rows."""

    column: int
    key: int
    values: Singles  # of the key, ascending
    guesses: Vector  # a number's mean, or a category's commonest rank
    odds: Vector  # how far to trust a guess, against 1 for the other members' estimate

    def find(self, ranked: Matrix) -> tuple[Vector, Vector]:
        """Each row's guess and its odds, which are 0 where the key has no entry."""
        cells = ranked[:, self.key].astype(np.float32)
        at = np.searchsorted(self.values[:-1], cells)
        return self.guesses[at], self.odds[at] * (self.values[at] == cells)
