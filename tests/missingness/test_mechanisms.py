from functools import partial

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

from missfit import MissfitError
from missfit.missingness import label_driven, mar, mcar, mnar

N_ROWS = 4000
X = np.random.default_rng(0).normal(size=(N_ROWS, 8))
Y = np.random.default_rng(1).choice(["no", "yes"], N_ROWS)
MECHANISMS = pytest.mark.parametrize(
    "mechanism",
    [
        mcar,
        mar,
        partial(mar, nonlinear=True),
        partial(mar, observed=0.25),
        mnar,
        partial(mnar, driver="hidden"),
        partial(label_driven, y=Y),
    ],
    ids=["mcar", "mar", "nonlinear", "strict", "self", "hidden", "label"],
)


def predictability(drivers, gaps):
    """Held-out AUC of a logistic regression."""
    half = N_ROWS // 2
    model = LogisticRegression().fit(drivers[:half], gaps[:half])
    return roc_auc_score(gaps[half:], model.decision_function(drivers[half:]))


def from_the_others(mask, terms=lambda others: others):
    return np.mean([predictability(terms(np.delete(X, j, 1)), mask[:, j]) for j in range(8)])


def from_its_own_value(mask):
    return np.mean([predictability(X[:, [j]], mask[:, j]) for j in range(8)])


@MECHANISMS
@pytest.mark.parametrize("fraction", [0, 0.1, 0.25, 0.5])
def test_the_share_of_gaps_is_within_sampling_error(mechanism, fraction):
    mask = mechanism(X, fraction, random_state=0)
    assert (mask.shape, mask.dtype) == (X.shape, bool)
    assert abs(mask.mean() - fraction) <= 3.5 * np.sqrt(fraction * (1 - fraction) / X.size)


@MECHANISMS
def test_awkward_columns_are_masked_and_the_seed_decides_how(mechanism):
    table = pd.DataFrame(
        {
            "skewed": np.exp(4 * X[:, 0]),
            "colour": np.where(X[:, 1] > 0, "red", "blue"),
            "day": pd.date_range("2020-01-01", periods=N_ROWS),
            "constant": 0.1,
            "empty": np.nan,
            "gappy": pd.array(np.where(X[:, 2] > 0, X[:, 3], np.nan), dtype="Float64"),
        }
    )
    before = table.copy()
    mask = mechanism(table, 0.25, random_state=3)
    assert mask.mean() == pytest.approx(0.25, abs=0.01)
    assert (mask == mechanism(table, 0.25, random_state=3)).all()
    assert (mask != mechanism(table, 0.25, random_state=4)).any()
    pd.testing.assert_frame_equal(table, before)


def test_mcar_gaps_are_predictable_from_nothing():
    mask = mcar(X, 0.25, random_state=1)
    assert from_the_others(mask) == pytest.approx(0.5, abs=0.02)
    assert from_its_own_value(mask) == pytest.approx(0.5, abs=0.02)


def test_mar_gaps_are_predictable_from_their_drivers_alone():
    mask = mar(X, 0.25, random_state=1)
    assert from_the_others(mask) > 0.7
    assert from_its_own_value(mask) == pytest.approx(0.5, abs=0.02)
    assert mask.mean(axis=0) == pytest.approx(0.25, abs=0.025)


def test_a_category_drives_mar_gaps():
    table = pd.DataFrame({"group": Y, "value": X[:, 0]})
    gaps = mar(table, 0.25, random_state=0)[:, 1]
    assert abs(gaps[Y == "yes"].mean() - gaps[Y == "no"].mean()) > 0.25


def test_nonlinear_mar_hides_from_a_linear_model():
    def curved(others):
        return np.hstack([abs(others), *(np.tanh(others) * np.tanh(c[:, None]) for c in others.T)])

    mask = mar(X, 0.25, nonlinear=True, random_state=1)
    assert from_the_others(mask) == pytest.approx(0.5, abs=0.02)
    assert from_the_others(mask, curved) > 0.68


def test_strict_mar_is_driven_only_by_columns_that_stay_whole():
    mask = mar(X, 0.25, observed=0.25, random_state=1)
    whole = ~mask.any(axis=0)
    assert whole.sum() == 2
    for gaps in mask[:, ~whole].T:
        assert predictability(X[:, whole], gaps) > 0.68
        assert predictability(X[:, ~whole], gaps) < 0.55


def test_self_masking_depends_on_the_lost_value_alone():
    mask = mnar(X, 0.25, random_state=1)
    assert from_its_own_value(mask) > 0.7
    assert from_the_others(mask) == pytest.approx(0.5, abs=0.02)


def test_hidden_drivers_are_lost_whole():
    mask = mnar(X, 0.5, driver="hidden", random_state=1)
    hidden = mask.all(axis=0)
    assert hidden.sum() == 2
    for gaps in mask[:, ~hidden].T:
        assert predictability(X[:, hidden], gaps) > 0.68
        assert predictability(X[:, ~hidden], gaps) < 0.55


def test_label_driven_gaps_predict_the_label_without_giving_it_away():
    assert 0.7 < predictability(label_driven(X, 0.25, y=Y, random_state=1), Y) < 0.92


def test_one_seed_gives_nested_masks_at_growing_fractions():
    assert (mar(X, 0.1, random_state=5) <= mar(X, 0.5, random_state=5)).all()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: mcar(X, 25), "0.25 for 25 %"),
        (lambda: mar(X[:, :1], 0.1), "at least two columns"),
        (lambda: mar(X, 0.1, n_drivers=0), "n_drivers"),
        (lambda: mar(X, 0.6, observed=0.5), "4 of 8 columns kept whole"),
        (lambda: mnar(X, 0.1, driver="hiden"), "Did you mean 'hidden'"),
        (lambda: label_driven(X, 0.1, y=Y[:5]), "y has 5"),
    ],
)
def test_a_bad_request_names_its_cause(call, message):
    with pytest.raises(MissfitError, match=message):
        call()
