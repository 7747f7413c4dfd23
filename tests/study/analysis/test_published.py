"""The paper's printed figures, from its authors' result files."""

import os
from pathlib import Path

import pytest

from missfit.study.analysis.results import read_results
from missfit.study.analysis.slices import Options
from missfit.study.analysis.summary import analyze

pytestmark = pytest.mark.skipif(
    not os.environ.get("MISSFIT_PAPER"), reason="MISSFIT_PAPER does not name the paper's folder"
)


@pytest.fixture(scope="module")
def published():
    folder = Path(os.environ["MISSFIT_PAPER"]) / "published"
    names = ["scores", "complete_scores", "imputer_times", "imputation_quality", "meta_features"]
    results = read_results(*(folder / f"{name}.csv" for name in names))
    tables = analyze(results, Options(unit="run")).tables
    return lambda name, mechanism="native": tables[name].query(
        "metric == 'auc' and mechanism == @mechanism", local_dict={"mechanism": mechanism}
    )


def printed(table, name, digits):
    return table.set_index("imputer")[name].round(digits).to_dict()


def test_average_ranks(published):
    expected = {"DAE": 2.84, "MM": 2.94, "MF": 3.50, "GAIN": 3.56, "SOFT": 3.74, "PPCA": 4.42}
    assert printed(published("ranks"), "average_rank", 2) == expected
    [pair] = published("nemenyi").query("p_value < 0.05").itertuples()
    assert (pair.imputer, pair.other) == ("DAE", "PPCA")


def test_indicator_tests(published):
    table = published("indicators").sort_values("p_value").round(3)
    assert list(table["imputer"]) == ["MF", "PPCA", "GAIN", "MM", "SOFT", "DAE"]
    assert list(table["p_value"]) == [0.036, 0.064, 0.091, 0.148, 0.313, 0.552]
    assert list(table["q_value"]) == [0.182, 0.182, 0.182, 0.222, 0.375, 0.552]


@pytest.mark.parametrize(
    ("mechanism", "expected", "factor"),
    [
        ("native", {"MM": 98.68, "DAE": 99.69}, 10),
        ("mcar", {"MM": 98.70, "MF": 99.62}, 3),
        ("mar", {"MM": 98.99, "MF": 99.43}, 3),
    ],
)
def test_the_sufficient_set(published, mechanism, expected, factor):
    steps = published("sufficient_set", mechanism)
    assert printed(steps[:2], "percent_of_best", 2) == expected
    assert list(steps["configurations_factor"].iloc[[1, -1]]) == [factor, 24]


@pytest.mark.parametrize(
    ("mechanism", "expected"), [("native", [83, 125]), ("mcar", [98, 147]), ("mar", [104, 147])]
)
def test_dominance_of_mean_mode(published, mechanism, expected):
    pairs = published("tradeoff", mechanism).query("reference == 'MM'")
    assert list(pairs[["dominates", "runs"]].sum()) == expected


def test_meta_feature_correlations(published):
    table = published("meta_correlations")
    assert len(table) == 80
    assert printed(table.query("meta_feature == 'n_cat'"), "spearman", 3)["PPCA"] == 0.376
