"""Each method against an independent reference."""

from dataclasses import replace

import numpy as np
import pytest
import scipy.stats
import sklearn.impute
from hypothesis import given
from hypothesis import strategies as st
from sklearn.decomposition import PCA
from sklearn.experimental import enable_iterative_imputer  # noqa: F401
from sklearn.metrics import accuracy_score, r2_score

from missfit.errors import MissfitError
from missfit.impute import FitJob, IterativeImputer, KNNImputer, PPCAImputer, SoftImputer, low_rank
from missfit.impute.quality import energy_distance, imputation_quality
from missfit.model import fillers as filler
from missfit.model.embedded_fillers import Embedding


def fit(imputer, X, levels):
    return imputer.fit_fillers([FitJob(imputer, X, levels)])[0]


@pytest.fixture
def converged(monkeypatch):
    monkeypatch.setattr(low_rank, "SETTLED_CHANGE", 1e-20)
    monkeypatch.setattr(low_rank, "EM_SETTLED_CHANGE", 1e-15)


@given(seed=st.integers(0, 1000), n_rows=st.integers(1, 30), drop_modes=st.booleans())
def test_embeddings_decode_what_they_encode(seed, n_rows, drop_modes):
    random = np.random.default_rng(seed)
    levels = random.choice([0, 1, 2, 3, 9], size=5)
    X = np.where(levels, random.integers(99, size=(n_rows, 5)) % np.maximum(levels, 1), 0.0)
    X += (levels == 0) * random.normal(size=X.shape)
    for embedding in (
        Embedding.fit(X, levels, drop_modes=drop_modes),
        Embedding.fit_ordinal(X, levels),
    ):
        np.testing.assert_allclose(embedding.decode(embedding.encode(X)), X, atol=1e-12)


def test_embedding_keeps_the_32_commonest_levels():
    X = np.r_[np.arange(400.0), np.arange(100, 132)][:, None]
    assert Embedding.fit(X, np.array([400])).one_hot.level.tolist() == list(range(100, 132))


def test_ppca_on_many_rows_fills_the_conditional_mean_of_scikit_learns_model(mixed):
    X, levels, truth = mixed(50_000)
    fitted = fit(PPCAImputer(), truth, levels)
    pca = PCA(0.9).fit(fitted.embedding.encode(truth))
    covariance, rows = pca.get_covariance(), fitted.embedding.encode(X[:100])
    for row, estimate in zip(rows, fitted.estimate(rows), strict=True):
        gaps = np.isnan(row)
        weights = np.linalg.solve(covariance[~gaps][:, ~gaps], row[~gaps])
        np.testing.assert_allclose(estimate[gaps], covariance[gaps][:, ~gaps] @ weights, atol=1e-4)


def test_regularised_ppca_reaches_the_fixed_point_of_a_plain_iteration(mixed, converged):
    X, levels, _ = mixed()
    fitted = fit(PPCAImputer(variance_explained=0.6, max_iter=500), X, levels)
    rows = fitted.embedding.encode(X)
    gaps, filled, rank = np.isnan(rows), np.nan_to_num(rows), fitted.factors.shape[1]
    freedom = (len(rows) - 1 - rank) * (rows.shape[1] - rank) - gaps.sum()
    W = np.random.default_rng(0).normal(size=(rows.shape[1], rank))
    for _ in range(1000):
        mean = filled.mean(axis=0)
        noise = np.square(np.linalg.svd(filled - mean, compute_uv=False)[rank:]).sum() / freedom
        inverse = np.linalg.inv(W.T @ W + noise * np.eye(rank))
        scores = (filled - mean) @ W @ inverse
        filled[gaps] = (scores @ W.T + mean)[gaps]
        moments = scores.T @ scores + len(rows) * noise * inverse
        W = (filled - mean).T @ scores @ np.linalg.inv(moments)
    np.testing.assert_allclose(fitted.estimate(rows), filled, atol=1e-6)


def test_published_ppca_without_gaps_is_the_maximum_likelihood_model(mixed, converged):
    _, levels, truth = mixed(40)
    fitted = fit(PPCAImputer(objective="published", variance_explained=0.7), truth, levels)
    pca = PCA(0.7).fit(fitted.embedding.encode(truth))
    # The part of a row that the model takes for signal.
    smoother = np.eye(pca.n_features_in_) - pca.noise_variance_ * pca.get_precision()
    np.testing.assert_allclose(fitted.factors @ fitted.factors.T, smoother, atol=1e-6)


