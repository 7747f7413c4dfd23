"""The comparisons of a study: what helps prediction, what that costs, and what goes with it.

Each analysis takes a `Setting` and returns its tables by name. A comparison comes as two: the
tests, and under `<name>_points` the differences that they were made on.
"""

import numpy as np
import pandas as pd
from scipy import special, stats

from missfit.study.analysis import statistics
from missfit.study.analysis.results import QUALITY_MEASURES
from missfit.study.analysis.setting import RUN, Setting, against, long, minus, wide
from missfit.study.analysis.statistics import DIGITS

Tables = dict[str, pd.DataFrame]
NATIVE_LABEL = "NATIVE"
COSTS = ("fit_seconds", "imputer_size_bytes")
# For score files that don't count their configurations.
PAPER_GRID_SIZES = {"MM": 1, "MF": 2, "SOFT": 3, "PPCA": 3, "DAE": 9, "GAIN": 6}
OUTCOMES = ("dominates", "as_good_not_cheaper", "cheaper_but_worse", "dominated")
LEAST_IMPUTERS_CORRELATED = 3


def comparison(name: str, setting: Setting, runs: pd.DataFrame, one_sided: bool = False) -> Tables:
    points = setting.observations(runs)
    tests = statistics.compare(points, setting.options.margin, one_sided)
    return {name: tests, f"{name}_points": long(points, "difference")}


def indicators(setting: Setting) -> Tables:
    """The gain from adding indicators, tested one-sided as in the paper."""
    tables: Tables = {}
    for name, selection in [("indicators", "overall"), ("indicators_enforced", "enforced")]:
        gains = minus(
            setting.variant(indicators=True, selection=selection),
            setting.variant(indicators=False, selection=selection),
        )
        tables |= comparison(name, setting, gains, one_sided=True)
    return tables


def baseline_differences(setting: Setting) -> Tables:
    return comparison("baseline", setting, against(setting.scores, setting.baseline))


def ranks(setting: Setting) -> Tables:
    scores = setting.observations(statistics.complete_blocks(setting.scores))
    if scores.empty or scores.shape[1] < 2:
        return {}
    return {"ranks": statistics.rank_test(scores), "nemenyi": statistics.nemenyi_test(scores)}


def leaderboard(setting: Setting) -> Tables:
    """Every imputer with and without indicators: the paper's Table 10. A tie is a win for all."""
    rows = setting.rows[setting.rows["headline_selection"]]
    runs = rows.pivot(index=RUN, columns=["imputer", "indicators"], values=setting.metric)
    scores = setting.observations(runs)
    behind = scores.rsub(scores.max(axis=1), axis=0).round(statistics.DIGITS)
    baseline = setting.scores.reindex(index=runs.index, columns=[setting.baseline]).iloc[:, 0]
    columns = {
        "mean_score": scores.mean(),
        "observations": scores.count(),
        "wins": (behind == 0).sum(),
        "behind_the_best": behind.mean(),
        "from_baseline": setting.observations(runs.sub(baseline, axis=0)).mean(),
        "average_rank": statistics.average_ranks(
            setting.observations(statistics.complete_blocks(runs))
        ),
    }
    return {"leaderboard": pd.DataFrame(columns).sort_values("behind_the_best").reset_index()}


def cv_winner(setting: Setting) -> Tables:
    """What a user gets who searches all imputers at once and keeps the best in cross-validation."""
    rows = setting.rows.dropna(subset="cv_score")
    given = f"whole_search_{setting.metric}"
    if len(rows):
        # The rows come baseline first, so a tie goes to the baseline.
        winners = rows.loc[rows.groupby(RUN)["cv_score"].idxmax()]
        winners = winners[[*RUN, "imputer", "indicators", "cv_score", setting.metric]]
    else:
        winners = setting.rows.groupby(RUN)[given].first().dropna().reset_index()
    winners = winners.rename(columns={setting.metric: "score", given: "score"})
    scores = setting.scores.assign(all=winners.set_index(RUN)["score"])
    gains = against(scores, setting.baseline).filter(["all"])
    return {"cv_winners": winners} | comparison("cv_winner", setting, gains)


def native_handling(setting: Setting) -> Tables:
    """Learners that take gaps, less each imputer. They can't select, so neither side does."""
    rows = setting.rows
    scores = wide(rows[rows["headline_indicators"] & (rows["selection"] == "none")], setting.metric)
    if NATIVE_LABEL not in scores or scores.shape[1] < 2:
        scores = setting.scores
    return comparison("native", setting, -against(scores, NATIVE_LABEL))


