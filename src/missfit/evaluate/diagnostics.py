"""Summaries of predictions for a report. None of them holds a single row."""

import numpy as np

from missfit.arrays import Integers, Mask, Matrix, Sample, Vector
from missfit.evaluate.metrics import METRICS, UNSEEN_ERRORS
from missfit.evaluate.truth import Truth
from missfit.evaluate.uncertainty import Resampled, part_of
from missfit.model.findings import Cuts, Diagnostics, Estimate, PredictionGroups, Roc
from missfit.model.predictors import probabilities

ROC_POINTS = 101
MOST_BINS = 10
LEAST_ROWS_IN_BIN = 10
MOST_CURVES = 8
RESAMPLES_AT_FIT = 400  # an interval's ends are then known to 7 % of its half-width
THRESHOLDS = np.array([1, 2, 5, 10, 20, 50, *range(100, 1000, 100), 950, 980, 990]) / 1000
THRESHOLDS_REACH = 5  # a threshold further than this factor below a class's share is of no use
MOST_NEWTON_STEPS = 30


def diagnose_out_of_fold(
    sample: Sample, out_of_fold: Matrix, units: Integers, class_weights: Vector
) -> Diagnostics:
    """`out_of_fold` is (rows, n_outputs), and NaN where a row was never validated."""
    rows = np.flatnonzero(~np.isnan(out_of_fold).any(axis=1))
    every = Truth(sample.targets(), not sample.n_classes, 0 * units, units, sample.weights)
    resampled = Resampled(out_of_fold[rows], part_of(every, rows), RESAMPLES_AT_FIT)
    return diagnose(resampled, class_weights)


def diagnose(resampled: Resampled, class_weights: Vector) -> Diagnostics:
    predictions, truth = resampled.predictions, resampled.truth
    weights = truth.once[:, 0].astype(np.float64)
    bins = _bins(*paired(predictions, truth), weights)
    line = zip(("slope", "intercept"), resampled.intervals(_calibration).tolist(), strict=True)
    calibration = tuple(Estimate(name, *found) for name, found in line)
    if truth.is_regression:
        return Diagnostics(bins=bins, calibration=calibration)
    sizes = np.bincount(truth.codes.astype(np.intp), minlength=len(class_weights))
    scores, cuts = {1: predictions[:, 0]}, None
    if len(sizes) > 2:
        commonest = np.sort(np.argsort(-sizes, kind="stable")[:MOST_CURVES])
        scores = {int(code): predictions[:, code] for code in commonest}
    else:
        cuts = _cuts(resampled, float(class_weights[0] / class_weights.sum()))
    return Diagnostics(
        rocs=tuple(
            Roc(code, _sensitivity(score, truth.codes == code, weights))
            for code, score in scores.items()
            if 0 < sizes[code] < len(predictions)
        ),
        bins=bins,
        calibration=(resampled.score(METRICS["brier"], class_weights), *calibration),
        class_rows=tuple(sizes.tolist()),
        cuts=cuts,
    )


def paired(predictions: Matrix, truth: Truth) -> tuple[Vector, Vector]:
    """Predicted and observed. With several classes: the top probability, and being right."""
    if predictions.shape[1] > 1:
        return predictions.max(axis=1), (predictions.argmax(axis=1) == truth.codes) * 1.0
    return predictions[:, 0], truth.codes


def _sensitivity(scores: Vector, positive: Mask, weights: Vector) -> Vector:
    ranks = np.unique(-scores, return_inverse=True)[1]
    true, false = (
        np.append(0, np.cumsum(np.bincount(ranks, own)) / own.sum())
        for own in (weights * positive, weights * ~positive)
    )
    return np.interp(np.linspace(0, 1, ROC_POINTS), false, true)


def effective_rows(weights: Vector) -> float:
    """How many rows of equal weight would give a mean as precise (Kish, 1965)."""
    return float(weights.sum() ** 2 / (np.square(weights).sum() or 1))


