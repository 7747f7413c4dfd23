"""The study's figures. Each shows one metric, with a panel for each scenario."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullLocator

from missfit.report.page import Look, imputer_looks, short_label
from missfit.study.report.names import COST_NAMES, MEASURE_NAMES
from missfit.study.report.sheet import SOFT, Looks, Sheet, drawn, text_width, write_beside
from missfit.study.report.view import View, by_scenario, methods

# Table 4's names for the published file's longest columns.
META_FEATURE_LABELS = {
    "Missingness percentage": "% NA",
    "Percentage_features_with_missing_values": "% features with NA",
    "Percentage_samples_with_missing_values": "% samples with NA",
    "Percentage_of_missing_values_per_feature_with_missing>1%": "% NA in gappy features",
}
INK, FAINT = "#1c2128", "#999999"
BLANK = {"color": "white", "pad": 0.5}  # behind text that a line would cross
HEIGHT = 2.0  # inches, of a plot whose rows don't set it


@drawn
def differences(view: View, name: str, quantity: str) -> Sheet:
    """A dot for each observation, the mean with its interval, and the band of equivalence."""
    tables, points = by_scenario(view[name]), by_scenario(view[f"{name}_points"])
    below, looks = by_scenario(view.below_ceiling[name]), _looks(view, view[name])
    counts = view[name].astype(str)[["wins", "ties", "losses"]].agg("/".join, axis=1)
    sheet = _row_sheet(tables, beside=text_width(counts) + 0.15)
    for (title, tests), axes in zip(tables.items(), sheet.grid, strict=True):
        values = dict(list(points[title]["difference"].groupby(methods(points[title]))))
        rows = {method: row for row, method in enumerate(methods(tests))}
        axes.axvspan(-view.margin, view.margin, color="#e9edf1", zorder=0)
        axes.axvline(0, color=FAINT, linewidth=0.8, zorder=1)
        for (method, row), test in zip(rows.items(), tests.itertuples(), strict=True):
            dots, look = values[method].to_numpy(), looks[test.imputer]
            heights = row + np.random.default_rng(0).uniform(-0.25, 0.25, len(dots))
            axes.plot(dots, heights, ".", color=look.color, alpha=opacity(len(dots)), mew=0)
            mark(axes, test.mean, row, look)
            write_beside(axes, row, counts[test.Index])
        axes.hlines(range(len(rows)), tests["low"], tests["high"], INK, linewidth=1.4, zorder=2.5)
        if title in below:
            rest = below[title]
            places = methods(rest).map(rows) + 0.33
            axes.hlines(places, rest["low"], rest["high"], SOFT, linewidth=0.8)
            axes.plot(rest["mean"], places, "o", color=SOFT, mfc="white", markersize=3.5)
        axes.set_xlabel(f"{quantity} in {view.label}")
    return sheet


@drawn
def critical_difference(view: View) -> Sheet:
    tables, looks = by_scenario(view["ranks"]), _looks(view, view["ranks"])
    sheet = _row_sheet(tables, beside=0.5, spare_rows=2)
    for table, axes in zip(tables.values(), sheet.grid, strict=True):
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
            axes.text(1, -1.35, f"critical difference {critical:.2f}")
        axes.set(xlim=(0.8, np.fmax(len(ranks), 1 + critical) + 0.2), ylim=(floor, -2.1))
        axes.xaxis.set_major_locator(MaxNLocator(6, integer=True))
        axes.set_xlabel(f"Average rank by {view.label}")
    return sheet


def rank_groups(ranks: np.ndarray, critical: float) -> list[tuple[float, float]]:
    """The ends of each longest run of ascending ranks that lie within the critical difference."""
    if np.isnan(critical):
        return []
    last = np.searchsorted(ranks, ranks + critical, side="right") - 1
    longest = (np.diff(last, prepend=-1) > 0) & (last > np.arange(len(ranks)))
    return list(zip(ranks[longest], ranks[last[longest]], strict=True))


@drawn
def tradeoff(view: View, points: pd.DataFrame, cost: str, reference: str) -> Sheet:
    tables, looks, name = by_scenario(points), _looks(view, points), short_label(reference)
    sheet = Sheet(list(tables), HEIGHT, left=0.95, legend=looks, sharey=True)
    for table, axes in zip(tables.values(), sheet.grid, strict=True):
        clouds(axes, looks, table, "score_ratio", "cost_ratio", centre=1)
        won = f"{name} dominates {(table['outcome'] == 'dominates').sum()} of {len(table)}"
        axes.text(0.03, 1, won, transform=axes.transAxes, va="top", color=SOFT, bbox=BLANK)
        axes.set_xlabel(f"{view.label} ÷ that of {name}")
        axes.set_ylabel(f"{COST_NAMES[cost].capitalize()} ÷ that of {name}")
    # The other panels share this scale. It holds two powers of ten, and room for the count.
    low, high = min(points["cost_ratio"].min(), 1) / 2, max(points["cost_ratio"].max(), 6) * 2
    axes.set(yscale="log", ylim=(low, high * (high / low) ** 0.08))
    axes.yaxis.set_major_locator(LogLocator(numticks=6))
    axes.yaxis.set_major_formatter(FuncFormatter(lambda ratio, _: f"{ratio:,.6g}"))
    axes.yaxis.set_minor_locator(NullLocator())
    return sheet


@drawn
def sufficient_set(view: View) -> Sheet:
    tables, looks = by_scenario(view["sufficient_set"]), _looks(view, view["sufficient_set"])
    sheet = _row_sheet(tables, beside=0.55)
    for steps, axes in zip(tables.values(), sheet.grid, strict=True):
        axes.plot(steps["percent_of_best"], range(len(steps)), color=FAINT, linewidth=1)
        for row, step in enumerate(steps.itertuples()):
            mark(axes, step.percent_of_best, row, looks[step.imputer])
            if pd.notna(step.configurations_factor):
                write_beside(axes, row, f"{step.configurations_factor:.3g}×")
        axes.grid(axis="x")
        axes.set_xlabel(f"% of the best mean {view.label}")
    return sheet


@drawn
def indicators_selected(view: View) -> Sheet:
    tables, looks = (
        by_scenario(view["indicators_selected"]),
        _looks(view, view["indicators_selected"]),
    )
    sheet = _row_sheet(tables, beside=0.55)
    for table, axes in zip(tables.values(), sheet.grid, strict=True):
        colors = [looks[imputer].color for imputer in table["imputer"]]
        axes.barh(range(len(table)), 100 * table["share_of_runs"], 0.7, color=colors)
        for row, share in enumerate(table["share_of_runs"]):
            write_beside(axes, row, f"{100 * share:.0f} %")
        axes.set(xlim=(0, 100), xlabel="% of runs with an indicator")
    return sheet


@drawn
def drop_from_complete(view: View) -> Sheet:
    tables, looks = (
        by_scenario(view["drop_from_complete"]),
        _looks(view, view["drop_from_complete"]),
    )
    sheet = Sheet(list(tables), HEIGHT, legend=looks, sharey=True)
    for table, axes in zip(tables.values(), sheet.grid, strict=True):
        axes.axhline(0, color=FAINT, linewidth=0.8)
        by_percentage(axes, looks, table)
        axes.set_ylabel(f"Change in {view.label}")
    return sheet


@drawn
def quality(view: View, means: pd.DataFrame, measure: str) -> Sheet:
    tables = {
        f"{title}, {half} rows": rows
        for title, table in by_scenario(means).items()
        for half, rows in table.groupby("half")
    }
    looks = _looks(view, means)
    sheet = Sheet(list(tables), HEIGHT, legend=looks, sharey=True)
    for table, axes in zip(tables.values(), sheet.grid, strict=True):
        by_percentage(axes, looks, table)
        axes.set_ylabel(MEASURE_NAMES[measure])
    return sheet


@drawn
def quality_against_score(view: View) -> Sheet:
    chosen = [
        (title, measure, points)
        for title, table in by_scenario(view["quality_correlation_points"]).items()
        for measure, points in table.groupby("measure", sort=False)
    ]
    looks = _looks(view, view["quality_correlation_points"])
    sheet = Sheet([title for title, _, _ in chosen], HEIGHT, left=0.85, legend=looks)
    for (_, measure, points), axes in zip(chosen, sheet.grid, strict=True):
        clouds(axes, looks, points, "quality_lead", "score_lead", centre=0)
        axes.set(xlabel=f"Lead in {MEASURE_NAMES[measure]}", ylabel=f"Lead in {view.label}")
        axes.yaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10]))
    return sheet


@drawn
def meta_correlations(view: View) -> Sheet:
    tables, whole = by_scenario(view["meta_correlations"]), view["meta_correlations"]
    features = whole["meta_feature"].unique()
    labels, looks = [META_FEATURE_LABELS.get(name, name) for name in features], _looks(view, whole)
    sheet = Sheet.of_rows(dict.fromkeys(tables, labels), beside=0.2, legend=looks)
    for table, axes in zip(tables.values(), sheet.grid, strict=True):
        axes.axvline(0, color=FAINT, linewidth=0.8)
        axes.hlines(range(len(features)), -1, 1, "#e6e6e6", linewidth=0.8, zorder=0)
        for imputer, own in table.groupby("imputer", sort=False):
            rows = pd.Index(features).get_indexer(own["meta_feature"])
            axes.plot(own["spearman"], rows, **looks[imputer]._asdict(), ls="", ms=5, clip_on=False)
        axes.set(xlim=(-1, 1), xlabel=f"Correlation with the gain in {view.label}")
    return sheet


def _row_sheet(tables: dict[str, pd.DataFrame], beside: float, spare_rows: int = 0) -> Sheet:
    return Sheet.of_rows({title: methods(own) for title, own in tables.items()}, beside, spare_rows)


def _looks(view: View, table: pd.DataFrame) -> Looks:
    """The looks of the table's imputers, dealt over the whole study so that each keeps its own."""
    shown = list(table["imputer"].unique())
    looks = imputer_looks([*view.analysis.imputers, *shown])
    return {imputer: look for imputer, look in looks.items() if imputer in shown}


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