@pytest.mark.parametrize(("n_rows", "n_numbers"), [(80, 5), (15, 20)])
def test_published_ppca_equals_em_row_by_row_from_a_random_start(
    n_rows, n_numbers, mixed, converged
):
    X, levels, _ = mixed(n_rows, n_numbers)
    fitted = fit(PPCAImputer(objective="published", variance_explained=0.6), X, levels)
    rows = fitted.embedding.encode(X)
    gaps, filled, rank = np.isnan(rows), np.nan_to_num(rows), fitted.factors.shape[1]
    W, noise = np.random.default_rng(0).normal(size=(rows.shape[1], rank)), 1.0
    for _ in range(300):
        doubt = noise * np.linalg.inv(W.T @ W + noise * np.eye(rank))
        scores = [doubt @ W.T @ row / noise for row in filled]
        pairs = list(zip(filled, scores, strict=True))
        moments = sum(np.outer(z, z) + doubt for z in scores)
        W = sum(np.outer(row, z) for row, z in pairs) @ np.linalg.inv(moments)
        errors = sum(np.sum((row - W @ z) ** 2) + np.trace(W @ doubt @ W.T) for row, z in pairs)
        noise = (errors + gaps.sum() * noise) / rows.size
        filled[gaps] = (scores @ W.T)[gaps]
    np.testing.assert_allclose(fitted.estimate(rows), filled, atol=1e-4)
    regularised = fit(PPCAImputer(variance_explained=0.6), X, levels)
    assert np.abs(regularised.estimate(rows) - filled).max() > 0.01


def test_ppcas_objectives_are_its_own_and_share_no_fit(mixed):
    X, levels, _ = mixed()
    jobs = [FitJob(PPCAImputer(objective=name), X, levels) for name in ("regularised", "published")]
    one, other = PPCAImputer.fit_fillers(jobs)
    assert one is not other
    with pytest.raises(MissfitError, match="'regularised' or 'published', not 'masked'"):
        PPCAImputer(objective="masked").fit(X)


def test_ppca_does_not_overfit_a_table_wider_than_long(mixed):
    X, levels, truth = mixed(80, n_numbers=100)
    filled = fit(PPCAImputer(variance_explained=0.99), X[:40], levels).fill(X[40:])
    assert imputation_quality(truth[40:], filled, np.isnan(X[40:]), levels)["r2"] > 0.8


@pytest.mark.parametrize(("n_rows", "n_numbers"), [(100, 5), (12, 20)])
def test_soft_impute_equals_the_textbook_iteration(n_rows, n_numbers, mixed, converged):
    X, levels, _ = mixed(n_rows, n_numbers)
    fitted = fit(SoftImputer(variance_explained=0.8, max_iter=500), X, levels)
    rows = fitted.embedding.encode(X)
    gaps, filled = np.isnan(rows), np.nan_to_num(rows)
    rank = PCA(0.8).fit(filled).n_components_
    threshold = np.linalg.svd(filled, compute_uv=False)[rank]
    for _ in range(500):
        mean = filled.mean(axis=0)
        U, s, Vt = np.linalg.svd(filled - mean, full_matrices=False)
        filled[gaps] = (U[:, :rank] * np.maximum(s[:rank] - threshold, 0) @ Vt[:rank] + mean)[gaps]
    np.testing.assert_allclose(fitted.estimate(rows), filled, atol=1e-6)


@pytest.mark.parametrize("cls", [SoftImputer, PPCAImputer])
def test_settings_fitted_together_equal_those_fitted_alone(cls, mixed):
    tables = [mixed(60, seed=seed)[:2] for seed in (0, 1)]
    jobs = [FitJob(cls(variance_explained=v), *t) for t in tables for v in (0.5, 0.501, 0.9)]
    for job, together in zip(jobs, cls.fit_fillers(jobs), strict=True):
        alone = fit(job.imputer, job.X, job.levels)
        np.testing.assert_array_equal(together.fill(job.X), alone.fill(job.X))


def test_filling_in_blocks_changes_nothing(mixed, monkeypatch):
    X, levels, _ = mixed()
    fitted = fit(PPCAImputer(), X, levels)
    whole = fitted.fill(X)
    monkeypatch.setattr(filler, "CELLS_FILLED_AT_ONCE", 100)
    np.testing.assert_allclose(fitted.fill(X), whole, atol=1e-9)


