"""Support vector machines, on kernels that share one Gram matrix."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import ClassVar, Literal, Self

import numpy as np

from missfit.arrays import Matrix
from missfit.learn import smo
from missfit.learn.learner import Design, Learner
from missfit.learn.predictors import Kernel, KernelMachine, Linear, Predictor

TUBE = 0.1  # errors of a regression that cost nothing, in the target's standard deviations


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

    def fit(self, design: Design) -> Predictor:
        return self._machines([self], design)[0]

    @classmethod
    def validate(cls, settings: Sequence[Self], design: Design, X: Matrix) -> list[Matrix]:
        return [machine.scores(X) for machine in cls._machines(settings, design)]

    @classmethod
    def _machines(cls, settings: Sequence[Self], design: Design) -> list[Predictor]:
        variance, squares = float(design.X.var(axis=0).sum()) or 1.0, design.gram.diagonal()
        machines = []
        for kernel, sharing in groupby(settings, lambda setting: setting._kernel(variance)):
            kernel.check()
            matrix = kernel.of(design.gram, squares, squares)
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
        cost = np.full(len(matrix), float(self.cost))
        for output, target in enumerate(design.targets.T):
            if design.task == "regression":
                solution = smo.solve(matrix, target, -cost, cost, TUBE)
            elif np.ptp(target) > 0:
                solution = smo.solve(
                    matrix, 2 * target - 1, cost * (target - 1), cost * target, 0.0
                )
            else:
                continue
            weights[:, output], intercept[output] = solution
        if self.kernel == "linear":
            return Linear(design.X.T @ weights, intercept)
        support = weights.any(axis=1)
        scale = np.ones(design.X.shape[1])
        return KernelMachine(kernel, scale, design.X[support], weights[support], intercept)