def _bins(predicted: Vector, observed: Vector, weights: Vector) -> PredictionGroups:
    n_bins = int(np.clip(len(predicted) // LEAST_ROWS_IN_BIN, 1, MOST_BINS))
    # Equal predictions share a bin, so the order of the rows plays no part.
    ranks = np.searchsorted(np.sort(predicted), predicted)
    bins = ranks * n_bins // max(len(predicted), 1)
    sizes = np.bincount(bins)
    shown = np.flatnonzero(sizes >= min(LEAST_ROWS_IN_BIN // 2, max(len(predicted), 2)))
    members = [bins == number for number in shown]

    def means(values: Vector) -> Vector:
        return np.bincount(bins, weights * values)[shown] / np.bincount(bins, weights)[shown]

    errors = observed - predicted
    return PredictionGroups(
        n_rows=np.rint([effective_rows(weights[rows]) for rows in members]).astype(int),
        predicted=means(predicted),
        observed=means(observed),
        spread=np.sqrt(np.maximum(means(errors**2) - means(errors) ** 2, 0)),
    )


def _calibration(predictions: Matrix, truth: Truth, weights: Matrix) -> Matrix:
    """(2, resamples): the slope of observed on predicted, and the intercept at a slope of 1.

    For classes both are of a logistic regression on the predicted log-odds.
    """
    x, observed = paired(predictions, truth)
    if not truth.is_regression:
        x = np.clip(x, 1e-9, 1 - 1e-9)
        x = np.log(x / (1 - x))
    ones = np.ones((len(x), 1))
    slope = _regressed(np.column_stack([x - x.mean(), ones]), 0 * x, observed, truth, weights)
    return np.array([slope[:, 0], _regressed(ones, x, observed, truth, weights)[:, 0]])


def _regressed(
    design: Matrix, offset: Vector, observed: Vector, truth: Truth, weights: Matrix
) -> Matrix:
    """(resamples, coefficients). NaN where there is no finite fit, as when no row is wrong."""
    width = design.shape[1]
    products = (design[:, :, None] * design[:, None]).reshape(len(design), -1)

    def step(fitted: Vector, weights: Matrix) -> Matrix:
        mean: Matrix = (design @ fitted + offset)[:, None]
        variance: Matrix = np.ones(1)
        if not truth.is_regression:
            mean = probabilities(mean)
            variance = mean * (1 - mean)
        curvature = (weights.T @ (variance * products)).reshape(-1, width, width)
        gradient = weights.T @ ((observed[:, None] - mean) * design)
        curvature[~(np.linalg.det(curvature) > 0)] = np.nan
        return np.linalg.solve(curvature, gradient[:, :, None])[:, :, 0]

    fitted: Vector = np.zeros(width)
    for _ in range(MOST_NEWTON_STEPS):
        change = step(fitted, truth.once)[0]
        size = np.abs(change).max()
        if truth.is_regression or not size > 1e-6:
            # From the fit to all entries, one Newton step all but reaches a resample's.
            return fitted + step(fitted, weights)
        fitted += change / max(size / 2, 1)  # longer steps overshoot
    return np.full((weights.shape[1], width), np.nan)


def _cuts(resampled: Resampled, own: float) -> Cuts:
    shares, truth = resampled.predictions[:, 0], resampled.truth
    prevalence = np.average(truth.codes, weights=truth.weights)
    low = max(prevalence / THRESHOLDS_REACH, shares.min())
    high = min(1 - (1 - prevalence) / THRESHOLDS_REACH, shares.max())
    useful = (low <= THRESHOLDS) & (high > THRESHOLDS) & ~np.isclose(THRESHOLDS, own)
    thresholds = np.sort(np.append(THRESHOLDS[useful], own))

    def parts(predictions: Matrix, truth: Truth, weights: Matrix) -> tuple[Matrix, Matrix]:
        above = predictions[:, 0] > thresholds[:, None]
        hits, flagged = (above * truth.codes) @ weights, (above * 1.0) @ weights
        missed, passed = (~above * truth.codes) @ weights, (~above * 1.0) @ weights
        cleared, alarms = passed - missed, flagged - hits
        return (
            np.concatenate([flagged, hits, cleared, hits, cleared]),
            np.concatenate([flagged + passed, hits + missed, cleared + alarms, flagged, passed]),
        )

    found = resampled.intervals(lambda *sample: np.divide(*parts(*sample)))
    # Resampling can't show errors that no row made.
    counts = parts(resampled.predictions, truth, np.ones((len(shares), 1)))[1][:, 0]
    unseen = UNSEEN_ERRORS / np.maximum(counts, UNSEEN_ERRORS)
    found[:, 1:] = np.column_stack(
        [np.minimum(found[:, 1], 1 - unseen), np.maximum(found[:, 2], unseen)]
    )
    return Cuts(thresholds, *found.clip(0, 1).reshape(5, -1, 3))
