"""Support vector machines, on kernels that share one Gram matrix.

Sequential minimal optimisation, with the choice of pairs of Fan, Chen and Lin (2005).

It minimises w'Kw / 2 - y'w + tube * |w|, for weights that sum to zero and lie between bounds. That
is the dual of support vector regression, and of classification when y is ±1, the tube is zero and
each weight keeps its row's sign. On a few hundred rows, scikit-learn spends longer checking the
input for libsvm than this takes to solve it.
"""

import threading
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import ClassVar, Literal, Self

import numpy as np

from missfit.arrays import Matrix, Vector
from missfit.kernels import compiled
from missfit.learn.base import Learner
from missfit.learn.design import Design
from missfit.long_work import check_deadline
from missfit.model.predictors import Kernel, KernelMachine, Linear, Predictor

TUBE = 0.1  # errors of a regression that cost nothing, in the target's standard deviations

TOLERANCE = 1e-3  # libsvm's
LEAST_CURVATURE = 1e-12
CELLS_PER_CALL = 50_000_000  # about a tenth of a second, after which a deadline can end the work
MOST_STEPS = 10_000_000  # libsvm's
# A search asks for thousands of kernel matrices, and new memory for one takes longer than filling
# it. So each thread keeps its room for them, up to this many values (256 MB, for 4,096 rows).
MOST_CELLS_KEPT = 2**25
CELLS_IN_CACHE = 2**15
BLOCKED = 1e30
ROW_MASK = 2**20 - 1
LOWEST_KEY = -(2**63)

_kept = threading.local()


@dataclass(frozen=True)
class SVM(Learner):
    """One machine a class against the rest. `gamma` is divided by the columns' total variance.

    Unless its kernel is linear, the model holds its support vectors, which are training rows.
    """

    name: ClassVar[str] = "svm"

    kernel: Literal["linear", "polynomial", "rbf"] = "rbf"
    cost: float = 1.0
    gamma: float = 1.0
    degree: int = 1

    @property
    def may_hold_rows(self) -> bool:
        return self.kernel != "linear"

    def fit(self, design: Design) -> Predictor:
        return self._machines([self], design)[0]

    @classmethod
    def validate(cls, settings: Sequence[Self], design: Design, X: Matrix) -> list[Matrix]:
        return [machine.scores(X) for machine in cls._machines(settings, design)]

    @classmethod
    def _machines(cls, settings: Sequence[Self], design: Design) -> list[Predictor]:
        gram, room = _two_matrices(len(design.X))
        squares = np.matmul(design.X, design.X.T, out=gram).diagonal().copy()
        variance, machines = float(design.X.var(axis=0).sum()) or 1.0, []
        for kernel, sharing in groupby(settings, lambda setting: setting._kernel(variance)):
            kernel.check()
            matrix = gram if kernel.name == "linear" else _written(kernel, gram, squares, room)
            machines += [setting._machine(design, kernel, matrix) for setting in sharing]
        return machines

    def _kernel(self, variance: float) -> Kernel:
        gamma = 1.0 if self.kernel == "linear" else self.gamma / variance
        return Kernel(self.kernel, gamma, self.degree)

    def _machine(self, design: Design, kernel: Kernel, matrix: Matrix) -> Predictor:
        if not self.cost > 0:
            raise ValueError(f"a machine's cost must be above 0, not {self.cost}")
        weights = np.zeros(design.targets.shape)
        intercept = np.full(design.targets.shape[1], -1.0)  # for a class without rows here
        cost = self.cost * design.row_weights
        for output, target in enumerate(design.targets.T):
            if design.task == "regression":
                solution = solve(matrix, target, -cost, cost, TUBE)
            elif np.ptp(target) > 0:
                solution = solve(matrix, 2 * target - 1, cost * (target - 1), cost * target, 0.0)
            else:
                continue
            weights[:, output], intercept[output] = solution
        if self.kernel == "linear":
            return Linear(design.X.T @ weights, intercept)
        support = weights.any(axis=1)
        scale = np.ones(design.X.shape[1])
        return KernelMachine(kernel, scale, design.X[support], weights[support], intercept)


