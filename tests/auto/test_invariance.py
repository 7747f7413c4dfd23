"""How a table is laid out and spelt must not change how good its model is, or the estimate."""

from functools import cache

import numpy as np
import pandas as pd
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from sklearn.metrics import r2_score

from missfit import AutoRegressor

N_STORES, N_ROWS, N_NEW = 16, 320, 1600
# Ten seeds, on one and the same table, give R² on the new rows with a range of 0.06.
NOISE = 0.05


def make(layout):
    """Training rows, then new rows. Each store has its own level and its own slope on the price."""
    random = np.random.default_rng(1)
    row = np.arange(N_ROWS + N_NEW)
    store = {
        "plain": random.integers(N_STORES, size=len(row)),
        "panel": row // (N_ROWS // N_STORES) % N_STORES,  # each store's rows together
        "cyclic": row % N_STORES,  # each day's rows together
    }[layout]
    price, stock = random.normal(size=(2, len(row)))
    y = (
        random.normal(size=N_STORES)[store] * (1 + price)
        + price
        + 0.5 * random.normal(size=len(row))
    )
    table = pd.DataFrame({"store": [f"S{code}" for code in store], "price": price, "stock": stock})
    return table.assign(y=y)


def fit_and_score(train, new):
    model = AutoRegressor("quick", n_jobs=1).fit(train.drop(columns="y"), train.y)
    return model.estimate_, r2_score(new.y, model.predict(new.drop(columns="y")))


@cache
def as_made(layout):
    table = make(layout)
    return fit_and_score(table[:N_ROWS], table[N_ROWS:])


def assert_as_good(layout, train, new):
    estimate, score = fit_and_score(train, new)
    assert estimate.low < score < estimate.high
    assert score == pytest.approx(as_made(layout)[1], abs=NOISE)
    assert estimate.low < as_made(layout)[0].value < estimate.high


LAYOUTS = pytest.mark.parametrize("layout", ["plain", "panel", "cyclic"])


@LAYOUTS
def test_the_estimate_holds_the_score_in_any_layout(layout):
    estimate, score = as_made(layout)
    assert estimate.low < score < estimate.high


@LAYOUTS
@pytest.mark.parametrize("keys", [["y"], ["visit", "store"]], ids="-".join)
def test_sorting_the_rows_changes_nothing(layout, keys):
    table = make(layout)
    train = table[:N_ROWS].assign(visit=lambda rows: rows.groupby("store").cumcount())
    assert_as_good(layout, train.sort_values(keys).drop(columns="visit"), table[N_ROWS:])


@LAYOUTS
@settings(max_examples=2, phases=[Phase.generate])  # shrinking would take hundreds of fits
@given(
    rows=st.integers(0, 2**32 - 1),
    columns=st.permutations(["stock", "y", "price", "store"]),
    names=st.permutations("QWERTZUIOPASDFGH"),
    unit=st.sampled_from([1e-6, -1.0, 2.54, 1e9]),
)
def test_shuffling_renaming_and_rescaling_change_nothing(layout, rows, columns, names, unit):
    table = make(layout)[list(columns)]
    table["store"] = table.store.map({f"S{code}": name for code, name in enumerate(names)})
    table["price"] = unit * (table.price + 10)
    assert_as_good(layout, table[:N_ROWS].sample(frac=1, random_state=rows), table[N_ROWS:])
