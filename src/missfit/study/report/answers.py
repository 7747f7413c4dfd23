"""The answers in plain sentences. Each function speaks of one metric under one mechanism."""

from collections.abc import Iterable
from typing import Any

import pandas as pd

from missfit.study.analysis.comparisons import OUTCOMES
from missfit.study.analysis.statistics import ALPHA, LEAST_DATASETS
from missfit.study.report.view import MEASURE_NAMES, View

PAPER_Q = 0.25  # the false discovery rate that the paper accepts for indicators
ENOUGH_PERCENT = 99
CHEAPER = {"fit_seconds": "faster", "imputer_size_bytes": "smaller"}


def listed(names: Iterable[Any], last: str = "and") -> str:
    *others, final = map(str, names)
    return f"{', '.join(others)} {last} {final}" if others else final


def top_ranked(ranks: pd.DataFrame) -> pd.Series:
    return ranks.loc[ranks["average_rank"] == ranks["average_rank"].min(), "imputer"]


def indicators(view: View) -> str:
    tests = view["indicators"]
    text = (
        f"Indicators raise the mean {view.label} for {(tests['mean'] > 0).sum()} of "
        f"{_count(len(tests), 'imputer')}; the change is {_spread(tests)}. "
    )
    text += _findings(view, tests, "The gain is significant for {}.", "", "No gain is significant.")
    lenient = tests.loc[tests["q_value"].between(ALPHA, PAPER_Q, "left"), "imputer"]
    if len(lenient):
        text += f" The paper's looser q < {PAPER_Q} would also accept {listed(lenient)}."
    return text


def baseline(view: View) -> str:
    tests, name = view["baseline"], view.baseline
    text = _findings(
        view,
        tests,
        f"Yes: {{}} scored significantly above {name}.",
        "{} scored significantly below it.",
        f"No imputer scores significantly above {name}.",
    )
    return f"{text} The mean difference in {view.label} is {_spread(tests)}."


def ranks(view: View) -> str:
    table, pairs = view["ranks"], view["nemenyi"]
    first = table.iloc[0]
    top = listed(top_ranked(table))
    text = f"The best average rank, {first['average_rank']:.2f}, belongs to {top}. "
    if pd.isna(first["friedman_p"]):
        return text + _too_few(first["datasets"])
    friedman = f"Friedman's test, {_p(first['friedman_p'])}"
    if first["friedman_p"] >= ALPHA:
        return text + f"The ranks differ no more than chance allows ({friedman})."
    apart = pairs[pairs["p_value"] < ALPHA]
    text += (
        f"The ranks differ ({friedman}). Nemenyi's test separates {len(apart) or 'none'} of "
        f"{_count(len(pairs), 'pair')}"
    )
    behind = apart.loc[apart["imputer"] == first["imputer"], "other"]
    return text + (
        f", and puts {first['imputer']} ahead of {listed(behind)}." if len(behind) else "."
    )


def cv_winner(view: View) -> str:
    test, winners = view["cv_winner"].iloc[0], view["cv_winners"]
    text = (
        f"Keeping the cross-validated winner over all imputers changes {view.label} by "
        f"{_estimate(test)} from {view.baseline} alone. "
    )
    outcomes = {
        "better": "That is a significant gain.",
        "worse": "That is a significant loss.",
        "equivalent": f"The two are equivalent within ±{view.margin:g}.",
        "can't tell": "The data can't tell whether that is more than chance.",
    }
    text += outcomes.get(test["finding"]) or _too_few(test["datasets"])
    if "imputer" in winners and len(counts := winners["imputer"].value_counts()):
        text += f" Of {_count(len(winners), 'run')}, "
        text += listed(f"{imputer} won {count}" for imputer, count in counts.items()) + "."
    return text


def native(view: View) -> str:
    tests = view["native"]
    text = _findings(
        view,
        tests,
        "Native handling scores significantly above {}.",
        "It scores significantly below {}.",
        "Native handling scores significantly above no imputer.",
    )
    return f"{text} Its difference in {view.label} is {_spread(tests)}."


def tradeoff(view: View) -> str:
    table = view["tradeoff"]
    reference = table["reference"].iloc[0]  # the baseline, wherever it ran
    own = table[table["reference"] == reference].groupby("cost")[["runs", *OUTCOMES]].sum()
    return " ".join(
        f"{reference} is {CHEAPER[cost]} and at least as good in {row['dominates']} of "
        f"{_count(row['runs'], 'comparison')}, and {CHEAPER[cost]} but worse in "
        f"{row['cheaper_but_worse'] or 'none'}."
        for cost, row in own.iterrows()
    )


