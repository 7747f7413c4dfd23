"""The slices of a study that analyses look at: one metric in one scenario.

A scenario is a mechanism with one value of each setting, so nothing is averaged across either.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import pandas as pd

from missfit.errors import MissfitError, unknown_choice

RUN = ["dataset", "percentage", "seed"]
UNITS = ("dataset", "run")
# Where every method scores this or more, about 0.99, none has the room to be clearly better.
CEILING = 0.98
Scenario = dict[str, str]  # the mechanism, and each setting's value or ""


@dataclass(frozen=True)
class Options:
    """The choices that an analysis leaves to its user."""

    # The imputers that cost is measured against. The first is the baseline of every comparison.
    references: tuple[str, ...] = ()
    margin: float = 0.01  # the largest mean difference that still counts as none
    # One observation. "run" is the paper's way: it counts a dataset once a percentage and seed.
    unit: Literal["dataset", "run"] = "dataset"
    # The values to keep, as KEY=VALUE. A key's other values are compared with its first.
    settings: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        if self.unit not in UNITS:
            raise unknown_choice("unit", self.unit, UNITS)
        if not 0 < self.margin < 1:
            raise MissfitError(f"The margin must lie between 0 and 1, but is {self.margin}.")


def having(rows: pd.DataFrame, values: Mapping[str, Sequence[str]]) -> pd.DataFrame:
    """The rows with one of each setting's `values`, and those that the setting doesn't touch."""
    for name, kept in values.items():
        rows = rows[rows[name].isin([*kept, ""])]
    return rows


def scenarios(
    rows: pd.DataFrame, settings: Mapping[str, Sequence[str]]
) -> Iterator[tuple[Scenario, pd.DataFrame]]:
    """Each scenario with its rows: real gaps first, and values in the order of `settings`."""
    for mechanism in sorted(rows["mechanism"].unique(), key=lambda name: name != "native"):
        found = [({"mechanism": mechanism}, rows[rows["mechanism"] == mechanism])]
        for name, values in settings.items():
            found = [
                (scenario | {name: value}, having(own, {name: [value]}))
                for scenario, own in found
                for value in [value for value in values if (own[name] == value).any()] or [""]
            ]
        yield from found


@dataclass(frozen=True)
class Slice:
    """Its tables are wide: a row per run (dataset, percentage, seed) and a column per method."""

    metric: str
    rows: pd.DataFrame  # of `Results.scores`
    options: Options
    method: tuple[str, ...] = ("imputer",)  # the columns that tell the compared methods apart

    @property
    def baseline(self) -> str:
        return self.options.references[0]

    @cached_property
    def scores(self) -> pd.DataFrame:
        return self.headline(self.metric)

    @cached_property
    def headline_rows(self) -> pd.DataFrame:
        """Each imputer with indicators and free selection, or the nearest that it has."""
        return self.rows[self.rows["headline_indicators"] & self.rows["headline_selection"]]

    @cached_property
    def with_and_without_indicators(self) -> pd.DataFrame:
        rows = self.rows[self.rows["headline_selection"]]
        return rows.pivot(index=RUN, columns=[*self.method, "indicators"], values=self.metric)

    @cached_property
    def at_ceiling(self) -> pd.Series:
        """The worst method's mean score, on each dataset where even that reaches the ceiling.

        A dataset that is only easy with indicators is not at the ceiling: it shows their gain.
        """
        lowest = dataset_means(self.with_and_without_indicators).min(axis=1)
        return lowest[lowest >= CEILING]

    def below_ceiling(self) -> "Slice":
        return replace(self, rows=self.rows[~self.rows["dataset"].isin(self.at_ceiling.index)])

    def headline(self, column: str) -> pd.DataFrame:
        return self.wide(self.headline_rows, column)

    def variant(self, *, indicators: bool, selection: str, column: str = "") -> pd.DataFrame:
        chosen = (self.rows["indicators"] == indicators) & (self.rows["selection"] == selection)
        return self.wide(self.rows[chosen], column or self.metric)

    def wide(self, rows: pd.DataFrame, column: str) -> pd.DataFrame:
        runs = rows.pivot(index=RUN, columns=list(self.method), values=column)
        return runs.reindex(columns=rows.set_index(list(self.method)).index.unique()).astype(float)

    def observations(self, runs: pd.DataFrame) -> pd.DataFrame:
        """The rows that tests may treat as independent: by default, each dataset's mean."""
        return runs if self.options.unit == "run" else dataset_means(runs)


def dataset_means(runs: pd.DataFrame) -> pd.DataFrame:
    """Repeated splits and masks of a table share its rows: average seeds, then percentages."""
    return runs.groupby(level=RUN[:2]).mean().groupby(level="dataset").mean()


def minus(runs: pd.DataFrame, others: pd.DataFrame) -> pd.DataFrame:
    """Paired differences, for the imputers that both tables have, in the order of the first."""
    return runs - others.reindex_like(runs)


def against(runs: pd.DataFrame, imputer: str) -> pd.DataFrame:
    """Every other imputer's difference from one. It has no columns if that one is absent."""
    if imputer not in runs:
        return runs[[]]
    return runs.drop(columns=imputer).sub(runs[imputer], axis=0)


def long(table: pd.DataFrame, name: str) -> pd.DataFrame:
    return table.melt(value_name=name, ignore_index=False).dropna().reset_index()
