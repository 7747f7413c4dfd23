"""Swept keys: columns named `search` or with a dot."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from missfit import MissfitError
from tests.study.analysis.studies import analysed, made_up, plain_scores, swept

K = "imputer.estimator.n_neighbors"
AUC = np.linspace(0.6, 0.8, 6)


@pytest.fixture(scope="module")
def sweep():
    study = {"scores": plain_scores(MM=AUC, KNN=AUC + 0.02)}
    return swept(swept(study, K, {1: 0, 5: 0.01, 50: -0.03}), "search", {"quick": 0, "trees": 0.1})


def test_each_value_is_compared_with_the_first_while_the_others_are_held(tmp_path, sweep):
    tables = analysed(tmp_path, sweep).tables
    means = tables["overview"].query("imputer == 'MM'").set_index([K, "search"])["mean_score"]
    assert (len(means), means["1", "quick"], means["50", "trees"]) == pytest.approx((6, 0.7, 0.77))
    assert list(tables["baseline"]["mean"]) == pytest.approx([0.02] * 6)
    tests = tables["settings"].groupby(["setting", "against", "value"])["mean"]
    expected = {(K, "1", "5"): 0.01, (K, "1", "50"): -0.03, ("search", "quick", "trees"): 0.1}
    for ends in (tests.min(), tests.max()):
        assert ends.to_dict() == pytest.approx(expected)
    assert list(tests.size()) == [4, 4, 6]
    assert "absent" not in tables


def test_values_are_paired_over_datasets_and_seeds_and_corrected_together(tmp_path):
    auc = np.random.default_rng(0).normal(0.7, 0.02, (3, 2, 6))  # by value, seed and dataset
    runs = [
        plain_scores(KNN=auc[value, seed]).assign(seed=seed, **{K: value})
        for value, seed in np.ndindex(3, 2)
    ]
    tests = analysed(tmp_path, {"scores": pd.concat(runs)}).tables["settings"]
    p_values = stats.ttest_rel(auc[1:].mean(axis=1), auc[:1].mean(axis=1), axis=1).pvalue
    np.testing.assert_allclose(tests["p_value"], p_values)
    np.testing.assert_allclose(tests["q_value"], stats.false_discovery_control(p_values))


def test_picking_keeps_values_and_makes_the_first_the_one_to_compare_with(tmp_path, sweep):
    analysis = analysed(tmp_path, sweep, settings=("search=trees", f"{K}=50", f"{K}=5"))
    assert analysis.settings == {K: ["50", "5"], "search": ["trees"]}
    tests = analysis.tables["settings"]
    assert set(tests["against"] + " " + tests["value"]) == {"50 5"}
    assert list(tests["mean"]) == pytest.approx([0.04, 0.04])


@pytest.mark.parametrize(
    ("pick", "message"),
    [
        ("serch=trees", "Did you mean 'search'"),
        ("search=tree", "Did you mean 'trees'"),
        ("search", "search=VALUE"),
    ],
)
def test_a_wrong_pick_is_refused(tmp_path, sweep, pick, message):
    with pytest.raises(MissfitError, match=message):
        analysed(tmp_path, sweep, settings=(pick,))


def test_an_imputer_that_a_setting_does_not_touch_stands_beside_each_value(tmp_path):
    knn = swept({"scores": plain_scores(KNN=AUC)}, K, {1: 0.01, 50: 0.02})["scores"]
    scores = pd.concat([plain_scores(MM=AUC, KNN=AUC + 0.03), knn])  # the values become 1.0, 50.0
    tables = analysed(tmp_path, {"scores": scores}).tables
    gains = tables["baseline"].set_index(K)["mean"].to_dict()
    assert gains == pytest.approx({"unset": 0.03, "1": 0.01, "50": 0.02})
    assert set(tables["settings"]["imputer"]) == {"KNN"}
    assert "absent" not in tables


def test_the_other_files_are_matched_by_setting(tmp_path):
    study = made_up(3, gaps=[("mar", 10)], seeds=[0], leads={"MM": 0, "MF": 0.03})
    study["meta_features"]["entropy.mean"] = [1, 3, 2]  # a meta-feature, for all its dot
    study = swept(study, "search", {"quick": 0, "trees": 0})
    for name, column in [("times", "fit_seconds"), ("quality", "value"), ("complete", "auc")]:
        study[name].loc[study[name]["search"] == "trees", column] /= 2
    study["absent"] = study["times"][:1].assign(search="paper", dataset="late")
    tables = analysed(tmp_path, study).tables
    assert list(tables["overview"]["fit_seconds"]) == [0.01, 10, 0.005, 5]
    assert list(tables["quality"].query("half == 'train'")["mean"]) == [0.9, 0.9, 0.45, 0.45]
    drops = tables["drop_from_complete"].query("imputer == 'MM'")["mean"]
    assert list(drops) == pytest.approx([-0.02, 0.39], abs=0.002)
    assert "entropy.mean" in set(tables["meta_correlations"]["meta_feature"])
    assert tables["absent"][["search", "dataset"]].to_numpy().tolist() == [["paper", "late"]]


def test_a_value_that_makes_a_variant_is_paired_with_the_papers_imputer(tmp_path):
    paper = plain_scores(DAE=AUC, GAIN=AUC).assign(search="paper")
    quick = plain_scores(DAE_masked=AUC + 0.02, KNN=AUC).assign(search="quick")
    [test] = (
        analysed(tmp_path, {"scores": pd.concat([paper, quick])}).tables["settings"].itertuples()
    )
    assert (test.imputer, test.against, test.mean) == ("DAE_masked", "paper", pytest.approx(0.02))