def _two_matrices(n_rows: int) -> Matrix:
    """Square, and valid until this thread's next call."""
    size, room = 2 * n_rows**2, getattr(_kept, "room", np.empty(0))
    if len(room) < size:
        room = np.empty(size)
        if size <= MOST_CELLS_KEPT:
            _kept.room = room
    return room[:size].reshape(2, n_rows, n_rows)


def _written(kernel: Kernel, gram: Matrix, squares: Vector, matrix: Matrix) -> Matrix:
    step = max(1, CELLS_IN_CACHE // len(gram))
    for first in range(0, len(gram), step):
        rows = slice(first, first + step)
        matrix[rows] = kernel.of(gram[rows], squares[rows], squares)
    return matrix


def solve(
    kernel: Matrix, y: Vector, lowest: Vector, highest: Vector, tube: float
) -> tuple[Vector, float]:
    """The weights and the intercept."""
    weights, residual = np.zeros(len(y)), y.astype(np.float64)
    steps = CELLS_PER_CALL // len(y)
    for _ in range(1 + MOST_STEPS // steps):
        check_deadline()
        most, least = _improve(kernel, weights, residual, lowest, highest, tube, steps)
        if most - least < TOLERANCE:
            break
    return weights, (most + least) / 2


@compiled(inline="always")
def _key(value: float, row: int) -> int:
    """A whole number that orders as `value` does, and ends in `row`.

    The largest of many can be found with vector instructions, which an argmax can't.
    """
    bits = int(np.float64(value).view(np.int64))
    return (bits ^ (bits >> 63) & ~LOWEST_KEY) & ~ROW_MASK | row


@compiled(error_model="numpy")
def _improve(
    kernel: Matrix,
    weights: Vector,
    residual: Vector,
    lowest: Vector,
    highest: Vector,
    tube: float,
    steps: int,
) -> tuple[float, float]:
    """Moves weight between pairs of rows, in place, until no move pays or the steps are used.

    Returns the most that a unit of weight would earn at any row, and the least that it earns now.
    """
    n = len(weights)
    diagonal, to_raise, to_lower = np.empty(n), np.empty(n), np.empty(n)

    def set_tolls(row: int) -> None:
        weight = weights[row]
        to_raise[row] = BLOCKED if weight >= highest[row] else tube if weight >= 0 else -tube
        to_lower[row] = BLOCKED if weight <= lowest[row] else tube if weight <= 0 else -tube

    for row in range(n):
        diagonal[row] = kernel[row, row]
        set_tolls(row)
    up = down = 0
    moved = 0.0
    for step in range(steps + 1):
        up_row, down_row, key = kernel[up], kernel[down], LOWEST_KEY
        for row in range(n):
            residual[row] -= moved * (up_row[row] - down_row[row])
            key = max(key, _key(residual[row] - to_raise[row], row))
        up = key & ROW_MASK
        most, up_row, up_diagonal = residual[up] - to_raise[up], kernel[up], diagonal[up]
        key = widest = LOWEST_KEY
        for row in range(n):
            slope = most - residual[row] - to_lower[row]
            curvature = max(up_diagonal + diagonal[row] - 2 * up_row[row], LEAST_CURVATURE)
            key = max(key, _key(slope * abs(slope) / curvature, row))
            widest = max(widest, _key(slope, row))
        least = residual[widest & ROW_MASK] + to_lower[widest & ROW_MASK]
        if most - least < TOLERANCE or step == steps:
            break
        down = key & ROW_MASK
        curvature = max(up_diagonal + diagonal[down] - 2 * up_row[down], LEAST_CURVATURE)
        # The objective has a corner at zero, so a move stops there too.
        ceiling = highest[up] if weights[up] >= 0 else 0.0
        floor = lowest[down] if weights[down] <= 0 else 0.0
        headroom, legroom = ceiling - weights[up], weights[down] - floor
        moved = min((most - residual[down] - to_lower[down]) / curvature, headroom, legroom)
        weights[up] = ceiling if moved == headroom else weights[up] + moved
        weights[down] = floor if moved == legroom else weights[down] - moved
        set_tolls(up)
        set_tolls(down)
    return most, least
