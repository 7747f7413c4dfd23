from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import brentq
from scipy.special import expit, logit
from sklearn import metrics
from sklearn.calibration import calibration_curve
from sklearn.linear_model import LogisticRegression

from missfit.arrays import Sample
from missfit.evaluate import uncertainty
from missfit.evaluate.diagnostics import diagnose_out_of_fold
from missfit.evaluate.effects import gap_outcomes, main_effects
from missfit.model.folder import size_bytes
from missfit.tables import Schema


def diagnosed(y, n_classes, predictions, weights=None, units=None, threshold=0.5):
    sample = Sample(np.zeros((len(y), 1)), np.zeros(1, int), y * 1.0, n_classes, weights)
    cut = np.array([threshold, 1 - threshold]) if n_classes == 2 else np.ones(n_classes)
    units = np.arange(len(y)) if units is None else units
    return diagnose_out_of_fold(sample, predictions.reshape(len(y), -1), units, cut)


def too_sure(n_rows, seed=0):
    """Probabilities whose true slope is 0.5, their outcomes, and weights that favour events."""
    rng = np.random.default_rng(seed)
    log_odds = rng.normal(-0.5, 2, n_rows)
    y = rng.random(n_rows) < expit(0.5 * log_odds + 0.3)
    return expit(log_odds), y, rng.uniform(0.2, 2, n_rows) * (1 + y * (log_odds > 0))


def test_binary_curves_match_scikit_learn_and_skip_unvalidated_rows():
    p, y, _ = too_sure(1100)
    p[:100] = np.nan
    found = diagnosed(y, 2, p)
    area = np.trapezoid(found.rocs[0].sensitivity, dx=0.01)
    assert area == pytest.approx(metrics.roc_auc_score(y[100:], p[100:]), abs=0.003)
    observed, predicted = calibration_curve(y[100:], p[100:], n_bins=10, strategy="quantile")
    np.testing.assert_allclose([found.bins.observed, found.bins.predicted], [observed, predicted])
    assert found.class_rows == (1000 - y[100:].sum(), y[100:].sum())


def test_every_weighted_figure_matches_its_reference():
    p, y, w = too_sure(1000)
    found = diagnosed(y, 2, p, w, threshold=0.23)
    area = np.trapezoid(found.rocs[0].sensitivity, dx=0.01)
    assert area == pytest.approx(metrics.roc_auc_score(y, p, sample_weight=w), abs=0.003)
    middle = np.argsort(p)[500:600]
    assert found.bins.observed[5] == pytest.approx(np.average(y[middle], weights=w[middle]))
    line = LogisticRegression(C=np.inf, tol=1e-9).fit(logit(p)[:, None], y, sample_weight=w)
    assert [each.value for each in found.calibration] == pytest.approx(
        [
            metrics.brier_score_loss(y, p, sample_weight=w),
            line.coef_.item(),
            brentq(lambda shift: w @ (y - expit(logit(p) + shift)), -5, 5),
        ],
        abs=1e-4,
    )
    cuts = found.cuts
    assert 0.23 in cuts.thresholds
    for place, threshold in enumerate(cuts.thresholds):
        precisions, recalls, *_ = metrics.precision_recall_fscore_support(
            y, p > threshold, sample_weight=w
        )
        assert [rate[place, 0] for rate in list(vars(cuts).values())[1:]] == pytest.approx(
            [np.average(p > threshold, weights=w), *recalls[::-1], *precisions[::-1]], abs=1e-5
        )


