"""What helps prediction: indicators, the choice of imputer, selection, and the gaps themselves.

Each analysis takes a `Setting` and returns its tables by name. A comparison comes as two: the
tests, and under `<name>_points` the differences that they were made on.
"""

import pandas as pd

from missfit.analysis import statistics
from missfit.analysis.setting import RUN, Setting, against, long, minus, wide

Tables = dict[str, pd.DataFrame]
NATIVE = "NATIVE"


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
    if NATIVE not in scores or scores.shape[1] < 2:
        scores = setting.scores
    return comparison("native", setting, -against(scores, NATIVE))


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
