"""What goes with good prediction: the quality of the fills, and a dataset's meta-features."""

import numpy as np
import pandas as pd
from scipy import special, stats

from missfit.analysis import statistics
from missfit.analysis.performance import Tables
from missfit.analysis.setting import Setting, against, long

QUALITY_MEASURES = ("r2", "accuracy")  # of filled numbers, and of filled categories
LEAST_IMPUTERS_CORRELATED = 3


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
