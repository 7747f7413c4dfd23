"""Metrics of predictions (models, entries, outputs) under weights (entries, resamples).

Predictions are probabilities, or a regression's values. A resample in which a metric is undefined
gives NaN.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from missfit.arrays import Integers, Mask, Matrix, Task, Vector
from missfit.errors import MissfitError, unknown_choice
from missfit.evaluate.calibration import tuned_class_weights
from missfit.evaluate.truth import Truth
from missfit.kernels import compiled
from missfit.model.predictors import decide, log_loss

CLASSIFICATION: tuple[Task, ...] = ("binary", "multiclass")
# If none of n rows shows an error, its rate may still be 3 in n, at 95 % confidence.
UNSEEN_ERRORS = 3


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
        total += _ordered_pairs(scores, order, positive, edges, weights) / np.maximum(pairs, 1e-30)
        n_classes += pairs > 1e-9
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


def _among_all_rows(truth: Truth) -> float:
    return UNSEEN_ERRORS / truth.n_units


@dataclass(frozen=True)
class Metric:
    name: str
    tasks: tuple[Task, ...]
    formula: Callable[[np.ndarray, Truth, Matrix], Matrix]
    higher_is_better: bool = True
    of_classes: bool = False  # the formula takes predicted classes (models, entries)
    margin: float = 0.01  # the least gain that matters; see `default_margin`
    limits: tuple[float, float] = (0.0, 1.0)
    # What a perfect classifier would lose by `UNSEEN_ERRORS` errors in the rows where they cost
    # most. Resampling can't show errors that no row made, so an interval allows for these.
    cost_of_unseen_errors: Callable[[Truth], float] = _among_all_rows
    class_weights: tuple[float, ...] = ()  # the user's threshold, in place of a tuned one

    @property
    def sign(self) -> int:
        return 1 if self.higher_is_better else -1

    def merit(
        self,
        predictions: Matrix,
        truth: Truth,
        weights: Matrix,
        class_weights: Vector | None = None,
    ) -> Matrix:
        """(models, resamples), signed so that more is better."""
        if self.of_classes:
            given = np.array(self.class_weights) if class_weights is None else class_weights
            tuned = (given if len(given) else self.decision(each, truth) for each in predictions)
            predictions = np.array(list(map(decide, predictions, tuned)))
        with np.errstate(divide="ignore", invalid="ignore"):
            return self.sign * self.formula(predictions, truth, weights)

    def score(
        self, predictions: Matrix, truth: Truth, class_weights: Vector | None = None
    ) -> float:
        """The metric of one model's predictions (entries, outputs)."""
        return self.sign * self.merit(predictions[None], truth, truth.once, class_weights).item()

    def decision(self, shares: Matrix, truth: Truth) -> Vector:
        """The class weights with which a model decides, given its out-of-fold probabilities."""
        if self.class_weights:
            return np.array(self.class_weights)
        return tuned_class_weights(shares, self.name, truth.once[:, 0].astype(np.float64))

    def default_margin(self, truth: Truth) -> float:
        """Errors in the target's units get a margin in proportion to its deviation."""
        in_units = truth.is_regression and not self.higher_is_better
        return self.margin * (float(truth.targets.std()) if in_units else 1.0)


def _mean(values: Matrix, weights: Matrix) -> Matrix:
    return values @ weights / weights.sum(axis=0, dtype=np.float64)


def _squared_error(predictions: Matrix, truth: Truth, weights: Matrix) -> Matrix:
    return _mean(np.square(predictions - truth.targets).sum(axis=2), weights)


def _rmse(predictions: Matrix, truth: Truth, weights: Matrix) -> Matrix:
    return np.sqrt(_squared_error(predictions, truth, weights))


def _mae(predictions: Matrix, truth: Truth, weights: Matrix) -> Matrix:
    return _mean(np.abs(predictions - truth.targets)[:, :, 0], weights)


def _r2(predictions: Matrix, truth: Truth, weights: Matrix) -> Matrix:
    centred = truth.codes - truth.codes.mean()
    variance = _mean(centred**2, weights) - _mean(centred, weights) ** 2
    defined = variance > 1e-12 * centred.var()
    return 1 - _squared_error(predictions, truth, weights) / np.where(defined, variance, np.nan)


def _log_loss(predictions: Matrix, truth: Truth, weights: Matrix) -> Matrix:
    return _mean(log_loss(predictions, truth.targets), weights)


