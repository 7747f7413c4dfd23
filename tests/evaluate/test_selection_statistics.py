from itertools import permutations

import numpy as np
import pytest
from scipy.optimize import minimize
from sklearn.metrics import accuracy_score, balanced_accuracy_score, f1_score, roc_auc_score

from missfit.arrays import Sample
from missfit.evaluate.bootstrap import (
    RESAMPLES,
    Bootstrap,
    estimate_of,
    hopeless,
    of_other_settings,
    preference,
    ranking,
)
from missfit.evaluate.calibration import Calibrator
from missfit.evaluate.ensemble import SHRINKAGE_ROWS, blend, blend_calibrations, blended
from missfit.evaluate.metrics import METRICS
from missfit.evaluate.truth import Truth
from missfit.model.predictors import every_class, log_loss, probabilities
from tests.generated import make_sample

AUC, R2 = METRICS["auc"], METRICS["r2"]
TRUTH = Truth.of(make_sample())


def models(skills, task="binary", n_rows=200, seed=0):
    truth = Truth.of(make_sample(task, n_rows))
    noise = np.random.default_rng(seed).normal(size=(len(skills), n_rows, 1))
    return np.array(skills)[:, None, None] * truth.targets + noise, truth


def test_bbc_equals_the_plain_loop():
    scores, truth = models([0.5, 0.6, 0.7])
    found = Bootstrap(scores, truth, AUC, seed=0).of_winner()
    for merit, counts in zip(found[:10], truth.resamples(RESAMPLES, 0).T, strict=False):
        winner = max(scores, key=lambda s: roc_auc_score(truth.codes, s, sample_weight=counts))
        assert merit == pytest.approx(roc_auc_score(truth.codes[counts == 0], winner[counts == 0]))


def test_a_model_that_was_never_wrong_is_not_certain_to_be_perfect():
    scores, truth = models([100])
    estimate = estimate_of(AUC, Bootstrap(scores, truth, AUC, seed=0).of_winner(), truth)
    assert (estimate.low, estimate.value, estimate.high) == (1 - 3 / 100, 1, 1)


@pytest.mark.parametrize("sizes", [(190, 10), (10, 190), (12, 150, 38)], ids=str)
@pytest.mark.parametrize("name", ["auc", "accuracy", "balanced_accuracy", "f1"])
def test_the_interval_allows_for_the_three_errors_that_would_cost_most(name, sizes):
    y = np.repeat(np.arange(len(sizes)), sizes)
    reference = {
        "auc": lambda scores: roc_auc_score(np.eye(len(sizes))[y], scores),
        "accuracy": lambda scores: accuracy_score(y, scores.argmax(axis=1)),
        "balanced_accuracy": lambda scores: balanced_accuracy_score(y, scores.argmax(axis=1)),
        "f1": lambda scores: f1_score(
            y, scores.argmax(axis=1), average="macro" if sizes[2:] else "binary"
        ),
    }[name]
    spoilt = []
    for true, given in permutations(range(len(sizes)), 2):
        scores, wrong = np.eye(len(sizes))[y], np.flatnonzero(y == true)[:3]
        scores[wrong] = 2
        scores[wrong, true], scores[wrong, given] = -1, 3
        spoilt.append(reference(scores))
    truth = Truth.of(Sample(np.empty((200, 0)), np.empty(0), y * 1.0, len(sizes)))
    assert estimate_of(METRICS[name], np.ones(9), truth).low == pytest.approx(min(spoilt))


def test_dropping_spares_each_groups_leader_and_waits_for_enough_rows():
    scores, truth = models([3, 2.9, 0, 0])
    group = np.array([0, 0, 0, 1])
    setting = np.zeros(4, int)
    assert hopeless(scores, truth, AUC, group, setting, 0).tolist() == [False, False, True, False]
    assert not hopeless(scores[:, :40], truth.head(40), AUC, group, setting, 0).any()


def test_another_imputer_setting_is_dropped_only_where_it_can_gain_nothing():
    scores, truth = models([3, 2.9, 1, 2])
    scores = scores[[0, 0, 0, 1, 2, 2, 3]]
    group, setting = np.array([0, 0, 0, 0, 1, 2, 2]), np.array([0, 0, 1, 1, 1, 0, 1])
    # Of two copies of the best, only the other setting's goes. A close rival stays, as does one
    # that is alone in its group, and one that leads it.
    assert np.flatnonzero(hopeless(scores, truth, AUC, group, setting, 0)).tolist() == [2, 5]


