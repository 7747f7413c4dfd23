"""What an incomplete study lacks."""

from itertools import product

import pandas as pd

from missfit.analysis.files import METRICS
from missfit.analysis.results import CELL
from missfit.analysis.setting import RUN

OPTIONAL = {
    "fit_seconds": "Imputer times",
    "imputer_size_bytes": "Model sizes",
    "cv_score": "Cross-validated scores",
    "n_indicators_selected": "Counts of selected indicators",
}


def absent_cells(scores: pd.DataFrame, unfinished: pd.DataFrame) -> pd.DataFrame:
    """Cells with `no scores` or only `some scores`, and those known to be `unfinished`.

    Under each mechanism, every imputer is expected on every dataset, percentage and seed seen
    there, with each variant that the imputer has anywhere and each metric that the dataset has.
    """
    present = scores[list(METRICS)].notna()
    found = present.sum(axis=1).groupby([scores[key] for key in CELL]).sum()
    metrics = present.groupby(scores["dataset"]).any().sum(axis=1)
    variants = scores.drop_duplicates(["imputer", "indicators", "selection"])["imputer"]
    cells = pd.DataFrame(
        [
            (dataset, mechanism, *rest)
            for mechanism, rows in scores.groupby("mechanism", sort=False)
            for dataset, *rest in product(*(rows[key].unique() for key in RUN), variants.unique())
        ],
        columns=CELL,
    )
    counts = found.reindex(pd.MultiIndex.from_frame(cells), fill_value=0).to_numpy()
    expected = cells["imputer"].map(variants.value_counts()) * cells["dataset"].map(metrics)
    cells["has"] = ["some scores" if count else "no scores" for count in counts]
    cells = cells[(counts == 0) | (counts < expected)]
    if unfinished.empty:
        return cells
    planned = unfinished.assign(seed=unfinished.get("seed", 0), has="no scores")
    return pd.concat([cells, planned[cells.columns]]).drop_duplicates(CELL)


def absent_inputs(scores: pd.DataFrame) -> list[str]:
    """A sentence for each kind of result that some or all datasets lack, and for each stand-in."""
    real, simulated = (scores[(scores["mechanism"] == "native") == side] for side in (True, False))
    wanted = [(label, scores[column].notna()) for column, label in OPTIONAL.items()]
    wanted += [
        (f"Complete-data scores for {label}", scored[f"complete_{metric}"].notna())
        for metric, label in METRICS.items()
        for scored in [simulated.dropna(subset=metric)]
    ]
    for label, rows, prefix in [
        ("Measures of imputation quality", simulated, "^quality_"),
        ("Meta-features", real, "^meta:"),
    ]:
        wanted.append((label, rows.filter(regex=prefix).notna().any(axis=1)))
    sentences = []
    for label, known in wanted:
        has = known.groupby(scores["dataset"]).any()
        if not has.all():
            where = f" for {', '.join(has.index[~has])}" if has.any() else ""
            sentences.append(f"{label} are absent{where}.")

    headlines = scores[scores["headline_indicators"] & scores["headline_selection"]]
    stand_ins = headlines[~headlines["indicators"] | (headlines["selection"] != "overall")]
    for (indicators, selection), rows in stand_ins.groupby(["indicators", "selection"]):
        sentences.append(
            f"Scores with indicators and selection 'overall' are absent for "
            f"{', '.join(rows['imputer'].unique())}; those {'with' if indicators else 'without'} "
            f"indicators and with selection {selection!r} stand in."
        )
    return sentences
