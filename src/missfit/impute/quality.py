"""How close filled cells are to the values that a mask hid (the paper's appendix C.3)."""

import numpy as np

from missfit.arrays import Integers, Mask, Matrix, Vector


def imputation_quality(
    truth: Matrix, filled: Matrix, mask: Mask, levels: Integers
) -> dict[str, float]:
    """Score the cells of `mask`: mean R² over numeric columns, mean accuracy over categories.

    Each column's R² is clamped to 0-1. A column counts where it has a masked cell whose truth is
    known (two for a number), and a score is NaN where no column counts.

    >>> truth = np.array([[1.0, 0], [3.0, 1]])
    >>> imputation_quality(truth, np.array([[1.5, 0], [2.5, 0]]), truth >= 0, np.array([0, 2]))
    {'r2': 0.75, 'accuracy': 0.5}
    """
    scores: dict[str, list[float]] = {"r2": [], "accuracy": []}
    for column, rows in enumerate((mask & ~np.isnan(truth)).T):
        hidden, fills = truth[rows, column], filled[rows, column]
        if levels[column] and len(hidden):
            scores["accuracy"].append(np.mean(hidden == fills))
        elif len(hidden) > 1:
            scores["r2"].append(_clamped_r2(hidden, fills))
    return {name: float(np.mean(found)) if found else np.nan for name, found in scores.items()}


def _clamped_r2(hidden: Vector, fills: Vector) -> float:
    if np.ptp(hidden) == 0:  # as scikit-learn scores a constant: all or nothing
        return float(np.allclose(hidden, fills, rtol=1e-9, atol=1e-12))
    return max(0.0, 1 - np.mean(np.square(hidden - fills)) / hidden.var())
