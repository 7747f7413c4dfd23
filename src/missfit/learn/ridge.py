"""Ridge regression: least squares, logistic or multinomial."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from scipy.optimize import minimize

from missfit.arrays import Matrix, Vector
from missfit.learn.base import Design, Learner
from missfit.long_work import check_deadline
from missfit.model.predictors import Linear, log_loss, probabilities, squared_lengths


@dataclass(frozen=True)
class Ridge(Learner):
    """Minimises the summed loss plus `penalty` / 2 times the squared weights."""

    name: ClassVar[str] = "ridge"

    penalty: float = 1.0

    def fit(self, design: Design) -> Linear:
        axes, coordinates = design.principal_axes
        squares, mean = squared_lengths(coordinates.T), design.targets.mean(axis=0)
        if design.task == "regression":
            weights = coordinates.T @ design.targets / (squares + self.penalty)[:, None]
            intercept = mean
        else:
            weights, intercept = self._logistic(coordinates, squares, design.targets)
        weights = axes @ weights
        return Linear(weights, intercept - design.X.mean(axis=0) @ weights)

    def _logistic(self, X: Matrix, squares: Vector, targets: Matrix) -> tuple[Matrix, Vector]:
        # On principal axes the Hessian is nearly diagonal, so scaling by it leaves L-BFGS little
        # to do.
        share = targets.mean(axis=0).clip(1e-6, 1 - 1e-6)
        curvature = 0.5 * share * (1 - share)
        penalty = np.append(np.full(len(squares), self.penalty), 0.0)[:, None]
        step = (np.append(squares, len(X))[:, None] * curvature + penalty + 1e-3) ** -0.5

        def loss_and_gradient(scaled: Vector) -> tuple[float, Vector]:
            check_deadline()
            weights = scaled.reshape(step.shape) * step
            shares = probabilities(X @ weights[:-1] + weights[-1])
            error, gradient = shares - targets, penalty * weights
            loss = log_loss(shares, targets).sum() + np.vdot(gradient, weights) / 2
            gradient[:-1] += X.T @ error
            gradient[-1] += error.sum(axis=0)
            return loss, (gradient * step).ravel()

        start = np.zeros_like(step)
        start[-1] = np.log(share / (1 - share) if len(share) == 1 else share) / step[-1]
        options = {"gtol": 1e-3, "ftol": 1e-10, "maxiter": 100}
        found = minimize(
            loss_and_gradient, start.ravel(), jac=True, method="L-BFGS-B", options=options
        )
        weights = found.x.reshape(step.shape) * step
        return weights[:-1], weights[-1]
