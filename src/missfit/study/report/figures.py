"""The study's figures. Each shows one metric, with a panel for each mechanism."""

from collections.abc import Iterable, Sequence
from math import ceil
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullLocator

from missfit.report.page import WIDTH, Look, imputer_looks, short_label, svg_figure
from missfit.study.report.view import COST_NAMES, MEASURE_NAMES, View, by_mechanism

# Table 4's names for the published file's longest columns.
META_FEATURE_LABELS = {
    "Missingness percentage": "% NA",
    "Percentage_features_with_missing_values": "% features with NA",
    "Percentage_samples_with_missing_values": "% samples with NA",
    "Percentage_of_missing_values_per_feature_with_missing>1%": "% NA in gappy features",
}
Looks = dict[str, Look]
INK, SOFT, FAINT = "#1c2128", "#57606a", "#999999"
# Lengths are in inches.
LETTER, ROW = 0.085, 0.26
ABOVE, BELOW = 0.4, 0.55
NARROWEST, WIDEST = 1.5, 4.2


@svg_figure
def differences(view: View, name: str, quantity: str) -> Figure:
    """A dot for each observation, the mean with its interval, and the band of equivalence."""
    tables, points = by_mechanism(view[name]), by_mechanism(view[f"{name}_points"])
    looks = _looks(view, view[name])
    figure, grid = row_panels(tables, beside=0.7)
    for (title, tests), axes in zip(tables.items(), grid, strict=True):
        values = dict(list(points[title].groupby("imputer")["difference"]))
        axes.axvspan(-view.margin, view.margin, color="#e9edf1", zorder=0)
        axes.axvline(0, color=FAINT, linewidth=0.8, zorder=1)
        for row, test in enumerate(tests.itertuples()):
            dots, look = values[test.imputer].to_numpy(), looks[test.imputer]
            heights = row + np.random.default_rng(0).uniform(-0.28, 0.28, len(dots))
            axes.plot(dots, heights, ".", color=look.color, alpha=opacity(len(dots)), mew=0)
            axes.plot([test.low, test.high], [row, row], color=INK, linewidth=1.4)
            mark(axes, test.mean, row, look)
            write_beside(axes, row, f"{test.wins}/{test.ties}/{test.losses}")
        axes.set_xlabel(f"{quantity} in {view.label}")
    return figure


@svg_figure
def critical_difference(view: View) -> Figure:
    tables, looks = by_mechanism(view["ranks"]), _looks(view, view["ranks"])
    figure, grid = row_panels(tables, beside=0.5, spare_rows=3)
    for table, axes in zip(tables.values(), grid, strict=True):
        ranks, critical = table["average_rank"].to_numpy(), table["critical_difference"].iloc[0]
        groups = rank_groups(ranks, critical)
        floor = len(ranks) + 0.4 * len(groups)
        axes.vlines(ranks, range(len(ranks)), floor, color="#cccccc", linewidth=0.7, zorder=1)
        for row, (imputer, rank) in enumerate(zip(table["imputer"], ranks, strict=True)):
            mark(axes, rank, row, looks[imputer])
            write_beside(axes, row, f"{rank:.2f}")
        for place, ends in enumerate(groups):
            axes.plot(ends, [len(ranks) + 0.4 * place] * 2, color=INK, linewidth=2.5)
        if not np.isnan(critical):
            axes.plot([1, 1 + critical], [-1, -1], "|-", color=INK, linewidth=1)
            axes.text(1, -1.35, f"critical difference {critical:.2f}", fontsize=8)
        axes.set(xlim=(0.8, np.fmax(len(ranks), 1 + critical) + 0.2), ylim=(floor, -2.1))
        axes.xaxis.set_major_locator(MaxNLocator(6, integer=True))
        axes.set_xlabel(f"Average rank by {view.label}")
    return figure


def rank_groups(ranks: np.ndarray, critical: float) -> list[tuple[float, float]]:
    """The ends of each longest run of ascending ranks that lie within the critical difference."""
    if np.isnan(critical):
        return []
    last = np.searchsorted(ranks, ranks + critical, side="right") - 1
    longest = (np.diff(last, prepend=-1) > 0) & (last > np.arange(len(ranks)))
    return list(zip(ranks[longest], ranks[last[longest]], strict=True))


