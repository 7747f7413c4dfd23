import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import expit

from missfit import MissfitError, MissfitWarning
from missfit.impute import AutoImputer, pool
from missfit.impute.draws import draw_matrices

NUMBERS = np.zeros(3, int)


@settings(max_examples=30, deadline=None, derandomize=True)
@given(st.integers(0, 10_000), st.integers(1, 70), st.floats(0, 0.95))
def test_only_gaps_change_and_each_takes_a_value_of_its_column(seed, n_rows, share):
    random = np.random.default_rng(seed)
    size = random.lognormal(size=n_rows)
    spending, level = size * (size > 1), random.integers(7, size=n_rows)  # 6 is an unseen level
    X = np.c_[size, size, spending, size.round(), np.ones(n_rows), size > 1, level]
    X[gaps := random.random(X.shape) < share] = np.nan
    (drawn,) = draw_matrices(X, np.array([0, 0, 0, 0, 0, 2, 6]), 1, seed=seed)
    np.testing.assert_array_equal(drawn[~gaps], X[~gaps])
    for column, rows in enumerate(gaps.T):
        allowed = set(X[~rows, column]) - ({6} if column == 6 else set())
        fills = drawn[rows, column]
        assert set(fills) <= allowed if allowed else np.isnan(fills).all()


def test_draws_keep_the_spread_and_an_interaction_that_the_complete_rows_distort():
    random = np.random.default_rng(0)
    x, z, noise = random.normal(size=(3, 4000))
    y = (x + z + x * z) / 2 + noise
    X = np.c_[np.where(random.random(4000) < expit(y - 1), np.nan, x), z, y]

    def slopes(rows):
        x, z, y = rows.T
        return np.linalg.lstsq(np.c_[np.ones(len(y)), x, z, x * z], y)[0]

    tables, truth = list(draw_matrices(X, NUMBERS, 5)), slopes(np.c_[x, z, y])
    assert np.abs(slopes(X[~np.isnan(X[:, 0])]) - truth).max() > 0.2
    np.testing.assert_allclose(np.mean([slopes(each) for each in tables], axis=0), truth, atol=0.04)
    assert np.mean([each[:, 0].std() for each in tables]) == pytest.approx(x.std(), abs=0.03)


def test_draws_carry_the_uncertainty_of_their_parameters():
    """With nothing to learn from, the pooled error of a mean must be that of the observed cells."""
    X = np.random.default_rng(0).normal(size=(400, 3))
    X[100:, 0] = np.nan
    cells = np.array([each[:, 0] for each in draw_matrices(X, NUMBERS, 200)])
    pooled = pool(cells.mean(axis=1), cells.var(axis=1, ddof=1) / 400)
    # Fixed parameters would give two thirds of it.
    assert 0.85 < pooled.standard_error / (np.nanstd(X[:, 0]) / 10) < 1.25


def test_a_draw_depends_on_the_seed_and_its_number_alone(mixed):
    X, levels, _ = mixed(60)
    first, second = draw_matrices(X, levels, 2)
    np.testing.assert_array_equal(list(draw_matrices(X, levels, 3, n_threads=2))[1], second)
    assert not np.array_equal(first, second)
    assert not np.array_equal(first, next(draw_matrices(X, levels, 1, seed=1)))


def test_drawn_tables_have_the_form_of_the_input():
    columns = {
        "children": pd.array([0, 1, None, 3] * 10, "Int64"),
        "ward": pd.Categorical(["a", None, "b", "a", "c"] * 8),
        "born": pd.to_datetime(["2001-05-01", None, "1990-01-31", "1985-07-04"] * 10),
    }
    table = pd.DataFrame(columns, index=range(40, 0, -1))
    imputer = AutoImputer().fit(table)
    tables = imputer.draw(table, n=3)
    assert len(tables) == 3
    for drawn in tables:
        pd.testing.assert_frame_equal(drawn.mask(table.isna()), table)
        assert all(drawn[name].isin(table[name].dropna()).all() for name in table)
    with pytest.warns(MissfitWarning, match="no value to draw from in 'ward'"):
        assert imputer.draw(table[1:2], n=1)[0].ward.notna().all()
    with pytest.raises(MissfitError, match="number of draws"):
        imputer.draw(table, n=0)


@pytest.mark.parametrize(("complete_df", "df"), [(None, 12.55768444), (20, 5.35473046)])
def test_pool_equals_mice(complete_df, df):
    """The figures are from R: `mice::pool.scalar(Q, U, n = Inf)`, and with `n = 21`."""
    pooled = pool([1.2, 0.7, 1.9, 1.4], [0.30, 0.25, 0.41, 0.33], complete_df=complete_df)
    assert pooled.estimate == pytest.approx(1.3)
    assert pooled.standard_error**2 == pytest.approx(0.63083333)
    assert pooled.degrees_of_freedom == pytest.approx(df)


def test_pool_of_tables_that_agree_is_the_plain_interval():
    assert pool([5, 5], [4, 4]).interval == pytest.approx((5 - 3.919928, 5 + 3.919928))
    assert pool([5, 5], [0, 0]).interval == (5, 5)


def test_pool_matches_quantities_by_name():
    estimates = [pd.Series({"a": 1.0, "b": 10.0}), pd.Series({"b": 12.0, "a": 1.0})]
    pooled = pool(estimates, [pd.Series({"b": 9.0, "a": 4.0})] * 2)
    assert pooled.estimate.to_dict() == {"a": 1, "b": 11}
    assert (pooled.standard_error**2).to_dict() == pytest.approx({"a": 4, "b": 12})


@pytest.mark.parametrize(
    ("arguments", "settings", "complaint"),
    [
        (([1], [1]), {}, "at least 2 tables"),
        (([1, 2], [1, 2, 3]), {}, "one variance for each"),
        (([1, np.nan], [1, 1]), {}, "finite estimate"),
        (([1, 2], [1, -1]), {}, "0 or more"),
        (([1, 2], [1, 1]), {"level": 95}, "0.95 for 95"),
        (([1, 2], [1, 1]), {"complete_df": 0}, "above 0"),
    ],
)
def test_pool_refuses_what_it_cannot_combine(arguments, settings, complaint):
    with pytest.raises(MissfitError, match=complaint):
        pool(*arguments, **settings)
