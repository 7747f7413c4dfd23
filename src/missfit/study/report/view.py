"""The part of an analysis that one sentence or figure is about."""

import re
from dataclasses import dataclass
from functools import cached_property

import pandas as pd

from missfit.study.analysis.results import METRIC_LABELS
from missfit.study.analysis.summary import Analysis

COST_NAMES = {"fit_seconds": "time", "imputer_size_bytes": "size"}
MEASURE_NAMES = {"r2": "R² of filled numbers", "accuracy": "accuracy of filled categories"}


def mechanism_title(mechanism: str) -> str:
    if mechanism == "native":
        return "Real gaps"
    words = re.sub(r"\bm[cn]?ar\b", lambda name: name[0].upper(), mechanism.replace("_", " "))
    return words[:1].upper() + words[1:]


@dataclass(frozen=True)
class View:
    """An analysis narrowed to one metric, and in its `parts` to one mechanism."""

    analysis: Analysis
    metric: str
    tables: dict[str, pd.DataFrame]

    @classmethod
    def of(cls, analysis: Analysis, metric: str) -> "View":
        tables = {
            name: table[table["metric"] == metric] if "metric" in table else table
            for name, table in analysis.tables.items()
        }
        return cls(analysis, metric, tables)

    def __getitem__(self, name: str) -> pd.DataFrame:
        """This view's rows of a table; none if the analysis has no such table."""
        return self.tables[name] if name in self.tables else pd.DataFrame()

    @cached_property
    def parts(self) -> dict[str, "View"]:
        """A view of each mechanism, by its title."""
        tables: dict[str, dict[str, pd.DataFrame]] = {
            mechanism_title(name): {} for name in self.analysis.mechanisms
        }
        for name, table in self.tables.items():
            for title, rows in by_mechanism(table).items():
                tables.setdefault(title, {})[name] = rows
        return {title: View(self.analysis, self.metric, own) for title, own in tables.items()}

    def having(self, name: str) -> dict[str, "View"]:
        return {title: part for title, part in self.parts.items() if name in part.tables}

    @property
    def label(self) -> str:
        return METRIC_LABELS[self.metric]

    @property
    def baseline(self) -> str:
        return self.analysis.options.references[0]

    @property
    def margin(self) -> float:
        return self.analysis.options.margin


def by_mechanism(table: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """A table's rows under each mechanism's title."""
    return {mechanism_title(name): rows for name, rows in table.groupby("mechanism", sort=False)}
