import time
from collections import defaultdict
from dataclasses import dataclass, replace

import distributed
import joblib
import numpy as np
import pytest

from missfit.errors import MissfitError
from missfit.evaluate.bootstrap import Bootstrap, estimate_of, ranking
from missfit.evaluate.metrics import metric_for
from missfit.impute import IMPUTERS, FitJob
from missfit.learn.boosting import Boosting
from missfit.learn.forests import Forest, Tree
from missfit.learn.ridge import Ridge
from missfit.learn.svm import SVM
from missfit.model.ensemble import Ensemble
from missfit.search import space, tasks
from missfit.search.executor import Search, Validation
from missfit.search.finishing import Refitter
from missfit.search.folds import Fold, stratified_folds
from tests.generated import make_sample

LEARNERS = [Ridge(), Ridge(penalty=30), SVM("normal"), Forest(trees=10), Boosting(rounds=5)]
SELECTORS = [None, space.Lasso(0.3), space.SES()]
GRIDS = {
    "mean_mode": [{}],
    "missforest": [{"n_estimators": 5, "max_depth": depth} for depth in (30, 20, 2)],
    "soft_impute": [{"variance_explained": share} for share in (0.5, 0.9)],
    "ppca": [{"variance_explained": share} for share in (0.5, 0.9)],
    "dae": [{"max_steps": 5, "theta": theta} for theta in (5, 7)],
    "gain": [{"steps": 5, "alpha": alpha} for alpha in (1, 10)],
}


def space_of(*names, learners=LEARNERS, selectors=SELECTORS):
    settings = [
        setting
        for name in names
        for setting in space.imputations(name, [IMPUTERS[name](**each) for each in GRIDS[name]])
    ]
    return space.configurations(settings, (False, True), selectors, learners)


def search(sample, configurations, n_folds=3, **options):
    rows = np.arange(len(sample.y))
    folds = options.pop("folds", None) or stratified_folds(sample, rows, n_folds, 1, 0)
    return Search(
        sample, configurations, Validation(folds, rows, metric_for(sample.task), 0, **options)
    ).run()


@pytest.mark.parametrize(
    ("name", "task"),
    [
        ("mean_mode", "regression"),
        ("missforest", "binary"),
        ("soft_impute", "multiclass"),
        ("ppca", "binary"),
    ],
)
def test_sharing_gives_what_each_configuration_gives_alone(name, task):
    sample = make_sample(task, gaps=0.15)
    shared = search(sample, space_of(name), n_folds=2)
    assert len(shared.complete) == len(shared.space)
    for configuration, scores in zip(shared.space, shared.scores, strict=True):
        alone = []
        for number, fold in enumerate(shared.validation.folds):
            refitter = Refitter(sample.rows(fold.train), seed=number)
            (pipeline,) = refitter.pipelines([configuration])
            alone.append(Ensemble((pipeline,), np.ones(1), True).predict(sample.X[fold.valid]))
        np.testing.assert_allclose(scores, np.concatenate(alone), atol=1e-5, err_msg=configuration)


def test_results_are_identical_with_one_worker_or_two():
    sample, configurations = make_sample(n_rows=200, gaps=0.15), space_of(*GRIDS)
    one, two = (
        search(sample, configurations, n_jobs=n_jobs, dropping_group=lambda each: each.indicators)
        for n_jobs in (1, 2)
    )
    assert set(one.status) == {"complete", "dropped"}
    np.testing.assert_array_equal(one.status, two.status)
    np.testing.assert_array_equal(one.scores, two.scores)


@pytest.fixture
def imputer_fits(monkeypatch):
    """The settings that were fitted on each fold, by its number."""
    fits, impute = defaultdict(list), tasks.impute

    def recording(settings, folds, deadline):
        for number in folds:
            fits[number] += settings
        return impute(settings, folds, deadline)

    monkeypatch.setattr(tasks, "impute", recording)
    return fits


def test_a_dropped_imputer_setting_is_not_fitted_again(imputer_fits):
    configurations = space_of("ppca", learners=[Ridge()], selectors=[None])
    found = search(make_sample(n_rows=400), configurations, dropping_group=lambda c: c.indicators)
    assert [len(imputer_fits[number]) for number in range(3)] == [2, 1, 1]
    whole = search(found.sample, configurations)
    np.testing.assert_array_equal(found.scores[found.complete], whole.scores[found.complete])


def test_further_repeats_fit_only_the_leading_imputer_setting(imputer_fits):
    sample = make_sample(n_rows=45, gaps=0.3)
    folds = stratified_folds(sample, np.arange(45), 3, 2, 0)
    configurations = space_of("soft_impute", learners=[Ridge(), Tree()], selectors=[None])
    found = search(sample, configurations, folds=folds, dropping_group=lambda each: None)
    assert [len(imputer_fits[number]) for number in range(6)] == [2, 2, 2, 1, 1, 1]
    assert set(found.folds_done[found.complete]) == {6}


def test_settings_come_back_when_the_one_that_they_were_dropped_for_fails(monkeypatch):
    configurations = space_of("ppca", learners=[Ridge()], selectors=[None])
    first, impute = configurations[0].imputation, tasks.impute

    def failing_late(settings, folds, deadline):
        outcome = impute(settings, folds, deadline)
        if (first, 2) in outcome.values:
            outcome.values[first, 2] = f"{tasks.FAILED}it diverged"
        return outcome

    monkeypatch.setattr(tasks, "impute", failing_late)
    with pytest.warns(UserWarning, match="2 of 4 configurations failed"):
        found = search(
            make_sample(n_rows=400), configurations, dropping_group=lambda c: c.indicators
        )
    assert found.complete.tolist() == [2, 3]
    assert found.folds_done[2:].tolist() == [3, 3]


