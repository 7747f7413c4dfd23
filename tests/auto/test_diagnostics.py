import numpy as np
import pytest
from sklearn.calibration import calibration_curve
from sklearn.metrics import roc_auc_score

from missfit.arrays import Sample
from missfit.evaluate.diagnostics import diagnose
from missfit.model.folder import size_bytes


def labelled(y, n_classes):
    return Sample(np.zeros((len(y), 1)), np.zeros(1, int), y * 1.0, n_classes)


def test_binary_curves_match_scikit_learn_and_skip_unvalidated_rows():
    rng = np.random.default_rng(0)
    p = rng.random(1100)
    y = rng.random(1100) < p
    p[:100] = np.nan
    found = diagnose(labelled(y, 2), p[:, None], {"a": 0.1, "b": 0.3})
    (roc,) = found.rocs
    area = np.trapezoid(roc.sensitivity, dx=0.01)
    assert area == pytest.approx(roc_auc_score(y[100:], p[100:]), abs=0.003)
    observed, predicted = calibration_curve(y[100:], p[100:], n_bins=10, strategy="quantile")
    np.testing.assert_allclose([found.bins.observed, found.bins.predicted], [observed, predicted])
    assert list(found.importance) == ["b", "a"]


def test_tied_scores_give_the_diagonal_whatever_the_rows_order():
    found = diagnose(labelled(np.arange(100) < 50, 2), np.full((100, 1), 0.5), {})
    np.testing.assert_allclose(found.rocs[0].sensitivity, np.linspace(0, 1, 101))
    assert found.bins.observed.tolist() == [0.5]


def test_multiclass_has_a_curve_for_each_class_that_was_validated():
    y = np.arange(90) % 3
    found = diagnose(labelled(y, 4), np.eye(4)[y], {})
    assert [roc.class_code for roc in found.rocs] == [0, 1, 2]
    assert all(roc.sensitivity[0] == 1 for roc in found.rocs)


def test_residuals_are_summaries_that_do_not_grow_with_the_rows():
    rng = np.random.default_rng(0)
    predicted = rng.normal(size=20_000)
    y = predicted + rng.normal(1, 2, size=20_000)
    found = diagnose(labelled(y, 0), predicted[:, None], {})
    np.testing.assert_allclose(found.bins.observed - found.bins.predicted, 1, atol=0.15)
    np.testing.assert_allclose(found.bins.spread, 2, atol=0.15)
    assert size_bytes(found) < 1000
