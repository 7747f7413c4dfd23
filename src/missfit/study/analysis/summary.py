"""Every comparison for every metric and mechanism of a study, and what the study lacks."""

from collections import defaultdict
from dataclasses import dataclass, replace
from itertools import product

import pandas as pd

from missfit.errors import unknown_choice
from missfit.study.analysis import comparisons
from missfit.study.analysis.results import CELL_KEYS, METRIC_LABELS, Results
from missfit.study.analysis.setting import RUN, Options, Setting

PAPER_REFERENCES = ("MM", "DAE")
ANALYSES = (
    comparisons.indicators,
    comparisons.baseline_differences,
    comparisons.ranks,
    comparisons.leaderboard,
    comparisons.cv_winner,
    comparisons.native_handling,
    comparisons.selection,
    comparisons.drop_from_complete,
    comparisons.tradeoff,
    comparisons.sufficient_set,
    comparisons.quality_against_score,
    comparisons.meta_correlations,
)
OPTIONAL = {
    "fit_seconds": "Imputer times",
    "imputer_size_bytes": "Model sizes",
    "cv_score": "Cross-validated scores",
    "n_indicators_selected": "Counts of selected indicators",
}


@dataclass(frozen=True)
class Analysis:
    # Tidy tables by name. Those that the data allow none of are left out.
    tables: dict[str, pd.DataFrame]
    absent: list[str]  # sentences; absent cells are the table of that name
    options: Options  # with the references filled in
    # Those that the scores hold, in the order of the report.
    metrics: list[str]
    mechanisms: list[str]
    imputers: list[str]
    datasets: list[str]


def analyze(results: Results, options: Options) -> Analysis:
    """Analyse a study as far as it goes. Tables start with the columns `metric` and `mechanism`."""
    imputers = list(results.scores["imputer"].unique())
    options = replace(options, references=_references(options.references, imputers))
    imputers.sort(key=lambda imputer: imputer != options.references[0])
    scores = results.scores.sort_values(
        "imputer", key=lambda names: names.map(imputers.index), kind="stable"
    )
    metrics = [metric for metric in METRIC_LABELS if scores[metric].notna().any()]
    mechanisms = sorted(results.scores["mechanism"].unique(), key=lambda name: name != "native")

    parts = defaultdict(list)
    for metric in metrics:
        for mechanism in mechanisms:
            rows = scores[(scores["mechanism"] == mechanism) & scores[metric].notna()]
            setting = Setting(metric, rows, options)
            for analysis in ANALYSES if len(rows) else ():
                for name, table in analysis(setting).items():
                    if len(table):
                        table.insert(0, "mechanism", mechanism)
                        table.insert(0, "metric", metric)
                        parts[name].append(table)
    tables = {name: pd.concat(found, ignore_index=True) for name, found in parts.items()}
    tables["quality"] = comparisons.quality_means(results.quality)
    tables["absent"] = absent_cells(scores, results.unfinished)
    tables = {name: table for name, table in tables.items() if len(table)}
    datasets = list(results.scores["dataset"].unique())
    return Analysis(tables, absent_inputs(scores), options, metrics, mechanisms, imputers, datasets)


def _references(named: tuple[str, ...], imputers: list[str]) -> tuple[str, ...]:
    for name in named:
        if name not in imputers:
            raise unknown_choice("reference imputer", name, imputers)
    return named or tuple(name for name in PAPER_REFERENCES if name in imputers) or (imputers[0],)


def absent_cells(scores: pd.DataFrame, unfinished: pd.DataFrame) -> pd.DataFrame:
    """Cells with `no scores` or only `some scores`, and those known to be `unfinished`.

    Under each mechanism, every imputer is expected on every dataset, percentage and seed seen
    there, with each variant that the imputer has anywhere and each metric that the dataset has.
    """
    present = scores[list(METRIC_LABELS)].notna()
    found = present.sum(axis=1).groupby([scores[key] for key in CELL_KEYS]).sum()
    metrics = present.groupby(scores["dataset"]).any().sum(axis=1)
    variants = scores.drop_duplicates(["imputer", "indicators", "selection"])["imputer"]
    cells = pd.DataFrame(
        [
            (dataset, mechanism, *rest)
            for mechanism, rows in scores.groupby("mechanism", sort=False)
            for dataset, *rest in product(*(rows[key].unique() for key in RUN), variants.unique())
        ],
        columns=CELL_KEYS,
    )
    counts = found.reindex(pd.MultiIndex.from_frame(cells), fill_value=0).to_numpy()
    expected = cells["imputer"].map(variants.value_counts()) * cells["dataset"].map(metrics)
    cells["has"] = ["some scores" if count else "no scores" for count in counts]
    cells = cells[(counts == 0) | (counts < expected)]
    if unfinished.empty:
        return cells
    planned = unfinished.assign(seed=unfinished.get("seed", 0), has="no scores")
    return pd.concat([cells, planned[cells.columns]]).drop_duplicates(CELL_KEYS)


def absent_inputs(scores: pd.DataFrame) -> list[str]:
    """A sentence for each kind of result that some or all datasets lack, and for each stand-in."""
    real, simulated = (scores[(scores["mechanism"] == "native") == side] for side in (True, False))
    wanted = [(label, scores[column].notna()) for column, label in OPTIONAL.items()]
    wanted += [
        (f"Complete-data scores for {label}", scored[f"complete_{metric}"].notna())
        for metric, label in METRIC_LABELS.items()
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