@svg_figure
def tradeoff(view: View, points: pd.DataFrame, cost: str, reference: str) -> Figure:
    tables, looks, name = by_mechanism(points), _looks(view, points), short_label(reference)
    figure, grid = panels(list(tables), 2.1, left=0.95, legend=looks, sharey=True)
    for (title, table), axes in zip(tables.items(), grid, strict=True):
        clouds(axes, looks, table, "score_ratio", "cost_ratio", centre=1)
        counts = view.parts[title]["tradeoff"]
        own = counts[(counts["cost"] == cost) & (counts["reference"] == reference)]
        won = f"dominates {own['dominates'].sum()} of {own['runs'].sum()}"
        axes.text(0.5, 1.02, won, transform=axes.transAxes, ha="center", size=8, color=SOFT)
        axes.set_title(axes.get_title(), y=1.06)
        axes.set_xlabel(f"{view.label} ÷ that of {name}")
        axes.set_ylabel(f"{COST_NAMES[cost].capitalize()} ÷ that of {name}")
    # The other panels share this scale. Its limits always hold two powers of ten.
    low, high = points["cost_ratio"].agg(["min", "max"])
    axes.set(yscale="log", ylim=(min(low, 1) / 2, max(high, 6) * 2))
    axes.yaxis.set_major_locator(LogLocator(numticks=6))
    axes.yaxis.set_major_formatter(FuncFormatter(lambda ratio, _: f"{ratio:,.6g}"))
    axes.yaxis.set_minor_locator(NullLocator())
    return figure


@svg_figure
def sufficient_set(view: View) -> Figure:
    tables, looks = by_mechanism(view["sufficient_set"]), _looks(view, view["sufficient_set"])
    figure, grid = row_panels(tables, beside=0.55)
    for steps, axes in zip(tables.values(), grid, strict=True):
        axes.plot(steps["percent_of_best"], range(len(steps)), color=FAINT, linewidth=1)
        for row, step in enumerate(steps.itertuples()):
            mark(axes, step.percent_of_best, row, looks[step.imputer])
            if pd.notna(step.configurations_factor):
                write_beside(axes, row, f"{step.configurations_factor:.3g}×")
        axes.grid(axis="x")
        axes.set_xlabel(f"% of the best mean {view.label}")
    return figure


@svg_figure
def indicators_selected(view: View) -> Figure:
    tables, looks = (
        by_mechanism(view["indicators_selected"]),
        _looks(view, view["indicators_selected"]),
    )
    figure, grid = row_panels(tables, beside=0.55)
    for table, axes in zip(tables.values(), grid, strict=True):
        colors = [looks[imputer].color for imputer in table["imputer"]]
        axes.barh(range(len(table)), 100 * table["share_of_runs"], 0.7, color=colors)
        for row, share in enumerate(table["share_of_runs"]):
            write_beside(axes, row, f"{100 * share:.0f} %")
        axes.set(xlim=(0, 100), xlabel="% of runs with an indicator")
    return figure


@svg_figure
def drop_from_complete(view: View) -> Figure:
    tables, looks = (
        by_mechanism(view["drop_from_complete"]),
        _looks(view, view["drop_from_complete"]),
    )
    figure, grid = panels(list(tables), 2.1, legend=looks, sharey=True)
    for table, axes in zip(tables.values(), grid, strict=True):
        axes.axhline(0, color=FAINT, linewidth=0.8)
        by_percentage(axes, looks, table)
        axes.set_ylabel(f"Change in {view.label}")
    return figure


@svg_figure
def quality(view: View, means: pd.DataFrame, measure: str) -> Figure:
    tables = {
        f"{title}, {half}": rows
        for title, table in by_mechanism(means).items()
        for half, rows in table.groupby("half")
    }
    looks = _looks(view, means)
    figure, grid = panels(list(tables), 2.1, left=0.62, legend=looks, sharey=True, narrowest=1.2)
    for table, axes in zip(tables.values(), grid, strict=True):
        by_percentage(axes, looks, table)
        axes.set_ylabel(MEASURE_NAMES[measure])
    return figure