def test_the_slopes_interval_holds_the_truth_when_each_subject_has_four_equal_rows():
    held = {"by subject": 0, "by row": 0}
    for seed in range(60):
        p, y, _ = (each.repeat(4) for each in too_sure(150, seed))
        for name, units in zip(held, (np.arange(600) // 4, None), strict=True):
            slope = diagnosed(y, 2, p, units=units).calibration[1]
            held[name] += slope.low < 0.5 < slope.high
    assert held["by subject"] >= 53 > held["by row"]


def test_resampling_a_part_of_many_rows_gives_the_same_widths(monkeypatch):
    p, y, _ = too_sure(8000)
    whole = diagnosed(y, 2, p).calibration
    monkeypatch.setattr(uncertainty, "MOST_RESAMPLED_ENTRIES", 1000)
    for full, quick in zip(whole, diagnosed(y, 2, p).calibration, strict=True):
        assert quick.value == full.value
        assert quick.high - quick.low == pytest.approx(full.high - full.low, rel=0.25)


def test_a_model_without_errors_has_no_slope_and_no_certain_sensitivity():
    y = np.arange(60) < 30
    found = diagnosed(y, 2, np.where(y, 0.9, 0.1))
    assert np.isnan(found.calibration[1].value)
    np.testing.assert_allclose(found.cuts.sensitivity[-1], [1, 0.9, 1])


def test_tied_scores_give_the_diagonal_whatever_the_rows_order():
    found = diagnosed(np.arange(100) < 50, 2, np.full(100, 0.5))
    np.testing.assert_allclose(found.rocs[0].sensitivity, np.linspace(0, 1, 101))
    assert found.bins.observed.tolist() == [0.5]


def test_multiclass_has_a_curve_for_each_class_that_was_validated():
    y = np.arange(90) % 3
    found = diagnosed(y, 4, np.eye(4)[y])
    assert [roc.class_code for roc in found.rocs] == [0, 1, 2]
    assert all(roc.sensitivity[0] == 1 for roc in found.rocs)


def test_residuals_are_summaries_that_do_not_grow_with_the_rows():
    rng = np.random.default_rng(0)
    predicted = rng.normal(size=20_000)
    y = predicted + rng.normal(1, 2, size=20_000)
    found = diagnosed(y, 0, predicted)
    np.testing.assert_allclose(found.bins.observed - found.bins.predicted, 1, atol=0.15)
    np.testing.assert_allclose(found.bins.spread, 2, atol=0.15)
    line = [np.polyfit(predicted, y, 1)[0], np.mean(y - predicted)]
    assert [each.value for each in found.calibration] == pytest.approx(line)
    assert size_bytes(found) < 1500


@pytest.fixture
def wards():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(200, 2)), columns=["dose", "nearly whole"])
    table["ward"] = ["east"] * 120 + ["west"] * 78 + ["attic"] * 2
    table.loc[::4, "dose"] = table.loc[:3, "nearly whole"] = np.nan
    schema = Schema.infer(table)
    y, weights = rng.normal(size=200), rng.uniform(0.5, 1.5, 200)
    return schema, Sample(schema.encode(table), schema.levels, y, 0, weights)


def test_outcomes_by_gap_are_weighted_means_of_five_rows_or_more(wards):
    schema, sample = wards
    found, gaps = gap_outcomes(sample, schema), np.arange(200) % 4 == 0
    assert (found.names, found.n_gaps.tolist()) == (("dose",), [50])
    for mean, rows in ((found.with_gap, gaps), (found.without_gap, ~gaps)):
        assert mean == pytest.approx(np.average(sample.y[rows], weights=sample.weights[rows]))
    assert gap_outcomes(replace(sample, X=np.nan_to_num(sample.X)), schema).names == ()


def test_effects_recover_a_known_function_and_show_no_rare_level_or_id(wards):
    schema, sample = wards
    an_id = SimpleNamespace(name="nearly whole", role="row id", read_as_text=False)
    west = schema.columns[2].levels.index("west")
    model = SimpleNamespace(
        schema=schema,
        n_outputs=1,
        findings=SimpleNamespace(screening=SimpleNamespace(columns=[an_id], subject_ids=())),
        outputs_of_matrix=lambda X: np.nan_to_num(X[:, :1] ** 2, nan=9) + 3 * (X[:, 2:] == west),
    )
    dose, ward = main_effects(model, sample, ["dose", "nearly whole", "ward"])
    assert np.isnan(dose.values[-1])
    assert np.ptp(dose.predicted - np.nan_to_num(dose.values**2, nan=9)) < 1e-9
    assert [schema.columns[2].levels[int(code)] for code in ward.values] == ["east", "west"]
    assert np.diff(ward.predicted) == pytest.approx(3)