def selection(setting: Setting) -> Tables:
    """The change when selection is enforced, and how often it keeps an indicator."""
    changes = minus(
        setting.variant(indicators=True, selection="enforced"),
        setting.variant(indicators=True, selection="overall"),
    )
    kept, features = (
        setting.variant(indicators=True, selection="enforced", column=column)
        for column in ("n_indicators_selected", "n_selected")
    )
    means = {
        "share_of_runs": setting.observations(kept.clip(upper=1)).mean(),
        "indicators_selected": setting.observations(kept).mean(),
        "features_selected": setting.observations(features).mean(),
    }
    counts = pd.DataFrame(means).dropna(subset="share_of_runs").reset_index()
    return comparison("selection", setting, changes) | {"indicators_selected": counts}


def drop_from_complete(setting: Setting) -> Tables:
    changes = setting.scores - setting.headline(f"complete_{setting.metric}")
    tests = [
        statistics.compare(setting.observations(runs), setting.options.margin).assign(
            percentage=percentage
        )
        for percentage, runs in changes.dropna(how="all").groupby(level="percentage")
        if percentage > 0
    ]
    if not tests:
        return {}
    columns = ["percentage", "imputer", "datasets", "mean", "low", "high"]
    return {"drop_from_complete": pd.concat(tests)[columns]}


def tradeoff(setting: Setting) -> Tables:
    """Each run of another imputer against the reference's. Outcomes speak of the reference.

    It dominates where it is cheaper and scores at least as high.
    """
    rows = setting.headline_rows.rename(columns={setting.metric: "score"})
    costs = rows.melt([*RUN, "imputer", "score"], COSTS, "cost", "amount").dropna()
    references = costs[costs["imputer"].isin(setting.options.references)]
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


def sufficient_set(setting: Setting) -> Tables:
    """From the baseline on, add the imputer that most raises the mean of each run's best score.

    The best is picked on the test half, so the shares bound what a real search could gain.
    """
    if setting.baseline not in setting.scores:
        return {}
    scores = setting.scores.dropna(subset=setting.baseline)

    def mean_best(imputers: list[str]) -> float:
        return setting.observations(scores[imputers].max(axis=1)).mean()

    chosen = [setting.baseline]
    while rest := [imputer for imputer in scores if imputer not in chosen]:
        chosen.append(max(rest, key=lambda imputer: mean_best([*chosen, imputer])))
    means = pd.Series([mean_best(chosen[: n + 1]) for n in range(len(chosen))])
    sizes = setting.headline("n_configurations").mean()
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
    keys = ["mechanism", "percentage", "measure", "half", "imputer"]
    rows = quality.dropna(subset="value").rename(columns={"metric": "measure"})
    by_dataset = rows.groupby([*keys, "dataset"], sort=False)["value"].mean()
    return by_dataset.groupby(keys, sort=False).agg(datasets="size", mean="mean").reset_index()


def quality_against_score(setting: Setting) -> Tables:
    """Spearman's correlation across the imputers of each run, and the test of its mean.

    Correlating across runs would mostly show that easy tables are easy both to fill and to predict.
    """
    tests, points = [], []
    for measure in QUALITY_MEASURES:
        quality = setting.headline(f"quality_{measure}").where(setting.scores.notna())
        quality = quality[quality.count(axis=1) >= LEAST_IMPUTERS_CORRELATED]
        scores = setting.scores.reindex_like(quality).where(quality.notna())
        x, y = (_centred(table.rank(axis=1)) for table in (quality, scores))
        spearman = (x * y).sum(axis=1) / np.sqrt((x * x).sum(axis=1) * (y * y).sum(axis=1))
        correlations = setting.observations(spearman).dropna()
        if correlations.empty:
            continue
        test = statistics.paired_test(correlations, setting.options.margin)
        tests.append({"measure": measure, **test})
        leads = long(setting.observations(_centred(quality)), "quality_lead")
        leads = leads.merge(long(setting.observations(_centred(scores)), "score_lead"))
        points.append(leads.assign(measure=measure))
    if not tests:
        return {}
    summary = pd.DataFrame(tests)[["measure", "datasets", "mean", "low", "high", "p_value"]]
    summary[["low", "high"]] = summary[["low", "high"]].clip(-1, 1)
    return {
        "quality_correlation": summary.rename(columns={"mean": "mean_spearman"}),
        "quality_correlation_points": pd.concat(points),
    }


def meta_correlations(setting: Setting) -> Tables:
    """Each meta-feature against each imputer's gain over the baseline, corrected as one family."""
    features = setting.rows.set_index("dataset").filter(regex="^meta:").groupby("dataset").mean()
    gains = against(setting.scores, setting.baseline).groupby("dataset").mean()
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
