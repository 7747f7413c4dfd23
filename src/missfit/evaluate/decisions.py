"""From probabilities to classes."""

import numpy as np

from missfit.arrays import Integers, Matrix, Vector
from missfit.learn.likelihood import every_class


def decide(shares: Matrix, class_weights: Vector) -> Integers:
    """The class with the highest weighted probability. Weights (t, 1 - t) are the threshold t."""
    return (every_class(shares) * class_weights).argmax(axis=-1)


def tuned_class_weights(shares: Matrix, metric: str) -> Vector:
    """The weights that maximise `metric` as expected under calibrated out-of-fold probabilities.

    The best threshold for the labels themselves would be far noisier on a few hundred rows.
    """
    prevalence = every_class(shares).mean(axis=0)
    if metric == "balanced_accuracy":
        return 1 / np.maximum(prevalence, 1e-9)
    if metric == "f1" and shares.shape[1] == 1:
        descending = np.sort(shares[:, 0])[::-1]
        expected = 2 * descending.cumsum() / (np.arange(1, len(shares) + 1) + descending.sum())
        threshold = expected.max() / 2  # Lipton et al. (2014)
        return np.array([threshold, 1 - threshold])
    return np.ones(len(prevalence))
