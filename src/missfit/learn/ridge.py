"""Ridge regression: least squares, logistic or multinomial."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from scipy.optimize import minimize

from missfit.arrays import Matrix, Vector
from missfit.learn.base import Learner
from missfit.learn.design import Design
from missfit.long_work import check_deadline
from missfit.model.predictors import Linear, log_loss, probabilities, squared_lengths


@dataclass(frozen=True)
class Ridge(Learner):
    """Minimises the summed loss plus `penalty` / 2 times the squared weights."""

    name: ClassVar[str] = "ridge"

    penalty: float = 1.0

    def fit(self, design: Design) -> Linear:
        axes, coordinates = design.principal_axes
        row_weights, targets = design.row_weights[:, None], design.targets
        squares = squared_lengths((coordinates * np.sqrt(row_weights)).T)
        if design.task == "regression":
            weights = coordinates.T @ (row_weights * targets) / (squares + self.penalty)[:, None]
            intercept = design.mean_of(targets)
        else:
            weights, intercept = self._logistic(coordinates, squares, design)
        weights = axes @ weights
        return Linear(weights, intercept - design.mean_of(design.X) @ weights)

    def _logistic(self, X: Matrix, squares: Vector, design: Design) -> tuple[Matrix, Vector]:
        # On principal axes the Hessian is nearly diagonal, so scaling by it leaves L-BFGS little
        # to do.
        targets, row_weights = design.targets, design.row_weights
        share = design.mean_of(targets).clip(1e-6, 1 - 1e-6)
        curvature = 0.5 * share * (1 - share)
        penalty = np.append(np.full(len(squares), self.penalty), 0.0)[:, None]
        step = (np.append(squares, len(X))[:, None] * curvature + penalty + 1e-3) ** -0.5

        def loss_and_gradient(scaled: Vector) -> tuple[float, Vector]:
            check_deadline()
            weights = scaled.reshape(step.shape) * step
            shares = probabilities(X @ weights[:-1] + weights[-1])
            error, gradient = (shares - targets) * row_weights[:, None], penalty * weights
            loss = log_loss(shares, targets) @ row_weights + np.vdot(gradient, weights) / 2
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
