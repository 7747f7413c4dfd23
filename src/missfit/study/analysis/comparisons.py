"""The comparisons of a study: what helps prediction, what that costs, and what goes with it.

Each analysis takes a `Slice` and returns its tables by name. A comparison comes as two: the
tests, and under `<name>_points` the differences that they were made on.
"""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy import special, stats

from missfit.study.analysis import statistics
from missfit.study.analysis.results import QUALITY_SIGNS
from missfit.study.analysis.slices import RUN, Slice, against, long, minus
from missfit.study.analysis.statistics import DIGITS

Tables = dict[str, pd.DataFrame]
NATIVE_LABEL = "NATIVE"
VARIANT = re.compile("_(masked|regularised)$")  # ends the label of our variant of an imputer
COSTS = ("fit_seconds", "imputer_size_bytes")
# For score files that don't count their configurations.
PAPER_GRID_SIZES = {"MM": 1, "MF": 2, "SOFT": 3, "PPCA": 3, "DAE": 9, "GAIN": 6}
OUTCOMES = ("dominates", "as_good_not_cheaper", "cheaper_but_worse", "dominated")
LEAST_IMPUTERS_CORRELATED = 3


def comparison(name: str, part: Slice, runs: pd.DataFrame, one_sided: bool = False) -> Tables:
    runs = runs.rename_axis(columns=list(part.method))
    points = part.observations(runs)
    tests = statistics.compare(points, part.options.margin, one_sided)
    listed = long(points, "difference")
    if len(tests) and runs.index.get_level_values("seed").nunique() > 1:
        by_seed = runs.groupby(level=["dataset", "seed"]).mean()
        tests = tests.join(statistics.seed_spread(by_seed), on=list(part.method))
        if part.options.unit == "dataset":
            datasets = by_seed.groupby(level="dataset")
            listed = listed.merge(long(datasets.min(), "lowest_seed"))
            listed = listed.merge(long(datasets.max(), "highest_seed"))
    return {name: tests, f"{name}_points": listed}


def overview(part: Slice, tables: Tables) -> Tables:
    """A row for each imputer: its score, its gain over the baseline in `tables`, and its time."""
    scores, seconds = part.observations(part.scores), part.headline("fit_seconds")
    # The baseline's time in the runs that each imputer finished, as its gain is.
    paired = seconds.mul(0).add(seconds.get(part.baseline, np.nan), axis=0)
    own, baseline = (part.observations(runs).mean() for runs in (seconds, paired))
    rows = part.headline_rows.groupby("imputer", sort=False)
    table = rows.agg(datasets=("dataset", "nunique"), seeds=("seed", "nunique"))
    table["mean_score"] = scores.mean()
    for name, suffix in [("baseline", ""), ("baseline_below_ceiling", "_below_ceiling")]:
        tests = tables.get(name, pd.DataFrame())
        found = tests.reindex(columns=["imputer", "mean", "low", "high", "finding"])
        found = found.set_index("imputer").rename(columns={"mean": "gain"})
        table = table.join(found.add_suffix(suffix))
    table = table.assign(
        fit_seconds=own,
        baseline_fit_seconds=baseline,
        time_factor=_ratio(part.observations(seconds.where(paired.notna())).mean(), baseline),
    )
    return {"overview": table.reset_index()}


def setting_values(part: Slice, values: Sequence[str]) -> Tables:
    """Each value of a setting less the first, for one imputer on the same runs.

    The slice's methods are pairs of an imputer and a value. A value may turn an imputer into its
    variant, or back, and the two are then paired.
    """
    scores = part.scores
    present = [value for value in values if value in scores.columns.get_level_values("value")]
    if len(present) < 2:
        return {}
    first, *others = present
    pairs = [pair for value in others for pair in scores if pair[1] == value]
    at_first = scores.xs(first, axis=1, level="value")
    kin = {VARIANT.sub("", imputer): imputer for imputer in at_first}
    partners = [own if own in at_first else kin.get(VARIANT.sub("", own)) for own, _ in pairs]
    changes = scores[pairs] - at_first.reindex(columns=partners).to_numpy()
    tables = comparison("settings", part, changes)
    if len(tables["settings"]):
        tables["settings"].insert(len(part.method), "against", first)
    return tables


def indicators(part: Slice) -> Tables:
    """The gain from adding indicators, tested one-sided as in the paper."""
    tables: Tables = {}
    for name, selection in [("indicators", "overall"), ("indicators_enforced", "enforced")]:
        gains = minus(
            part.variant(indicators=True, selection=selection),
            part.variant(indicators=False, selection=selection),
        )
        tables |= comparison(name, part, gains, one_sided=True)
    return tables


def baseline_differences(part: Slice) -> Tables:
    return comparison("baseline", part, against(part.scores, part.baseline))


def ranks(part: Slice) -> Tables:
    scores = part.observations(statistics.complete_blocks(part.scores))
    if scores.empty or scores.shape[1] < 2:
        return {}
    return {"ranks": statistics.rank_test(scores), "nemenyi": statistics.nemenyi_test(scores)}


