"""Every analysis, for every metric and mechanism of a study."""

from collections import defaultdict
from dataclasses import dataclass, replace

import pandas as pd

from missfit.analysis import correlates, cost, performance
from missfit.analysis.absent import absent_cells, absent_inputs
from missfit.analysis.files import METRICS
from missfit.analysis.results import Results
from missfit.analysis.setting import Options, Setting
from missfit.errors import unknown_choice

PAPER_REFERENCES = ("MM", "DAE")
ANALYSES = (
    performance.indicators,
    performance.baseline_differences,
    performance.ranks,
    performance.leaderboard,
    performance.cv_winner,
    performance.native_handling,
    performance.selection,
    performance.drop_from_complete,
    cost.tradeoff,
    cost.sufficient_set,
    correlates.quality_against_score,
    correlates.meta_correlations,
)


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
    metrics = [metric for metric in METRICS if scores[metric].notna().any()]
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
    tables["quality"] = correlates.quality_means(results.quality)
    tables["absent"] = absent_cells(scores, results.unfinished)
    tables = {name: table for name, table in tables.items() if len(table)}
    datasets = list(results.scores["dataset"].unique())
    return Analysis(tables, absent_inputs(scores), options, metrics, mechanisms, imputers, datasets)


def _references(named: tuple[str, ...], imputers: list[str]) -> tuple[str, ...]:
    for name in named:
        if name not in imputers:
            raise unknown_choice("reference imputer", name, imputers)
    return named or tuple(name for name in PAPER_REFERENCES if name in imputers) or (imputers[0],)
