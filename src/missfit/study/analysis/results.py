"""Reading a study's result files, and joining them into the one table that every analysis reads."""

from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from missfit.errors import MissfitError
from missfit.tables import ReadOptions, Schema, read_cells
from missfit.tables.frames import TEXT
from missfit.tables.gaps import GAPS_AMONG_NUMBERS
from missfit.tables.levels import folded
from missfit.tables.levels import key as level_key

# Each can be compared across datasets, which RMSE and MAE can't, and higher is better.
METRIC_LABELS = {"auc": "AUC", "accuracy": "accuracy", "f1": "F1", "r2": "R²"}
# Of filled numbers, of filled categories, and of the fills' distribution. -1: lower is better.
QUALITY_SIGNS = {"r2": 1, "accuracy": 1, "energy_distance": -1}
SELECTIONS = ("overall", "none", "enforced")

# A spreadsheet writes these in its own language.
FLAGS = dict.fromkeys(["true", "wahr", "vrai", "verdadero", "yes", "1"], True)
FLAGS |= dict.fromkeys(["false", "falsch", "faux", "falso", "no", "0"], False)
FLAGGED = ("indicators", "generated")
CHOICES = {
    **dict.fromkeys(FLAGGED, tuple(FLAGS)),
    "selection": SELECTIONS,
    "half": ("train", "test"),
    "metric": tuple(QUALITY_SIGNS),
}
ANY, COUNT = (-np.inf, np.inf), (0, np.inf)
RANGES = {
    "percentage": (0, 100),
    "seed": ANY,
    **dict.fromkeys(["auc", "accuracy", "f1"], (0, 1)),
    "r2": (-np.inf, 1),
    **dict.fromkeys(["cv_score", "value"], ANY),
    **dict.fromkeys(["fit_seconds", "imputer_size_bytes", "n_configurations"], COUNT),
    **dict.fromkeys(["n_selected", "n_indicators_selected"], COUNT),
}
CELL_KEYS = ["dataset", "mechanism", "percentage", "seed", "imputer"]
KEYS = (*CELL_KEYS, "indicators", "selection", "half", "metric")
NO_IMPUTER = "none"  # for the scores of tables without gaps
UNSET = "unset"  # the value of a setting that other rows of the same imputer give, and this doesn't


def is_setting(column: object) -> bool:
    """Whether a column of a result table holds the values of a swept key."""
    return column == "search" or "." in str(column)


@dataclass(frozen=True)
class Layout:
    """A file's settings and any of `KEYS` tell its rows apart. Other columns are ignored."""

    required: tuple[str, ...]
    one_of: tuple[str, ...]  # the file must have at least one of these numbers
    optional: tuple[str, ...] = ()

    @property
    def numbers(self) -> tuple[str, ...]:
        return self.one_of + self.optional


_RUN = ("dataset", "mechanism", "percentage")
SCORES_FILE = Layout(
    (*_RUN, "imputer", "indicators", "selection"),
    tuple(METRIC_LABELS),
    ("cv_score", "imputer_size_bytes", "n_configurations", "n_selected", "n_indicators_selected"),
)
COMPLETE_FILE = Layout(("dataset",), tuple(METRIC_LABELS))
WHOLE_SEARCH_FILE = Layout(_RUN, tuple(METRIC_LABELS))
TIMES = Layout((*_RUN, "imputer"), ("fit_seconds",))
QUALITY_FILE = Layout((*_RUN, "imputer", "half", "metric"), ("value",))
UNFINISHED = Layout((*_RUN, "imputer"), ())
META_FEATURES = Layout(("dataset",), ())  # every other column but `task` is a meta-feature