def leaderboard(part: Slice) -> Tables:
    """Every imputer with and without indicators: the paper's Table 10. A tie is a win for all."""
    runs = part.with_and_without_indicators
    scores = part.observations(runs)
    behind = scores.rsub(scores.max(axis=1), axis=0).round(statistics.DIGITS)
    baseline = part.scores.reindex(index=runs.index, columns=[part.baseline]).iloc[:, 0]
    columns = {
        "mean_score": scores.mean(),
        "observations": scores.count(),
        "wins": (behind == 0).sum(),
        "behind_the_best": behind.mean(),
        "from_baseline": part.observations(runs.sub(baseline, axis=0)).mean(),
        "average_rank": statistics.average_ranks(
            part.observations(statistics.complete_blocks(runs))
        ),
    }
    return {"leaderboard": pd.DataFrame(columns).sort_values("behind_the_best").reset_index()}


def cv_winner(part: Slice) -> Tables:
    """What a user gets who searches all imputers at once and keeps the best in cross-validation."""
    if part.scores.shape[1] < 2:
        return {}
    rows = part.rows.dropna(subset="cv_score")
    given = f"whole_search_{part.metric}"
    if len(rows):
        # The rows come baseline first, so a tie goes to the baseline.
        winners = rows.loc[rows.groupby(RUN)["cv_score"].idxmax()]
        winners = winners[[*RUN, "imputer", "indicators", "cv_score", part.metric]]
    else:
        winners = part.rows.groupby(RUN)[given].first().dropna().reset_index()
    winners = winners.rename(columns={part.metric: "score", given: "score"})
    scores = part.scores.assign(all=winners.set_index(RUN)["score"])
    gains = against(scores, part.baseline).filter(["all"])
    return {"cv_winners": winners} | comparison("cv_winner", part, gains)


def native_handling(part: Slice) -> Tables:
    """Learners that take gaps, less each imputer. They can't select, so neither side does."""
    rows = part.rows
    scores = part.wide(
        rows[rows["headline_indicators"] & (rows["selection"] == "none")], part.metric
    )
    if NATIVE_LABEL not in scores or scores.shape[1] < 2:
        scores = part.scores
    return comparison("native", part, -against(scores, NATIVE_LABEL))


def selection(part: Slice) -> Tables:
    """The change when selection is enforced, and how often it keeps an indicator."""
    changes = minus(
        part.variant(indicators=True, selection="enforced"),
        part.variant(indicators=True, selection="overall"),
    )
    kept, features = (
        part.variant(indicators=True, selection="enforced", column=column)
        for column in ("n_indicators_selected", "n_selected")
    )
    means = {
        "share_of_runs": part.observations(kept.clip(upper=1)).mean(),
        "indicators_selected": part.observations(kept).mean(),
        "features_selected": part.observations(features).mean(),
    }
    counts = pd.DataFrame(means).dropna(subset="share_of_runs").reset_index()
    return comparison("selection", part, changes) | {"indicators_selected": counts}


def drop_from_complete(part: Slice) -> Tables:
    changes = part.scores - part.headline(f"complete_{part.metric}")
    tests = [
        statistics.compare(part.observations(runs), part.options.margin).assign(
            percentage=percentage
        )
        for percentage, runs in changes.dropna(how="all").groupby(level="percentage")
        if percentage > 0
    ]
    if not tests:
        return {}
    columns = ["percentage", "imputer", "datasets", "mean", "low", "high"]
    return {"drop_from_complete": pd.concat(tests)[columns]}


def tradeoff(part: Slice) -> Tables:
    """Each run of another imputer against the reference's. Outcomes speak of the reference.

    It dominates where it is cheaper and scores at least as high.
    """
    rows = part.headline_rows.rename(columns={part.metric: "score"})
    costs = rows.melt([*RUN, "imputer", "score"], COSTS, "cost", "amount").dropna()
    references = costs[costs["imputer"].isin(part.options.references)]
    pairs = references.merge(costs, on=[*RUN, "cost"], suffixes=("_reference", ""))
    pairs = pairs.rename(columns={"imputer_reference": "reference"}).query("imputer != reference")
    as_good = (pairs["score_reference"] - pairs["score"]).round(DIGITS) >= 0
    cheaper = pairs["amount_reference"] < pairs["amount"]
    points = pairs[["cost", "reference", *RUN, "imputer"]].assign(
        score_ratio=_ratio(pairs["score"], pairs["score_reference"]),
        cost_ratio=_ratio(pairs["amount"], pairs["amount_reference"]),
        outcome=np.select([as_good & cheaper, as_good, cheaper], OUTCOMES[:3], OUTCOMES[3]),
    )
    counted = points.assign(**{outcome: points["outcome"] == outcome for outcome in OUTCOMES})
    summary = counted.groupby(["cost", "reference", "imputer"], sort=False).agg(
        runs=("outcome", "size"),
        **{outcome: (outcome, "sum") for outcome in OUTCOMES},
        mean_score_ratio=("score_ratio", "mean"),
        mean_cost_ratio=("cost_ratio", "mean"),
    )
    return {"tradeoff": summary.reset_index(), "tradeoff_points": points}