def test_missforest_grows_no_forest_for_a_column_that_never_has_a_gap():
    sample = make_sample()
    X, imputer = sample.X.copy(), IMPUTERS["missforest"](n_estimators=3)
    X[:10, 0] = X[-10:, 1] = np.nan
    jobs = [FitJob(imputer, X[:60], sample.levels, known) for known in (None, np.isnan(X).any(0))]
    whole, spared = imputer.fit_fillers(jobs)
    assert len(whole.forests) > len(spared.forests) == 2
    np.testing.assert_array_equal(spared.fill(X), whole.fill(X))


def test_a_dask_cluster_gives_the_same_results():
    sample, configurations = make_sample(gaps=0.15), space_of("ppca", learners=[Ridge()])
    options = {"processes": False, "n_workers": 1, "dashboard_address": None}
    with (
        distributed.Client(host="127.0.0.1", protocol="tcp://", **options) as client,
        joblib.parallel_config(backend="dask"),
    ):
        remote = search(sample, configurations, n_jobs=2)
        assert client.run(lambda dask_worker: dask_worker.state.executed_count).popitem()[1] > 0
    np.testing.assert_array_equal(remote.scores, search(sample, configurations).scores)


def test_progress_is_told_while_a_network_trains():
    settings = space.imputations("gain", [IMPUTERS["gain"](steps=600)])
    shares = []
    search(
        make_sample(gaps=0.1),
        space.configurations(settings, [True], [None], [Ridge()]),
        progress=shares.append,
    )
    assert len({share for share in shares if 0 < share < 0.6}) == 2


def scores_of_one_row_as_the_others_change(configurations):
    sample, rows = make_sample(gaps=0.15), np.arange(120)
    other = make_sample(gaps=0.4, seed=1)
    keep = rows <= 80
    changed = replace(
        sample,
        X=np.where(keep[:, None], sample.X, other.X),
        y=np.where(rows < 80, sample.y, other.y),
    )
    folds = [Fold(rows[:80], rows[80:])]
    return [search(each, configurations, folds=folds).scores[:, 0] for each in (sample, changed)]


def test_validation_rows_teach_nothing():
    np.testing.assert_array_equal(*scores_of_one_row_as_the_others_change(space_of(*GRIDS)))


def test_that_check_notices_an_imputer_that_sees_validation_rows(monkeypatch):
    honest = tasks.impute

    def leaky(settings, folds, deadline):
        outcome = honest(settings, folds, deadline)
        for key in outcome.values:
            X = folds[key[1]].X
            outcome.values[key] = np.broadcast_to(np.nanmedian(X, axis=0), X.shape)[np.isnan(X)]
        return outcome

    monkeypatch.setattr(tasks, "impute", leaky)
    assert not np.array_equal(*scores_of_one_row_as_the_others_change(space_of("mean_mode")))


def test_random_labels_get_an_estimate_of_one_half():
    configurations = space_of("mean_mode", learners=[Ridge(), Tree(min_leaf=5), Forest(trees=5)])
    corrected, apparent = [], []
    for seed in range(50):
        sample = make_sample(gaps=0.15, seed=seed)
        sample = replace(sample, y=np.random.default_rng(seed).permutation(sample.y))
        found = search(sample, configurations, n_folds=4)
        arguments = found.scores, found.truth, found.validation.metric
        out_of_bag = Bootstrap(*arguments, seed).of_winner()
        corrected.append(estimate_of(found.validation.metric, out_of_bag, found.truth).value)
        apparent.append(ranking(*arguments)[1].max())
    assert np.mean(corrected) == pytest.approx(0.5, abs=0.02)
    assert np.mean(apparent) > np.mean(corrected) + 0.03


@dataclass(frozen=True)
class Broken(Ridge):
    def fit(self, design):
        raise ArithmeticError("no luck")


def test_a_failure_is_recorded_and_the_search_goes_on():
    settings = space.imputations("ppca", [IMPUTERS["ppca"](variance_explained=v) for v in (7, 0.9)])
    shares = []
    configurations = space.configurations(settings, [True], [None], [Broken(), Ridge()])
    with pytest.warns(UserWarning, match="3 of 4 configurations failed"):
        found = search(make_sample(gaps=0.1), configurations, progress=shares.append)
    assert "variance_explained" in found.status[0]
    assert found.status[2:].tolist() == ["failed: ArithmeticError: no luck", "complete"]
    assert np.diff(shares).min() > -1e-9
    assert shares[-1] == pytest.approx(1)
    with pytest.raises(MissfitError, match=r"No configuration could be fitted.*no luck"):
        search(make_sample(), configurations[2:3])


def test_past_its_deadline_a_search_still_finishes_the_first_learner():
    found = search(make_sample(gaps=0.1), space_of("mean_mode", "gain"), deadline=time.time() - 1)
    finished = {
        (found.space[i].imputation.name, found.space[i].learner.name) for i in found.complete
    }
    assert finished == {("mean_mode", "ridge")}
    assert set(found.status) == {"complete", "out of time"}


def test_a_mistyped_learner_or_setting_is_named():
    with pytest.raises(MissfitError, match="Did you mean 'forest'"):
        space.expand("learner", [{"name": "forrest"}], space.LEARNERS)
    with pytest.raises(MissfitError, match="Did you mean 'penalty'"):
        space.expand("learner", [{"name": "ridge", "penalti": 1}], space.LEARNERS)
