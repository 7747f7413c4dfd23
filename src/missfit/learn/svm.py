"""Support vector machines, solved by libsvm on kernels that share one Gram matrix."""

from dataclasses import dataclass
from typing import ClassVar, Literal

import numpy as np
from sklearn import config_context
from sklearn.svm import SVC, SVR

from missfit.deadline import check_deadline
from missfit.learn.learner import Design, Learner
from missfit.learn.predictors import Kernel, KernelMachine, Linear, Predictor


@dataclass(frozen=True)
class SVM(Learner):
    """One machine a class against the rest. `gamma` is divided by the columns' total variance."""

    name: ClassVar[str] = "svm"

    kernel: Literal["linear", "polynomial", "rbf"] = "rbf"
    cost: float = 1.0
    gamma: float = 1.0
    degree: int = 1

    def fit(self, design: Design) -> Predictor:
        gamma = self.gamma / (design.X.var(axis=0).sum() or 1.0)
        kernel = Kernel(self.kernel, 1.0 if self.kernel == "linear" else float(gamma), self.degree)
        kernel.check()
        squares = design.gram.diagonal()
        matrix = kernel.of(design.gram, squares, squares)
        weights = np.zeros(design.targets.shape)
        intercept = np.full(design.targets.shape[1], -1.0)  # for a class without rows here
        for output, target in enumerate(design.targets.T):
            check_deadline()
            if np.ptp(target) == 0:
                continue
            solver = SVR if design.task == "regression" else SVC
            with config_context(assume_finite=True, skip_parameter_validation=True):
                machine = solver(kernel="precomputed", C=self.cost).fit(matrix, target)
            weights[machine.support_, output] = machine.dual_coef_[0]
            intercept[output] = machine.intercept_[0]
        if self.kernel == "linear":
            return Linear(design.X.T @ weights, intercept)
        support = weights.any(axis=1)
        scale = np.ones(design.X.shape[1])
        return KernelMachine(kernel, scale, design.X[support], weights[support], intercept)
