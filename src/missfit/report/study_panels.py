"""The grid of panels under each study figure, and the marks that several figures share."""

from collections.abc import Iterable, Sequence
from math import ceil
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from missfit.report.figures import WIDTH, Look, short_label

Looks = dict[str, Look]
INK, SOFT, FAINT = "#1c2128", "#57606a", "#999999"
# Lengths are in inches.
LETTER, ROW = 0.085, 0.26
ABOVE, BELOW = 0.4, 0.55
NARROWEST, WIDEST = 1.5, 4.2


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
