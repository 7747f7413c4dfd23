"""One metric under one mechanism: the slice of a study that each analysis looks at."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import pandas as pd

from missfit.errors import MissfitError, unknown_choice

RUN = ["dataset", "percentage", "seed"]
UNITS = ("dataset", "run")


@dataclass(frozen=True)
class Options:
    """The choices that an analysis leaves to its user."""

    # The imputers that cost is measured against. The first is the baseline of every comparison.
    references: tuple[str, ...] = ()
    margin: float = 0.01  # the largest mean difference that still counts as none
    # One observation. "run" is the paper's way: it counts a dataset once a percentage and seed.
    unit: Literal["dataset", "run"] = "dataset"

    def __post_init__(self) -> None:
        if self.unit not in UNITS:
            raise unknown_choice("unit", self.unit, UNITS)
        if not 0 < self.margin < 1:
            raise MissfitError(f"The margin must lie between 0 and 1, but is {self.margin}.")


@dataclass(frozen=True)
class Setting:
    """Its tables are wide: a row per run (dataset, percentage, seed) and a column per imputer."""

    metric: str
    rows: pd.DataFrame  # of `Results.scores`
    options: Options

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

    def headline(self, column: str) -> pd.DataFrame:
        return wide(self.headline_rows, column)

    def variant(self, *, indicators: bool, selection: str, column: str = "") -> pd.DataFrame:
        chosen = (self.rows["indicators"] == indicators) & (self.rows["selection"] == selection)
        return wide(self.rows[chosen], column or self.metric)

    def observations(self, runs: pd.DataFrame) -> pd.DataFrame:
        """The rows that tests may treat as independent: by default, each dataset's mean.

        Repeated splits and masks of one table share its rows, so they are averaged, first over
        seeds and then over percentages.
        """
        if self.options.unit == "run":
            return runs
        return runs.groupby(level=RUN[:2]).mean().groupby(level="dataset").mean()


def wide(rows: pd.DataFrame, column: str) -> pd.DataFrame:
    runs = rows.pivot(index=RUN, columns="imputer", values=column)
    return runs[rows["imputer"].unique()].astype(float)


def minus(runs: pd.DataFrame, others: pd.DataFrame) -> pd.DataFrame:
    """Paired differences, for the imputers that both tables have, in the order of the first."""
    return runs - others.reindex_like(runs)


def against(runs: pd.DataFrame, imputer: str) -> pd.DataFrame:
    """Every other imputer's difference from one. It has no columns if that one is absent."""
    if imputer not in runs:
        return runs[[]]
    return runs.drop(columns=imputer).sub(runs[imputer], axis=0)


def long(table: pd.DataFrame, name: str) -> pd.DataFrame:
    return table.rename_axis(columns="imputer").stack().dropna().reset_index(name=name)
