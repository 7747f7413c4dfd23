from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn import kernel_ridge, linear_model, svm

from missfit.arrays import Sample
from missfit.learn.boosting import Boosting
from missfit.learn.design import Design
from missfit.learn.forests import ExtraTrees, Forest
from missfit.learn.kernel_ridge import KernelRidge, _gradient_sizes
from missfit.learn.ridge import Ridge
from missfit.learn.svm import SVM
from missfit.model.features import Features
from missfit.model.predictors import every_class, probabilities
from tests.generated import N_CLASSES, make_sample


def design_and_rows(task, encoding="standard", n_rows=120, gaps=0.0):
    design = Design(make_sample(task, n_rows, gaps), encoding, seed=0)
    return design, design.features.apply(make_sample(task, 50, gaps, seed=1).X)


@pytest.mark.parametrize("n_rows", [6, 120])  # fewer and more rows than columns
@pytest.mark.parametrize("task", N_CLASSES)
def test_ridge_equals_scikit_learns(task, n_rows):
    design, new = design_and_rows(task, n_rows=n_rows)
    scores = Ridge(penalty=2.0).fit(design).scores(new)
    if task == "regression":
        expected = linear_model.Ridge(2.0).fit(design.X, design.y).predict(new)
        np.testing.assert_allclose(scores[:, 0], expected)
    else:
        reference = linear_model.LogisticRegression(C=0.5, tol=1e-10).fit(design.X, design.y)
        shares = every_class(probabilities(scores))
        np.testing.assert_allclose(shares, reference.predict_proba(new), atol=2e-3)


@pytest.mark.parametrize("kernel", ["linear", "polynomial", "rbf"])
@pytest.mark.parametrize("task", ["binary", "regression"])
def test_svm_equals_libsvms_own_kernels(task, kernel):
    design, new = design_and_rows(task)
    scores = SVM(kernel=kernel, cost=2.0, degree=3).fit(design).scores(new)[:, 0]
    reference = (svm.SVC if task == "binary" else svm.SVR)(
        kernel=kernel.removesuffix("nomial"), C=2.0, coef0=1, gamma=1 / design.X.var(axis=0).sum()
    ).fit(design.X, design.y)
    predict = reference.decision_function if task == "binary" else reference.predict
    np.testing.assert_allclose(scores, predict(new), atol=1e-2)


def test_kernel_ridge_equals_scikit_learns():
    design, new = design_and_rows("regression")
    width = 3 * np.sqrt(2 * design.X.var(axis=0).sum())
    reference = kernel_ridge.KernelRidge(alpha=0.1, kernel="precomputed")
    reference.fit(np.exp(-cdist(design.X, design.X) / width), design.y - design.y.mean())
    expected = reference.predict(np.exp(-cdist(new, design.X) / width)) + design.y.mean()
    np.testing.assert_allclose(KernelRidge().fit(design).scores(new)[:, 0], expected, atol=1e-2)


def test_kernel_ridge_on_most_rows_is_close_to_that_on_all():
    design, new = design_and_rows("regression", n_rows=300)
    exact, thinned = (KernelRidge(centres=count).fit(design) for count in (300, 280))
    assert len(thinned.centres) == 280
    assert np.corrcoef(exact.scores(new)[:, 0], thinned.scores(new)[:, 0])[0, 1] > 0.995


def test_kernel_ridge_on_means_is_ridge_on_nystroem_features_of_its_centres():
    design, new = design_and_rows("regression", n_rows=300)
    machine = KernelRidge(centres=100, on_means=True).fit(design)
    centres = machine.centres
    whitening = np.linalg.inv(np.linalg.cholesky(np.exp(-cdist(centres, centres) / 3))).T
    own, others = (
        np.exp(-cdist(X * machine.scale, centres) / 3) @ whitening for X in (design.X, new)
    )
    reference = linear_model.Ridge(0.1, fit_intercept=False).fit(own, design.y - design.y.mean())
    scores = machine.scores(new)[:, 0]
    np.testing.assert_allclose(scores, reference.predict(others) + design.y.mean(), atol=2e-2)
    assert np.corrcoef(scores, KernelRidge().fit(design).scores(new)[:, 0])[0, 1] > 0.98


