"""Reasons, thresholds, intervals and weights."""

from itertools import combinations
from math import comb

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import r2_score

from missfit import AutoClassifier, AutoRegressor, MissfitError, load
from tests.auto.test_stored_models import VERSION_1
from tests.generated import make_table, predicted

pytestmark = pytest.mark.filterwarnings("ignore::missfit.MissfitWarning")


def quick(kind=AutoClassifier, **options):
    return kind("quick", n_jobs=1, **options)


@pytest.fixture(scope="module")
def regression():
    return quick(AutoRegressor).fit(*make_table("regression", 600, gaps=0.05))


@pytest.mark.parametrize("task", ["binary", "multiclass"])
def test_contributions_sum_to_a_classs_probability(task):
    table, y = make_table(task)
    model = quick().fit(table.assign(row_id=np.arange(120)), y.map(dict(enumerate("xyz"))))
    rows = table[:9].set_axis(list("ABCDEFGHI"))
    shares = model.predict_proba(rows)
    for place, label in enumerate(model.classes_):
        parts = model.explain(rows, label=label)
        np.testing.assert_allclose(parts.sum(axis=1), shares[:, place], atol=1e-9)
    assert parts.index.equals(rows.index)
    assert parts.columns.tolist() == [*table, "row_id", "baseline"]
    assert not parts.row_id.any()
    usual = shares[:, 1] if task == "binary" else shares.max(axis=1)
    np.testing.assert_allclose(model.explain(rows).sum(axis=1), usual, atol=1e-9)
    pd.testing.assert_frame_equal(model.explain(rows[2:3]), model.explain(rows)[2:3])
    assert model.feature_importances_.sum() == pytest.approx(1)


def test_contributions_are_close_to_exact_shapley_values(regression):
    background = make_table("regression", 600, gaps=0.05)[0][:60]
    rows, names = make_table("regression", 12, seed=1)[0], list(background)
    pairs = rows.merge(background, "cross", suffixes=("", "_other"))

    def value(known):
        mixed = {name: pairs[name if name in known else f"{name}_other"] for name in names}
        return regression.predict(pd.DataFrame(mixed)).reshape(len(rows), -1).mean(axis=1)

    values = {known: value(known) for size in range(6) for known in combinations(names, size)}
    exact = pd.DataFrame(0.0, rows.index, names)
    for known, own in values.items():
        for name in known:
            less = values[tuple(other for other in known if other != name)]
            exact[name] += (own - less) / (len(known) * comb(5, len(known)))
    found = regression.explain(rows)[names]
    assert np.corrcoef(found.to_numpy().ravel(), exact.to_numpy().ravel())[0, 1] > 0.97


def test_reasons_are_in_the_users_names_and_values(regression):
    rows = pd.DataFrame({"a": [2.5, None, None], "b": [0.8, 3.0, 0.8], "c": [2.0, 0.0, None]})
    rows = rows.assign(d=[0.0, None, 0.0], ward="W")
    table = predicted(regression.model_, rows, reasons=5)
    assert table.reason_1[0] == "a = 2.5"
    assert table.effect_1[0] == pytest.approx(regression.explain(rows).a[0])
    assert "a is missing" in table.filter(like="reason").iloc[1].tolist()
    assert table.measure_next.tolist() == [None, "a", "a"]


def test_what_to_measure_depends_on_the_row():
    random = np.random.default_rng(0)
    table = pd.DataFrame(random.normal(size=(1200, 2)), columns=["left", "right"])
    table["side"] = random.choice(["L", "R"], 1200)
    y = np.where(table.side == "L", table.left, table.right)
    model = quick(AutoRegressor).fit(table, y)
    rows = pd.DataFrame({"left": np.nan, "right": np.nan, "side": ["L", "R"]})
    assert model.measure_next(rows).tolist() == ["left", "right"]


def test_intervals_cover_and_widen_where_an_informative_column_is_missing(regression):
    table, y = make_table("regression", 3000, gaps=0, seed=1)
    widths = []
    for rows in (
        table,
        table.assign(a=np.nan),
        table.mask(make_table(n_rows=3000, gaps=0.25)[0].isna()),
    ):
        low, high = regression.predict_interval(rows, level=0.9).T
        assert 0.84 < y.between(low, high).mean() < 0.96
        widths.append(np.mean(high - low))
    assert widths[1] > 1.3 * widths[0]
    with pytest.raises(MissfitError, match="between 0 and 1"):
        regression.predict_interval(table, level=90)
    with pytest.raises(MissfitError, match="too few"):
        regression.predict_interval(table, level=0.9999)


def test_a_target_that_is_never_negative_is_never_predicted_negative():
    table, y = make_table("regression", 200)
    model = quick(AutoRegressor, learners=["ridge"]).fit(table, (y - 2).clip(lower=0))
    assert model.predict(table).min() == model.predict_interval(table).min() == 0


def test_costs_set_the_threshold(tmp_path):
    table, y = make_table()
    model = quick(costs={"fn": 4, "fp": 1}).fit(table, y)
    model.save(tmp_path)
    assert load(tmp_path).threshold_ == model.threshold_ == pytest.approx(0.2)
    np.testing.assert_array_equal(model.predict(table), model.predict_proba(table)[:, 1] > 0.2)
    for bad in ({"threshold": 1.5}, {"costs": {"fn": 1}}, {"threshold": 0.2, "costs": {}}):
        with pytest.raises(MissfitError, match=r"threshold|costs"):
            quick(**bad).fit(table, y)


def test_equal_weights_change_nothing_and_rows_of_no_weight_are_not_there():
    table, y = make_table(n_rows=150)
    plain = quick().fit(table[:120], y[:120])
    weighted = quick().fit(table, y, sample_weight=np.repeat([7.0, 0.0], [120, 30]))
    np.testing.assert_array_equal(weighted.predict_proba(table), plain.predict_proba(table))
    assert weighted.estimate_ == plain.estimate_
    assert np.isnan(weighted.out_of_fold_[:, 0]).tolist() == [False] * 120 + [True] * 30


@pytest.mark.parametrize(
    "learner", ["ridge", "boosting", "forest", "kernel_ridge", "network", "svm"]
)
def test_weights_reach_every_learner_and_the_estimate(learner):
    x = np.random.default_rng(0).normal(size=(300, 2))
    counts = np.arange(300) % 2 == 0
    y = np.where(counts, x[:, 0], -x[:, 0])
    model = quick(AutoRegressor, learners=[learner]).fit(x, y, np.where(counts, 1, 0.001))
    assert r2_score(x[:, 0], model.predict(x)) > 0.85
    assert model.estimate_.value > 0.75


@pytest.mark.parametrize("weights", [[1.0] * 3, [-1.0] * 120, [np.nan] * 120, ["heavy"] * 120])
def test_bad_weights_are_refused(weights):
    with pytest.raises(MissfitError, match="weights"):
        quick().fit(*make_table(), weights)


def test_always_keeps_a_weak_column():
    model = quick(max_features=2, always=["d"]).fit(*make_table(n_rows=200))
    assert sorted(model.required_features_) == ["a", "d"]


def test_an_older_model_says_what_it_lacks():
    model, rows = load(VERSION_1), pd.read_csv(VERSION_1 / "expected.csv")
    assert model.recommendation_ in set(model.leaderboard_.imputer)
    for ask in (
        lambda: model.explain(rows),
        lambda: model.absence_,
        lambda: model.predict(rows, absent="a"),
    ):
        with pytest.raises(MissfitError, match="Fit it again"):
            ask()
