"""The part of an analysis that one sentence or figure is about."""

from dataclasses import dataclass, replace
from functools import cached_property

import pandas as pd

from missfit.study.analysis.results import METRIC_LABELS, NO_IMPUTER, is_setting
from missfit.study.analysis.summary import BELOW_CEILING, Analysis
from missfit.study.report.names import scenario_title


@dataclass(frozen=True)
class View:
    """An analysis narrowed to one metric, and in its `parts` to one scenario."""

    analysis: Analysis
    metric: str
    tables: dict[str, pd.DataFrame]

    @classmethod
    def of(cls, analysis: Analysis, metric: str) -> "View":
        return cls(analysis, metric, analysis.tables).where("metric", metric)

    def where(self, column: str, value: str) -> "View":
        """Narrow the tables that have this column."""
        tables = {
            name: table[table[column] == value] if column in table else table
            for name, table in self.tables.items()
        }
        return replace(self, tables=tables)

    def __getitem__(self, name: str) -> pd.DataFrame:
        """This view's rows of a table; none if the analysis has no such table."""
        return self.tables[name] if name in self.tables else pd.DataFrame()

    @cached_property
    def parts(self) -> dict[str, "View"]:
        """A view of each scenario, by its title."""
        tables: dict[str, dict[str, pd.DataFrame]] = {}
        for name, table in self.tables.items():
            for title, rows in by_scenario(table).items():
                tables.setdefault(title, {})[name] = rows
        return {title: replace(self, tables=own) for title, own in tables.items()}

    def having(self, name: str) -> dict[str, "View"]:
        return {title: part for title, part in self.parts.items() if name in part.tables}

    @cached_property
    def below_ceiling(self) -> "View":
        """The tables that were made again without the datasets at the ceiling, by their names."""
        again = (name for name in self.tables if name.endswith(BELOW_CEILING))
        return replace(
            self, tables={name.removesuffix(BELOW_CEILING): self[name] for name in again}
        )

    @property
    def at_ceiling(self) -> list[str]:
        return list(self["ceiling"]["dataset"].unique()) if len(self["ceiling"]) else []

    @property
    def is_headline(self) -> bool:
        """The first metric speaks for classification, and R² for regression."""
        return self.metric in (self.analysis.metrics[0], "r2")

    @property
    def label(self) -> str:
        return METRIC_LABELS[self.metric]

    @property
    def baseline(self) -> str:
        return self.analysis.options.references[0]

    @property
    def margin(self) -> float:
        return self.analysis.options.margin


def by_scenario(table: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """A table's rows under each scenario's title."""
    if table.empty:
        return {}
    settings = list(filter(is_setting, table))
    return {
        scenario_title(mechanism, dict(zip(settings, values, strict=True))): rows
        for (mechanism, *values), rows in table.groupby(["mechanism", *settings], sort=False)
    }


def methods(table: pd.DataFrame) -> pd.Series:
    """What each row compares: an imputer, or in the tables of a setting, its value."""
    if "value" not in table:
        return table["imputer"]
    both = table["imputer"] + " with " + table["value"]
    return both.mask(table["imputer"] == NO_IMPUTER, table["value"])
