"""The figures of a fit's report. Each is half a page wide, so it stays legible on a phone."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import NullFormatter, PercentFormatter

from missfit.model.findings import Comparison, PredictionGroups, Roc
from missfit.model.model import class_name
from missfit.report.page import WIDTH, imputer_looks, short_label, svg_figure
from missfit.screening import Screening
from missfit.tables import Target

BLUE, GREY, PALE = "#0072B2", "#777777", "#ececec"
DECISION_COLORS = {"worth it": "#00795a", "not worth it": "#666666", "can't tell": "#a86a00"}
MOST_BARS = 15
ROW_HEIGHT = 0.2  # inches


def _panel(height: float = 3.1) -> tuple[Figure, Axes]:
    figure = Figure(figsize=(WIDTH / 2, height))
    return figure, figure.add_subplot()


@svg_figure
def intervals(lines: Sequence[Comparison], margin: float, metric: str) -> Figure:
    figure, axes = _panel()
    axes.axvline(0, color=GREY, linewidth=1)
    axes.axvline(margin, color=GREY, linewidth=1, linestyle="--")
    for row, line in enumerate(lines):
        color = DECISION_COLORS[line.decision]
        axes.plot([line.low, line.high], [row, row], color=color, linewidth=2)
        axes.plot(line.gain, row, "o", color=color)
        place = axes.get_yaxis_transform()
        axes.text(1.03, row, line.decision, color=color, transform=place, va="center")
    axes.set_yticks(range(len(lines)), [line.name for line in lines])
    axes.set(ylim=(len(lines) - 0.5, -0.5), xlabel=f"gain in {metric}")
    axes.locator_params(axis="x", nbins=4)
    return figure


@svg_figure
def gain_against_cost(lines: Sequence[Comparison], margin: float, metric: str) -> Figure:
    figure, axes = _panel()
    axes.axhline(0, color=GREY, linewidth=1)
    axes.axhline(margin, color=GREY, linewidth=1, linestyle="--")
    looks = imputer_looks(line.name for line in lines)
    for line in lines:
        color, marker = looks[line.name]
        milliseconds = 1000 * line.fit_seconds
        axes.plot(milliseconds, line.gain, marker, color=color, label=line.name, clip_on=False)
    axes.set_xscale("symlog", linthresh=1, linscale=0.5)  # logarithmic, yet with a place for zero
    axes.set_xlim(-0.3, max(10, 2000 * max(line.fit_seconds for line in lines)))
    axes.xaxis.set_major_formatter("{x:,.0f}")
    axes.xaxis.set_minor_formatter(NullFormatter())
    axes.set(xlabel="milliseconds to fit the imputer", ylabel=f"gain in {metric}")
    figure.legend(loc="outside right center", handletextpad=0)
    return figure


def _unit_square(xlabel: str, ylabel: str) -> tuple[Figure, Axes]:
    figure, axes = _panel()
    axes.plot([0, 1], [0, 1], color=GREY, linewidth=1, linestyle="--")
    axes.set(xlabel=xlabel, ylabel=ylabel, xlim=(-0.02, 1.02), ylim=(-0.02, 1.02))
    return figure, axes


@svg_figure
def roc_curves(rocs: Sequence[Roc], target: Target) -> Figure:
    classes = map(class_name, target.decode([roc.class_code for roc in rocs]).tolist())
    figure, axes = _unit_square("false positive rate", "sensitivity")
    curves = [
        axes.plot([0, *np.linspace(0, 1, len(roc.sensitivity))], [0, *roc.sensitivity])[0]
        for roc in rocs
    ]
    axes.legend(curves, [short_label(label) for label in classes], loc="lower right")
    return figure


@svg_figure
def calibration(bins: PredictionGroups) -> Figure:
    figure, axes = _unit_square("predicted probability", "observed share")
    error = 2 * bins.spread / np.sqrt(bins.n_rows)
    axes.errorbar(bins.predicted, bins.observed, error, fmt="o-", color=BLUE, elinewidth=0.8)
    return figure


@svg_figure
def residuals(bins: PredictionGroups) -> Figure:
    figure, axes = _panel()
    axes.axhline(0, color=GREY, linewidth=1, linestyle="--")
    axes.errorbar(bins.predicted, bins.observed - bins.predicted, bins.spread, fmt="o", color=BLUE)
    axes.set(xlabel="predicted value", ylabel="observed minus predicted")
    axes.locator_params(axis="x", nbins=5)
    return figure


@svg_figure
def bars(values: Mapping[str, float], xlabel: str) -> Figure:
    """The largest of some shares, from the top down."""
    names = sorted(values, key=lambda name: -values[name])[:MOST_BARS]
    figure, axes = _panel(0.8 + ROW_HEIGHT * len(names))
    axes.barh(range(len(names)), [values[name] for name in names], color=BLUE)
    axes.set_yticks(range(len(names)), [short_label(name) for name in names])
    axes.set(xlabel=xlabel, ylim=(len(names) - 0.4, -0.6))
    axes.locator_params(axis="x", nbins=5, steps=[1, 2, 5, 10])
    axes.xaxis.set_major_formatter(
        PercentFormatter(1, decimals=None if max(values.values()) < 0.05 else 0)
    )
    return figure


@svg_figure
def gap_patterns(screening: Screening) -> Figure:
    """One column of squares for each common pattern, in the rows that `bars` gives the gaps."""
    shares = np.array([column.gap_share for column in screening.columns])
    shown = np.argsort(-shares, kind="stable")[: min(MOST_BARS, np.count_nonzero(shares))]
    patterns = screening.patterns
    figure, axes = _panel(0.8 + ROW_HEIGHT * len(shown))
    rows, places = np.indices((len(shown), len(patterns))).reshape(2, -1)
    empty = [shown[row] in patterns[place].columns for row, place in zip(rows, places, strict=True)]
    axes.scatter(places, rows, 110, [BLUE if gap else PALE for gap in empty], marker="s")
    axes.set_yticks(range(len(shown)), [short_label(screening.columns[j].name) for j in shown])
    percentages = [100 * pattern.n_rows / screening.n_rows for pattern in patterns]
    axes.set_xticks(range(len(patterns)), [f"{p:.0f}" if p >= 1 else "<1" for p in percentages])
    axes.set(xlabel="% of rows with this pattern", ylim=(len(shown) - 0.4, -0.6))
    axes.set_xlim(-0.6, len(patterns) - 0.4)
    axes.spines[:].set_visible(False)
    axes.tick_params(length=0)
    return figure
