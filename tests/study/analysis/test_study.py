import numpy as np
import pandas as pd
import pytest
from scipy import stats

from missfit import MissfitError
from tests.study.analysis.studies import (
    A_PERCENT,
    ENFORCED,
    INDICATORS,
    LEADS,
    analysed,
    made_up,
    plain_scores,
)


@pytest.fixture(scope="module")
def tables(tmp_path_factory):
    return analysed(tmp_path_factory.mktemp("study"), made_up()).tables


def column(table, name):
    return table.set_index("imputer")[name].to_dict()


def near(expected):
    return pytest.approx(expected, abs=1e-3)


def test_planted_effects_are_found(tables):
    assert column(tables["indicators"], "mean") == near(dict.fromkeys(LEADS, INDICATORS))
    assert set(tables["indicators_enforced"]["finding"]) == {"better"}
    assert column(tables["baseline"], "mean") == near({"MF": 0.03, "DAE": -0.04, "NATIVE": 0.001})
    assert column(tables["selection"], "mean") == near(dict.fromkeys(["MM", "MF", "DAE"], ENFORCED))
    assert column(tables["native"], "mean") == near({"MM": 0.001, "MF": -0.029, "DAE": 0.041})
    assert list(tables["ranks"]["imputer"]) == ["MF", "NATIVE", "MM", "DAE"]
    best = tables["leaderboard"].iloc[0]
    assert best[["imputer", "indicators", "wins", "average_rank"]].tolist() == ["MF", True, 6, 1]
    assert "absent" not in tables


def test_the_cv_winner_is_chosen_without_the_test_scores(tmp_path):
    study = made_up()
    study["scores"].loc[study["scores"]["imputer"] == "DAE", "cv_score"] += 0.1
    tables = analysed(tmp_path, study).tables
    assert set(tables["cv_winners"]["imputer"]) == {"DAE"}
    assert tables["cv_winner"]["mean"].item() == near(LEADS["DAE"])


def test_the_drop_from_complete_data_is_by_percentage(tables):
    drops = tables["drop_from_complete"].query("imputer == 'MM'").set_index("percentage")["mean"]
    assert drops.to_dict() == near({10: 10 * A_PERCENT, 50: 50 * A_PERCENT})


def test_selected_indicators_are_counted(tables):
    counts = tables["indicators_selected"].set_index("imputer").loc["MM"]
    assert (counts["share_of_runs"], counts["indicators_selected"]) == (0.5, 1)


def test_dominance_in_time_and_size_against_both_references(tables):
    pairs = tables["tradeoff"].set_index(["cost", "reference", "imputer"])
    assert pairs.loc[("fit_seconds", "MM", "DAE"), "dominates"] == 24
    assert pairs.loc[("fit_seconds", "MM", "MF"), "cheaper_but_worse"] == 24
    assert pairs.loc[("fit_seconds", "MM", "MF"), "mean_cost_ratio"] == pytest.approx(1000)
    assert pairs.loc[("fit_seconds", "DAE", "MF"), "cheaper_but_worse"] == 24
    assert pairs.loc[("imputer_size_bytes", "DAE", "MF"), "dominated"] == 24


def test_quality_is_related_to_prediction_within_each_run(tables):
    assert tables["quality_correlation"]["mean_spearman"].item() == pytest.approx(1)
    tested = tables["quality"].query("half == 'test' and percentage == 10")
    assert column(tested, "mean") == pytest.approx({"MM": 0.5, "MF": 0.65, "DAE": 0.3})


def test_meta_feature_correlations_equal_scipys_and_skip_constants(tables):
    gains = tables["baseline_points"].query("imputer == 'MF'")["difference"]
    expected = stats.spearmanr(made_up()["meta_features"]["nr_inst"], gains)
    [found] = tables["meta_correlations"].query("imputer == 'MF'").itertuples()
    assert (found.spearman, found.p_value) == pytest.approx(tuple(expected))


