"""Weighs the members for each column, and scores the blend on cells that didn't weigh them."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.optimize import nnls

from missfit.arrays import Integers, Mask, Matrix, Vector
from missfit.impute.quality import summed_errors
from missfit.model.blend_filler import best_guess

PARTS = 5
# A column's own cells count against this many that say what suits the table's other columns.
PRIOR_CELLS = 100
RIDGE = 0.01  # of members that err alike, take some of each


@dataclass(frozen=True)
class Trial:
    """The members' estimates of one column's hidden cells."""

    estimates: Matrix  # (members, cells, values), with mean/mode's last
    truth: Vector
    rows: Integers

    @classmethod
    def joined(cls, trials: list[Self]) -> Self:
        return cls(
            np.concatenate([trial.estimates for trial in trials], axis=1),
            np.concatenate([trial.truth for trial in trials]),
            np.concatenate([trial.rows for trial in trials]),
        )

    @property
    def is_category(self) -> bool:
        return self.estimates.shape[2] > 1

    def products(self) -> Matrix:
        """(cells, members, members): the products of the members' errors."""
        truth = self.truth[:, None]
        target = truth == np.arange(self.estimates.shape[2]) if self.is_category else truth
        errors = (self.estimates - target).transpose(1, 0, 2)
        return errors @ errors.transpose(0, 2, 1)


def weigh(
    trials: dict[int, Trial], present: Mask, bounds: Matrix
) -> tuple[dict[int, Vector], dict[int, Vector]]:
    """Each column's weights for the `present` members, and its row of `held_out_errors`."""
    products = {column: trial.products() for column, trial in trials.items()}
    errors: dict[int, Vector] = {column: np.zeros(3) for column in trials}
    for part in range(PARTS):
        scored = {column: trial.rows % PARTS == part for column, trial in trials.items()}
        others = {column: products[column][~cells] for column, cells in scored.items()}
        for column, weights in _weights(others, present).items():
            trial, cells = trials[column], scored[column]
            stack, truth = trial.estimates[:, cells], trial.truth[cells]
            blended = best_guess(np.tensordot(weights, stack, 1)).clip(*bounds[column])
            errors[column] += summed_errors(
                truth, blended, best_guess(stack[-1]), trial.is_category
            )
    return _weights(products, present), errors


def _weights(products: dict[int, Matrix], present: Mask) -> dict[int, Vector]:
    relative = {}
    for column, cells in products.items():
        total = cells.sum(axis=0)[np.ix_(present, present)]
        # Against the members' average error, so that a wild member shrinks a column's say.
        relative[column] = total / max(np.mean(total.diagonal()[:-1]), 1e-9 * total[-1, -1], 1e-30)
    usual = np.mean([each / max(each[-1, -1], 1) ** 0.5 for each in relative.values()], axis=0)
    usual /= max(np.mean(usual.diagonal()[:-1]), 1e-30)
    found: dict[int, Vector] = {}
    for column, own in relative.items():
        trust = len(products[column]) / (len(products[column]) + PRIOR_CELLS)
        found[column] = np.zeros(len(present))
        found[column][present] = simplex_minimum(trust * own + (1 - trust) * usual)
    return found


def simplex_minimum(square: Matrix) -> Vector:
    """The weights w, none negative and of sum 1, with the least `w @ square @ w` plus a ridge."""
    ridge = RIDGE * square.diagonal().min() + 1e-9 * square.diagonal().max() + 1e-30
    root = np.linalg.cholesky(square + ridge * np.eye(len(square)))
    # The least of w'Sw - 2 sum(w) over w >= 0 lies in the direction of the answer.
    weights, _ = nnls(root.T, np.linalg.solve(root, np.ones(len(square))))
    return weights / weights.sum()