def read_file(
    path: Path | str | None, layout: Layout, settings: Collection[str] | None = None
) -> pd.DataFrame:
    """The file's keys and numbers. No file gives no rows; so may any file but the scores.

    `settings` names the columns that may be settings, where `is_setting` can't be trusted.
    """
    empty = pd.DataFrame(columns=[*layout.required, *layout.one_of])
    if path is None:
        return empty
    cells = read_cells(path, ReadOptions(keep_rows=True))  # no dataset is a note or a total
    known = {*KEYS, *RANGES, "task", "search", "generated"} - set(cells)
    cells = cells.rename(columns={name: folded(name) for name in cells if folded(name) in known})
    _check_columns(path, cells, layout)
    swept = [name for name in cells if (is_setting(name) if settings is None else name in settings)]
    keys = [key for key in KEYS if key in cells] + swept
    values = layout.numbers or [name for name in cells if name not in (*keys, "task", "generated")]
    values = [name for name in values if name in cells]
    labels = keys + ["generated"] * ("generated" in cells)
    texts = cells[labels + values].astype(TEXT).fillna("").apply(lambda column: column.str.strip())
    texts = texts[(texts != "").any(axis=1)]  # a spreadsheet may keep rows that were cleared
    if texts.empty:
        return empty
    numbers = tuple(name for name in texts if name in RANGES or name in values)
    table = texts.copy()
    if numbers:
        written = cells.loc[texts.index, list(numbers)]
        schema = Schema.infer(written, ReadOptions(numbers=numbers))
        table[list(numbers)] = schema.encode(written)

    def refuse(faulty: pd.Series, name: str, expected: str) -> None:
        if faulty.any():
            row = faulty.idxmax()
            where = _row(path, texts[keys], row)
            raise MissfitError(f"{where}: {name} is {texts[name][row]!r}, but {expected}.")

    for name in labels:
        if name in swept:
            table[name] = texts[name].map(level_key)
            continue
        if name == "generated":  # older rows may stand among newer ones
            texts[name] = texts[name].replace("", "False")
        refuse(texts[name] == "", name, "it can't be empty")
        if name in CHOICES:
            table[name] = texts[name].str.lower()
            choices = ("True", "False") if name in FLAGGED else CHOICES[name]
            refuse(~table[name].isin(CHOICES[name]), name, f"must be {' or '.join(choices)}")
        elif name not in numbers:
            table[name] = _one_spelling(texts[name])
    for name in numbers:
        low, high = RANGES.get(name, ANY)
        blank = texts[name].isin(GAPS_AMONG_NUMBERS) & (name not in keys)
        refuse(table[name].isna() & ~blank, name, "must be a number")
        refuse(table[name] < low, name, f"can't be below {low}")
        refuse(table[name] > high, name, f"can't be above {high}")
    if "metric" in table and "value" in table:
        bounded = table["metric"].map(QUALITY_SIGNS) > 0
        refuse(bounded & (table["value"] > 1), "value", "can't be above 1")
    for name in table.columns.intersection(FLAGGED):
        table[name] = table[name].map(FLAGS)
    if (repeated := table.duplicated(keys)).any():
        row = repeated.idxmax()
        first = (table[keys] == table.loc[row, keys]).all(axis=1).idxmax()
        raise MissfitError(
            f"{_row(path, texts[keys], row)} repeats row {first + 2}. Remove one, or tell repeated "
            "runs apart in a column named seed."
        )
    table.attrs = {}  # pandas would copy the reader's notes at every step from here on
    return table.reset_index(drop=True)


def _one_spelling(names: pd.Series) -> pd.Series:
    """A name that was typed another way in a few rows must not become a dataset of its own."""
    rarest_first = names.value_counts(ascending=True).index
    commonest = {folded(name): name for name in rarest_first}
    return names.map({name: commonest[folded(name)] for name in rarest_first})


def _check_columns(path: Path | str, cells: pd.DataFrame, layout: Layout) -> None:
    lacking = [name for name in layout.required if name not in cells]
    if layout.one_of and not any(name in cells for name in layout.one_of):
        lacking.append(" or ".join(layout.one_of))
    if lacking:
        raise MissfitError(
            f"{path}, row 1: the header lacks {', '.join(lacking)}. "
            f"It has {', '.join(map(str, cells))}."
        )


def _row(path: Path | str, keys: pd.DataFrame, position: int) -> str:
    """Numbered as in a spreadsheet, where the header is row 1."""
    return f"{path}, row {position + 2} ({', '.join(filter(None, keys.loc[position]))})"


@dataclass(frozen=True)
class Results:
    """`scores` has a row for each row of the score file, and a gap wherever a file is silent.

    Beside the score file's columns it has `fit_seconds`, `complete_<metric>`,
    `whole_search_<metric>`, `quality_<measure>` (on the test half), `meta:<name>`, and the flags
    `headline_indicators` and `headline_selection`, which together mark the row that stands for an
    imputer in a run. Each of the three tables has a column for each setting, which is empty for
    the imputers and mechanisms that the setting doesn't touch.
    """

    scores: pd.DataFrame
    quality: pd.DataFrame
    unfinished: pd.DataFrame  # cells that the study planned, and has no result for
    settings: tuple[str, ...]


