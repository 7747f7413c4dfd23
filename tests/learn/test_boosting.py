"""Our boosting against scikit-learn's, and against slow obvious sums."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from sklearn.metrics import log_loss

from missfit.errors import MissfitError
from missfit.learn.boosting import Boosting
from missfit.model import predictors
from missfit.trees.boosting import BinnedRows

EXACT = Boosting(rounds=15, leaves=6, min_leaf=1, column_share=1, row_share=1, bins=255)


def table(task, n_rows=600, gaps=0.15, seed=0):
    random = np.random.default_rng(seed)
    X = random.normal(size=(n_rows, 11)).round(1)
    signal = X[:, 0] + X[:, 1] * X[:, 9] + np.abs(X[:, 10]) + random.normal(size=n_rows) / 2
    X[random.random(X.shape) < gaps] = np.nan
    if task == "multiclass":
        return X, np.eye(4)[np.digitize(signal, [-0.5, 0.5, 1.5])]
    return X, (signal if task == "regression" else (signal > 0.7) * 1.0)[:, None]


def row_losses(scores, targets, task):
    if task == "regression":
        return np.square(scores - targets)[:, 0]
    return predictors.log_loss(predictors.probabilities(scores), targets)


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("gaps", [0.0, 0.15])
@pytest.mark.parametrize("task", ["regression", "binary"])
def test_without_sampling_it_grows_the_trees_of_scikit_learn(task, gaps, weighted):
    X, targets = table(task, gaps=gaps)
    weights = np.random.default_rng(1).uniform(0.7, 1.3, len(X)) if weighted else None
    kind = HistGradientBoostingRegressor if task == "regression" else HistGradientBoostingClassifier
    reference = kind(max_iter=15, max_leaf_nodes=6, min_samples_leaf=1, l2_regularization=1)
    reference.fit(X, targets[:, 0], weights)
    expected = getattr(reference, "decision_function", reference.predict)(X)
    trees = EXACT.train_on(BinnedRows.of(X, targets, task, weights), 0).trees()
    np.testing.assert_allclose(trees.scores(X)[:, 0], expected, atol=1e-4)


def test_a_multiclass_leaf_takes_a_newton_step_for_each_class_on_all_its_rows():
    X, targets = table("multiclass")
    setting = Boosting(rounds=2, leaves=5, row_share=0.4, rate=0.3, l2=2)
    booster = setting.train_on(BinnedRows.of(X, targets, "multiclass"), 0)
    shares = predictors.probabilities(booster.trees(0, 4).scores(X))
    steps = booster.trees(4, 5).scores(X)
    leaves = np.unique(steps, axis=0)
    assert len(leaves) == 5
    for leaf in leaves:
        own = (steps == leaf).all(axis=1)
        slope, curve = (targets - shares)[own].sum(0), (shares * (1 - shares))[own].sum(0)
        np.testing.assert_allclose(leaf, 0.3 * slope / (curve + 2), atol=1e-5)


def test_with_several_classes_it_is_as_accurate_as_a_tree_for_each():
    (X, targets), (new, truth) = table("multiclass", 1500), table("multiclass", 3000, seed=1)
    reference = HistGradientBoostingClassifier(max_iter=50, max_leaf_nodes=8, l2_regularization=1)
    theirs = reference.fit(X, targets.argmax(1)).predict_proba(new)
    booster = Boosting(rounds=50, leaves=8).train_on(BinnedRows.of(X, targets, "multiclass"), 0)
    ours = predictors.probabilities(booster.trees().scores(new))
    assert log_loss(truth, ours) < 1.02 * log_loss(truth, theirs)


@given(
    task=st.sampled_from(["regression", "binary", "multiclass"]),
    n_rows=st.integers(1, 300),
    gaps=st.sampled_from([0.0, 0.3, 1.0]),
    setting=st.builds(
        Boosting,
        rounds=st.just(8),
        leaves=st.integers(2, 400),
        min_leaf=st.integers(1, 5),
        column_share=st.floats(0.01, 1),
        row_share=st.floats(0.01, 1),
        l2=st.sampled_from([0.5, 5.0]),
        bins=st.integers(2, 1000),
        random_cuts=st.booleans(),
        together=st.sampled_from([1, 4]),
    ),
)
def test_the_saved_trees_predict_what_training_saw(task, n_rows, gaps, setting):
    X, targets = table(task, n_rows, gaps)
    X[:, 2] = np.random.default_rng(0).normal(size=n_rows)  # more values than bins
    booster = setting.train_on(BinnedRows.of(X, targets, task), 0)
    trees = booster.trees()
    trees.check()
    expected = row_losses(trees.scores(X), targets, task)
    np.testing.assert_allclose(booster.losses(np.arange(n_rows)), expected, rtol=1e-3, atol=1e-4)


@pytest.mark.parametrize("task", ["regression", "multiclass"])
def test_threads_change_nothing(task):
    X, targets = table(task)
    rows, setting = BinnedRows.of(X, targets, task), Boosting(rounds=12, together=4)
    one, three = (setting.train_on(rows, 0, threads=n).trees().scores(X) for n in (1, 3))
    np.testing.assert_array_equal(one, three)


def test_watched_rows_decide_the_length_and_nothing_else():
    X, targets = table("regression")
    watched, setting = np.arange(len(X)) < 100, Boosting(rounds=500, rate=0.3)
    stopped = setting.train_on(BinnedRows.of(X, targets, "regression"), 0, watched)
    assert stopped.n_trees < 100
    targets[watched] = 1e3
    unwatched = BinnedRows.of(X, targets, "regression", 1.0 * ~watched)
    again = replace(setting, rounds=stopped.n_trees).train_on(unwatched, 0)
    np.testing.assert_array_equal(stopped.trees().scores(X), again.trees().scores(X))


def test_merged_bins_start_at_random_so_that_every_cut_can_be_found():
    X = np.arange(200.0).repeat(3)[:, None]
    setting = Boosting(rounds=300, leaves=2, bins=8, rate=0.5, row_share=1)
    scores = setting.train_on(BinnedRows.of(X, 1.0 * (X > 77), "regression"), 0).trees().scores(X)
    assert ((scores > 0.5) == (X > 77)).all()


def test_a_columns_gain_is_the_fall_in_squared_error():
    X, targets = table("regression")
    setting = replace(EXACT, rounds=1, rate=1.0, l2=0.0)
    booster = setting.train_on(BinnedRows.of(X, targets, "regression"), 0)
    fall = targets.var() * len(X) - np.square(booster.trees().scores(X) - targets).sum()
    assert booster.gains().sum() == pytest.approx(fall, rel=1e-3)
    assert booster.gains().argmax() == 0


def test_classes_that_can_be_parted_are_parted_without_overshooting():
    X = np.arange(60.0)[:, None]
    for task, targets in (
        ("binary", 1.0 * (X > 3)),
        ("multiclass", np.eye(5)[np.arange(60) // 20]),
    ):
        setting = Boosting(rounds=500, rate=1.0, l2=0, min_leaf=1)
        scores = setting.train_on(BinnedRows.of(X, targets, task), 0).trees().scores(X)
        assert row_losses(scores, targets, task).max() < 0.01


@pytest.mark.parametrize("wrong", [{"leaves": 1}, {"rate": 0}, {"column_share": 2}, {"bins": 1}])
def test_a_setting_out_of_range_is_refused(wrong):
    with pytest.raises(MissfitError, match="Boosting's"):
        Boosting(**wrong)