@svg_figure
def quality_against_score(view: View) -> Figure:
    chosen = [
        (title, measure, points)
        for title, table in by_mechanism(view["quality_correlation_points"]).items()
        for measure, points in table.groupby("measure", sort=False)
    ]
    looks = _looks(view, view["quality_correlation_points"])
    figure, grid = panels([title for title, _, _ in chosen], 1.7, legend=looks, narrowest=2.4)
    for (_, measure, points), axes in zip(chosen, grid, strict=True):
        clouds(axes, looks, points, "quality_lead", "score_lead", centre=0)
        axes.set(xlabel=f"Lead in {MEASURE_NAMES[measure]}", ylabel=f"Lead in {view.label}")
        axes.yaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10]))
    return figure


@svg_figure
def meta_correlations(view: View) -> Figure:
    tables, whole = by_mechanism(view["meta_correlations"]), view["meta_correlations"]
    features = whole["meta_feature"].unique()
    labels = [short_label(META_FEATURE_LABELS.get(name, name)) for name in features]
    figure, grid = panels(
        list(tables),
        0.2 * len(features) + 0.1,
        left=text_width(labels),
        below=BELOW + text_width(whole["imputer"]),
        narrowest=0.42 * whole["imputer"].nunique(),
    )
    for table, axes in zip(tables.values(), grid, strict=True):
        cells = table.pivot(index="meta_feature", columns="imputer", values="spearman")
        cells = cells.reindex(index=features, columns=table["imputer"].unique())
        axes.pcolormesh(cells, cmap="PuOr", vmin=-2, vmax=2, edgecolors="white")  # its pale half
        for (row, column), value in np.ma.ndenumerate(np.ma.masked_invalid(cells.to_numpy())):
            axes.text(column + 0.5, row + 0.5, f"{value:.2f}", ha="center", va="center", size=7.5)
        axes.set_xticks(np.arange(cells.shape[1]) + 0.5, map(short_label, cells), rotation=90)
        axes.set_yticks(np.arange(len(features)) + 0.5, labels)
        axes.set_ylim(len(features), 0)
        axes.set_xlabel(f"Gain in {view.label} over {short_label(view.baseline)}")
    return figure


def _looks(view: View, table: pd.DataFrame) -> Looks:
    """The looks of the table's imputers, dealt over the whole study so that each keeps its own."""
    shown = list(table["imputer"].unique())
    looks = imputer_looks([*view.analysis.imputers, *shown])
    return {imputer: look for imputer, look in looks.items() if imputer in shown}


def text_width(labels: Iterable[str]) -> float:
    return LETTER * max((len(short_label(label)) for label in labels), default=0)


