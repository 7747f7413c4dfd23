"""From scores to probabilities. One score a row is a binary task's; more are one a class."""

import numpy as np

from missfit.arrays import Matrix


def probabilities(scores: Matrix) -> Matrix:
    """The logistic function or the softmax, along the last axis."""
    if scores.shape[-1] == 1:
        return 1 / (1 + np.exp(-np.maximum(scores, -700)))
    odds = np.exp(scores - scores.max(axis=-1, keepdims=True))
    return odds / odds.sum(axis=-1, keepdims=True)


def every_class(shares: Matrix) -> Matrix:
    """A column for each class, where a binary task has only its positive class's."""
    return np.concatenate([1 - shares, shares], axis=-1) if shares.shape[-1] == 1 else shares


def log_loss(shares: Matrix, targets: Matrix) -> Matrix:
    """Each row's negative log-likelihood."""
    if shares.shape[-1] == 1:
        own = np.abs(shares[..., 0] + targets[..., 0] - 1)
    else:
        own = (shares * targets).sum(axis=-1)
    return -np.log(np.maximum(own, 1e-15))
