"""The report of `missfit impute`: each column's error, and its fills beside its own values."""

from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from missfit.arrays import Matrix, Vector
from missfit.impute.quality import error_sentence, error_text
from missfit.report.page import WIDTH, short_label, svg_figure, write_page
from missfit.screening.fillable import Fillable
from missfit.tables import Column
from missfit.tables.column import spelled

OBSERVED, FILLED = "#b4b4b4", "#0072B2"
MOST_FIGURES = 60  # nobody reads more, and each takes a tenth of a second
MOST_BARS, MOST_BINS = 10, 24
LEAST_ROWS = 5  # of a value that is named, so that none points to a person
TAIL = 0.005  # the share at each end that is drawn in the last bin, so that one stray can't squash


def write_filling_report(
    path: Path,
    table_name: str,
    imputer: str,
    plan: Fillable,
    filled: Matrix,
    quality: pd.DataFrame | None,
    *,
    drawn: bool,
) -> Path:
    """`quality` has a row for each filled column. With `drawn`, `filled` is a random draw."""
    fills, counts = plan.fills(filled), plan.wanted.sum(axis=0)
    rows, panels = [], list[tuple[str, str, str]]()
    for j in sorted(plan.filled_columns, key=lambda j: -counts[j]):
        assert quality is not None  # as a column was filled
        column, values = plan.schema.columns[j], plan.values[:, j]
        score = quality.loc[column.name]
        rows.append(
            {
                "name": column.name,
                "count": counts[j],
                "error": error_text(score.error, score.measure, column),
                "baseline": error_text(score.baseline_error, score.measure, column),
                "skill": None if np.isnan(score.skill) else round(100 * score.skill),
            }
        )
        if len(panels) < MOST_FIGURES:
            seen, new = values[~np.isnan(values)], fills[plan.wanted[:, j], j]
            figure = distributions(column, seen, new, is_category=bool(plan.levels[j]))
            panels.append((column.name, figure, error_sentence(score, column)))
    path.parent.mkdir(parents=True, exist_ok=True)
    return write_page(
        "filling.html",
        path,
        title=f"Fills for {table_name}",
        imputer=imputer,
        drawn=drawn,
        n_rows=len(plan.table),
        n_filled=counts.sum(),
        warnings=plan.warnings,
        rows=rows,
        panels=panels,
        left=[plan.sentences[name] for name in plan.left],
    )


@svg_figure
def distributions(column: Column, seen: Vector, fills: Vector, *, is_category: bool) -> Figure:
    """The shares of a column's observed cells, and of its fills, by value."""
    figure = Figure(figsize=(WIDTH / 2, 2.3))
    axes = figure.add_subplot()
    if is_category:
        _bars(axes, column, seen, fills)
    else:
        _histograms(axes, column, seen, fills)
    figure.legend(loc="outside upper right", ncols=2, borderpad=0)
    return figure


def _bars(axes: Axes, column: Column, seen: Vector, fills: Vector) -> None:
    values, counts = np.unique(seen, return_counts=True)
    commonest = np.argsort(-counts, kind="stable")[: MOST_BARS - (len(values) > MOST_BARS)]
    named = values[commonest[counts[commonest] >= LEAST_ROWS]]
    if column.levels:
        labels = [short_label(column.levels[int(code)]) for code in named]
    else:
        named = np.sort(named)
        labels = [spelled(column, value) for value in named]
    labels += ["(all others)"] * (len(named) < len(values))
    for cells, offset, color, name in (
        (seen, -0.2, OBSERVED, "observed"),
        (fills, 0.2, FILLED, "filled"),
    ):
        shares = [np.mean(cells == value) for value in named]
        shares = [*shares, 1 - sum(shares)][: len(labels)]
        axes.barh(np.arange(len(labels)) + offset, shares, 0.4, color=color, label=name)
    axes.set_yticks(range(len(labels)), labels)
    axes.invert_yaxis()
    axes.locator_params(axis="x", nbins=5, steps=[1, 2, 5, 10])
    axes.xaxis.set_major_formatter(PercentFormatter(1, decimals=0))


def _histograms(axes: Axes, column: Column, seen: Vector, fills: Vector) -> None:
    low, high = np.quantile(np.r_[seen, fills], [TAIL, 1 - TAIL], method="nearest")
    if np.array_equal(seen, seen.round()):  # each bin holds equally many whole numbers
        step = np.ceil((high - low + 1) / MOST_BINS)
        edges = low - 0.5 + step * np.arange(np.ceil((high - low + 1) / step) + 1)
    else:
        edges = np.histogram_bin_edges([low, high], MOST_BINS)
    observed, filled = (
        np.histogram(cells.clip(low, high), edges)[0] / len(cells) for cells in (seen, fills)
    )
    axes.stairs(observed, edges, fill=True, color=OBSERVED, label="observed")
    axes.stairs(filled, edges, color=FILLED, linewidth=1.8, label="filled")
    axes.locator_params(nbins=4, steps=[1, 2, 5, 10])
    axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    if column.kind == "date":  # matplotlib counts days from 1970 too
        locator = AutoDateLocator(minticks=2, maxticks=6)
        axes.xaxis.set_major_locator(locator)
        axes.xaxis.set_major_formatter(ConciseDateFormatter(locator))
    else:
        axes.xaxis.set_major_formatter("{x:,.10g}" if high >= 10_000 else "{x:.10g}")  # not 1,990