def panels(
    titles: Sequence[str],
    height: float,
    *,
    left: float = 0.8,
    right: float = 0.15,
    below: float = BELOW,
    legend: Looks | None = None,
    sharey: bool = False,
    narrowest: float = NARROWEST,
) -> tuple[Figure, list[Axes]]:
    """A panel for each title, as many to a row as fit, with the given room around each.

    The margins are worked out here because matplotlib's own layout doubles the time to draw.
    """
    aside = text_width(legend) + 0.6 if legend else 0
    n_rows = ceil(len(titles) / max(1, (WIDTH - aside) // (left + narrowest + right)))
    n_columns = ceil(len(titles) / n_rows)
    width = min(WIDEST, (WIDTH - aside) / n_columns - left - right)
    cell = np.array([left + width + right, ABOVE + height + below])
    size = cell * [n_columns, n_rows] + [aside, 0]
    size[1] = max(size[1], ABOVE + 0.21 * len(legend or ()))
    figure = Figure(figsize=tuple(size), layout="none")  # type: ignore[arg-type]
    for place, title in enumerate(titles):
        row, column = divmod(place, n_columns)
        corner = [column * cell[0] + left, size[1] - (row + 1) * cell[1] + below]
        axes = figure.add_axes(
            (*(corner / size), *([width, height] / size)),
            sharey=figure.axes[0] if sharey and place else None,
        )
        axes.set_title(short_label(title), y=1)
        axes.xaxis.set_major_locator(MaxNLocator(3 if width < 2.2 else 5, steps=[1, 2, 5, 10]))
        axes.ticklabel_format(useOffset=False)
        axes.xaxis.set_label_coords(0.5, (0.26 - below) / height)
        axes.yaxis.set_label_coords((0.2 - left) / width, 0.5)
    if legend:
        handles = [Line2D([], [], **look._asdict(), linestyle="") for look in legend.values()]
        figure.legend(handles, map(short_label, legend), loc="upper right", handletextpad=0.1)
    return figure, figure.axes


def row_panels(
    tables: dict[str, pd.DataFrame], beside: float, spare_rows: int = 0
) -> tuple[Figure, list[Axes]]:
    """A panel for each table, with a labelled row for each of its imputers."""
    height = ROW * (max(map(len, tables.values())) + spare_rows) + 0.1
    left = 0.25 + max(text_width(table["imputer"]) for table in tables.values())
    figure, grid = panels(list(tables), height, left=left, right=beside)
    for table, axes in zip(tables.values(), grid, strict=True):
        axes.set_yticks([])  # as plain text, the names cost a fraction of what ticks do
        axes.set_ylim(len(table) - 0.4, -0.6)
        for row, imputer in enumerate(table["imputer"]):
            _row_text(axes, -0.03, row, short_label(imputer), ha="right")
    return figure, grid


def write_beside(axes: Axes, row: int, text: str) -> None:
    _row_text(axes, 1.04, row, text, fontsize=8, color=SOFT)


def _row_text(axes: Axes, x: float, row: int, text: str, **style: Any) -> None:
    axes.text(x, row, text, transform=axes.get_yaxis_transform(), va="center", **style)


def mark(axes: Axes, x: float, y: float, look: Look) -> None:
    axes.plot(x, y, **look._asdict(), markersize=7.5, markeredgecolor=INK, zorder=3, clip_on=False)


def opacity(n_points: int) -> float:
    """Fainter in a crowd, so that the means stay in sight."""
    return float(np.clip(2.5 / np.sqrt(n_points), 0.12, 0.7))


def clouds(axes: Axes, looks: Looks, points: pd.DataFrame, x: str, y: str, centre: float) -> None:
    """A small marker for each point and a large one for each imputer's mean, around a cross."""
    axes.axhline(centre, color=FAINT, linewidth=0.8)
    axes.axvline(centre, color=FAINT, linewidth=0.8)
    for imputer, own in points.groupby("imputer", sort=False):
        xs, ys = own[x].to_numpy(), own[y].to_numpy()
        axes.plot(xs, ys, **looks[imputer]._asdict(), ls="", ms=4, alpha=opacity(len(xs)), mew=0)
        mark(axes, xs.mean(), ys.mean(), looks[imputer])


def by_percentage(axes: Axes, looks: Looks, table: pd.DataFrame) -> None:
    """A line for each imputer's `mean`, shifted sideways so that markers don't hide each other."""
    percentages = np.unique(table["percentage"])
    shifts = dict(zip(looks, np.linspace(-0.3, 0.3, len(looks) + 2)[1:-1], strict=True))
    for imputer, own in table.sort_values("percentage").groupby("imputer"):
        look = looks[imputer]
        places = np.searchsorted(percentages, own["percentage"]) + shifts[imputer]
        axes.plot(places, own["mean"].to_numpy(), **look._asdict(), markersize=5, linewidth=1.1)
        if "low" in own:
            axes.vlines(places, own["low"], own["high"], color=look.color, linewidth=0.8)
    axes.set_xticks(range(len(percentages)), [f"{percentage:g}" for percentage in percentages])
    axes.set(xlim=(-0.4, len(percentages) - 0.6), xlabel="% of cells missing")
    axes.yaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
    axes.grid(axis="y")