def test_each_group_keeps_its_own_leaders_setting_for_the_repeats():
    scores, truth = models([3, 0, 1, 0, 2, 0])
    group, setting = np.array([0, 0, 0, 1, 1, 1]), np.array([0, 0, 1, 0, 1, 1])
    assert np.flatnonzero(of_other_settings(scores, truth, AUC, group, setting)).tolist() == [2, 3]


def test_a_near_tie_goes_to_the_most_typical_model():
    scores, truth = models([1.5, 0])
    quirks = np.random.default_rng(0).normal(size=(40, *scores[0].shape)) * 0.3
    quirks[7] = 0
    # The plain model, with others that are luckier than it by no more than chance.
    merits = ranking(scores[0] + quirks, truth, AUC)[1]
    lucky = np.flatnonzero((merits > merits[7]) & (merits < merits[7] + 0.002))
    tied = np.stack([scores[1], *(scores[0] + quirks[lucky]), scores[0]])
    assert len(lucky) > 1
    assert ranking(tied, truth, AUC)[0][-2:].tolist() == [len(tied) - 1, 0]
    assert preference(tied, truth, AUC, 0)[[0, -1]].tolist() == [len(tied) - 1, 0]


def test_a_clear_lead_is_no_near_tie():
    scores, truth = models([1.5, 1.5, 1.5, 4])
    assert preference(scores, truth, AUC, 0)[0] == 3


def test_the_surer_of_two_perfect_models_ranks_first():
    scores, truth = models([0, 8, 100])
    order, merits = ranking(scores, truth, AUC)
    assert merits[1] == merits[2] == 1
    assert order.tolist() == [2, 1, 0]


def test_blend_weights_solve_their_constrained_problem():
    scores, truth = models([1, 0.9, 0.8, -2], "regression")
    errors = (scores - truth.targets)[:, :, 0]
    penalty = SHRINKAGE_ROWS / 200 * np.square(errors).mean(axis=1).min()
    expected = minimize(
        lambda w: np.square(w @ errors).mean() + penalty * w @ w,
        np.full(4, 0.25),
        bounds=[(0, 1)] * 4,
        constraints={"type": "eq", "fun": lambda w: w.sum() - 1},
        tol=1e-12,
    )
    found = blend(scores, truth, R2, seed=0)
    np.testing.assert_allclose(found.weights, expected.x, atol=1e-4)


def test_blending_noise_is_not_mistaken_for_skill():
    estimates, apparent = [], []
    for seed in range(8):
        scores, truth = models([0] * 40, seed=seed)
        found = blend(scores, truth, AUC, seed)
        estimates.append(estimate_of(AUC, found.out_of_bag, truth).value)
        apparent.append(AUC.score(np.tensordot(found.weights, scores, 1), truth))
    assert np.mean(estimates) == pytest.approx(0.5, abs=0.025)
    assert np.mean(apparent) > 0.6


@pytest.mark.parametrize("n_classes", [2, 4])
def test_weights_of_log_odds_have_the_least_penalised_log_loss(n_classes):
    random = np.random.default_rng(0)
    y = random.integers(n_classes, size=400).astype(float)
    truth = Truth.of(Sample(np.empty((400, 0)), np.empty(0, int), y, n_classes))
    skills = np.array([1.2, 1.0, 0.7, -1.0])[:, None, None]
    scores = skills * truth.targets + random.normal(size=(4, *truth.targets.shape))
    calibrator = Calibrator(scores, truth)
    members, targets = calibrator.scores() - calibrator.usual, every_class(calibrator.softened)

    def loss(w):
        shares = every_class(probabilities(np.tensordot(w, members, 1) + calibrator.usual))
        prior = SHRINKAGE_ROWS * np.square(w - w.mean()).sum() + (w.sum() - 1) ** 2
        return prior / 2 - (targets * np.log(shares)).sum()

    expected = minimize(loss, np.full(4, 0.25), bounds=[(0, None)] * 4, tol=1e-12).x
    weights = blend(scores, truth, AUC, seed=0).weights
    np.testing.assert_allclose(weights, expected / expected.sum(), atol=1e-3)

    # Independent members together know more than their mean says, and calibration makes up for it.
    together = blended(scores, weights, blend_calibrations(scores, weights, truth), truth)
    plain = probabilities(np.tensordot(weights, calibrator.scores(), 1))
    assert log_loss(together, truth.targets).mean() < 0.97 * log_loss(plain, truth.targets).mean()
