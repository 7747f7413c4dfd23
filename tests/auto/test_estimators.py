import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import r2_score, roc_auc_score
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils.estimator_checks import parametrize_with_checks

from missfit import AutoClassifier, AutoRegressor, MissfitError, MissfitWarning, load
from missfit.auto import memory
from missfit.tables import ReadOptions
from tests.generated import make_table


def quick(kind=AutoClassifier, **options):
    return kind("quick", n_jobs=1, **options)


# A weight is not a number of copies: copies change the folds, the bootstrap and the trees' draws.
CANNOT_PASS = {"check_sample_weight_equivalence_on_dense_data": "weights are not copies"}


@parametrize_with_checks(
    [quick(), quick(AutoRegressor)], expected_failed_checks=lambda _: CANNOT_PASS
)
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@pytest.fixture(scope="module")
def fitted():
    table, y = make_table(n_rows=200)
    return quick().fit(table, y.map({0: "well", 1: "ill"}))


def test_the_estimate_holds_the_score_on_new_rows(fitted):
    table, y = make_table(n_rows=3000, seed=1)
    score = roc_auc_score(y, fitted.predict_proba(table)[:, list(fitted.classes_).index("ill")])
    assert 0.75 < fitted.estimate_.low < score < fitted.estimate_.high
    assert fitted.leaderboard_.weight.sum() == pytest.approx(1)
    assert fitted.leaderboard_.cv_score.is_monotonic_decreasing
    assert next(iter(fitted.model_.findings.diagnostics.importance)) == "a"


def test_a_saved_or_pickled_model_predicts_alike_for_one_row_or_many(fitted, tmp_path):
    table, _ = make_table(seed=1, gaps=0.4)
    table.loc[0, "ward"] = "unseen"
    fitted.save(tmp_path)
    expected = fitted.predict_proba(table)
    for copy in (load(tmp_path), pickle.loads(pickle.dumps(fitted))):
        np.testing.assert_array_equal(copy.predict_proba(table.iloc[:, ::-1].assign(x=1)), expected)
        np.testing.assert_allclose(copy.predict_proba(table[:1]), expected[:1], atol=1e-9)
        pd.testing.assert_frame_equal(copy.verdict_, fitted.verdict_)


