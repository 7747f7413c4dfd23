"""Paired tests and rank tests, on tables with a row per observation and a column per method.

The rows' index has a level `dataset`, and a gap is a result that is absent.
"""

from functools import cache
from itertools import combinations

import numpy as np
import pandas as pd
from scipy import stats

ALPHA = 0.05
LEAST_DATASETS = 5  # below this there are no p-values and no intervals
DIGITS = 12  # scores that agree this far are tied; the rest is rounding in a mean


def count_datasets(rows: pd.Series | pd.DataFrame) -> int:
    return rows.index.get_level_values("dataset").nunique()


def q_values(p_values: pd.Series) -> pd.Series:
    """Benjamini and Hochberg's correction, over the tests that were made."""
    made = p_values.dropna()
    return pd.Series(stats.false_discovery_control(made), made.index).reindex(p_values.index)


def paired_test(differences: pd.Series, margin: float, one_sided: bool = False) -> dict[str, float]:
    """The mean difference with its 95 % interval, its t-test, and the equivalence test.

    `p_equivalent` comes from two one-sided tests that the mean lies within `margin` of zero, and
    `p_no_better` from one of them: that it lies below `margin`.
    """
    values = differences.to_numpy().round(DIGITS)
    mean = values.mean()
    low = high = p_value = p_equivalent = p_no_better = np.nan
    datasets = count_datasets(differences)
    if datasets >= LEAST_DATASETS:
        # Identical differences have no spread, and would give 0 / 0.
        error = max(values.std(ddof=1) / np.sqrt(len(values)), 10.0**-DIGITS)
        freedom = len(values) - 1
        low, high = stats.t.interval(1 - ALPHA, freedom, mean, error)
        gained, changed, p_equivalent, p_no_better = stats.t.sf(
            np.array([mean, abs(mean), margin - abs(mean), margin - mean]) / error, freedom
        )
        p_value = gained if one_sided else 2 * changed
    return {
        "datasets": datasets,
        "mean": mean,
        "low": low,
        "high": high,
        "wins": np.sum(values > 0),
        "ties": np.sum(values == 0),
        "losses": np.sum(values < 0),
        "p_value": p_value,
        "p_equivalent": p_equivalent,
        "p_no_better": p_no_better,
    }


def compare(differences: pd.DataFrame, margin: float, one_sided: bool = False) -> pd.DataFrame:
    """`paired_test` for each column, corrected as one family, with the finding in a word."""
    made = differences.dropna(axis=1, how="all")
    tests = [paired_test(column.dropna(), margin, one_sided) for _, column in made.items()]
    table = pd.DataFrame(tests, made.columns).reset_index()
    if table.empty:
        return table
    table.insert(table.columns.get_loc("p_equivalent"), "q_value", q_values(table["p_value"]))
    significant = table["q_value"] < ALPHA
    findings = {
        "too few datasets": table["p_value"].isna(),
        "better": significant & (table["mean"] > 0),
        "worse": significant,
        "equivalent": table["p_equivalent"] < ALPHA,
        "no better": table["p_no_better"] < ALPHA,
    }
    return table.assign(finding=np.select(list(findings.values()), list(findings), "can't tell"))


def seed_spread(by_seed: pd.DataFrame) -> pd.DataFrame:
    """How each column moves between seeds, from a row for each dataset and seed.

    `seed_sd` is the standard deviation within a dataset, pooled over the datasets. `lowest_seed`
    and `highest_seed` bound the means that one seed alone gives, on the datasets with every seed.
    """
    datasets = by_seed.groupby(level="dataset")
    counts = datasets.count()
    freedom = (counts - 1).clip(lower=0).sum()
    squares = ((by_seed - datasets.transform("mean")) ** 2).sum()
    seeds = by_seed.groupby(level="seed").count().gt(0).sum()
    whole = by_seed.where(datasets.transform("count").eq(seeds.where(seeds > 1)))
    means = whole.groupby(level="seed").mean()
    columns = {
        "seeds": counts.max(),
        "seed_sd": np.sqrt(squares / freedom.where(freedom > 0)),
        "lowest_seed": means.min(),
        "highest_seed": means.max(),
    }
    return pd.DataFrame(columns)


def complete_blocks(scores: pd.DataFrame) -> pd.DataFrame:
    """The rows that can be ranked. An imputer absent from most rows sits out, and costs none."""
    return scores.loc[:, scores.notna().mean() >= 0.5].dropna()


def average_ranks(scores: pd.DataFrame) -> pd.Series:
    """Rank 1 is the highest score in a row, and ties share their mid-rank."""
    return scores.round(DIGITS).rank(axis=1, ascending=False).mean()


def rank_test(scores: pd.DataFrame) -> pd.DataFrame:
    """Average ranks, best first, with Friedman's test and Nemenyi's critical difference."""
    p_value = critical = np.nan
    if count_datasets(scores) >= LEAST_DATASETS:
        critical = _critical_range(scores.shape[1]) * _rank_error(scores)
        rounded = scores.round(DIGITS)
        if (rounded.max(axis=1) == rounded.min(axis=1)).all():
            p_value = 1.0
        elif scores.shape[1] == 2:  # scipy's Friedman test needs three; for two it is a sign test
            signs = np.sign(rounded.iloc[:, 0] - rounded.iloc[:, 1])
            p_value = stats.binomtest((signs > 0).sum(), (signs != 0).sum()).pvalue
        else:
            p_value = stats.friedmanchisquare(*rounded.to_numpy().T).pvalue
    ranks = average_ranks(scores).sort_values(kind="stable").rename_axis("imputer")
    return ranks.reset_index(name="average_rank").assign(
        datasets=count_datasets(scores), friedman_p=p_value, critical_difference=critical
    )


def nemenyi_test(scores: pd.DataFrame) -> pd.DataFrame:
    """Every pair of imputers, the better ranked first. The p-values need no further correction."""
    ranks = average_ranks(scores).sort_values(kind="stable")
    pairs = pd.DataFrame(combinations(ranks.index, 2), columns=["imputer", "other"])
    lead = pairs["other"].map(ranks) - pairs["imputer"].map(ranks)
    p_values = stats.studentized_range.sf(lead / _rank_error(scores), len(ranks), np.inf)
    enough = count_datasets(scores) >= LEAST_DATASETS
    return pairs.assign(rank_difference=lead, p_value=p_values if enough else np.nan)


def _rank_error(scores: pd.DataFrame) -> float:
    n_rows, n_imputers = scores.shape
    return np.sqrt(n_imputers * (n_imputers + 1) / (12 * n_rows))


@cache
def _critical_range(n_imputers: int) -> float:
    return stats.studentized_range.isf(ALPHA, n_imputers, np.inf)
