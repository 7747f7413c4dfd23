from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import minimize

from missfit import MissfitError
from missfit.impute import AutoImputer, MeanModeImputer, auto, check_imputer
from missfit.impute.blend import network
from missfit.impute.blend.gaussian import estimates_without, fit_gaussian, gaussian_slots
from missfit.impute.blend.lookup import fit_lookups
from missfit.impute.blend.weights import simplex_minimum
from missfit.impute.quality import companions, held_out_errors
from missfit.model.blend_members import Gaussian, Network, NormalScores, Slots
from missfit.model.packing import pack


def quick(**settings):
    return AutoImputer(effort="quick", **settings)


def holed(table, share=0.2, seed=1):
    return table.mask(np.random.default_rng(seed).random(table.shape) < share)


def test_the_default_effort_keeps_the_contract():
    assert check_imputer(AutoImputer()) is None


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.integers(0, 10_000), st.integers(1, 9), st.floats(0, 1))
def test_linear_estimates_are_the_textbook_conditional_means(seed, width, share):
    random = np.random.default_rng(seed)
    factors = random.normal(size=(width, width + 2))
    covariance, mean = factors @ factors.T, random.normal(size=width)
    X = np.where(random.random((8, width)) < share, np.nan, random.normal(size=(8, width)))
    gaussian = Gaussian(Slots(np.ones(width, int)), mean, np.linalg.inv(covariance))
    for row, estimate in zip(X, gaussian.estimate(X), strict=True):
        seen = ~np.isnan(row)
        slopes = np.linalg.solve(covariance[np.ix_(seen, seen)], (row - mean)[seen])
        np.testing.assert_allclose(estimate, mean + covariance[:, seen] @ slopes, atol=1e-7)


def test_the_shortcut_for_one_more_gap_equals_hiding_the_column(mixed):
    X, sizes, _ = mixed(80)
    gaussian = fit_gaussian(X, gaussian_slots(sizes), None)
    shortcut = estimates_without(gaussian, X)
    for column in range(len(sizes)):
        rows = np.flatnonzero(~np.isnan(X[:, column]))
        hidden = np.where(np.arange(len(sizes)) == column, np.nan, X[rows])
        np.testing.assert_allclose(shortcut(column, rows), gaussian.estimate(hidden), atol=1e-8)


def test_the_networks_gradient_equals_finite_differences():
    random = np.random.default_rng(0)
    shapes = (4, 5), (5, 5), (5, 4), (4, 4)
    weights = tuple(random.normal(size=shape) / 2 for shape in shapes)
    biases = tuple(random.normal(size=size) for size in (5, 5, 4))
    net = Network(Slots(np.array([1, 3])), NormalScores(np.array([0]), (), ()), weights, biases)
    inputs = random.normal(size=(6, 4))
    targets = net.slots.spread(np.c_[random.normal(size=6), np.arange(6) % 3])

    def loss():
        outputs = net.forward(inputs)[0]
        squares = np.square(outputs[:, 0] - targets[:, 0]).sum() / 2
        return squares - (targets[:, 1:] * np.log(outputs[:, 1:])).sum()

    slopes = replace(net, weights=tuple(map(np.copy, weights)), biases=tuple(map(np.copy, biases)))
    outputs, read, added = net.forward(inputs)
    network.backpropagate(net, outputs - targets, read, added, slopes)
    for values, found in zip(weights + biases, slopes.weights + slopes.biases, strict=True):
        for place in np.ndindex(values.shape):
            before = loss()
            values[place] += 1e-7
            assert found[place] == pytest.approx((loss() - before) / 1e-7, abs=1e-3)


@pytest.mark.parametrize("seed", range(4))
def test_weights_equal_a_general_optimisers(seed, monkeypatch):
    monkeypatch.setattr("missfit.impute.blend.weights.RIDGE", 0)
    random = np.random.default_rng(seed)
    errors = random.normal(size=(30, 4)) + random.normal(size=(30, 1)) * [1, 2, 3, 4]
    square = errors.T @ errors / 30
    best = minimize(
        lambda w: w @ square @ w,
        np.full(4, 0.25),
        bounds=[(0, 1)] * 4,
        constraints={"type": "eq", "fun": lambda w: w.sum() - 1},
        tol=1e-12,
    )
    np.testing.assert_allclose(simplex_minimum(square), best.x, atol=1e-4)


@pytest.fixture(scope="module")
def houses():
    random = np.random.default_rng(0)
    x, postcode = random.normal(size=1500), random.integers(150, size=1500)
    columns = {
        "x": x,
        "bent": np.abs(x) + 0.1 * random.normal(size=1500),
        "noise": 10 * random.normal(size=1500),
        "postcode": [f"p{code}" for code in postcode],
        "town": [f"t{code % 70}" for code in postcode],
    }
    truth = pd.DataFrame(columns).astype({"postcode": "category", "town": "category"})
    table = holed(truth)
    return truth, table, AutoImputer().fit(table)


