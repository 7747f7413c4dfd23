from functools import partial

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics
from sklearn.linear_model import LogisticRegression

from missfit.errors import MissfitError
from missfit.evaluate.calibration import Calibrator, tuned_class_weights
from missfit.evaluate.metrics import METRICS, metric_for
from missfit.evaluate.truth import Truth
from missfit.model.predictors import decide, every_class, probabilities
from tests.generated import make_sample

OF_PROBABILITIES = {
    "auc": partial(metrics.roc_auc_score, multi_class="ovr"),
    "average_precision": metrics.average_precision_score,
    "log_loss": metrics.log_loss,
    "brier": metrics.brier_score_loss,
    "r2": metrics.r2_score,
    "rmse": metrics.root_mean_squared_error,
    "mae": metrics.mean_absolute_error,
}
OF_CLASSES = {
    "accuracy": metrics.accuracy_score,
    "balanced_accuracy": metrics.balanced_accuracy_score,
    "f1": metrics.f1_score,
}


def noisy_scores(task, n_rows=90, seed=0):
    truth = Truth.of(make_sample(task, n_rows, seed=seed))
    return truth, truth.targets + np.random.default_rng(seed).normal(size=truth.targets.shape)


@pytest.mark.parametrize(
    ("name", "task"), [(name, task) for name, metric in METRICS.items() for task in metric.tasks]
)
def test_a_weight_vector_scores_as_the_resampled_rows_do(name, task):
    truth, scores = noisy_scores(task)
    predictions = scores if task == "regression" else probabilities(scores.round(1))
    weights, even = truth.resamples(3, seed=0), np.ones(max(2, scores.shape[1]))
    found = METRICS[name].sign * METRICS[name].merit(predictions[None], truth, weights, even)[0]
    for value, counts in zip(found, weights.T, strict=True):
        rows = np.repeat(np.arange(len(counts)), counts.astype(int))
        if name in OF_CLASSES:
            macro = {"average": "macro"} if (name, task) == ("f1", "multiclass") else {}
            classes = every_class(predictions[rows]).argmax(axis=1)
            expected = OF_CLASSES[name](truth.codes[rows], classes, **macro)
        else:
            expected = OF_PROBABILITIES[name](truth.codes[rows], predictions[rows].squeeze())
        assert value == pytest.approx(expected, rel=1e-5)


@given(st.integers(0, 1000))
def test_auc_counts_only_pairs_within_a_fold(seed):
    random = np.random.default_rng(seed)
    y, scores = random.integers(2, size=40), random.integers(5, size=40) * 1.0
    fold = np.sort(random.integers(4, size=40))
    pairs = (y[:, None] > y) & (fold[:, None] == fold)
    expected = (np.sign(scores[:, None] - scores)[pairs].mean() + 1) / 2
    truth = Truth(y[:, None] * 1.0, False, fold, np.arange(40))
    assert METRICS["auc"].score((scores + 10 * fold)[:, None], truth) == pytest.approx(expected)


def test_a_units_entries_are_resampled_together():
    unit = np.array([7, 3, 7, 5, 3, 9])
    weights = Truth(np.zeros((6, 1)), False, np.zeros(6, int), unit).resamples(50, seed=0)
    np.testing.assert_array_equal(weights[[0, 1]], weights[[2, 4]])
    assert (weights[[0, 1, 3, 5]].sum(axis=0) == 4).all()


def test_calibration_is_logistic_regression_on_the_score():
    truth, scores = noisy_scores("binary", 2000)
    calibrator = Calibrator(50 * scores[None] + 3, truth)
    for weights in (None, truth.resamples(1, seed=0)[:, 0]):
        reference = LogisticRegression(C=1e6).fit(scores, truth.codes, sample_weight=weights)
        expected = reference.predict_proba(scores)[:, 1:]
        np.testing.assert_allclose(
            probabilities(calibrator.scores(weights))[0], expected, atol=5e-3
        )


@pytest.mark.parametrize("task", ["binary", "multiclass"])
def test_calibration_undoes_a_wrong_scale_and_survives_a_perfect_model(task):
    truth, scores = noisy_scores(task, 3000)
    models = np.stack([7 * scores, truth.targets, -scores])
    calibrator = Calibrator(models, truth)
    slope, offset = calibrator.affine(0)
    assert 7 * slope == pytest.approx(1, abs=0.1)  # unit shifts of unit noise
    shares = calibrator.predictions()
    np.testing.assert_allclose(probabilities(slope * models[0] + offset), shares[0])
    np.testing.assert_allclose(shares[1], truth.targets, atol=5e-3)
    assert calibrator.affine(2)[0] > 0


@pytest.mark.parametrize("name", OF_CLASSES)
def test_the_tuned_threshold_is_as_good_as_the_best_one(name):
    random = np.random.default_rng(0)
    shares = random.beta(1, 5, size=(20_000, 1))
    y = random.random(len(shares)) < shares[:, 0]
    best = max(OF_CLASSES[name](y, shares[:, 0] > cut) for cut in np.linspace(0.05, 0.7, 14))
    assert OF_CLASSES[name](y, decide(shares, tuned_class_weights(shares, name))) > best - 0.005


def test_a_metric_that_does_not_fit_is_refused():
    with pytest.raises(MissfitError, match=r"doesn't fit a regression target.*r2, rmse, mae"):
        metric_for("regression", "auc")
    with pytest.raises(MissfitError, match="Did you mean 'auc'"):
        metric_for("binary", "AUC")
