"""The answers in plain sentences. Each function speaks of one metric in one scenario."""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
import pandas as pd

from missfit.study.analysis.comparisons import OUTCOMES
from missfit.study.analysis.results import QUALITY_SIGNS
from missfit.study.analysis.statistics import ALPHA, LEAST_DATASETS
from missfit.study.report.names import MEASURE_NAMES, setting_name
from missfit.study.report.view import View, methods

PAPER_Q = 0.25  # the false discovery rate that the paper accepts for indicators
ENOUGH_PERCENT = 99
CHEAPER = {"fit_seconds": "faster", "imputer_size_bytes": "smaller"}


def listed(names: Iterable[Any], last: str = "and") -> str:
    *others, final = map(str, names)
    return f"{', '.join(others)} {last} {final}" if others else final


def count(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"


def rounded(number: float) -> str:
    """Two digits, or the whole number, and never an exponent."""
    if number >= 10:
        return f"{number:,.0f}"
    return np.format_float_positional(number, precision=2, fractional=False, trim="-")


def without_ceiling(view: View, name: str, answer: Callable[[View], str]) -> str:
    """The answer that the table `name` gives without the datasets at the ceiling, if any are."""
    if not view.at_ceiling:
        return ""
    if view.below_ceiling[name].empty:
        return "Every dataset in this comparison is at the ceiling, where no method can gain much."
    left_out = f"the {count(len(view.at_ceiling), 'dataset')}".replace("the 1 ", "the one ")
    return f"Without {left_out} at the ceiling: {answer(view.below_ceiling)}"


def between_seeds(view: View, name: str) -> str:
    """How much the differences in the table `name` move between seeds, if it has several."""
    if "seed_sd" not in view[name] or view[name]["seed_sd"].isna().all():
        return ""
    low, high = (f"{end:.4f}" for end in view[name]["seed_sd"].agg(["min", "max"]))
    spread = low if low == high else f"{low} to {high}"
    text = f"Between seeds, a dataset's difference has a standard deviation of {spread}."
    points = view[f"{name}_points"]
    if "lowest_seed" not in points:
        return text
    widest = (points["highest_seed"] - points["lowest_seed"]).idxmax()
    point = points.loc[widest]
    return (
        f"{text} It moves most for {methods(points)[widest]} on {point['dataset']}, from "
        f"{point['lowest_seed']:+z.4f} to {point['highest_seed']:+z.4f}."
    )


def price(view: View, row: pd.Series, brief: bool = False) -> str:
    """What a row of the overview gains over the baseline, and for what time."""
    text = f"{row['imputer']} gives {row['gain']:+z.4f} {view.label}"
    if pd.isna(row["fit_seconds"]):
        return text
    if row["fit_seconds"] == 0:
        return f"{text} and takes no time to fit"
    took = f"{rounded(row['fit_seconds'])} s a fit"
    if pd.isna(row["time_factor"]):
        return f"{text} for {took}"
    if not brief:
        took += f"; {view.baseline} takes {rounded(row['baseline_fit_seconds'])} s"
    return f"{text} for {rounded(row['time_factor'])} times the time ({took})"


def settings(view: View) -> str:
    sentences = []
    forms = "It is significantly higher for {}.", "It is significantly lower for {}."
    for (setting, first), tests in view["settings"].groupby(["setting", "against"], sort=False):
        name = setting_name(setting, list(view.analysis.settings))
        sentences.append(f"Against {name}={first}, {view.label} changes by {_spread(tests)}.")
        sentences.append(_findings(view, tests, *forms))
    return " ".join(sentences)


def indicators(view: View) -> str:
    tests = view["indicators"]
    text = _findings(view, tests, "Yes: the gain is significant for {}.", "")
    text += (
        f" Indicators raise the mean {view.label} for {(tests['mean'] > 0).sum()} of "
        f"{count(len(tests), 'imputer')}; the change is {_spread(tests)}."
    )
    lenient = tests.loc[tests["q_value"].between(ALPHA, PAPER_Q, "left"), "imputer"]
    if len(lenient):
        text += f" The paper's looser q < {PAPER_Q} would also accept {listed(lenient)}."
    return text


def baseline(view: View) -> str:
    tests = view["baseline"]
    text = _findings(
        view, tests, "Yes: {} scored significantly higher.", "{} scored significantly lower."
    )
    return f"{text} The mean difference from {view.baseline} in {view.label} is {_spread(tests)}."


def ranks(view: View) -> str:
    table, pairs = view["ranks"], view["nemenyi"]
    first = table.iloc[0]
    top = listed(table.loc[table["average_rank"] == first["average_rank"], "imputer"])
    text = f"The best average rank, {first['average_rank']:.2f}, belongs to {top}. "
    if pd.isna(first["friedman_p"]):
        return text + _too_few(first["datasets"])
    friedman = f"Friedman's test, {_p(first['friedman_p'])}"
    if first["friedman_p"] >= ALPHA:
        return text + f"The ranks differ no more than chance allows ({friedman})."
    apart = pairs[pairs["p_value"] < ALPHA]
    text += (
        f"The ranks differ ({friedman}). Nemenyi's test separates {len(apart) or 'none'} of "
        f"{count(len(pairs), 'pair')}"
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
        "equivalent": f"No effect: the two are within ±{view.margin:g}.",
        "no better": f"A gain of {view.margin:g} is ruled out, but a loss is not.",
        "can't tell": f"Can't tell: a gain of {view.margin:g} is neither shown nor ruled out.",
    }
    text += outcomes.get(test["finding"]) or _too_few(test["datasets"])
    if "imputer" in winners and len(counts := winners["imputer"].value_counts()):
        text += f" Of {count(len(winners), 'run')}, "
        text += listed(f"{imputer} won {won}" for imputer, won in counts.items()) + "."
    return text


def native(view: View) -> str:
    tests = view["native"]
    forms = "Native handling scores significantly above {}.", "It scores significantly below {}."
    text = _findings(view, tests, *forms, towards="against")
    return f"{text} Its difference in {view.label} is {_spread(tests)}."


def tradeoff(view: View) -> str:
    table = view["tradeoff"]
    reference = table["reference"].iloc[0]  # the baseline, wherever it ran
    own = table[table["reference"] == reference].groupby("cost")[["runs", *OUTCOMES]].sum()
    gains = view["overview"].dropna(subset=["gain", "fit_seconds"])
    prices = "; ".join(price(view, row, brief=True) for _, row in gains.iterrows())
    return f"Against {view.baseline}, {prices}. " * bool(prices) + " ".join(
        f"{reference} is {CHEAPER[cost]} and at least as good in {row['dominates']} of "
        f"{count(row['runs'], 'comparison')}, and {CHEAPER[cost]} but worse in "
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
    text += _findings(view, tests, "It helps {} significantly.", "The loss is significant for {}.")
    if len(kept):
        text += f" It keeps an indicator in {100 * kept['share_of_runs'].mean():.0f} % of runs."
    return text


def drop_from_complete(view: View) -> str:
    table = view["drop_from_complete"]
    steps = (
        f"{rows['mean'].mean():+z.3f} at {percentage:g} % "
        f"({rows.loc[rows['mean'].idxmax(), 'imputer']} does best, {rows['mean'].max():+z.3f})"
        for percentage, rows in table.groupby("percentage")
    )
    return f"Averaged over imputers, {view.label} changes by {listed(steps)}."


def quality(view: View) -> str:
    tested = view["quality"].query("half == 'test'")
    means = tested.groupby(["measure", "imputer"], sort=False)["mean"].mean()
    bests = []
    for measure in tested["measure"].unique():
        sign = QUALITY_SIGNS[measure]
        best = (sign * means[measure]).idxmax()
        bests.append(
            f"{best} has the {'highest' if sign > 0 else 'lowest'} {MEASURE_NAMES[measure]} "
            f"({means[measure][best]:z.3g})"
        )
    return f"On the test rows, {listed(bests)}." if bests else "Only training rows were scored."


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
        f"Of {count(len(table), 'correlation')}, {(table['q_value'] < ALPHA).sum() or 'none'} "
        f"stayed significant after correction. The strongest is the gain of {best['imputer']} "
        f"against “{best['meta_feature']}”: {best['spearman']:.3f} "
        f"({_p(best['p_value'])}, {_p(best['q_value'], 'q')})."
    )


def _findings(
    view: View, tests: pd.DataFrame, better: str, worse: str, towards: str = "for"
) -> str:
    """A sentence for each finding in a comparison, with the methods' names in place of `{}`."""
    if tests["p_value"].isna().all():
        return _too_few(tests["datasets"].max())
    whom, margin = f"{towards} {{}}", f"{view.margin:g}"
    forms = {
        "better": better,
        "can't tell": f"Can't tell {whom}: a gain of {margin} is neither shown nor ruled out.",
        "too few datasets": f"Can't tell {whom}: there are too few datasets.",
        "equivalent": f"No effect {whom}: the difference is within ±{margin}.",
        "no better": f"No gain that matters {whom}, and perhaps a loss.",
        "worse": worse,
    }
    names = methods(tests).groupby(tests["finding"]).agg(listed)
    return " ".join(form.replace("{}", names[key]) for key, form in forms.items() if key in names)


def _spread(tests: pd.DataFrame) -> str:
    means, names = tests["mean"], methods(tests)
    ends = [f"{means[end]:+z.4f} ({names[end]})" for end in (means.idxmin(), means.idxmax())]
    return ends[0] if ends[0] == ends[1] else f"between {ends[0]} and {ends[1]}"


def _estimate(test: pd.Series, digits: int = 4) -> str:
    mean, low, high = (f"{test[name]:+z.{digits}f}" for name in ("mean", "low", "high"))
    return mean if pd.isna(test["low"]) else f"{mean} (95 % interval {low} to {high})"


def _too_few(datasets: int) -> str:
    return f"Can't tell: a test takes {LEAST_DATASETS} datasets, and this has {datasets}."


def _p(value: float, letter: str = "p") -> str:
    return f"{letter} < 0.001" if value < 0.001 else f"{letter} = {value:.3f}"
