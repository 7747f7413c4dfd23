"""Every comparison for every metric and scenario of a study, and what the study lacks."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import product

import pandas as pd

from missfit.errors import MissfitError, unknown_choice
from missfit.study.analysis import comparisons
from missfit.study.analysis.comparisons import Tables
from missfit.study.analysis.results import CELL_KEYS, METRIC_LABELS, Results
from missfit.study.analysis.slices import RUN, Options, Scenario, Slice, having, scenarios
from missfit.tables.levels import key as level_key

PAPER_REFERENCES = ("MM", "DAE")
BELOW_CEILING = "_below_ceiling"
Settings = dict[str, list[str]]  # each one's values; the others are compared with the first
# The conclusions that are also drawn without the datasets at the ceiling.
HEADLINES = (
    comparisons.baseline_differences,
    comparisons.indicators,
    comparisons.ranks,
    comparisons.cv_winner,
    comparisons.native_handling,
    comparisons.selection,
    comparisons.sufficient_set,
)
DETAILS = (
    comparisons.leaderboard,
    comparisons.drop_from_complete,
    comparisons.tradeoff,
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
    settings: Settings
    datasets: dict[str, list[str]]  # by metric
    imputers: list[str]
    generated: list[str]  # datasets

    @property
    def metrics(self) -> list[str]:
        return list(self.datasets)

    @property
    def all_datasets(self) -> set[str]:
        return set().union(*self.datasets.values())


def analyze(results: Results, options: Options) -> Analysis:
    """Analyse a study as far as it goes.

    Tables start with the columns `metric` and `mechanism`, and one for each setting that varies.
    """
    picked = _picked(results, options.settings)
    scores = having(results.scores, picked)
    if scores[list(METRIC_LABELS)].isna().all(axis=None):
        raise MissfitError(f"No score has {' and '.join(options.settings)}.")
    settings = {name: picked.get(name) or _values(scores, name) for name in results.settings}
    varied = {name: values for name, values in settings.items() if len(values) > 1}
    imputers = list(scores["imputer"].unique())
    options = replace(options, references=_references(options.references, imputers))
    imputers.sort(key=lambda imputer: imputer != options.references[0])
    scores = scores.sort_values(
        "imputer", key=lambda names: names.map(imputers.index), kind="stable"
    )
    scored = {metric: rows for metric in METRIC_LABELS if len(rows := scores.dropna(subset=metric))}

    found = [
        ({"metric": metric} | scenario, tables)
        for metric, rows in scored.items()
        for scenario, tables in _compared(Slice(metric, rows, options), varied)
    ]
    for scenario, rows in scenarios(having(results.quality, picked), varied):
        found.append((scenario, {"quality": comparisons.quality_means(rows)}))
    for scenario, cells in absent_cells(scores, having(results.unfinished, picked), varied):
        found.append((scenario, {"absent": cells}))
    tables = _stacked(found)
    if "absent" in tables:
        tables["absent"] = tables["absent"].drop_duplicates([*CELL_KEYS, *varied])
    return Analysis(
        tables,
        absent_inputs(scores),
        options,
        {name: values for name, values in settings.items() if values},
        {metric: list(rows["dataset"].unique()) for metric, rows in scored.items()},
        imputers,
        list(scores.loc[scores["generated"], "dataset"].unique()),
    )


def _compared(whole: Slice, varied: Settings) -> Iterator[tuple[Scenario, Tables]]:
    """One metric's tables: imputers in each scenario, then each setting with the others held."""
    for scenario, rows in scenarios(whole.rows, varied):
        part = replace(whole, rows=rows)
        tables = _with_and_without_ceiling(part, HEADLINES) | _run(part, DETAILS)
        yield scenario, comparisons.overview(part, tables) | tables
    for name, values in varied.items():
        touched = whole.rows[whole.rows[name] != ""]
        compare = partial(comparisons.setting_values, values=values)
        for scenario, rows in scenarios(touched.assign(value=touched[name], **{name: ""}), varied):
            part = replace(whole, rows=rows, method=("imputer", "value"))
            tables = _with_and_without_ceiling(part, [compare])
            if len(tables.get("settings", ())):
                yield scenario, {"ceiling": tables.pop("ceiling")}
                yield scenario | {"setting": name}, tables


def _run(part: Slice, analyses: Sequence[Callable[[Slice], Tables]]) -> Tables:
    return {name: table for analysis in analyses for name, table in analysis(part).items()}


