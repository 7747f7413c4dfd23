"""What imputers cost: effectiveness against time and size, and the smallest sufficient set."""

import numpy as np
import pandas as pd

from missfit.analysis.performance import Tables
from missfit.analysis.setting import RUN, Setting
from missfit.analysis.statistics import DIGITS

COSTS = ("fit_seconds", "imputer_size_bytes")
# For score files that don't count their configurations.
PAPER_GRID_SIZES = {"MM": 1, "MF": 2, "SOFT": 3, "PPCA": 3, "DAE": 9, "GAIN": 6}
OUTCOMES = ("dominates", "as_good_not_cheaper", "cheaper_but_worse", "dominated")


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
