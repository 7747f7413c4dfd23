import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from missfit import AutoRegressor
from missfit.impute import MeanModeImputer
from missfit.model.scaling import Fences, Scaler, observed_moments

NUMBER = np.zeros(1, int)


@given(
    n_rows=st.integers(50, 3000),
    size=st.floats(1, 150),
    sign=st.sampled_from([-1, 1]),
    kind=st.sampled_from(["normal", "uniform", "poisson"]),
)
def test_a_lone_value_of_any_size_hardly_moves_the_mean(n_rows, size, sign, kind):
    X = getattr(np.random.default_rng(n_rows), kind)(size=(n_rows, 1)).astype(float)
    X[1::5] = np.nan
    mean, deviation = observed_moments(X[1:])
    X[0] = sign * 10**size
    scaler = Scaler.fit(X, NUMBER, fenced=True)
    assert abs(scaler.mean - mean) < 20 * deviation / n_rows
    assert scaler.scale < 2.5 * deviation


def test_fences_keep_a_long_tail_in_order_and_leave_all_else_alone():
    random = np.random.default_rng(0)
    X = np.column_stack(
        [
            np.sort(random.lognormal(sigma=3, size=1000)),
            random.normal(size=1000),
            np.arange(1000) == 7,  # nearly constant
            np.where(np.arange(1000) == 7, 50, np.arange(1000) % 2),  # a category
            np.full(1000, np.nan),
        ]
    )
    pulled = Fences.fit(X, np.array([0, 0, 0, 51, 0])).apply(X)
    assert pulled[-1, 0] < X[-1, 0]
    assert (np.diff(pulled[:, 0]) > 0).all()
    np.testing.assert_array_equal(pulled[:994, 0], X[:994, 0])
    np.testing.assert_array_equal(pulled[:, 1:], X[:, 1:])


def test_mean_mode_alone_still_fills_with_the_plain_mean():
    X = np.append(np.arange(99.0), [1e6, np.nan])[:, None]
    assert MeanModeImputer().fit_transform(X)[-1, 0] == pytest.approx(np.nanmean(X))


@pytest.mark.parametrize("wild", [4321.0, -7e12])
def test_a_wild_value_does_not_make_indicators_worth_it(wild):
    random = np.random.default_rng(0)
    table = pd.DataFrame(random.normal(26, 4, size=(500, 3)), columns=["a", "b", "c"])
    y = 3 * table.a + table.b + random.normal(0, 4, size=500)
    table = table.mask(random.random(table.shape) < 0.15)
    table.loc[0, "a"] = wild
    verdict = AutoRegressor("quick", n_jobs=1).fit(table, y).verdict_
    assert verdict.decision["indicators"] == "not worth it"
