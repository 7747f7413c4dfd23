import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics.pairwise import pairwise_kernels
from sklearn.svm import SVC, SVR

from missfit.arrays import Sample
from missfit.learn import svm as smo
from missfit.learn.design import Design
from missfit.long_work import OutOfTime, until


def problem(seed, n_rows, metric, regression, cost):
    random = np.random.default_rng(seed)
    X = random.normal(size=(n_rows, 3)).round(seed % 2)  # whole numbers give equal rows
    y = X[:, 0] * X[:, 1] + random.normal(size=n_rows)
    bounds = np.full(n_rows, -cost), np.full(n_rows, cost)
    if not regression:
        y = np.where(y > np.median(y), 1.0, -1.0)
        bounds = cost * np.minimum(y, 0), cost * np.maximum(y, 0)
    return pairwise_kernels(X, metric=metric), y, *bounds, 0.1 * regression


@given(
    st.integers(0, 1000),
    st.integers(2, 80),
    st.sampled_from(["linear", "poly", "rbf"]),
    st.booleans(),
    st.sampled_from([0.01, 1.0, 20.0]),
)
def test_the_optimum_is_libsvms(seed, n_rows, metric, regression, cost):
    kernel, y, lowest, highest, tube = problem(seed, n_rows, metric, regression, cost)
    weights, intercept = smo.solve(kernel, y, lowest, highest, tube)
    reference = (SVR if regression else SVC)(kernel="precomputed", C=cost, tol=1e-6).fit(kernel, y)
    expected = np.zeros(n_rows)
    expected[reference.support_] = reference.dual_coef_[0]

    def objective(w):
        return w @ kernel @ w / 2 - y @ w + tube * np.abs(w).sum()

    assert abs(weights.sum()) < 1e-9
    assert np.all((lowest <= weights) & (weights <= highest))
    assert objective(weights) == pytest.approx(objective(expected), rel=1e-3, abs=1e-4)
    scores = kernel @ expected + reference.intercept_
    np.testing.assert_allclose(kernel @ weights + intercept, scores, atol=0.05)


def test_pausing_for_the_deadline_changes_nothing(monkeypatch):
    arguments = problem(1, 60, "rbf", True, 5.0)
    whole, _ = smo.solve(*arguments)
    monkeypatch.setattr(smo, "CELLS_PER_CALL", 3 * 60)
    np.testing.assert_array_equal(smo.solve(*arguments)[0], whole)
    with until(0), pytest.raises(OutOfTime):
        smo.solve(*arguments)


@pytest.mark.parametrize("kernel", ["linear", "polynomial", "rbf"])
def test_a_machine_owes_nothing_to_the_memory_that_it_shares(kernel, monkeypatch):
    def fit(n_rows):
        X = np.random.default_rng(n_rows).normal(size=(n_rows, 3))
        sample = Sample(X, np.zeros(3, int), (X[:, 0] > X[:, 1] ** 2) * 1.0, 2)
        return smo.SVM(kernel=kernel, degree=2).fit(Design(sample, "standard", 0))

    machine = fit(50)
    scores = machine.scores(np.eye(3))
    fit(90)
    np.testing.assert_array_equal(machine.scores(np.eye(3)), scores)
    monkeypatch.setattr(smo, "CELLS_IN_CACHE", 7 * 50)
    np.testing.assert_array_equal(fit(50).scores(np.eye(3)), scores)
