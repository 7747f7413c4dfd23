"""AUC under many resamples at once: scores are sorted once, and a resample is a weight vector."""

import numpy as np

from missfit.arrays import Integers, Mask, Matrix
from missfit.evaluate.truth import Truth
from missfit.kernels import compiled


def resampled_auc(predictions: Matrix, truth: Truth, weights: Matrix) -> Matrix:
    """(models, resamples). Only pairs within a fold count: scores don't compare across folds.

    With several classes it is the mean over those present, each against the rest.
    """
    weights = np.ascontiguousarray(weights, np.float32)
    edges = np.flatnonzero(np.diff(truth.fold, prepend=-1, append=-1))
    total = np.zeros((len(predictions), weights.shape[1]))
    n_classes = np.zeros(weights.shape[1])
    fold_weights = np.add.reduceat(weights, edges[:-1], dtype=np.float64)
    for output, target in enumerate(truth.targets.T):
        positive = target == 1
        positives = np.add.reduceat(weights * positive[:, None], edges[:-1], dtype=np.float64)
        pairs = (positives * (fold_weights - positives)).sum(axis=0)
        scores = np.array(predictions[:, :, output], np.float64, order="C")
        order = scores.argsort(axis=1)
        order = np.take_along_axis(order, truth.fold.astype("u2")[order].argsort(1, "stable"), 1)
        total += _ordered_pairs(scores, order, positive, edges, weights) / np.maximum(pairs, 1)
        n_classes += pairs > 0
    return total / np.where(n_classes > 0, n_classes, np.nan)


@compiled
def _ordered_pairs(
    scores: Matrix, order: Integers, positive: Mask, edges: Integers, weights: Matrix
) -> Matrix:
    """The weight of pairs in which the positive scores above the negative; a tie counts half."""
    total = np.zeros((len(scores), weights.shape[1]))
    negatives = np.empty(weights.shape[1])
    for model in range(len(scores)):
        ranked, score = order[model], scores[model]
        for fold in range(len(edges) - 1):
            negatives[:] = 0
            first = edges[fold]
            while first < edges[fold + 1]:
                last = first + 1
                while last < edges[fold + 1] and score[ranked[last]] == score[ranked[first]]:
                    last += 1
                # Half of the tied negatives go below the tied positives, and half above.
                for step in range(3):
                    for entry in ranked[first:last]:
                        if step == 1 and positive[entry]:
                            for b in range(len(negatives)):
                                total[model, b] += weights[entry, b] * negatives[b]
                        elif step != 1 and not positive[entry]:
                            for b in range(len(negatives)):
                                negatives[b] += 0.5 * weights[entry, b]
                first = last
    return total