def test_a_loaded_model_has_the_parameters_that_it_was_fitted_with(tmp_path):
    table, y = make_table()
    table = table.assign(who=np.arange(120) // 2, day=np.arange(120))
    settings = {"group": "who", "time": "day", "positive": 0, "max_features": 3, "drop": ("d",)}
    model = quick(**settings, read_options=ReadOptions(gaps=[-1]), metric="f1").fit(table, y)
    model.save(tmp_path)
    assert load(tmp_path).get_params() == model.get_params() | {"n_jobs": -1}


def test_python_warns_of_rows_that_are_unlike_the_training_rows(fitted):
    table, _ = make_table(seed=1)
    for shifted, message in (
        (table.assign(a=table.a + 100), "'a' lies far outside"),
        (table.assign(a=np.nan), "'a' has gaps in 100%"),
        (table.assign(ward="new"), "'ward' has levels unseen"),
    ):
        with pytest.warns(MissfitWarning, match=message):
            assert len(fitted.predict(shifted)) == len(table)


def test_threads_change_nothing(fitted):
    table, y = make_table(n_rows=200)
    threaded = AutoClassifier("quick", n_jobs=4).fit(table, y.map({0: "well", 1: "ill"}))
    np.testing.assert_array_equal(threaded.predict_proba(table), fitted.predict_proba(table))
    assert threaded.estimate_ == fitted.estimate_


def test_max_features_bounds_what_the_whole_model_reads():
    table, y = make_table("regression", 300, gaps=0.05)
    model = AutoRegressor("standard", max_features=2).fit(table, 1e9 + 1e3 * y)
    assert sorted(model.required_features_) == ["a", "b"]
    new, y_new = make_table("regression", 500, seed=1)
    assert r2_score(1e9 + 1e3 * y_new, model.predict(new[["b", "a"]])) > 0.5
    imputers = ["mean_mode", "native", "ppca", "soft_impute", "missforest", "dae", "gain"]
    assert model.verdict_.index.tolist() == [*imputers, "indicators"]
    assert set(model.leaderboard_.status) == {"complete"}


def test_a_table_without_gaps_skips_the_imputers_and_still_takes_gaps_later():
    model = AutoClassifier("standard").fit(*make_table("multiclass", 90, gaps=0))
    assert model.verdict_.empty
    assert set(model.leaderboard_.imputer) == {"mean_mode"}
    table, y = make_table("multiclass", 300, gaps=0.2, seed=1)
    assert model.score(table, y) > 0.55


def test_gaps_that_carry_the_label_make_indicators_worth_it():
    random = np.random.default_rng(0)
    y = random.integers(2, size=400)
    table = pd.DataFrame({name: random.choice(["u", "v"], 400, p=[0.8, 0.2]) for name in "abc"})
    table = table.mask(random.random((400, 3)) < np.where(y, 0.5, 0.1)[:, None])
    assert quick().fit(table, y).verdict_.decision["indicators"] == "worth it"


@pytest.fixture(scope="module")
def independent_columns():
    random = np.random.default_rng(0)
    X = random.normal(size=(300, 6))
    y = X[:, :3].sum(axis=1) + random.normal(size=300) > 0
    return np.where(random.random(X.shape) < 0.2, np.nan, X), y


def test_imputing_independent_columns_is_never_worth_it(independent_columns):
    verdict = AutoClassifier("standard").fit(*independent_columns).verdict_
    assert len(verdict) == 8
    assert "worth it" not in set(verdict.decision)


def test_a_time_limit_returns_a_model_and_says_what_was_not_tried(independent_columns):
    X, y = independent_columns
    model = AutoClassifier("thorough", time_limit=1e-3).fit(X, y)
    assert model.score(X, y) > 0.7
    assert "gain" in next(line for line in model.not_tried_ if "left untried" in line)


def test_a_group_keeps_subjects_from_flattering_the_estimate():
    random = np.random.default_rng(0)
    subject = np.repeat(np.arange(50), 4)
    traits = random.normal(size=(50, 3))[subject] + 0.01 * random.normal(size=(200, 3))
    table = pd.DataFrame(traits, columns=list("abc")).assign(patient=subject)
    y = random.integers(2, size=50)[subject]
    grouped = quick(group="patient").fit(table, y)
    with pytest.warns(MissfitWarning) as caught:
        assert quick().fit(table, y).estimate_ == grouped.estimate_
    chance, subjects = (str(warning.message) for warning in caught)
    assert "no better than chance" in chance
    assert "'patient' is taken for a subject's id" in subjects
    kept = quick(features=["patient"]).fit(table, y)
    assert kept.estimate_.value > 0.9
    assert kept.estimate_for_new_.low < 0.5 < kept.estimate_for_new_.high
    assert grouped.estimate_.low < 0.5 < grouped.estimate_.high
    assert "patient" not in grouped.required_features_


def test_a_known_subject_is_recognised_by_its_number():
    random = np.random.default_rng(0)
    outcome, subject = random.integers(2, size=150), random.integers(150, size=900)
    table = pd.DataFrame({"patient_id": subject, "noise": random.normal(size=900)})
    model = quick(features="patient_id").fit(table[:600], outcome[subject[:600]])
    assert model.required_features_.count("patient_id") == 1
    for rows in (table[600:], table[600:].astype(str)):
        assert model.score(rows, outcome[subject[600:]]) > 0.95


def test_forward_validation_sees_a_rule_that_keeps_changing():
    x = np.random.default_rng(0).normal(size=300)
    table = pd.DataFrame({"x": x, "day": np.arange(300) // 30 * 1.5})
    y = (x > 0) ^ (np.arange(300) // 30 % 2 == 1)
    assert quick().fit(table, y).estimate_.value > 0.85
    assert quick(time="day").fit(table, y).estimate_.value < 0.7


def test_one_absurd_value_does_not_blind_the_model_to_its_column():
    table, y = make_table(gaps=0)
    table.loc[0, "a"] = 999_999_999_999
    board = quick().fit(table, y).leaderboard_
    assert board.cv_score[board.learner.isin(["forest", "boosting"])].min() > 0.8


def test_dates_as_column_labels_survive_saving(tmp_path):
    table, y = make_table()
    labels = [pd.Timestamp("2020-01-01"), pd.Timestamp("2020-01-02").date()]
    table = table[["a", "b"]].set_axis(labels, axis=1)
    quick().fit(table, y).save(tmp_path)
    assert load(tmp_path).required_features_ == labels
    assert load(tmp_path).score(table, y) > 0.7


def test_rare_classes_and_rows_without_a_target():
    table, y = make_table("multiclass")
    y[:5], y[5] = np.nan, 7
    model = quick(metric="balanced_accuracy").fit(table, y)
    assert model.classes_.tolist() == [0, 1, 2, 7]
    assert model.model_.findings.screening.rows_without_target == 5
    assert model.estimate_.value > 0.45


def test_probabilities_follow_classes_whichever_is_positive():
    table, y = make_table()
    for positive in (False, True):
        model = quick(positive=positive, metric="f1").fit(table, y == 1)
        assert roc_auc_score(y, model.predict_proba(table)[:, 1]) > 0.85
        assert model.predict(table).dtype == bool
        assert model.score(table, y == 1) > 0.75


def test_in_a_pipeline_under_cross_val_score():
    pipeline = make_pipeline(FunctionTransformer(lambda table: table.drop(columns="d")), quick())
    assert cross_val_score(pipeline, *make_table(), cv=2, scoring="roc_auc").min() > 0.75
    assert "AutoClassifier" in pipeline._repr_html_()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"effort": "quik"}, "Did you mean 'quick'"),
        ({"metric": "r2"}, "doesn't fit a binary target"),
        ({"max_features": 0}, "max_features must be"),
        ({"time_limit": -1}, "time_limit must be"),
        ({"group": "wart"}, "Did you mean 'ward'"),
        ({"time": "ward"}, "neither dates nor numbers"),
        ({"time": "a"}, "has .* gaps"),
    ],
)
def test_bad_settings_are_refused_by_name(options, message):
    with pytest.raises(MissfitError, match=message):
        AutoClassifier(**options).fit(*make_table())


def test_a_table_that_memory_cannot_hold_is_refused_before_any_work(monkeypatch, tmp_path):
    limit, shares = tmp_path / "memory.max", []
    monkeypatch.setattr(memory, "CONTAINER_LIMIT", limit)
    X, y = pd.DataFrame(np.zeros((100_000, 20))), np.arange(100_000) % 2
    limit.write_text("600000000\n")
    with pytest.raises(MissfitError, match=r"100,000 rows of 20 columns .* at most 80,645 rows"):
        quick(progress=shares.append).fit(X, y)
    assert not shares
    limit.write_text("max\n")
    assert memory.memory_bytes() > 600_000_000
