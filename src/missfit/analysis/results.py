"""A study's result files, joined into the one table that every analysis reads."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from missfit.analysis import files
from missfit.analysis.correlates import QUALITY_MEASURES
from missfit.analysis.files import METRICS
from missfit.errors import MissfitError

CELL = ["dataset", "mechanism", "percentage", "seed", "imputer"]


@dataclass(frozen=True)
class Results:
    """`scores` has a row for each row of the score file, and a gap wherever a file is silent.

    Beside the score file's columns it has `fit_seconds`, `complete_<metric>`,
    `whole_search_<metric>`, `quality_<measure>` (on the test half), `meta:<name>`, and the flags
    `headline_indicators` and `headline_selection`, which together mark the row that stands for an
    imputer in a run.
    """

    scores: pd.DataFrame
    quality: pd.DataFrame
    unfinished: pd.DataFrame  # cells that the study planned, and has no result for


def read_results(
    scores: Path | str,
    complete: Path | str | None = None,
    times: Path | str | None = None,
    quality: Path | str | None = None,
    meta_features: Path | str | None = None,
    whole_search: Path | str | None = None,
    absent: Path | str | None = None,
) -> Results:
    rows = files.read(scores, files.SCORES)
    rows = rows.assign(seed=rows.get("seed", 0))
    for name in files.SCORES.numbers:
        rows[name] = rows.get(name, np.nan)
    if rows[list(METRICS)].isna().all(axis=None):
        raise MissfitError(f"{scores} holds no scores.")
    _mark_headlines(rows)

    rows = _joined(rows, files.read(times, files.TIMES), {"fit_seconds": "fit_seconds"})
    whole = files.read(complete, files.COMPLETE)
    # Where the complete tables were run once an imputer, all are measured from the same mean.
    whole = whole.drop(
        columns=["mechanism", "percentage", "imputer", "indicators"], errors="ignore"
    )
    if "selection" in whole:
        whole = whole[whole["selection"] == "overall"]
    rows = _joined(rows, whole, {metric: f"complete_{metric}" for metric in METRICS})
    winners = files.read(whole_search, files.WHOLE_SEARCH)
    winners = winners.drop(columns=["imputer", "indicators"], errors="ignore")
    rows = _joined(rows, winners, {metric: f"whole_search_{metric}" for metric in METRICS})
    fills = files.read(quality, files.QUALITY)
    for measure in QUALITY_MEASURES:
        tested = fills[(fills["half"] == "test") & (fills["metric"] == measure)]
        rows = _joined(rows, tested, {"value": f"quality_{measure}"})
    features = files.read(meta_features, files.META_FEATURES)
    rows = _joined(rows, features, {name: f"meta:{name}" for name in features if name not in CELL})
    return Results(rows, fills, files.read(absent, files.UNFINISHED))


def _mark_headlines(rows: pd.DataFrame) -> None:
    """Prefer indicators and free selection, but let an imputer without them stand as it is."""
    imputer = [rows["mechanism"], rows["imputer"]]
    place = rows["selection"].map(files.SELECTIONS.index)
    rows["headline_selection"] = place == place.groupby(imputer).transform("min")
    has_indicators = (rows["indicators"] & rows["headline_selection"]).groupby(imputer)
    rows["headline_indicators"] = rows["indicators"] == has_indicators.transform("any")


def _joined(rows: pd.DataFrame, other: pd.DataFrame, names: dict[str, str]) -> pd.DataFrame:
    """Add columns of `other` under new names, matched on the keys that both tables have."""
    keys = [key for key in [*CELL, "indicators"] if key in other]
    if "seed" in keys and not rows["seed"].isin(other["seed"]).all():
        keys.remove("seed")
    added = other.reindex(columns=[*keys, *names]).rename(columns=names)
    if added.empty:
        return rows.assign(**dict.fromkeys(names.values(), np.nan))
    return rows.join(added.groupby(keys).mean(), on=keys)
