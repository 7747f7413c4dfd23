"""Kernel ridge regression that learns how much each column matters.

Each round fits a Laplace kernel machine and rescales the columns by the size of its gradients, as
in the recursive feature machines of Radhakrishnan et al. (2024), here with a diagonal metric.
"""

from dataclasses import dataclass, replace
from hashlib import sha256
from typing import ClassVar

import numpy as np
from scipy.linalg import cho_factor, cho_solve

from missfit.arrays import Integers, Matrix, Vector
from missfit.learn.base import Learner
from missfit.learn.design import Design
from missfit.long_work import check_deadline
from missfit.model.predictors import Kernel, KernelMachine, squared_lengths

ROUNDING = 2e-5  # of a diagonal entry: more than single precision's errors can take from it
KERNEL_CELLS = 1 << 21  # that are held at once
MOST_GRADIENT_ROWS = 500
MOST_GRADIENT_OUTPUTS = 10
# The machines that only say how much each column matters can be rough.
PILOT_CENTRES, PILOT_ROWS_A_CENTRE, PILOT_PENALTY = 400, 10, 0.2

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
        # Settings that differ only in their penalty share all but the last step.
        equations = design.shared(replace(self, penalty=0.0), lambda: self._equations(design))
        return equations.solved(self.penalty)

    def _equations(self, design: Design, most_rows: int | None = None) -> "_Equations":
        check_deadline()
        scale: Vector = np.ones(design.X.shape[1])
        if self.rounds:
            count = min(self.centres, PILOT_CENTRES)
            pilot = replace(self, rounds=self.rounds - 1, centres=count, penalty=PILOT_PENALTY)
            scale = design.shared((pilot, "pilot"), lambda: pilot._sensitivities(design))
        scale = scale / (np.sqrt(2 * design.X.var(axis=0) @ scale**2) or 1.0)
        rows = np.sort(design.shuffled[:most_rows])
        X = design.X[rows] * scale
        if self.on_means:
            centres = MeanCentres(design, self.centres).at(scale)
        else:
            few = len(X) <= self.centres
            centres = X if few else design.X[design.shuffled[: self.centres]] * scale
        intercept = design.mean_of(design.targets)
        untrained = KernelMachine(
            Kernel("laplace", 1 / self.width), scale, centres, np.empty((0, 0)), intercept
        )
        return _Equations(untrained, X, design.targets[rows] - intercept, design.row_weights[rows])

    def _sensitivities(self, design: Design) -> Vector:
        machine = self._equations(design, PILOT_CENTRES * PILOT_ROWS_A_CENTRE).solved(self.penalty)
        probes = design.X[design.shuffled[:MOST_GRADIENT_ROWS]] * machine.scale
        found = machine.scale * _gradient_sizes(machine, probes)
        return found if found.any() else machine.scale


class _Equations:
    """(`fit` + penalty × `roughness`) weights = `moments`, for a machine and its scaled rows."""

    def __init__(
        self, machine: KernelMachine, X: Matrix, residual: Matrix, weights: Vector
    ) -> None:
        self.machine, kernel, centres = machine, machine.kernel, machine.centres
        middle = X.mean(axis=0)
        single = (X - middle).astype(np.float32)
        if centres is X:
            # The penalty keeps this system well conditioned, so single precision will do.
            self.fit = kernel.between(single, single)
            self.roughness: Matrix = np.diag(1 / weights).astype(np.float32)
            self.moments: Matrix = residual.astype(np.float32)
            return
        self.roughness = kernel.between(centres, centres)
        # Single precision holds the kernel's products only once their common part is taken out.
        usual = self.roughness.mean(axis=0).astype(np.float32)
        around, roots = (centres - middle).astype(np.float32), np.sqrt(weights[:, None])
        sides = (roots * np.hstack([np.ones_like(roots), residual])).astype(np.float32)
        self.fit, sums = np.zeros_like(self.roughness), np.zeros((len(centres), sides.shape[1]))
        for first in range(0, len(X), size := KERNEL_CELLS // len(centres)):
            check_deadline()
            block = kernel.between(single[first : first + size], around)
            block -= usual
            block *= sides[first : first + size, :1]
            self.fit += block.T @ block
            sums += block.T @ sides[first : first + size]
        self.fit.flat[:: len(centres) + 1] *= 1 + ROUNDING
        common = np.outer(sums[:, 0] + weights.sum() / 2 * usual.astype(float), usual)
        self.fit += common + common.T
        self.moments = sums[:, 1:] + np.outer(usual, weights @ residual)

    def solved(self, penalty: float) -> KernelMachine:
        system = self.fit + penalty * self.roughness
        system.flat[:: len(system) + 1] *= 1 + 1e-10  # equal rows make it singular
        factor = cho_factor(system.T, overwrite_a=True, check_finite=False)
        weights = cho_solve(factor, self.moments, check_finite=False)
        return replace(self.machine, weights=weights.astype(np.float64))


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