def test_kernel_ridge_learns_which_columns_matter():
    design, new = design_and_rows("regression")
    machine = KernelRidge().fit(design)
    steps = 1e-5 * np.diag(1 / machine.scale)
    slopes = [(machine.scores(new + step) - machine.scores(new - step)) / 2e-5 for step in steps]
    numerical = np.sqrt(np.mean(np.square(slopes), axis=(1, 2)))
    found = _gradient_sizes(machine, new * machine.scale) * machine.kernel.gamma**2
    np.testing.assert_allclose(found, numerical, rtol=1e-4)
    scale = KernelRidge(rounds=2).fit(design).scale
    assert scale[0] > 10 * scale[3]


@pytest.mark.parametrize("task", N_CLASSES)
@pytest.mark.parametrize("learner", [Boosting(), KernelRidge(), KernelRidge(on_means=True)])
def test_settings_that_share_training_score_as_they_do_alone(learner, task):
    design, new = design_and_rows(task, learner.encoding)
    settings = [replace(learner, rounds=rounds) for rounds in (3, 1, 5)]
    for setting, shared in zip(settings, learner.validate(settings, design, new), strict=True):
        np.testing.assert_allclose(shared, setting.fit(design).scores(new), atol=1e-5)


@pytest.mark.parametrize(
    "learner",
    [
        Ridge(),
        SVM(),
        KernelRidge(rounds=1),
        KernelRidge(rounds=1, on_means=True),
        Forest(),
        ExtraTrees(),
        Boosting(),
    ],
)
def test_constant_columns_and_an_absent_class_give_finite_scores(learner):
    sample = Sample(np.zeros((12, 2)), np.array([0, 1]), np.arange(12.0) % 2, 3)
    design = Design(sample, learner.encoding, seed=0)
    (validated,) = learner.validate([learner], design, design.X)
    np.testing.assert_allclose(learner.fit(design).scores(design.X), validated, atol=1e-4)
    assert (validated[:, 2] < validated[:, 0]).all()


def test_a_row_does_not_see_its_own_target_through_a_rare_level():
    random = np.random.default_rng(0)
    X, y = random.integers(300, size=(600, 1)).astype(float), random.integers(2, size=600) * 1.0
    features, own = Features.fit(Sample(X, np.array([300]), y, 2), "ordinal")
    assert abs(np.corrcoef(own[:, 0], y)[0, 1]) < 0.15
    assert np.corrcoef(features.apply(X)[:, 0], y)[0, 1] > 0.5


@pytest.mark.parametrize("n_levels", [16, 24, 35, 40])
@pytest.mark.parametrize("order", ["cyclic", "sorted", "shuffled"])
def test_level_means_are_what_new_rows_will_get_in_any_order_of_rows(n_levels, order):
    random, codes = np.random.default_rng(0), np.arange(800) % n_levels
    codes = {"cyclic": codes, "sorted": np.sort(codes), "shuffled": random.permutation(codes)}[
        order
    ]
    y = random.normal(size=n_levels)[codes] + random.normal(size=800)
    sample = Sample(codes[:, None] * 1.0, np.array([n_levels]), y, 0)
    features, own = Features.fit(sample, "ordinal")
    assert np.corrcoef(own[:, 0], features.apply(sample.X)[:, 0])[0, 1] > 0.98


def test_a_rows_level_mean_stays_the_same_when_its_target_changes():
    random = np.random.default_rng(0)
    X, y = np.arange(200.0)[:, None] % 20, random.normal(size=200)
    swapped = np.append(y[1::-1], y[2:])  # rows of two levels; the overall mean stays
    before, after = (
        Features.fit(Sample(X, np.array([20]), each, 0), "ordinal")[1] for each in (y, swapped)
    )
    np.testing.assert_allclose(after[:2], before[:2])
    assert not np.allclose(after[20::20], before[20::20])


@pytest.mark.parametrize("encoding", ["standard", "normal", "ramps", "ordinal"])
def test_sources_name_the_column_behind_each_feature(encoding):
    sample = make_sample("multiclass")
    features, own = Features.fit(sample, encoding)
    for column in range(5):
        changed = sample.X.copy()
        changed[:, column] = changed[::-1, column]
        moved = (features.apply(changed) != own).any(axis=0)
        np.testing.assert_array_equal(moved, features.sources() == column)
