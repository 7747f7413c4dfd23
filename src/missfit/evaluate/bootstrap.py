"""Bootstrap bias-corrected cross-validation and early dropping (Tsamardinos et al., 2018)."""

import numpy as np

from missfit.arrays import Integers, Mask, Matrix, Vector
from missfit.evaluate.calibration import Calibrator
from missfit.evaluate.metrics import Metric
from missfit.evaluate.truth import Truth
from missfit.model.findings import Estimate
from missfit.model.predictors import log_loss

RESAMPLES = 1000
DROPPING_CONFIDENCE = 0.99
LEAST_ENTRIES_TO_DROP = 50
LEAST_RARE_ENTRIES_TO_DROP = 10
# A gain under this share of the least that matters doesn't repay fitting another imputer setting.
NEGLIGIBLE_SHARE = 0.1
NEAR_TIE = 0.5  # standard errors of a difference; chosen on splits inside the paper's train halves


def estimate_of(metric: Metric, merits: Vector, truth: Truth) -> Estimate:
    """From the out-of-bag merit of what each resample chose in-bag."""
    scores = metric.sign * merits[np.isfinite(merits)]
    if len(scores) == 0:
        return Estimate(metric.name, np.nan, *metric.limits)
    low, high = np.quantile(scores, [0.025, 0.975]).tolist()
    if not truth.is_regression:
        unseen = metric.cost_of_unseen_errors(truth)
        low = min(low, max(1 - unseen, 0.0)) if metric.higher_is_better else low
        high = high if metric.higher_is_better else max(high, unseen)
    value = float(scores.mean())
    return Estimate(metric.name, value, min(low, value), max(high, value))


def comparable(scores: Matrix, truth: Truth, metric: Metric) -> Matrix:
    """Scores as `metric` needs them: calibrated, unless only their order counts."""
    if metric.name == "auc" and scores.shape[2] == 1:
        return scores
    return Calibrator(scores, truth).predictions()


def ranking(scores: Matrix, truth: Truth, metric: Metric) -> tuple[Integers, Vector]:
    """The models, best first, and their merits. The calibrated likelihood settles ties."""
    merits = metric.merit(comparable(scores, truth, metric), truth, truth.once)[:, 0]
    rounded = np.nan_to_num(merits, nan=-np.inf).round(12)
    _, value, count = np.unique(rounded, return_inverse=True, return_counts=True)
    tied, loss = count[value] > 1, np.zeros(len(merits))
    if tied.any() and not truth.is_regression:
        shares = Calibrator(scores[tied], truth).predictions()
        loss[tied] = log_loss(shares, truth.targets).mean(axis=1)
    return np.lexsort((loss, -rounded)), merits


class Bootstrap:
    """Every model's merit in and out of the bag, on resamples that all models share."""

    def __init__(self, scores: Matrix, truth: Truth, metric: Metric, seed: int) -> None:
        predictions, weights = comparable(scores, truth, metric), truth.resamples(RESAMPLES, seed)
        self.in_bag = np.nan_to_num(metric.merit(predictions, truth, weights), nan=-np.inf)
        self.out_of_bag = metric.merit(predictions, truth, truth.left_out(weights))

    def of_winner(self, among: Mask | slice = slice(None)) -> Vector:
        """For each resample, the out-of-bag merit of its in-bag winner; the mean if several tie."""
        in_bag = self.in_bag[among]
        winners = in_bag == in_bag.max(axis=0)
        return self.out_of_bag[among].mean(axis=0, where=winners)


def hopeless(
    scores: Matrix, truth: Truth, metric: Metric, group: Integers, setting: Integers, seed: int
) -> Mask:
    """The models that, in nearly every resample, are worse than their own group's leader.

    Unless it has the imputer `setting` of the best of all, a model is also hopeless if it gains
    next to nothing on one of its group that has.
    """
    dropped = np.zeros(len(scores), bool)
    if len(truth.fold) < LEAST_ENTRIES_TO_DROP or truth.n_rare < LEAST_RARE_ENTRIES_TO_DROP:
        return dropped
    merits, resampled = _merits(scores, truth, metric, seed)
    leading = setting == setting[merits.argmax()]
    negligible = NEGLIGIBLE_SHARE * metric.default_margin(truth)

    def falls_short(models: Mask, of: Vector) -> Mask:
        return (resampled[models] < of).mean(axis=1) > DROPPING_CONFIDENCE

    for members in group == np.unique(group)[:, None]:
        dropped[members] = falls_short(members, resampled[members][merits[members].argmax()])
        for rival in resampled[members & leading & ~dropped]:
            others = members & ~leading & ~dropped
            dropped[others] = falls_short(others, rival + negligible)
    return dropped


def of_other_settings(
    scores: Matrix, truth: Truth, metric: Metric, group: Integers, setting: Integers
) -> Mask:
    """The models whose imputer `setting` is not that of their own group's leader."""
    order, _ = ranking(scores, truth, metric)
    labels, first = np.unique(group[order], return_index=True)
    return setting != setting[order[first]][np.searchsorted(labels, group)]


def preference(scores: Matrix, truth: Truth, metric: Metric, seed: int) -> Integers:
    """The models, best first, and those that nearly tie for the lead by how typical they are.

    Few rows can't tell those apart. The one nearest to their mean prediction shares the least in
    the quirks of any, such as leaning on one column that happened never to be wrong.
    """
    order, _ = ranking(scores, truth, metric)
    merits, resampled = _merits(scores[order], truth, metric, seed)
    gaps = np.nan_to_num(resampled - resampled[0])
    near = (merits[0] - merits).round(12) <= NEAR_TIE * gaps.std(axis=1)
    if near.sum() > 2:  # two are equally far from their mean
        predictions = Calibrator(scores[order[near]], truth).predictions()
        distances = np.square(predictions - predictions.mean(axis=0)).mean(axis=(1, 2))
        order = np.append(order[near][distances.argsort(kind="stable")], order[~near])
    return order


def _merits(scores: Matrix, truth: Truth, metric: Metric, seed: int) -> tuple[Vector, Matrix]:
    """Each model's merit on the entries as they are, and on resamples of them."""
    weights = np.hstack([truth.once, truth.resamples(RESAMPLES, seed)])
    merits = metric.merit(comparable(scores, truth, metric), truth, weights)
    return merits[:, 0], merits[:, 1:]