@pytest.mark.parametrize("n_neighbors", [1, 5, 500])
def test_knn_equals_scikit_learns(n_neighbors, mixed, monkeypatch):
    monkeypatch.setattr("missfit.model.embedded_fillers.DONORS_IN_CACHE", 64)
    monkeypatch.setattr("missfit.model.embedded_fillers.ROWS_A_CALL", 7)
    X, levels, _ = mixed(n_numbers=12)
    X[-1] = np.nan
    fitted = fit(KNNImputer(n_neighbors=n_neighbors), X[:150], levels)
    rows = fitted.embedding.encode(X)
    reference = sklearn.impute.KNNImputer(n_neighbors=n_neighbors).fit(rows[:150])
    np.testing.assert_allclose(
        fitted.estimate(rows[150:]), reference.transform(rows[150:]), atol=1e-9
    )


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("n_nearest_features", [None, 3])
def test_iterative_equals_scikit_learns(n_nearest_features, mixed):
    X, levels, _ = mixed()
    settings = {"max_iter": 3, "n_nearest_features": n_nearest_features}
    fitted = fit(IterativeImputer(**settings), X[:150], levels)
    rows, (low, high) = fitted.embedding.encode(X), fitted.embedding.bounds
    seed = np.random.default_rng(0).integers(1 << 32)
    reference = sklearn.impute.IterativeImputer(
        min_value=low, max_value=high, random_state=seed, **settings
    ).fit(rows[:150])
    np.testing.assert_allclose(
        fitted.estimate(rows[150:]), reference.transform(rows[150:]), atol=1e-9
    )


def test_arrays_that_dont_fit_together_are_refused(mixed):
    X, levels, _ = mixed(30)
    neighbours, chain = (fit(i, X, levels) for i in (KNNImputer(), IterativeImputer(max_iter=1)))
    for damaged in (
        replace(neighbours, donors=neighbours.donors[:-1]),
        replace(neighbours, n_neighbors=0),
        replace(chain, targets=chain.targets + 99),
    ):
        with pytest.raises(ValueError, match="don't fit"):
            damaged.check()


def test_quality_equals_scikit_learns_scores_clamped(mixed):
    X, levels, truth = mixed()
    mask, filled = np.isnan(X), mixed(seed=1)[2]
    filled[:, 1:5] = truth[:, 1:5] + 0.3 * filled[:, 1:5]
    pairs = [(truth[rows, j], filled[rows, j]) for j, rows in enumerate(mask.T)]
    r2 = [r2_score(*pair) for pair in pairs[:5]]
    assert r2[0] < 0
    assert imputation_quality(truth, filled, mask, levels) == pytest.approx(
        {"r2": sum(r2[1:]) / 5, "accuracy": np.mean([accuracy_score(*p) for p in pairs[5:]])}
    )


def test_quality_is_nan_without_a_column_to_score():
    truth = np.arange(6.0).reshape(3, 2)
    quality = imputation_quality(truth, truth, truth % 2 == 0, np.array([0, 6]))
    assert quality["r2"] == 1
    assert np.isnan(quality["accuracy"])


def test_energy_distance_of_one_column_is_the_square_of_scipys():
    truth, filled = np.random.default_rng(0).exponential(size=(2, 60, 1))
    mask = np.arange(60)[:, None] < 40
    expected = scipy.stats.energy_distance(*(X[:40, 0] / truth.std() for X in (truth, filled))) ** 2
    assert energy_distance(truth, filled, mask, np.array([0])) == pytest.approx(expected)


def test_energy_distance_equals_a_sum_over_pairs_of_rows():
    random, levels = np.random.default_rng(0), np.array([0, 0, 3])
    truth, filled = (np.c_[random.normal(size=(30, 2)), random.integers(3, size=30)] for _ in "ab")
    truth[:8, 0], mask = np.nan, random.random((30, 3)) < 0.4
    scored = mask & ~np.isnan(truth)
    impurity = 1 - np.square(np.bincount(truth[:, 2].astype(int)) / 30).sum()

    def distance(*pair):
        one, other = (np.where(np.isnan(row), np.nanmean(truth, axis=0), row) for row in pair)
        squares = np.square(one - other)[:2] / np.nanvar(truth[:, :2], axis=0)
        return np.sqrt(squares.sum() + 2 * (one[2] != other[2]) / impurity)

    true, made = truth[scored.any(axis=1)], np.where(scored, filled, truth)[scored.any(axis=1)]
    across, within_true, within_made = (
        np.mean([distance(one, other) for one in A for other in B])
        for A, B in ((true, made), (true, true), (made, made))
    )
    expected = 2 * across - within_true - within_made
    assert energy_distance(truth, filled, mask, levels) == pytest.approx(expected)
    assert np.isnan(energy_distance(truth, filled, np.isnan(truth), levels))


def test_energy_distance_prefers_draws_to_the_mean_where_r2_does_not():
    truth, draws = np.random.default_rng(0).normal(size=(2, 500, 2))
    mask, levels = np.tile([True, False], (500, 1)), np.zeros(2, int)
    of_draws, of_mean = (energy_distance(truth, X, mask, levels) for X in (draws, 0 * draws))
    assert of_draws < of_mean / 10