def test_the_greedy_set_adds_what_complements_it_rather_than_the_runner_up(tmp_path):
    scores = plain_scores(MM=[0.6, 0.6], DAE=[0.9, 0.6], GAIN=[0.8, 0.6], MF=[0.5, 0.7])
    steps = analysed(tmp_path, {"scores": scores}).tables["sufficient_set"]
    assert list(steps["imputer"]) == ["MM", "DAE", "MF", "GAIN"]
    assert list(steps["percent_of_best"]) == pytest.approx([75, 93.75, 100, 100])
    assert list(steps["configurations_factor"]) == [1, 10, 12, 18]


def test_a_studys_own_counts_give_the_factor_of_configurations(tables):
    assert list(tables["sufficient_set"]["configurations_factor"][:2]) == [1, 3]


def test_repeating_a_run_adds_no_evidence_except_in_the_papers_way(tmp_path):
    once = plain_scores(MM=[0.7] * 5, MF=[0.72, 0.69, 0.73, 0.7, 0.71])
    repeated = pd.concat([once.assign(seed=seed) for seed in range(4)])

    def p_value(scores, **options):
        return analysed(tmp_path, {"scores": scores}, **options).tables["baseline"]["p_value"][0]

    assert p_value(repeated) == pytest.approx(p_value(once))
    assert p_value(repeated, unit="run") < 0.05 < p_value(once)


def test_an_incomplete_study_is_analysed_on_its_pairs_and_lists_what_it_lacks(tmp_path):
    scores = made_up(seeds=[0], gaps=[("mar", 10)])["scores"]
    scores = scores.query("not (imputer == 'MF' and dataset == 'd5')")
    scores = scores.query("not (imputer == 'DAE' and dataset == 'd0' and not indicators)")
    analysis = analysed(tmp_path, {"scores": scores.drop(columns="imputer_size_bytes")})
    assert column(analysis.tables["baseline"], "datasets") == {"MF": 5, "DAE": 6, "NATIVE": 6}
    assert column(analysis.tables["baseline"], "mean")["MF"] == near(LEADS["MF"])
    assert analysis.tables["absent"][["dataset", "imputer", "has"]].to_numpy().tolist() == [
        ["d0", "DAE", "some scores"],
        ["d5", "MF", "no scores"],
    ]
    assert "Model sizes are absent." in analysis.absent
    assert "tradeoff" not in analysis.tables


def test_an_imputer_without_indicators_stands_as_it_is(tmp_path):
    scores = made_up(seeds=[0])["scores"]
    scores = scores.query("imputer != 'NATIVE' or (selection == 'none' and not indicators)")
    analysis = analysed(tmp_path, {"scores": scores})
    assert column(analysis.tables["baseline"], "mean")["NATIVE"] == near(0.001 - INDICATORS)
    assert any("absent for NATIVE" in sentence for sentence in analysis.absent)


def test_regression_rows_are_compared_by_r2_apart_from_the_rest(tmp_path):
    classified = plain_scores(MM=[0.7, 0.8], MF=[0.8, 0.9])
    regressed = classified.assign(
        dataset=classified["dataset"] + 2, r2=-classified["auc"], auc=np.nan
    )
    tables = analysed(tmp_path, {"scores": pd.concat([classified, regressed])}).tables
    means = tables["baseline"].set_index("metric")["mean"].to_dict()
    assert means == pytest.approx({"auc": 0.1, "r2": -0.1})
    assert "absent" not in tables


def test_any_imputer_can_be_the_baseline(tmp_path):
    study = {"scores": plain_scores(mine=[0.7], yours=[0.8])}
    assert column(analysed(tmp_path, study).tables["baseline"], "mean") == near({"yours": 0.1})
    other_way = analysed(tmp_path, study, references=("yours",)).tables["baseline"]
    assert column(other_way, "mean") == near({"mine": -0.1})
    with pytest.raises(MissfitError, match="Did you mean 'yours'"):
        analysed(tmp_path, study, references=("your",))


