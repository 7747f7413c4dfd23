from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.ensemble import ExtraTreesRegressor, RandomForestRegressor
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from missfit.trees import growing
from missfit.trees.binning import Bins
from missfit.trees.growing import UNLIMITED, grow_forest
from missfit.trees.kernel import Growth


def grow(X, targets, *, levels=None, n_trees=1, n_threads=1, **growth):
    settings = Growth(X.shape[1], 1, UNLIMITED, UNLIMITED, 0, False)._replace(**growth)
    return grow_forest(
        Bins.of(X, np.zeros(X.shape[1], int) if levels is None else np.array(levels)),
        targets.reshape(len(X), -1),
        rows=np.arange(len(X)),
        columns=np.arange(X.shape[1]),
        n_trees=n_trees,
        growth=settings,
        seed=0,
        n_threads=n_threads,
    )[0]


def wavy(n_rows, seed, gaps=0.0):
    random = np.random.default_rng(seed)
    X = random.normal(size=(n_rows, 5))
    y = np.sin(2 * X[:, 0]) + X[:, 1] * X[:, 2] + 0.1 * random.normal(size=n_rows)
    return np.where(random.random(X.shape) < gaps, np.nan, X), y


@given(st.integers(0, 1000), st.sampled_from([0.0, 0.2]), st.integers(1, 8), st.integers(2, 12))
def test_a_tree_equals_scikit_learns(seed, gaps, min_leaf, leaves):
    X, y = wavy(240, seed, gaps)
    ours = grow(X, y, min_leaf=min_leaf, max_leaves=leaves, max_depth=5)
    theirs = DecisionTreeRegressor(min_samples_leaf=min_leaf, max_leaf_nodes=leaves, max_depth=5)
    np.testing.assert_allclose(ours.scores(X)[:, 0], theirs.fit(X, y).predict(X), atol=1e-5)


def test_one_hot_targets_give_the_gini_tree():
    X, y = wavy(240, 1)
    classes = np.digitize(y, [-0.5, 0.5])
    ours = grow(X, np.eye(3)[classes], max_depth=2)
    theirs = DecisionTreeClassifier(max_depth=2).fit(X, classes)
    np.testing.assert_allclose(ours.scores(X), theirs.predict_proba(X), atol=1e-6)


@pytest.mark.parametrize("gaps", [0.0, 0.15])
@pytest.mark.parametrize("reference", [RandomForestRegressor, ExtraTreesRegressor])
def test_a_forest_is_as_good_as_scikit_learns(reference, gaps):
    (X, y), (X_new, y_new) = wavy(600, 0, gaps), wavy(1500, 1, gaps)
    extra = reference is ExtraTreesRegressor
    ours = grow(X, y, n_trees=100, n_candidates=2, n_draws=0 if extra else 600, random_cuts=extra)
    theirs = reference(100, max_features=2, random_state=0).fit(X, y)
    error = np.mean((ours.scores(X_new)[:, 0] - y_new) ** 2)
    assert error < 1.08 * np.mean((theirs.predict(X_new) - y_new) ** 2)


def test_a_category_is_split_by_one_level():
    X = np.arange(40.0)[:, None] % 5
    trees = grow(X, 1.0 * (X[:, 0] == 2), levels=[5], max_leaves=2)
    assert trees.scores(np.arange(6.0)[:, None])[:, 0].tolist() == [0, 0, 1, 0, 0, 0]


def test_a_long_tail_keeps_its_resolution():
    X = np.random.default_rng(0).lognormal(sigma=2, size=(5000, 1))
    assert np.mean((grow(X, X).scores(X) - X) ** 2) < 1e-3 * X.var()


def test_threads_and_batches_leave_the_forest_alone(monkeypatch):
    X, y = wavy(200, 0)
    alone = grow(X, y, n_trees=9, n_candidates=2, n_draws=200)
    monkeypatch.setattr(growing, "WORK_PER_CALL", 1000)
    split = grow(X, y, n_trees=9, n_candidates=2, n_draws=200, n_threads=2)
    split.check()
    np.testing.assert_array_equal(alone.scores(X), split.scores(X))


@pytest.mark.parametrize(
    ("field", "value"),
    [("child", 0), ("child", 10**6), ("feature", 5), ("roots", -1), ("first_output", 1)],
)
def test_check_refuses_what_would_send_the_kernel_astray(field, value):
    trees = grow(*wavy(50, 0))
    damaged = getattr(trees, field).copy()
    damaged[0] = value
    with pytest.raises(ValueError, match="out of range"):
        replace(trees, **{field: damaged}).check()


@pytest.mark.parametrize("n_rows", [200, 100_000])
def test_an_outlying_target_leaves_the_others_their_splits(n_rows):
    X = np.append(np.arange(n_rows) % 4, 4.0)[:, None]
    y = np.append(X[:-1, 0], 1e12)
    np.testing.assert_allclose(grow(X, y).scores(X)[:, 0], y)


def test_columns_that_are_constant_in_a_node_are_used_elsewhere():
    X = 1.0 * (np.random.default_rng(0).random((300, 150)) < 0.03)
    y = X @ np.arange(150.0)
    trees = grow(X, y, n_trees=3, n_candidates=2)
    np.testing.assert_allclose(trees.scores(X)[:, 0], y, atol=1e-3)


@given(
    seed=st.integers(0, 1000),
    n_rows=st.sampled_from([5, 40, 700]),
    n_outputs=st.sampled_from([1, 3]),
    min_leaf=st.integers(1, 4),
    leaves=st.sampled_from([12, UNLIMITED]),
)
def test_the_dense_search_grows_the_general_ones_trees(seed, n_rows, n_outputs, min_leaf, leaves):
    random = np.random.default_rng(seed)
    X = random.integers([2, 9, 17, 70, 10_000, 2, 5, 40, 1, 30], size=(n_rows, 10)).astype(float)
    X[random.random(n_rows) < 0.2, -1] = np.nan
    targets = np.eye(3)[random.integers(3, size=n_rows), :n_outputs]
    targets += seed % 2 * X[:, [4]] / 1e4
    settings = {"n_candidates": 3, "min_leaf": min_leaf, "max_leaves": leaves, "n_draws": n_rows}
    settings |= {"levels": [0, 0, 0, 0, 0, 2, 5, 40, 0, 0], "n_trees": 3}
    dense = grow(X, targets, **settings)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(growing, "_dense_bins", lambda bins, growth: np.zeros(10, np.int64))
        np.testing.assert_equal(vars(dense), vars(grow(X, targets, **settings)))
