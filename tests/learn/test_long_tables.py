"""What the efforts add on long tables: early stopping, derived columns and the network."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import torch
from sklearn.metrics import r2_score

from missfit.arrays import Sample
from missfit.learn.boosting import Boosting
from missfit.learn.design import Design
from missfit.learn.network import Network
from missfit.model.derived import Combinations, Crosses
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
    assert (taught.rounds, taught.rate, taught.stops_early) == (300, 0.015, False)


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