def test_conclusions_are_drawn_again_without_the_datasets_at_the_ceiling(tmp_path):
    hard = np.array([0.03, -0.02, 0.04, -0.03, 0.02])
    # The last dataset is easy for one imputer only, so there the choice does matter.
    scores = plain_scores(
        MM=[0.99] * 30 + [0.7] * 5 + [0.99], MF=[0.99] * 30 + [*(0.7 + hard), 0.97]
    )
    tables = analysed(tmp_path, {"scores": scores}).tables
    assert list(tables["ceiling"]["dataset"].astype(int).sort_values()) == list(range(30))
    [test] = tables["baseline_below_ceiling"].itertuples()
    expected = stats.ttest_1samp([*hard, -0.02], 0).confidence_interval()
    assert (test.low, test.high) == pytest.approx(expected)
    assert (tables["baseline"]["finding"].item(), test.finding) == ("equivalent", "can't tell")
    assert tables["ranks_below_ceiling"]["datasets"].tolist() == [6, 6]


def test_a_dataset_that_only_indicators_make_easy_is_not_at_the_ceiling(tmp_path):
    plain = plain_scores(MM=[0.99, 0.8]).assign(indicators=False)
    tables = analysed(
        tmp_path, {"scores": pd.concat([plain_scores(MM=[0.99, 0.99]), plain])}
    ).tables
    assert tables["indicators_below_ceiling"]["mean"].item() == pytest.approx(0.19)


def test_seeds_are_averaged_within_a_dataset_and_their_spread_is_kept(tmp_path):
    gains = np.random.default_rng(0).normal(0.01, 0.02, (3, 7))  # by seed and dataset
    runs = [plain_scores(MM=0.7, MF=0.7 + row).assign(seed=n) for n, row in enumerate(gains)]
    tables = analysed(tmp_path, {"scores": pd.concat(runs)}).tables
    [test] = tables["baseline"].itertuples()
    expected = stats.ttest_1samp(gains.mean(axis=0), 0).confidence_interval()
    assert (test.datasets, test.seeds, test.low, test.high) == pytest.approx((7, 3, *expected))
    assert test.seed_sd == pytest.approx(np.sqrt(gains.var(axis=0, ddof=1).mean()))
    ends = tables["baseline_points"][["lowest_seed", "highest_seed"]]
    np.testing.assert_allclose(ends.T, [gains.min(axis=0), gains.max(axis=0)])


def test_time_is_set_against_the_baselines_on_the_same_runs(tmp_path):
    scores = plain_scores(MM=[0.7, 0.7, 0.9], MF=[0.8, 0.8, np.nan])
    times = scores.drop(columns="selection").assign(fit_seconds=[1, 10, 3, 30, 500, np.nan])
    table = analysed(tmp_path, {"scores": scores, "times": times}).tables["overview"]
    found = table.set_index("imputer").loc["MF"]
    assert list(found[["gain", "fit_seconds", "time_factor"]]) == pytest.approx([0.1, 20, 10])


def test_a_smaller_energy_distance_is_the_better_fill(tmp_path):
    study = made_up(seeds=[0])
    fills = study["quality"]
    study["quality"] = fills.assign(metric="energy_distance", value=3 - fills["value"])
    [test] = analysed(tmp_path, study).tables["quality_correlation"].itertuples()
    assert (test.measure, test.mean_spearman) == ("energy_distance", pytest.approx(1))


def test_a_variant_takes_no_place_of_the_papers_imputer(tmp_path):
    analysis = analysed(tmp_path, {"scores": plain_scores(MM=[0.7], dae_masked=[0.8])})
    assert analysis.options.references == ("MM",)
    assert analysis.tables["sufficient_set"]["configurations_factor"].isna().tolist() == [0, 1]
