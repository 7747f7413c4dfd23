"""What the efforts add on long tables: early stopping, derived columns and the network."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import torch
from sklearn import linear_model
from sklearn.decomposition import PCA
from sklearn.metrics import r2_score

from missfit.arrays import Sample
from missfit.learn.boosting import Boosting
from missfit.learn.derived import PROJECTIONS_PENALTY
from missfit.learn.design import Design
from missfit.learn.network import Network
from missfit.model.derived import Combinations, Crosses, Projections
from missfit.model.features import PRIOR_ROWS
from missfit.networks import supervised
from missfit.search.training_set import TrainingSet
from tests.generated import make_sample

RANDOM = np.random.default_rng(0)


def step_of(design, kind):
    return next(step for step in design.features.derived if isinstance(step, kind))


def test_boosting_stops_soon_on_noise_and_late_on_signal():
    sample, setting = (
        make_sample("regression", 1000),
        Boosting(rounds=600, rate=0.03, leaves=4, stops_early=True),
    )
    lessons = []
    for y in (RANDOM.normal(size=1000), sample.y):
        design = Design(replace(sample, y=y), "ordinal", 0)
        (scores,) = Boosting.validate([setting], design, design.X)
        np.testing.assert_allclose(scores, setting.fit(design).scores(design.X), atol=1e-5)
        lessons.append(design.lessons[setting])
    assert lessons[0] < 100 < 200 < lessons[1]
    taught = replace(setting, finer=2).taught([100, 200])
    assert (taught.rounds, taught.rate, taught.stops_early) == (360, 0.015, False)


def test_a_subjects_rows_are_watched_together():
    sample = replace(make_sample(n_rows=400), groups=np.arange(400) // 4)
    watched = Design(sample, "ordinal", 0).watched.reshape(-1, 4)
    assert (watched.all(axis=1) == watched.any(axis=1)).all()
    assert 0.08 < watched.mean() < 0.16


def test_combinations_are_in_the_columns_own_units():
    X = RANDOM.uniform([10, 100], [20, 300], (300, 2))
    training = TrainingSet(Sample(X, np.zeros(2, int), X[:, 0] / X[:, 1], 0), None, fenced=False)
    step = step_of(Design(training.sample, "derived", 0), Combinations)
    left, right = X[:, step.columns].T
    expected = np.column_stack([left / right, left * right, left - right])
    np.testing.assert_allclose(step.apply(training.sample.X)[:, :3], expected)


def test_a_cross_is_a_smoothed_group_mean_that_hides_a_rows_own_target():
    X = RANDOM.integers(14, size=(600, 2)) * 1.0
    y = RANDOM.normal(size=600)
    design = Design(Sample(X, np.array([14, 14]), y, 0), "derived", 0)
    groups = pd.Series((y - y.mean()) / y.std()).groupby([X[:, 0], X[:, 1]])
    sizes = groups.transform("size")
    expected = (sizes > 1) * groups.transform("sum") / (sizes + PRIOR_ROWS)
    found = step_of(design, Crosses).apply(X)[:, -1]
    np.testing.assert_allclose(abs(found), abs(expected), atol=1e-6)
    assert (
        abs(np.corrcoef(design.X[:, -1], y)[0, 1]) < 0.15 < 0.4 < abs(np.corrcoef(found, y)[0, 1])
    )
    assert not step_of(design, Crosses).apply(np.full((1, 2), 14.0)).any()


@pytest.mark.parametrize("task", ["binary", "multiclass", "regression"])
def test_the_networks_steps_are_those_of_autograd(task):
    design = Design(make_sample(task, 40), "neural", 0)
    setting = Network(members=1, width=6, depth=2, epochs=0, least_steps=5, dropout=0, decay=0.5)
    rows, random = design.as_sample(), np.random.default_rng(0)
    layers = [
        torch.tensor(w, requires_grad=True)
        for w in supervised._initial_weights(setting, rows, random)
    ]
    optimizer, targets = torch.optim.Adam(layers), torch.tensor(design.targets)
    for done in (np.arange(5) + 0.5) / 5:
        values = torch.tensor(design.X)
        for depth, layer in enumerate(layers):
            values = (values.relu() if depth else values) @ layer[:, :-1].T + layer[:, -1]
        loss = {
            "binary": torch.nn.functional.binary_cross_entropy_with_logits,
            "multiclass": torch.nn.functional.cross_entropy,
            "regression": lambda found, wanted: (found - wanted).square().mean() / 2,
        }[task](values, targets)
        rate = optimizer.param_groups[0]["lr"] = setting.rate * min(done / 0.1, (1 - done) / 0.9)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        for layer in layers:
            layer.data *= 1 - rate * setting.decay
    for found, expected in zip(
        supervised.train(setting, rows, 0, np.float64)[0], layers, strict=True
    ):
        np.testing.assert_allclose(found, expected.detach(), atol=1e-7)


def test_the_network_learns_a_bend():
    design, new = (
        Design(make_sample("regression", 800), "neural", 0),
        make_sample("regression", 500, seed=1),
    )
    scores = Network(epochs=30).fit(design).scores(design.features.apply(new.X))
    assert r2_score(new.y, scores) > 0.85


def test_projections_are_a_ridge_regression_and_the_principal_axes():
    X = RANDOM.normal(size=(500, 4)).clip(-2.5, 2.5) @ RANDOM.uniform(-0.3, 0.3, (4, 4))
    y = X @ [1.0, -2.0, 3.0, 1.5] + RANDOM.normal(size=500) / 10
    step = step_of(Design(Sample(X, np.zeros(4, int), y, 0), "derived", 0), Projections)
    found = step.apply(X) - step.apply(X).mean(axis=0)
    ridge = linear_model.Ridge(500 * PROJECTIONS_PENALTY).fit(X, y)
    np.testing.assert_allclose(found[:, 0], ridge.predict(X) - y.mean(), atol=1e-8)
    np.testing.assert_allclose(abs(found[:, :0:-1]), abs(PCA().fit_transform(X)), atol=1e-8)


@pytest.mark.parametrize("learner", [Boosting(leaves=8), Boosting(leaves=500, min_leaf=1)])
def test_trees_give_a_row_the_same_alone_as_among_many(learner):
    design = Design(make_sample("multiclass", 600, gaps=0.2), "ordinal", 0)
    trees = replace(learner, rounds=100 if learner.leaves < 10 else 3).fit(design)
    alone = np.concatenate([trees.scores(row[None]) for row in design.X])
    np.testing.assert_array_equal(trees.scores(design.X), alone)
    np.testing.assert_array_equal(trees.scores(design.X[:7]), alone[:7])


def test_warps_interpolate_as_numpy_does():
    sample = make_sample("regression", 300)
    features = Design(sample, "normal", 0).features
    X = 2 * make_sample("regression", 50, seed=1).X * (sample.levels == 0)
    for warp in features.warps:
        found = features.apply(X)[:, features.sources() == warp.column]
        np.testing.assert_allclose(found[:, 0], np.interp(X[:, warp.column], *warp.knots))
    assert features.warps