def sufficient_set(view: View) -> str:
    steps = view["sufficient_set"].reset_index(drop=True)
    percents = steps["percent_of_best"]
    if percents.isna().any():
        return f"No imputer has a mean {view.label} above zero, so there is no share to reach."
    text = f"{view.baseline} alone reaches {percents[0]:.2f} % of the best mean {view.label}"
    last = percents.ge(ENOUGH_PERCENT).idxmax()
    if last == 0:
        return f"{text}, which is past {ENOUGH_PERCENT} % already."
    factor = steps["configurations_factor"][last]
    price = f", for {factor:.3g} times the configurations" if pd.notna(factor) else ""
    added = listed(steps["imputer"][1 : last + 1])
    return f"{text}. Adding {added} reaches {percents[last]:.2f} %{price}."


def selection(view: View) -> str:
    tests, kept = view["selection"], view["indicators_selected"]
    text = f"Enforcing selection changes {view.label} by {_spread(tests)}. "
    text += _findings(
        view, tests, "It helps {} significantly.", "The loss is significant for {}.", ""
    )
    if len(kept):
        text += f" It keeps an indicator in {100 * kept['share_of_runs'].mean():.0f} % of runs."
    return text


def drop_from_complete(view: View) -> str:
    table = view["drop_from_complete"]
    steps = (
        f"{rows['mean'].mean():+.3f} at {percentage:g} % "
        f"({rows.loc[rows['mean'].idxmax(), 'imputer']} does best, {rows['mean'].max():+.3f})"
        for percentage, rows in table.groupby("percentage")
    )
    return f"Averaged over imputers, {view.label} changes by {listed(steps)}."


def quality(view: View) -> str:
    tested = view["quality"].query("half == 'test'")
    means = tested.groupby(["measure", "imputer"], sort=False)["mean"].mean()
    bests = [
        f"{means[measure].idxmax()} has the highest {MEASURE_NAMES[measure]} "
        f"({means[measure].max():.2f})"
        for measure in tested["measure"].unique()
    ]
    return f"On the test halves, {listed(bests)}." if bests else "Only train halves were scored."


def quality_correlation(view: View) -> str:
    sentences = []
    for _, test in view["quality_correlation"].iterrows():
        if pd.isna(test["p_value"]):
            verdict = _too_few(test["datasets"])
        elif test["p_value"] >= ALPHA:
            verdict = "That may be chance."
        else:
            direction = "better" if test["mean_spearman"] > 0 else "worse"
            verdict = f"Better fills go with {direction} prediction ({_p(test['p_value'])})."
        estimate = _estimate(test.rename({"mean_spearman": "mean"}), digits=2)
        sentences.append(
            f"The imputers' order by {MEASURE_NAMES[test['measure']]} and their order by "
            f"{view.label} have a mean correlation of {estimate}. {verdict}"
        )
    return " ".join(sentences)


def meta_correlations(view: View) -> str:
    table = view["meta_correlations"]
    if table["p_value"].isna().all():
        return _too_few(table["datasets"].max())
    best = table.loc[table["p_value"].idxmin()]
    return (
        f"Of {_count(len(table), 'correlation')}, {(table['q_value'] < ALPHA).sum() or 'none'} "
        f"stayed significant after correction. The strongest is the gain of {best['imputer']} "
        f"against “{best['meta_feature']}”: {best['spearman']:.3f} "
        f"({_p(best['p_value'])}, {_p(best['q_value'], 'q')})."
    )


def _findings(view: View, tests: pd.DataFrame, better: str, worse: str, none_better: str) -> str:
    """A sentence for each finding in a comparison, with the imputers' names in place of `{}`."""
    if tests["p_value"].isna().all():
        return _too_few(tests["datasets"].max())
    forms = {
        "better": better,
        "worse": worse,
        "equivalent": f"For {{}} the difference is negligible (within ±{view.margin:g}).",
        "can't tell": "For {} the data can't tell.",
        "too few datasets": "There are too few datasets to test {}.",
    }
    names = tests.groupby("finding")["imputer"].agg(listed)
    sentences = [form.replace("{}", names[key], 1) for key, form in forms.items() if key in names]
    return " ".join(sentences if "better" in names else [none_better, *sentences]).strip()


def _spread(tests: pd.DataFrame) -> str:
    ordered = tests.sort_values("mean")
    ends = [f"{row['mean']:+.4f} ({row['imputer']})" for _, row in ordered.iloc[[0, -1]].iterrows()]
    return ends[0] if len(tests) == 1 else f"between {ends[0]} and {ends[1]}"


def _estimate(test: pd.Series, digits: int = 4) -> str:
    mean, low, high = (f"{test[name]:+.{digits}f}" for name in ("mean", "low", "high"))
    return mean if pd.isna(test["low"]) else f"{mean} (95 % interval {low} to {high})"


def _too_few(datasets: int) -> str:
    return f"There are too few datasets for a test ({datasets}; it takes {LEAST_DATASETS})."


def _p(value: float, letter: str = "p") -> str:
    return f"{letter} < 0.001" if value < 0.001 else f"{letter} = {value:.3f}"


def _count(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"
