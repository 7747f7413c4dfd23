import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from missfit.study.analysis.slices import RUN, dataset_means
from missfit.study.analysis.statistics import (
    compare,
    complete_blocks,
    nemenyi_test,
    paired_test,
    q_values,
    rank_test,
    seed_spread,
)


def by_dataset(values, columns=None):
    return pd.DataFrame(values, columns=columns).rename_axis(index="dataset", columns="imputer")


@given(st.integers(5, 40), st.floats(-0.03, 0.03), st.integers(0, 999))
def test_the_paired_tests_equal_scipys(n, shift, seed):
    rng = np.random.default_rng(seed)
    before = rng.uniform(0.6, 0.9, n)
    after = before + rng.normal(shift, 0.02, n)
    differences = by_dataset(after - before)[0]
    found, expected = paired_test(differences, 0.01), stats.ttest_rel(after, before)
    assert found["p_value"] == pytest.approx(expected.pvalue)
    assert (found["low"], found["high"]) == pytest.approx(expected.confidence_interval(), abs=1e-9)
    assert paired_test(differences, 0.01, one_sided=True)["p_value"] == pytest.approx(
        stats.ttest_rel(after, before, alternative="greater").pvalue
    )
    above = stats.ttest_rel(after, before - 0.01, alternative="greater").pvalue
    below = stats.ttest_rel(after, before + 0.01, alternative="less").pvalue
    assert found["p_equivalent"] == pytest.approx(max(above, below))
    assert found["p_no_better"] == pytest.approx(below)


def test_q_values_skip_the_tests_that_were_not_made():
    found = q_values(pd.Series([0.01, np.nan, 0.04, 0.03, 0.5]))
    np.testing.assert_allclose(found, [0.04, np.nan, 0.16 / 3, 0.16 / 3, 0.5])


def test_not_significant_is_told_apart_from_the_same():
    wobble = np.tile([-1.0, 1.0], 5)
    columns = {
        "up": 0.05 + 0.01 * wobble,
        "down": -0.05 + 0.01 * wobble,
        "near": 0.002 * wobble,
        "identical": 0 * wobble,
        "noisy": 0.1 * wobble,
        "doubtful": -0.02 + 0.04 * wobble,
        "rare": [0.1] * 4 + [np.nan] * 6,
        "never": np.nan,
    }
    table = compare(by_dataset(columns), 0.01).set_index("imputer")
    assert table["finding"].to_dict() == {
        "up": "better",
        "down": "worse",
        "near": "equivalent",
        "identical": "equivalent",
        "noisy": "can't tell",
        "doubtful": "no better",
        "rare": "too few datasets",
    }
    assert table.loc["rare", ["low", "high", "p_value", "q_value", "p_equivalent"]].isna().all()
    assert table.loc["identical", ["wins", "ties", "losses", "p_value"]].tolist() == [0, 10, 0, 1]


def test_ranks_and_friedmans_test_on_a_table_with_a_known_answer():
    scores = by_dataset([[0.7, 0.9, 0.8]] * 5, list("cab"))
    table = rank_test(scores)
    assert table[["imputer", "average_rank"]].to_numpy().tolist() == [["a", 1], ["b", 2], ["c", 3]]
    # Full agreement gives a chi-square of n(k - 1) = 10, on 2 degrees of freedom.
    assert table["friedman_p"][0] == pytest.approx(np.exp(-5))
    # The tabulated two-tailed Nemenyi value for three methods is 2.343.
    assert table["critical_difference"][0] == pytest.approx(2.343 * np.sqrt(12 / 30), abs=1e-3)
    pairs = nemenyi_test(scores).set_index(["imputer", "other"])["p_value"]
    assert pairs["a", "c"] < 0.05 < pairs["a", "b"] == pairs["b", "c"]


def test_two_imputers_get_the_sign_test_and_its_normal_form():
    scores = by_dataset([[0.9, 0.8]] * 8 + [[0.8, 0.9]])
    assert rank_test(scores)["friedman_p"][0] == pytest.approx(2 * 10 / 2**9)
    assert nemenyi_test(scores)["p_value"][0] == pytest.approx(2 * stats.norm.sf(7 / 3))


def test_scores_that_differ_by_rounding_share_their_mid_rank():
    table = rank_test(by_dataset([[0.1 + 0.2, 0.3, 0.3]] * 6))
    assert table["average_rank"].tolist() == [2, 2, 2]
    assert table["friedman_p"][0] == 1


def test_too_few_datasets_are_ranked_without_a_test():
    scores = by_dataset([[0.7, 0.9, 0.8]] * 4)
    assert rank_test(scores)[["friedman_p", "critical_difference"]].isna().all(axis=None)
    assert nemenyi_test(scores)["p_value"].isna().all()


def test_an_imputer_that_has_barely_run_does_not_shrink_the_ranking():
    scores = by_dataset({"a": [1, 2, 3, 4], "b": [1, 2, 3, np.nan], "new": [1] + [np.nan] * 3})
    assert complete_blocks(scores).shape == (3, 2)


@given(st.integers(0, 999))
def test_the_spread_between_seeds_equals_a_slow_count(seed):
    rng = np.random.default_rng(seed)
    gains = rng.normal(size=(6, 4)) + 5 * rng.normal(size=(6, 1))  # by dataset and seed
    gains[2:][rng.random((4, 4)) < 0.4] = np.nan
    rows = pd.DataFrame(gains).rename_axis(index="dataset", columns="seed").stack().to_frame("a")
    found = seed_spread(rows).loc["a"]
    kept = [row[~np.isnan(row)] for row in gains if not np.isnan(row).all()]
    squares = sum((gain - row.mean()) ** 2 for row in kept for gain in row)
    assert found["seed_sd"] == pytest.approx(np.sqrt(squares / sum(len(row) - 1 for row in kept)))
    means = np.mean([row for row in kept if len(row) == 4], axis=0)
    assert list(found[["lowest_seed", "highest_seed"]]) == pytest.approx([min(means), max(means)])


def test_intervals_hold_the_truth_when_both_datasets_and_seeds_vary():
    rng, trials = np.random.default_rng(0), 400
    index = pd.MultiIndex.from_product([range(8), [0], range(5)], names=RUN)
    gains = rng.normal(0, 0.02, (8, trials)).repeat(5, axis=0) + rng.normal(0, 0.02, (40, trials))

    def coverage(observations):
        tests = compare(observations, 0.01)
        return ((tests["low"] < 0) & (tests["high"] > 0)).mean()

    runs = pd.DataFrame(gains, index)
    assert coverage(dataset_means(runs)) == pytest.approx(0.95, abs=0.03)
    assert coverage(runs) < 0.85
