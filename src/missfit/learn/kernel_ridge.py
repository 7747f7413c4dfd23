"""Kernel ridge regression that learns how much each column matters.

Each round fits a Laplace kernel machine and rescales the columns by the size of its gradients, as
in the recursive feature machines of Radhakrishnan et al. (2024), here with a diagonal metric.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from hashlib import sha256
from itertools import islice
from typing import ClassVar, Self

import numpy as np
from scipy.linalg import cho_factor, cho_solve

from missfit.arrays import Integers, Matrix, Vector
from missfit.learn.base import Learner
from missfit.learn.design import Design
from missfit.long_work import check_deadline
from missfit.model.predictors import KERNEL_CELLS, Kernel, KernelMachine, squared_lengths

MOST_GRADIENT_ROWS = 500
MOST_GRADIENT_OUTPUTS = 10

# The mean of two rows gives one away to whoever knows the other, and shows both rows' levels.
ROWS_A_CENTRE = 3
# In each column's deviations. Two means that share all rows but one differ by that row, and the
# noise, which such a difference multiplies by about four, is what hides it.
NOISE = 0.2
POOL_A_CENTRE = 4  # neighbours are sought among this many rows a centre, which bounds the time


@dataclass(frozen=True)
class KernelRidge(Learner):
    """Least squares on the targets, with at most `centres` kernels.

    They are centred on training rows, which the model then holds, or with `on_means` on means of
    several rows.
    """

    name: ClassVar[str] = "kernel_ridge"

    penalty: float = 0.1
    width: float = 3.0  # in units of the typical distance between two rows
    rounds: int = 0
    centres: int = 2000
    on_means: bool = False

    @property
    def may_hold_rows(self) -> bool:
        return not self.on_means

    def fit(self, design: Design) -> KernelMachine:
        return next(islice(self._machines(design), self.rounds, None))

    @classmethod
    def validate(cls, settings: Sequence[Self], design: Design, X: Matrix) -> list[Matrix]:
        scores = {}
        for base in dict.fromkeys(replace(setting, rounds=0) for setting in settings):
            wanted = {s.rounds for s in settings if replace(s, rounds=0) == base}
            for rounds, machine in zip(
                range(max(wanted) + 1), base._machines(design), strict=False
            ):
                if rounds in wanted:
                    scores[replace(base, rounds=rounds)] = machine.scores(X)
        return [scores[setting] for setting in settings]

    def _machines(self, design: Design) -> Iterator[KernelMachine]:
        intercept = design.mean_of(design.targets)
        residual = design.targets - intercept
        variance, order = design.X.var(axis=0), design.shuffled
        kernel, scale = Kernel("laplace", 1 / self.width), np.ones(len(variance))
        means = MeanCentres(design, self.centres) if self.on_means else None
        while True:
            check_deadline()
            scale = scale / (np.sqrt(2 * variance @ scale**2) or 1.0)
            X = design.X * scale
            if means:
                centres = means.at(scale)
            else:
                centres = X if len(X) <= self.centres else X[order[: self.centres]]
            weights = self._solve(kernel, X, centres, residual, design.row_weights)
            machine = KernelMachine(kernel, scale, centres, weights, intercept)
            yield machine
            sensitivity = scale * _gradient_sizes(machine, X[order[:MOST_GRADIENT_ROWS]])
            scale = sensitivity if sensitivity.any() else scale

    def _solve(
        self, kernel: Kernel, X: Matrix, centres: Matrix, residual: Matrix, weights: Vector
    ) -> Matrix:
        middle = X.mean(axis=0)
        single = (X - middle).astype(np.float32)
        if centres is X:
            # The penalty keeps this system well conditioned, so single precision will do.
            system = kernel.between(single, single)
            system.flat[:: len(X) + 1] += self.penalty / weights
            moments: Matrix = residual.astype(np.float32)
        else:
            system = self.penalty * kernel.between(centres, centres)
            moments = np.zeros((len(centres), residual.shape[1]))
            size, around = KERNEL_CELLS // len(centres), (centres - middle).astype(np.float32)
            for first in range(0, len(X), size):
                check_deadline()
                # Here single precision will do for the kernel's values, but not for their products.
                block = kernel.between(single[first : first + size], around).astype(np.float64)
                roots = np.sqrt(weights[first : first + size, None])
                block *= roots
                system += block.T @ block
                moments += block.T @ (roots * residual[first : first + size])
            system.flat[:: len(centres) + 1] *= 1 + 1e-10  # equal rows make it singular
        factor = cho_factor(system.T, overwrite_a=True, check_finite=False)
        return cho_solve(factor, moments, check_finite=False).astype(np.float64)


def _gradient_sizes(machine: KernelMachine, X: Matrix) -> Vector:
    """The root mean square, over the scaled rows `X`, of the scores' slope along each column."""
    values = machine.kernel.between(X, machine.centres)
    distances = -np.log(values.clip(1e-300, 1))
    # The kernel has a corner at its centre, where it adds no slope.
    slopes = np.divide(values, distances, out=np.zeros_like(values), where=distances > 2e-3)
    total = np.zeros(X.shape[1])
    for weights in machine.weights.T[:MOST_GRADIENT_OUTPUTS]:
        gradient = slopes @ (weights[:, None] * machine.centres) - X * (slopes @ weights)[:, None]
        total += np.square(gradient).mean(axis=0)
    return np.sqrt(total)


class MeanCentres:
    """Up to `count` points among the rows, each a noisy mean of near rows that are not copies.

    A machine fitted on all rows needs its centres only to lie where the rows do (Nyström's method),
    so a saved model need hold none of them.
    """

    def __init__(self, design: Design, count: int) -> None:
        pool = design.shuffled[: POOL_A_CENTRE * count]
        self._points, self._rows = design.X[pool[:count]], design.X[design.distinct(pool)]
        self._noise = NOISE * self._rows.std(axis=0)

    def at(self, scale: Vector) -> Matrix:
        """The centres once each column is multiplied by `scale`, which decides what is near."""
        members = _nearest(self._points * scale, self._rows * scale)
        # Drawn from the model's seed, which is saved, the noise could be drawn again and
        # subtracted. Which rows went into which centre is saved nowhere.
        secret = int.from_bytes(sha256(members.tobytes()).digest())
        draws = np.random.default_rng(secret).standard_normal(self._points.shape)
        return (self._rows[members].mean(axis=0) + self._noise * draws) * scale


def _nearest(points: Matrix, rows: Matrix) -> Integers:
    """(neighbours, points): the `ROWS_A_CENTRE` rows nearest to each point."""
    middle = rows.mean(axis=0)
    points, rows = (points - middle).astype(np.float32), (rows - middle).astype(np.float32)
    closeness = points @ rows.T
    closeness -= squared_lengths(rows) / 2
    members = np.empty((min(ROWS_A_CENTRE, len(rows)), len(points)), np.int64)
    for nearest in members:
        nearest[:] = closeness.argmax(axis=1)
        closeness[np.arange(len(points)), nearest] = -np.inf
    return members
