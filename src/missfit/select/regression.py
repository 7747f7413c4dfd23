"""The kernel under SES: the deviance of a small logistic or linear regression.

A feature is two rows, `slots[f]` and `values[f]`: in row i it adds `values[f, i]` times its
coefficient number `slots[f, i]`, of `widths[f]`. A number has one slot, and a category has one a
level with the value 1, so a row costs the same however many levels there are.
"""

import numpy as np

from missfit.arrays import Integers, Matrix, Vector
from missfit.kernels import compiled

MOST_NEWTON_STEPS = 30
CLOSE_ENOUGH = 0.01  # in deviance, before the last step's predicted gain is taken off
COLLINEAR = 1e-9


@compiled(error_model="numpy")
def _newton_step(system: Matrix, step: Vector) -> tuple[float, int]:
    """Solve in place by Cholesky, skipping collinear terms. Return the predicted gain and rank.

    `system` holds the Hessian's lower triangle, and the gradient as one more row.
    """
    size = len(step)
    gain, rank = 0.0, 0
    for j in range(size):
        diagonal = system[j, j]
        for i in range(j, size + 1):
            total = system[i, j]
            for k in range(j):
                total -= system[i, k] * system[j, k]
            system[i, j] = total
        kept = system[j, j] > COLLINEAR * diagonal
        scale = 1 / np.sqrt(system[j, j]) if kept else 0.0
        for i in range(j, size + 1):
            system[i, j] *= scale
        rank += kept
        gain += system[size, j] ** 2
    for j in range(size - 1, -1, -1):
        total = system[size, j]
        for i in range(j + 1, size):
            total -= system[i, j] * step[i]
        step[j] = total / system[j, j] if system[j, j] > 0 else 0.0
    return gain, rank


@compiled(error_model="numpy")
def deviance(
    slots: Integers, values: Matrix, widths: Integers, features: Integers, y: Vector, logistic: bool
) -> tuple[float, int]:
    """Regress `y` on `features`, of which the first is the intercept. Return deviance and rank.

    A linear regression's deviance is its residual sum of squares. A 0/1 `y` holds both values.
    """
    n_rows, n_terms = len(y), len(features)
    where = np.empty((n_rows, n_terms), np.uint32)
    x = np.empty((n_rows, n_terms))
    size = 0
    for term in range(n_terms):
        for row in range(n_rows):
            where[row, term] = size + slots[features[term], row]
            x[row, term] = values[features[term], row]
        size += widths[features[term]]

    mean = 0.0
    for row in range(n_rows):
        mean += y[row] / n_rows
    coefficients, step = np.zeros(size), np.zeros(size)
    coefficients[0] = np.log(mean / (1 - mean)) if logistic else mean
    best, rank = np.inf, 0
    for iteration in range(MOST_NEWTON_STEPS):
        system = np.zeros((size + 1, size))
        loss, product = 0.0, 1.0
        for row in range(n_rows):
            score = 0.0
            for a in range(n_terms):
                score += coefficients[where[row, a]] * x[row, a]
            if logistic:
                odds = np.exp(-abs(score))
                fitted = (1.0 if score > 0 else odds) / (1 + odds)
                weight = fitted * (1 - fitted)
                loss += 2 * (max(score, 0.0) - y[row] * score)
                product *= 1 + odds  # one logarithm serves hundreds of rows
                if product > 1e300:
                    loss, product = loss + 2 * np.log(product), 1.0
            else:
                fitted, weight = score, 1.0
                loss += (y[row] - score) ** 2
            for a in range(n_terms):
                system[size, where[row, a]] += (y[row] - fitted) * x[row, a]
                for b in range(a + 1):
                    system[where[row, a], where[row, b]] += weight * x[row, a] * x[row, b]
        loss += 2 * np.log(product)
        if not loss <= best:  # overshot: go half of the way back
            for j in range(size):
                step[j] /= 2
                coefficients[j] -= step[j]
            continue
        best = loss
        gain, independent = _newton_step(system, step)
        if iteration == 0:  # later, separated rows lose their weight and look collinear
            rank = independent
        if not logistic or gain < CLOSE_ENOUGH:
            return max(loss - gain, 0.0), rank
        for j in range(size):
            coefficients[j] += step[j]
    return best, rank