def test_each_column_gets_the_model_that_suits_it(houses):
    truth, table, imputer = houses
    filled = imputer.transform(table)
    rows = table.bent.isna() & table.x.notna()
    assert (filled.bent - truth.bent)[rows].std() < 0.2  # a line leaves 0.6
    rows = table.town.isna() & table.postcode.notna()
    assert (filled.town == truth.town)[rows].mean() > 0.97
    assert filled.noise[table.noise.isna()].std() < 2
    np.testing.assert_allclose(imputer.weights_.sum(axis=1), 1)
    assert imputer.weights_.lookup["town"] > 0.5


def test_the_stated_errors_are_those_of_the_real_gaps(houses):
    truth, table, imputer = houses
    filled, quality = imputer.transform(table), imputer.quality_
    for name in ("x", "bent", "noise"):
        real = np.sqrt(np.square(filled[name] - truth[name])[table[name].isna()].mean())
        assert quality.error[name] == pytest.approx(real, rel=0.25)
    wrong = (filled.town != truth.town)[table.town.isna()].mean()
    assert quality.error["town"] == pytest.approx(wrong, abs=0.08)
    assert quality.skill["noise"] < 0.03


def test_columns_that_go_missing_together_are_scored_without_each_other():
    random = np.random.default_rng(0)
    pounds, other = random.normal(size=(2, 600))
    table = pd.DataFrame({"pounds": pounds, "kilos": pounds / 2.2, "other": other})
    assert quick().fit(holed(table, 0.1)).quality_.skill["kilos"] > 0.7
    table.loc[::5, ["pounds", "kilos"]] = np.nan
    assert quick().fit(table).quality_.skill["kilos"] < 0.05
    company = companions(table.isna().to_numpy(float), np.array([0, 2]))
    assert company.tolist() == [[1, 1, 0], [0, 0, 0]]


def test_any_imputer_can_be_scored(mixed):
    X, levels, _ = mixed(120)
    errors = held_out_errors(MeanModeImputer(), X, levels, np.array([0, 6]))
    seen = np.count_nonzero(~np.isnan(X), axis=0)
    assert errors[:, 0].tolist() == [seen[0], 0, 0, 0, 0, 0, seen[6]]
    np.testing.assert_allclose(errors[:, 1], errors[:, 2])
    assert errors[0, 1] / errors[0, 0] == pytest.approx(np.nanvar(X[:, 0]), rel=0.1)


def test_the_stored_form_holds_no_training_row(mixed):
    X, levels, _ = mixed(300, share=0.05)
    content, payload = pack(AutoImputer().fit_filling(X, levels).filler)
    start, rows = 0, X[~np.isnan(X).any(axis=1), :3]
    for spec in content["arrays"]:
        array = np.frombuffer(payload, spec["dtype"], int(np.prod(spec["shape"])), start)
        start += -(-array.nbytes // 16) * 16
        assert len(X) not in spec["shape"]
        if array.dtype.kind == "f" and len(array) >= 3:
            runs = np.lib.stride_tricks.sliding_window_view(array, 3)
            assert not set(map(tuple, runs.astype(float).round(4))) & set(map(tuple, rows.round(4)))


def test_a_lookup_has_no_entry_for_a_single_row():
    key = np.r_[np.arange(40).repeat(3), 40:60]
    (lookup,) = fit_lookups(np.c_[key, key % 7.0], np.array([0, 7]), np.array([False, True]), None)
    assert lookup.values.tolist() == list(range(40))
    assert lookup.guesses.tolist() == [value % 7 for value in range(40)]


def test_threads_change_nothing_and_the_seed_does(mixed):
    X = mixed(100)[0]
    one, two, other = (
        quick(**each).fit_transform(X) for each in ({}, {"n_jobs": 2}, {"random_state": 1})
    )
    np.testing.assert_array_equal(one, two)
    assert not np.array_equal(one, other)


def test_a_skipped_complete_column_gets_its_mean():
    x = np.arange(100.0)
    imputer = quick(skip_complete=True).fit(np.c_[x, np.where(x % 10, x, np.nan)])
    filled = imputer.transform([[np.nan, 90], [90, np.nan]])
    assert filled[0, 0] == pytest.approx(49.5)
    assert filled[1, 1] == pytest.approx(90, abs=3)
    assert imputer.quality_.error.isna().tolist() == [True, False]


def test_a_wide_table_is_filled_in_groups_of_related_columns(monkeypatch):
    monkeypatch.setattr(auto, "MOST_GROUP_COLUMNS", 4)
    random = np.random.default_rng(0)
    truth = np.tile(random.normal(size=(200, 3)), 4) + 0.1 * random.normal(size=(200, 12))
    imputer = quick().fit(holed(pd.DataFrame(truth)))
    groups = [blend.columns.tolist() for blend in imputer.filler_.blends]
    assert groups == [[0, 3, 6, 9], [1, 4, 7, 10], [2, 5, 8, 11]]
    assert imputer.quality_.skill.mean() > 0.85


def test_a_wrong_effort_is_refused():
    with pytest.raises(MissfitError, match="'quick' or 'standard'"):
        AutoImputer(effort="thorough").fit([[1.0]])