def _average_precision(predictions: Matrix, truth: Truth, weights: Matrix) -> Matrix:
    """With several classes it is the mean over those present, each against the rest."""
    total = np.zeros((len(predictions), weights.shape[1]))
    positives = truth.targets.T @ weights
    for model, output in np.ndindex(len(predictions), len(positives)):
        order = np.argsort(-predictions[model, :, output], kind="stable")
        ties = np.flatnonzero(np.diff(predictions[model, order, output], prepend=np.inf))
        hits = np.add.reduceat(weights[order] * truth.targets[order, output, None], ties)
        sizes = np.add.reduceat(weights[order], ties, dtype=np.float64).cumsum(axis=0)
        precision = hits.cumsum(axis=0) / np.maximum(sizes, 1e-30)
        total[model] += (hits * precision).sum(axis=0) / np.maximum(positives[output], 1e-30)
    return total / (positives > 0).sum(axis=0)


def _accuracy(classes: Integers, truth: Truth, weights: Matrix) -> Matrix:
    return _mean((classes == truth.codes).astype(np.float64), weights)


def _class_mean(classes: Integers, truth: Truth, weights: Matrix, f1: bool) -> Matrix:
    """Recall or F1, averaged over the classes that occur; a binary F1 is the positive class's."""
    n_outputs = truth.targets.shape[1]
    total, n_defined = np.zeros((2, len(classes), weights.shape[1]))
    for code in [1] if f1 and n_outputs == 1 else range(max(2, n_outputs)):
        members = truth.codes == code
        hits = (classes[:, members] == code) @ weights[members]
        size = weights[members].sum(axis=0, dtype=np.float64)
        size = (size + (classes == code) @ weights) / 2 if f1 else size
        total += hits / np.maximum(size, 1e-30)
        n_defined += size > 0
    return total / n_defined


def _balanced_accuracy(classes: Integers, truth: Truth, weights: Matrix) -> Matrix:
    return _class_mean(classes, truth, weights, f1=False)


def _f1(classes: Integers, truth: Truth, weights: Matrix) -> Matrix:
    return _class_mean(classes, truth, weights, f1=True)


def _rarest_missed(truth: Truth) -> tuple[Integers, int]:
    """The units of each class that occurs, rarest first, and how many of those may be wrong."""
    sizes = np.sort(truth.class_units[truth.class_units > 0])
    return sizes, min(UNSEEN_ERRORS, int(sizes[0]))


def _auc_lost(truth: Truth) -> float:
    """The rarest class's rows are its own positives, and among every other class's negatives."""
    sizes, missed = _rarest_missed(truth)
    return float(np.mean(missed / np.append(sizes[0], sizes.sum() - sizes[1:])))


def _recall_lost(truth: Truth) -> float:
    sizes, missed = _rarest_missed(truth)
    return float(missed / sizes[0] / len(sizes))


def _f1_lost(truth: Truth) -> float:
    """The rows are missed in one class, and if F1 is a mean over classes, wrongly given another."""
    if truth.targets.shape[1] == 1:
        positives = max(int(truth.class_units[1]), UNSEEN_ERRORS)
        return UNSEEN_ERRORS / (2 * positives - UNSEEN_ERRORS)
    sizes, missed = _rarest_missed(truth)
    given = missed / (2 * sizes[1:2] + missed)
    return float((missed / (2 * sizes[0] - missed) + given.sum()) / len(sizes))


_ERROR = (0.0, np.inf)
METRICS = {
    metric.name: metric
    for metric in (
        Metric("auc", CLASSIFICATION, resampled_auc, cost_of_unseen_errors=_auc_lost),
        Metric(
            "average_precision", CLASSIFICATION, _average_precision, cost_of_unseen_errors=_f1_lost
        ),
        Metric("accuracy", CLASSIFICATION, _accuracy, of_classes=True),
        Metric(
            "balanced_accuracy",
            CLASSIFICATION,
            _balanced_accuracy,
            of_classes=True,
            cost_of_unseen_errors=_recall_lost,
        ),
        Metric("f1", CLASSIFICATION, _f1, of_classes=True, cost_of_unseen_errors=_f1_lost),
        Metric("log_loss", CLASSIFICATION, _log_loss, False, limits=_ERROR),
        Metric("brier", CLASSIFICATION, _squared_error, False, margin=0.005, limits=(0.0, 2.0)),
        Metric("r2", ("regression",), _r2, limits=(-np.inf, 1.0)),
        Metric("rmse", ("regression",), _rmse, False, limits=_ERROR),
        Metric("mae", ("regression",), _mae, False, limits=_ERROR),
    )
}


def metrics_of(task: Task) -> list[Metric]:
    """The metrics that fit a task, its default first."""
    return [metric for metric in METRICS.values() if task in metric.tasks]


def metric_for(task: Task, name: str | None = None) -> Metric:
    fitting = [metric.name for metric in metrics_of(task)]
    if name is not None and name not in fitting:
        if name not in METRICS:
            raise unknown_choice("metric", name, fitting)
        raise MissfitError(
            f"The metric {name!r} doesn't fit a {task} target. Choose from: {', '.join(fitting)}."
        )
    return METRICS[name or fitting[0]]