def _with_and_without_ceiling(part: Slice, analyses: Sequence[Callable[[Slice], Tables]]) -> Tables:
    tables = _run(part, analyses) | {"ceiling": part.at_ceiling.reset_index(name="lowest_score")}
    below = part.below_ceiling()
    if 0 < len(below.rows) < len(part.rows):
        for name, table in _run(below, analyses).items():
            if not name.endswith("_points"):  # they are among the points of all datasets
                tables[name + BELOW_CEILING] = table
    return tables


def _stacked(found: Sequence[tuple[dict[str, str], Tables]]) -> Tables:
    """The tables of each name as one, with their labels as its first columns."""
    parts = defaultdict(list)
    for labels, tables in found:
        for name, table in tables.items():
            if len(table):
                parts[name].append(table.assign(**labels)[[*labels, *table]])
    return {name: pd.concat(tables, ignore_index=True) for name, tables in parts.items()}


def _values(scores: pd.DataFrame, setting: str) -> list[str]:
    return [value for value in scores[setting].unique() if value]


def _picked(results: Results, picks: Sequence[str]) -> Settings:
    picked: Settings = defaultdict(list)
    for pick in picks:
        name, equals, value = pick.partition("=")
        if not results.settings:
            raise MissfitError(f"Can't pick {pick!r}: the scores have no column of a setting.")
        if name not in results.settings:
            raise unknown_choice("setting", name, results.settings)
        if not equals:
            raise MissfitError(f"Give the value to keep, as in {name}=VALUE.")
        if level_key(value) not in (values := _values(results.scores, name)):
            raise unknown_choice(f"value of {name}", value, values)
        picked[name].append(level_key(value))
    return {name: list(dict.fromkeys(values)) for name, values in picked.items()}


def _references(named: tuple[str, ...], imputers: list[str]) -> tuple[str, ...]:
    for name in named:
        if name not in imputers:
            raise unknown_choice("reference imputer", name, imputers)
    return named or tuple(name for name in PAPER_REFERENCES if name in imputers) or (imputers[0],)


def absent_cells(
    scores: pd.DataFrame, unfinished: pd.DataFrame, varied: Settings
) -> Iterator[tuple[Scenario, pd.DataFrame]]:
    """Each scenario's cells with `no scores` or only `some scores`, and the `unfinished` ones.

    Every imputer is expected on every dataset, percentage and seed of the scenario, with each
    variant that it has anywhere with these settings, and each metric that the dataset has.
    """
    keys, metrics = [*RUN, "imputer"], list(METRIC_LABELS)
    n_metrics = scores.groupby("dataset")[metrics].count().gt(0).sum(axis=1)
    planned = unfinished.assign(seed=unfinished.get("seed", 0))
    for scenario, rows in scenarios(scores, varied):
        alike = having(scores, {name: [scenario[name]] for name in varied if scenario[name]})
        variants = alike.drop_duplicates(["imputer", "indicators", "selection"])["imputer"]
        every = product(*(rows[key].unique() for key in RUN), variants.unique())
        cells = pd.DataFrame(every, columns=keys)
        found = rows.groupby(keys)[metrics].count().sum(axis=1)
        counts = found.reindex(pd.MultiIndex.from_frame(cells), fill_value=0).to_numpy()
        expected = cells["imputer"].map(variants.value_counts()) * cells["dataset"].map(n_metrics)
        cells["has"] = ["some scores" if count else "no scores" for count in counts]
        yield scenario, cells[(counts == 0) | (counts < expected)]
    for name in varied:  # a value may have no finished cell at all
        varied = varied | {name: list(dict.fromkeys([*varied[name], *_values(planned, name)]))}
    for scenario, rows in scenarios(planned, varied):
        yield scenario, rows[keys].assign(has="no scores")


def absent_inputs(scores: pd.DataFrame) -> list[str]:
    """A sentence for each kind of result that some or all datasets lack, and for each stand-in."""
    real = scores[scores["mechanism"] == "native"]
    simulated = scores[~scores["mechanism"].isin(["native", "complete"])]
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
    headlines = headlines[headlines["mechanism"] != "complete"]  # they have nothing to indicate
    stand_ins = headlines[~headlines["indicators"] | (headlines["selection"] != "overall")]
    for (indicators, selection), rows in stand_ins.groupby(["indicators", "selection"]):
        sentences.append(
            f"Scores with indicators and selection 'overall' are absent for "
            f"{', '.join(rows['imputer'].unique())}; those {'with' if indicators else 'without'} "
            f"indicators and with selection {selection!r} stand in."
        )
    return sentences
