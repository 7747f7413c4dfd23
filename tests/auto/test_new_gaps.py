"""A model must take gaps that training lacked about as well as one that was trained for them."""

from dataclasses import replace
from threading import current_thread

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.metrics import log_loss, roc_auc_score

from missfit import AutoClassifier, MissfitError, load
from missfit.model.model import Model

pytestmark = pytest.mark.filterwarnings("ignore::missfit.MissfitWarning")


def applicants(n_rows, seed):
    """`income` has a noisy twin. `debt` is mostly missing for those who will default."""
    random = np.random.default_rng(seed)
    income, debt, noise = random.normal(size=(3, n_rows))
    y = random.random(n_rows) < expit(debt - 2.5 * income - 1)
    table = pd.DataFrame(
        {"income": income, "rent": income + 0.4 * random.normal(size=n_rows), "noise": noise}
    )
    return table.assign(debt=np.where(random.random(n_rows) < 0.03 + 0.4 * y, np.nan, debt)), y


@pytest.fixture(scope="module")
def model():
    return AutoClassifier("quick", n_jobs=1).fit(*applicants(1400, 0))


NEW, Y = applicants(4000, 1)


def without_fallback(model, table):
    bare = replace(model.model_, fallback=None)
    return bare.by_class(bare.outputs(table))


def test_rows_like_the_training_rows_are_left_to_the_ensemble(model):
    np.testing.assert_array_equal(model.predict_proba(NEW), without_fallback(model, NEW))


def test_a_long_table_is_predicted_on_threads_to_the_same_digits(model, monkeypatch):
    rows = applicants(9000, 2)[0]
    rows = rows.mask(np.random.default_rng(0).random(rows.shape) < 0.1)
    threads, predict = set(), Model._predict

    def noting(*arguments, **named):
        threads.add(current_thread())
        return predict(*arguments, **named)

    monkeypatch.setattr(Model, "_predict", noting)
    alone = model.predict_proba(rows)
    assert threads == {current_thread()}
    monkeypatch.setattr(model, "n_jobs", 2)
    np.testing.assert_array_equal(model.predict_proba(rows), alone)
    assert len(threads) > 1


def test_a_column_that_goes_blank_is_made_up_for_by_its_twin(model):
    blank = NEW.assign(income=np.nan)
    train, y = applicants(1400, 0)
    prepared = AutoClassifier("quick", n_jobs=1).fit(train.drop(columns="income"), y)
    best = log_loss(Y, prepared.predict_proba(NEW))
    assert log_loss(Y, model.predict_proba(blank)) < 1.06 * best
    assert log_loss(Y, without_fallback(model, blank)) > 1.15 * best


def test_an_absent_columns_gaps_are_not_read_as_informative(model):
    declared = model.predict_proba(NEW.drop(columns="debt"), absent=["debt"])[:, 1]
    assert declared.mean() == pytest.approx(Y.mean(), abs=0.04)
    assert model.predict_proba(NEW.assign(debt=np.nan))[:, 1].mean() > Y.mean() + 0.15
    np.testing.assert_array_equal(model.predict_proba(NEW, absent="debt")[:, 1], declared)


def test_a_rows_prediction_does_not_depend_on_its_batch(model, tmp_path):
    table = NEW[:30].mask(np.random.default_rng(0).random((30, 4)) < 0.4)
    model.save(tmp_path)
    alone = [load(tmp_path).predict_proba(table[row : row + 1]) for row in range(0, 30, 3)]
    np.testing.assert_allclose(np.vstack(alone), model.predict_proba(table)[::3], atol=1e-9)


def test_absence_says_what_a_column_costs(model):
    whole = roc_auc_score(Y, model.predict_proba(NEW)[:, 1])
    for column, cost in model.absence_.cost.items():
        without = roc_auc_score(Y, model.predict_proba(NEW, absent=[column])[:, 1])
        assert cost == pytest.approx(whole - without, abs=0.025)
    assert model.absence_.index[0] == "debt"


def test_an_unknown_absent_column_is_refused(model):
    with pytest.raises(MissfitError, match="Did you mean 'income'"):
        model.predict(NEW, absent=["incme"])
