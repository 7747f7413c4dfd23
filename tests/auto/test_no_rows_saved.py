"""A saved model holds no training row, unless a learner or imputer that needs them was chosen."""

from dataclasses import fields, is_dataclass, replace

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view
from scipy.spatial import KDTree

from missfit import AutoRegressor, load
from missfit.arrays import Sample
from missfit.auto.choices import MEAN_MODE, chosen_ways, following
from missfit.auto.efforts import EFFORTS, Size, portfolio
from missfit.impute import KNNImputer
from missfit.learn import kernel_ridge as centres
from missfit.learn.design import Design
from missfit.learn.kernel_ridge import KernelRidge, MeanCentres
from missfit.learn.ridge import Ridge
from missfit.learn.svm import SVM
from missfit.model import folder as store
from missfit.model.ensemble import Ensemble
from missfit.model.predictors import KernelMachine
from missfit.search.finishing import Refitter
from missfit.search.space import Configuration, Imputation
from tests.generated import make_sample, make_table


def arrays_in(value):
    if isinstance(value, np.ndarray):
        yield value
    elif is_dataclass(value):
        for field in fields(value):
            yield from arrays_in(getattr(value, field.name))
    elif isinstance(value, tuple | dict):
        for item in value.values() if isinstance(value, dict) else value:
            yield from arrays_in(item)


def encodings(ensemble, X):
    """The rows in every form that they take on their way to a learner."""
    yield X
    for pipeline in ensemble.pipelines:
        preparation = pipeline.preparation
        scaled, prepared = preparation.scaler.apply(X), preparation.apply(X)
        encoded = pipeline.features.apply(prepared[:, pipeline.selected])
        yield from (scaled, prepared[:, : X.shape[1]], prepared[:, pipeline.selected], encoded)
        if hasattr(preparation.filler, "embedding"):
            yield preparation.filler.embedding.encode(scaled)
        if isinstance(pipeline.predictor, KernelMachine):
            yield encoded * pipeline.predictor.scale


def rows_found(saved, ensemble, X):
    """The rows of `X` that stand anywhere in an array of `saved`, along either of its axes."""
    arrays = {id(array): array for array in arrays_in(saved) if array.dtype.kind == "f"}.values()
    numbers = [array.ravel(order) for array in arrays for order in "CF"[: array.ndim]]
    numbers = np.nan_to_num(np.concatenate(numbers), nan=99, posinf=98, neginf=-98)
    found = set()
    for rows in {form.tobytes(): form for form in encodings(ensemble, X)}.values():
        rows = np.nan_to_num(rows, nan=99)
        # One or two values, or only zeros and ones, could stand in any array by chance.
        telling = np.flatnonzero(np.count_nonzero(rows % 1, axis=1) >= 3)
        windows = sliding_window_view(numbers, rows.shape[1])
        distances, nearest = KDTree(rows[telling]).query(windows, distance_upper_bound=1e-4)
        found |= set(telling[nearest[np.isfinite(distances)]])
    return found


def rows_saved_by(configurations, sample, folder):
    refitter = Refitter(sample, seed=0)
    pipelines = tuple(next(refitter.pipelines([each])) for each in configurations)
    store.save(Ensemble(pipelines, np.ones(len(pipelines)), True), folder)
    ensemble = store.load(folder)
    return rows_found(ensemble, ensemble, sample.X)


def test_a_default_model_holds_no_row(tmp_path):
    table, _ = make_table("regression", 150, gaps=0.03)
    y = np.sin(table.a.fillna(0) + table.b.fillna(0))  # smooth, so that a kernel gets a weight
    AutoRegressor("quick", n_jobs=1).fit(table, y).save(tmp_path)
    model = load(tmp_path).model_
    assert any(isinstance(each.predictor, KernelMachine) for each in model.ensemble.pipelines)
    assert not rows_found(model, model.ensemble, model.schema.encode(table))


@pytest.mark.parametrize("n_rows", [8, 40])
@pytest.mark.parametrize("effort", EFFORTS)
def test_no_learner_or_imputer_that_an_effort_tries_holds_a_row(effort, n_rows, tmp_path):
    sample = make_sample("regression", n_rows, gaps=0.08)
    sample = sample.rows(np.append(np.arange(n_rows), [0] * 5))  # a mean of copies is a row
    size = Size(400, 5, 1)  # which has every kind of learner
    learners = [
        replace(e, members=1) if e.name == "network" else e
        for e in portfolio(size, EFFORTS[effort], hurried=False)
    ]
    tried = following(MEAN_MODE, learners)
    if effort != "quick":
        tried += [
            following(way, [Ridge()])[0] for way in chosen_ways(None, EFFORTS[effort], size, 0)[0]
        ]
    assert not rows_saved_by(tried, sample, tmp_path)


@pytest.mark.parametrize(
    ("imputer", "learner"),
    [(None, SVM("ramps")), (None, KernelRidge("normal", rounds=1)), (KNNImputer(), Ridge())],
)
def test_that_search_finds_the_rows_of_those_that_hold_them(imputer, learner, tmp_path):
    configuration = Configuration(Imputation("chosen", imputer), False, None, learner)
    assert len(rows_saved_by([configuration], make_sample("regression", 40), tmp_path)) > 20


def test_a_centre_is_a_mean_of_three_rows_that_are_not_copies(monkeypatch):
    monkeypatch.setattr(centres, "NOISE", 0.0)
    random, record = np.random.default_rng(0), np.arange(200) % 20
    # A column for each record, and a category whose cross-fitted means tell its copies apart.
    X = np.column_stack([np.eye(20)[record], record])
    sample = Sample(X, np.append(np.zeros(20, int), 20), random.normal(size=200), 0)
    shares = MeanCentres(Design(sample, "ordinal", 0), 50).at(np.ones(21))[:, :20]
    np.testing.assert_allclose(np.sort(shares)[:, -3:], 1 / 3)


@pytest.mark.parametrize("noise", [0.0, centres.NOISE])
def test_only_without_noise_do_differences_of_centres_give_rows_away(noise, monkeypatch):
    monkeypatch.setattr(centres, "NOISE", noise)
    sample = make_sample("regression", 30).columns(np.arange(4))
    sample = replace(sample, X=np.hstack([sample.X, sample.X**2, np.abs(sample.X)]))
    design = Design(replace(sample, levels=np.zeros(12, int)), "standard", 0)
    found = MeanCentres(design, 30).at(np.ones(12))
    # Two centres that share two rows differ by a third of the difference of their other rows.
    first, second = np.triu_indices(30, 1)
    guesses = design.X[:, None] + 3 * (found[first] - found[second])
    errors, nearest = KDTree(design.X).query(guesses)
    closest = errors[nearest != np.arange(30)[:, None]].min()
    assert closest > 0.5 if noise else closest < 1e-9