def read_results(
    scores: Path | str,
    complete: Path | str | None = None,
    times: Path | str | None = None,
    quality: Path | str | None = None,
    meta_features: Path | str | None = None,
    whole_search: Path | str | None = None,
    absent: Path | str | None = None,
) -> Results:
    rows, whole = read_file(scores, SCORES_FILE), read_file(complete, COMPLETE_FILE)
    if rows.empty:  # a sweep on tables without gaps has only these scores
        ungapped = {"mechanism": "complete", "percentage": 0, "imputer": NO_IMPUTER}
        defaults = ungapped | {"indicators": False, "selection": "overall"}
        rows = whole.assign(**{name: whole.get(name, value) for name, value in defaults.items()})
    settings = tuple(filter(is_setting, rows))
    rows = rows.assign(seed=rows.get("seed", 0), generated=rows.get("generated", False))
    for name in SCORES_FILE.numbers:
        rows[name] = rows.get(name, np.nan)
    if rows[list(METRIC_LABELS)].isna().all(axis=None):
        raise MissfitError(f"{scores} holds no scores.")
    _mark_headlines(rows, settings)

    rows = _joined(rows, read_file(times, TIMES), {"fit_seconds": "fit_seconds"})
    # Where the complete tables were run once an imputer, all are measured from the same mean.
    of_gaps = r"(mechanism|percentage|imputer|indicators|missingness)(\.|$)"
    whole = whole.loc[:, ~whole.columns.str.match(of_gaps)]
    if "selection" in whole:
        whole = whole[whole["selection"] == "overall"]
    rows = _joined(rows, whole, {metric: f"complete_{metric}" for metric in METRIC_LABELS})
    winners = read_file(whole_search, WHOLE_SEARCH_FILE)
    winners = winners.drop(columns=["imputer", "indicators"], errors="ignore")
    rows = _joined(rows, winners, {metric: f"whole_search_{metric}" for metric in METRIC_LABELS})
    fills = read_file(quality, QUALITY_FILE)
    for measure in QUALITY_SIGNS:
        tested = fills[(fills["half"] == "test") & (fills["metric"] == measure)]
        rows = _joined(rows, tested, {"value": f"quality_{measure}"})
    features = read_file(meta_features, META_FEATURES, settings)  # their names may hold a dot
    names = [name for name in features if name not in (*CELL_KEYS, *settings, "generated")]
    rows = _joined(rows, features, {name: f"meta:{name}" for name in names})
    rows, fills, unfinished = (
        _with_settings(table, settings) for table in (rows, fills, read_file(absent, UNFINISHED))
    )
    return Results(rows, fills, unfinished, settings)


def _with_settings(rows: pd.DataFrame, settings: tuple[str, ...]) -> pd.DataFrame:
    """Leave a setting empty only where it is so for all of an imputer's rows under a mechanism."""
    rows = rows.assign(**{name: rows.get(name, "") for name in settings})
    for name in settings:
        given = rows[name] != ""
        touched = given.groupby([rows["mechanism"], rows["imputer"]]).transform("any")
        rows.loc[touched & ~given, name] = UNSET
    return rows


def _mark_headlines(rows: pd.DataFrame, settings: tuple[str, ...]) -> None:
    """Prefer indicators and free selection, but let an imputer without them stand as it is."""
    imputer = [rows[name] for name in ("mechanism", "imputer", *settings)]
    place = rows["selection"].map(SELECTIONS.index)
    rows["headline_selection"] = place == place.groupby(imputer).transform("min")
    has_indicators = (rows["indicators"] & rows["headline_selection"]).groupby(imputer)
    rows["headline_indicators"] = rows["indicators"] == has_indicators.transform("any")


def _joined(rows: pd.DataFrame, other: pd.DataFrame, names: dict[str, str]) -> pd.DataFrame:
    """Add columns of `other` under new names, matched on the keys that both tables have."""
    keys = [key for key in [*CELL_KEYS, "indicators"] if key in other]
    keys += [name for name in other if is_setting(name) and name in rows and other[name].any()]
    if "seed" in keys and not rows["seed"].isin(other["seed"]).all():
        keys.remove("seed")
    added = other.reindex(columns=[*keys, *names]).rename(columns=names)
    if added.empty:
        return rows.assign(**dict.fromkeys(names.values(), np.nan))
    return rows.join(added.groupby(keys).mean(), on=keys)
