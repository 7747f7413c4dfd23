"""Summaries of out-of-fold predictions for the report. None of them holds a single row."""

import numpy as np

from missfit.arrays import Mask, Matrix, Sample, Vector
from missfit.model.findings import Diagnostics, PredictionGroups, Roc

ROC_POINTS = 101
MOST_BINS = 10
LEAST_ROWS_IN_BIN = 10
MOST_CURVES = 8


def diagnose(sample: Sample, out_of_fold: Matrix, importance: dict[str, float]) -> Diagnostics:
    """Summarise (rows, n_outputs) predictions, which are NaN where a row was never validated."""
    validated = ~np.isnan(out_of_fold).any(axis=1)
    y, predictions = sample.y[validated], out_of_fold[validated]
    if sample.task == "multiclass":
        sizes = np.bincount(y.astype(np.intp), minlength=sample.n_classes)
        commonest = np.sort(np.argsort(-sizes, kind="stable")[:MOST_CURVES])
        scores = {int(code): predictions[:, code] for code in commonest}
        bins = _bins(predictions.max(axis=1), (predictions.argmax(axis=1) == y) * 1.0)
    else:
        scores = {1: predictions[:, 0]} if sample.task == "binary" else {}
        bins = _bins(predictions[:, 0], y)
    return Diagnostics(
        rocs=tuple(
            Roc(code, _sensitivity(score, y == code))
            for code, score in scores.items()
            if 0 < np.sum(y == code) < len(y)
        ),
        bins=bins,
        importance={
            name: float(value) for name, value in sorted(importance.items(), key=lambda x: -x[1])
        },
    )


def _sensitivity(scores: Vector, positive: Mask) -> Vector:
    ranks = np.unique(-scores, return_inverse=True)[1]
    true, false = (
        np.append(0, np.cumsum(np.bincount(ranks, rows)) / rows.sum())
        for rows in (positive, ~positive)
    )
    return np.interp(np.linspace(0, 1, ROC_POINTS), false, true)


def _bins(predicted: Vector, observed: Vector) -> PredictionGroups:
    n_bins = int(np.clip(len(predicted) // LEAST_ROWS_IN_BIN, 1, MOST_BINS))
    # Equal predictions share a bin, so the order of the rows plays no part.
    ranks = np.searchsorted(np.sort(predicted), predicted)
    bins = ranks * n_bins // max(len(predicted), 1)
    sizes = np.bincount(bins)
    shown = np.flatnonzero(sizes >= min(LEAST_ROWS_IN_BIN // 2, max(len(predicted), 2)))
    members = [bins == number for number in shown]
    return PredictionGroups(
        n_rows=sizes[shown],
        predicted=np.array([predicted[rows].mean() for rows in members]),
        observed=np.array([observed[rows].mean() for rows in members]),
        spread=np.array([np.std(observed[rows] - predicted[rows]) for rows in members]),
    )
