"""Selection by the Lasso (Tibshirani, 1996), fitted by least squares for every task."""

import warnings

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import lasso_path

from missfit.arrays import Sample, thinned
from missfit.model.scaling import OneHot, observed_moments
from missfit.select.selection import Selection

MOST_LASSO_ROWS = 10_000
# In a very wide table each category gets fewer levels, to keep the design near this width.
MOST_LEVEL_COLUMNS = 2_000


def lasso_select(
    sample: Sample, penalty: float = 0.1, max_features: int | None = None
) -> Selection:
    """What `LassoSelector` does, on a matrix that is already encoded and filled.

    A category is kept if any of its levels is, and the classes of a multiclass target share one
    selection.

    Parameters
    ----------
    sample : missfit.arrays.Sample
        A numeric matrix without missing values, and its target.
    penalty : float, default=0.1
        A share of the least penalty that selects nothing.
    max_features : int, optional
        Keep only this many columns, the strongest.

    Returns
    -------
    Selection

    Examples
    --------
    >>> X = np.random.default_rng(0).normal(size=(200, 3))
    >>> sample = Sample(X, levels=np.zeros(3, int), y=X[:, 2], n_classes=0)
    >>> lasso_select(sample).columns.tolist()
    [2]
    """
    sample = thinned(sample, MOST_LASSO_ROWS)
    most_levels = MOST_LEVEL_COLUMNS // max(1, int(np.count_nonzero(sample.levels)))
    one_hot = OneHot.fit(sample.X, sample.levels, min(32, max(2, most_levels)))
    design = one_hot.apply(sample.X)
    mean, deviation = observed_moments(design)
    design = np.asfortranarray((design - mean) / deviation, dtype=np.float64)
    targets = sample.targets().astype(np.float64)
    targets = np.asfortranarray((targets - targets.mean(axis=0)) / (targets.std() or 1.0))

    association = np.linalg.norm(design.T @ targets, axis=1) / len(design)
    if association.max(initial=0.0) < 1e-12:
        return Selection(np.array([0]))
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        _, weights, _ = lasso_path(
            design,
            targets if sample.n_outputs > 1 else targets[:, 0],
            alphas=[penalty * association.max()],
            precompute=False,
            check_input=False,
            max_iter=200,
        )
    squares = np.square(weights).reshape(sample.n_outputs, -1).sum(axis=0)
    strength = np.bincount(one_hot.source, squares)
    # Rounding leaves a trace of weight on the copy of a selected column.
    columns = np.argsort(-strength, kind="stable")[: np.count_nonzero(strength > 1e-20)]
    if not len(columns):
        return Selection(one_hot.source[[association.argmax()]])
    return Selection(columns[:max_features])