def sufficient_set(part: Slice) -> Tables:
    """From the baseline on, add the imputer that most raises the mean of each run's best score.

    The best is picked on the test half, so the shares bound what a real search could gain.
    """
    if part.baseline not in part.scores or part.scores.shape[1] < 2:
        return {}
    scores = part.scores.dropna(subset=part.baseline)

    def mean_best(imputers: list[str]) -> float:
        return part.observations(scores[imputers].max(axis=1)).mean()

    chosen = [part.baseline]
    while rest := [imputer for imputer in scores if imputer not in chosen]:
        chosen.append(max(rest, key=lambda imputer: mean_best([*chosen, imputer])))
    means = pd.Series([mean_best(chosen[: n + 1]) for n in range(len(chosen))])
    sizes = part.headline("n_configurations").mean()
    if sizes.isna().all():
        sizes = pd.Series(PAPER_GRID_SIZES)
    totals = sizes.reindex(chosen).to_numpy(float).cumsum()
    columns = {
        "step": means.index + 1,
        "imputer": chosen,
        "mean_best": means,
        "percent_of_best": 100 * means / means.max() if means.max() > 0 else np.nan,
        "configurations_factor": totals / totals[0],
    }
    return {"sufficient_set": pd.DataFrame(columns)}


def _ratio(values: pd.Series, references: pd.Series) -> pd.Series:
    """None where the reference is not positive, as with a negative R² or a time rounded to 0."""
    return values / references.where(references > 0)


def quality_means(quality: pd.DataFrame) -> pd.DataFrame:
    """Mean quality over datasets, each counted once however many seeds it has."""
    keys = ["percentage", "measure", "half", "imputer"]
    rows = quality.dropna(subset="value").rename(columns={"metric": "measure"})
    by_dataset = rows.groupby([*keys, "dataset"], sort=False)["value"].mean()
    return by_dataset.groupby(keys, sort=False).agg(datasets="size", mean="mean").reset_index()


def quality_against_score(part: Slice) -> Tables:
    """Spearman's correlation across the imputers of each run, and the test of its mean.

    Correlating across runs would mostly show that easy tables are easy both to fill and to predict.
    A distance counts with its sign turned, so that a positive lead is always the better fill.
    """
    tests, points = [], []
    for measure, sign in QUALITY_SIGNS.items():
        quality = sign * part.headline(f"quality_{measure}").where(part.scores.notna())
        quality = quality[quality.count(axis=1) >= LEAST_IMPUTERS_CORRELATED]
        if quality.empty:
            continue
        scores = part.scores.reindex_like(quality).where(quality.notna())
        x, y = (_centred(table.rank(axis=1)) for table in (quality, scores))
        spearman = (x * y).sum(axis=1) / np.sqrt((x * x).sum(axis=1) * (y * y).sum(axis=1))
        correlations = part.observations(spearman).dropna()
        if correlations.empty:
            continue
        test = statistics.paired_test(correlations, part.options.margin)
        tests.append({"measure": measure, **test})
        leads = long(part.observations(_centred(quality)), "quality_lead")
        leads = leads.merge(long(part.observations(_centred(scores)), "score_lead"))
        points.append(leads.assign(measure=measure))
    if not tests:
        return {}
    summary = pd.DataFrame(tests)[["measure", "datasets", "mean", "low", "high", "p_value"]]
    summary[["low", "high"]] = summary[["low", "high"]].clip(-1, 1)
    return {
        "quality_correlation": summary.rename(columns={"mean": "mean_spearman"}),
        "quality_correlation_points": pd.concat(points),
    }


def meta_correlations(part: Slice) -> Tables:
    """Each meta-feature against each imputer's gain over the baseline, corrected as one family."""
    features = part.rows.set_index("dataset").filter(regex="^meta:").groupby("dataset").mean()
    gains = against(part.scores, part.baseline).groupby("dataset").mean()
    rows = []
    for imputer, gain in gains.round(statistics.DIGITS).items():
        for name, feature in features.reindex(gains.index).items():
            both = (gain.notna() & feature.notna()).to_numpy()
            x, y = feature.to_numpy()[both], gain.to_numpy()[both]
            if len(x) < 3 or np.ptp(x) == 0 or np.ptp(y) == 0:
                continue
            spearman, p_value = stats.spearmanr(x, y)
            # scipy's t approximation gives 0 for a perfect order, which chance alone can produce.
            p_value = max(p_value, 2 / special.factorial(len(x)))
            p_value = p_value if len(x) >= statistics.LEAST_DATASETS else np.nan
            rows.append((imputer, name.removeprefix("meta:"), len(x), spearman, p_value))
    columns = ["imputer", "meta_feature", "datasets", "spearman", "p_value"]
    table = pd.DataFrame(rows, columns=columns).astype({"p_value": float})
    return {"meta_correlations": table.assign(q_value=statistics.q_values(table["p_value"]))}


def _centred(runs: pd.DataFrame) -> pd.DataFrame:
    return runs.sub(runs.mean(axis=1), axis=0)
