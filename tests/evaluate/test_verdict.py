from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import norm

from missfit.auto.verdict import recommended
from missfit.evaluate import verdict
from missfit.evaluate.metrics import METRICS
from missfit.evaluate.truth import Truth
from missfit.evaluate.verdict import PairedGain, judge, paired_gain
from missfit.model.findings import Comparison
from tests.generated import make_sample

TRUTH = Truth.of(make_sample(n_rows=400))


def test_a_brier_gain_its_deviation_and_its_stake_are_the_textbook_ones():
    random = np.random.default_rng(0)
    sides = random.uniform(0.1, 0.9, (2, 400, 1))
    found = paired_gain(sides, TRUTH, METRICS["brier"], seed=0)
    differences = np.diff(np.square(sides - TRUTH.targets), axis=0)
    assert found.gain == pytest.approx(differences.mean())
    assert found.deviation == pytest.approx(differences.std() / 20, rel=0.12)
    assert found.stake == pytest.approx(np.square(sides[0] - sides[1]).mean(), rel=0.01)


def test_a_regressions_stake_is_the_squared_difference_over_the_variance():
    truth = Truth.of(make_sample("regression", 400))
    random = np.random.default_rng(0)
    first = 0.7 * truth.targets + 0.6 * random.normal(size=(400, 1))
    sides = np.array([first, first + 0.1 * random.normal(size=(400, 1))])
    variance = first.var() + np.square(truth.targets - first).mean()
    stake = paired_gain(sides, truth, METRICS["r2"], seed=0).stake
    assert stake == pytest.approx(0.01 / variance, rel=0.15)


def test_repeating_the_same_predictions_does_not_narrow_the_interval():
    sides = np.random.default_rng(0).uniform(size=(2, 400, 1))
    twice = replace(
        TRUTH,
        targets=np.tile(TRUTH.targets, (2, 1)),
        fold=np.repeat([0, 1], 400),
        unit=np.tile(TRUTH.unit, 2),
    )
    once = paired_gain(sides, TRUTH, METRICS["auc"], 0)
    assert paired_gain(np.tile(sides, (1, 2, 1)), twice, METRICS["auc"], 0)[:2] == pytest.approx(
        once[:2]
    )


def test_an_interval_is_that_of_the_posterior_on_a_grid(monkeypatch):
    monkeypatch.setattr(verdict, "REFIT_SPREAD", 0.0)
    monkeypatch.setattr(verdict, "LEAST_PRIOR", 0.0)
    grid = np.linspace(-0.2, 0.2, 40_001)
    density = norm.pdf(grid, 0, verdict.GAINS_SPREAD * 0.02) * norm.pdf(0.03, grid, 0.015)
    below = density.cumsum() / density.sum()
    (alone,) = judge([PairedGain(0.03, 0.015, 0.02)], 0.01, TRUTH)
    expected = np.interp([0.5, verdict.RISK, 1 - verdict.RISK], below, grid)
    np.testing.assert_allclose(alone[:3], expected, atol=2e-5)
    among_five = judge([PairedGain(0.03, 0.015, 0.02)] * 5, 0.01, TRUTH)[0]
    assert among_five.low == pytest.approx(np.interp(verdict.RISK / 5, below, grid), abs=2e-5)
    assert among_five.high == alone.high


@pytest.mark.parametrize(
    ("measured", "decision"),
    [
        (PairedGain(0.05, 0.005, 0.04), "worth it"),
        (PairedGain(0.009, 0.001, 0.005), "can't tell"),  # above zero, but under the margin
        (PairedGain(0.004, 0.0005, 0.003), "not worth it"),
        (PairedGain(0.01, 0.01, 0.001), "not worth it"),  # noisy, but the sides nearly agree
        (PairedGain(0.05, 0.05, 0.001), "can't tell"),  # too noisy for that to mean anything
        (PairedGain(0.02, 0.02, 0.03), "can't tell"),
    ],
)
def test_decisions(measured, decision):
    assert judge([measured], 0.01, TRUTH)[0].decision == decision


def test_a_handful_of_rows_settles_nothing():
    assert judge([PairedGain(0.05, 0.005, 0.04)], 0.01, TRUTH.head(19))[0].decision == "can't tell"


@pytest.mark.parametrize(
    ("ppca", "dae", "allowed", "expected"),
    [
        ((0.001, "can't tell"), (0.0, "not worth it"), "mean_mode ppca dae", "mean_mode"),
        ((0.009, "can't tell"), (0.0, "not worth it"), "mean_mode ppca dae", "ppca"),
        ((0.008, "not worth it"), (0.0, "not worth it"), "mean_mode ppca dae", "mean_mode"),
        ((0.02, "worth it"), (0.0201, "worth it"), "mean_mode ppca dae", "ppca"),
        ((0.03, "can't tell"), (0.02, "worth it"), "mean_mode ppca dae", "dae"),
        ((0.02, "worth it"), (-0.1, "not worth it"), "dae", "dae"),
    ],
)
def test_the_recommendation_weighs_gain_against_cost(ppca, dae, allowed, expected):
    lines = {"mean_mode": (0.0, "baseline"), "ppca": ppca, "dae": dae}
    found = [Comparison(name, gain, -1, 1, said, 0, 0, 0) for name, (gain, said) in lines.items()]
    assert recommended(found, allowed.split(), 0.01) == expected
