import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.metrics import log_loss

from missfit.arrays import Sample, thinned
from missfit.select import lasso_select, ses, ses_select
from missfit.select.ses import IndependenceTests

TASKS = pytest.mark.parametrize("n_classes", [0, 2, 3])
SELECTORS = pytest.mark.parametrize("select", [ses_select, lasso_select])


def labelled(X, levels, signal, n_classes):
    cuts = np.quantile(signal, np.arange(1, n_classes) / max(n_classes, 1))
    y = np.digitize(signal, cuts).astype(float) if n_classes else signal
    return Sample(X, np.asarray(levels), y, n_classes)


def planted(n_classes, n_rows=600, seed=0):
    """Columns 0, 1 and the category 2 matter; 3 copies 0, and 4 is a noisy echo of 1."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_rows, 20))
    X[:, 2] = rng.integers(4, size=n_rows)
    X[:, 3] = X[:, 0]
    X[:, 4] = (X[:, 1] + X[:, 4]) / np.sqrt(2)
    # Not monotone in the code, so the category must be tested by its levels.
    effect = np.array([1.0, -1.0, -1.0, 1.0])[X[:, 2].astype(int)]
    signal = 2 * X[:, 0] + X[:, 1] + effect + rng.normal(size=n_rows)
    return labelled(X, [0, 0, 4] + [0] * 17, signal, n_classes)


@TASKS
def test_ses_recovers_a_planted_signature_and_its_duplicate(n_classes):
    selection = ses_select(planted(n_classes), alpha=0.001)
    assert selection.columns[0] == 0
    assert set(selection.columns) == {0, 1, 2}
    assert selection.equivalents == {0: (3,)}


def test_the_backward_phase_drops_a_feature_that_later_ones_explain():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(1000, 3))
    X[:, 2] = X[:, 0] + X[:, 1] + 0.5 * X[:, 2]
    sample = labelled(X, [0, 0, 0], X[:, 0] + X[:, 1] + 0.5 * rng.normal(size=1000), 0)
    assert set(ses_select(sample, max_k=1).columns) == {0, 1, 2}
    assert set(ses_select(sample, max_k=2).columns) == {0, 1}


def test_the_logistic_test_equals_scikit_learns_likelihood_ratio():
    sample = planted(2, n_rows=150)
    dummies = sample.X[:, [2]] == np.arange(1, 4)

    def deviance(design):
        model = LogisticRegression(C=np.inf, tol=1e-10).fit(design, sample.y)
        return 2 * log_loss(sample.y, model.predict_proba(design), normalize=False)

    gain = deviance(sample.X[:, :2]) - deviance(np.hstack([sample.X[:, :2], dummies]))
    found = IndependenceTests(sample)(2, (0, 1))
    assert found.p_value == pytest.approx(stats.chi2.sf(gain, 3), rel=1e-3)


def test_the_linear_test_equals_the_partial_correlation_test():
    sample = planted(0, n_rows=60)
    given = sample.X[:, :1]
    x, y = (v - LinearRegression().fit(given, v).predict(given) for v in (sample.X[:, 4], sample.y))
    r = np.corrcoef(x, y)[0, 1]
    expected = 2 * stats.t.sf(abs(r) * np.sqrt(57 / (1 - r**2)), 57)
    assert IndependenceTests(sample)(4, (0,)).p_value == pytest.approx(expected)


@TASKS
@pytest.mark.parametrize("n_levels", [0, 4, 400])
def test_the_test_holds_its_level_on_noise(n_classes, n_levels):
    rng = np.random.default_rng(1)
    X = rng.integers(n_levels, size=(300, 1000)) if n_levels else rng.normal(size=(300, 1000))
    sample = labelled(X.astype(float), [n_levels] * 1000, rng.normal(size=300), n_classes)
    test = IndependenceTests(sample)
    rejected = np.mean([test(feature).p_value < 0.05 for feature in range(1000)])
    assert (0.025 if n_levels < 400 else 0.0) < rejected < 0.085


@SELECTORS
@TASKS
def test_a_column_that_decides_the_target_comes_first(select, n_classes):
    X = np.random.default_rng(0).normal(size=(100, 6))
    X[:, 0] = 0.0
    selection = select(labelled(X, [0] * 6, X[:, 4], n_classes))
    assert selection.columns[0] == 4
    assert select is lasso_select or list(selection.columns) == [4]


@SELECTORS
@given(st.integers(1, 30), st.integers(1, 6), st.sampled_from([0, 2, 4]), st.integers(0, 999))
def test_any_sample_gives_distinct_columns_within_the_limit(select, n, d, n_classes, seed):
    rng = np.random.default_rng(seed)
    levels = rng.integers(3, size=d)
    X = rng.integers(levels + 1, size=(n, d)).astype(float)  # constants, copies, unseen levels
    sample = Sample(X, levels, rng.integers(n_classes or 2, size=n).astype(float), n_classes)
    columns = list(select(sample, max_features=2).columns)
    assert 1 <= len(columns) == len(set(columns)) <= 2
    assert set(columns) <= set(range(d))


def test_the_cap_on_tests_ends_the_forward_phase(monkeypatch):
    X = np.random.default_rng(0).normal(size=(2000, 12))
    sample = labelled(X, [0] * 12, X.sum(axis=1), 0)
    assert len(ses_select(sample).columns) == 12
    monkeypatch.setattr(ses, "MOST_FITS", 40)
    assert 1 < len(ses_select(sample).columns) < 12


def test_thinning_keeps_every_row_of_a_rare_class():
    y = (np.arange(1000) % 100 == 0).astype(float)
    fewer = thinned(Sample(y[:, None], np.array([0]), y, 2), 50)
    assert (len(fewer.y), fewer.y.sum()) == (50, 10)


@TASKS
def test_the_lasso_keeps_the_signature_and_less_as_its_penalty_grows(n_classes):
    sample = planted(n_classes)
    loose, tight, full = (list(lasso_select(sample, p).columns) for p in (0.01, 0.25, 1.0))
    assert set(tight) - {3} == {0, 1, 2}
    assert len(loose) > 10
    assert full == [0]
