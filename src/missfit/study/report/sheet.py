"""A figure's layout: panels that fit a phone, each an SVG of its own and all in one PDF."""

import io
import textwrap
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import wraps
from math import ceil
from typing import Any, ParamSpec

import numpy as np
from markupsafe import Markup
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator
from matplotlib.transforms import Bbox

from missfit.report.page import Look, figure_style, inline_svg, short_label

P = ParamSpec("P")
Looks = dict[str, Look]
SOFT = "#57606a"
# Lengths are in inches. A panel is never shrunk on a screen of 360 pixels, so its 9 points stay 12.
PANEL = 3.4
LETTER, LINE, ROW = 0.085, 0.18, 0.32
BELOW = 0.5
PANELS_ABREAST = 3
TITLE_LETTERS, LABEL_LETTERS = 34, 13  # to a line


@dataclass(frozen=True)
class Drawing:
    legend: Markup
    panels: list[Markup]
    pdf: bytes


class Sheet:
    """A panel for each title, with the given room around each, under a legend if there is one."""

    def __init__(
        self,
        titles: Sequence[str],
        height: float,
        *,
        left: float = 0.8,
        right: float = 0.2,
        legend: Looks | None = None,
        sharey: bool = False,
    ) -> None:
        titles = [textwrap.fill(title, TITLE_LETTERS, max_lines=4) for title in titles]
        above = 0.15 + LINE * max(len(title.splitlines()) for title in titles)
        n_rows = ceil(len(titles) / PANELS_ABREAST)
        n_columns = ceil(len(titles) / n_rows)
        width, cell = PANEL - left - right, np.array([PANEL, above + height + BELOW])
        keys = [short_label(name) for name in legend or ()]
        keys_abreast = max(1, int(PANEL // (text_width(keys) + 0.45)))
        strip = 0.21 * ceil(len(keys) / keys_abreast) + 0.1 * bool(keys)
        size = cell * [n_columns, n_rows] + [0, strip]
        self.figure = Figure(figsize=tuple(size))
        self._boxes: dict[Artist, Bbox] = {}
        for place, title in enumerate(titles):
            row, column = divmod(place, n_columns)
            corner = cell * [column, n_rows - 1 - row]
            axes = self.figure.add_axes(
                (*((corner + [left, BELOW]) / size), *([width, height] / size)),  # noqa: RUF005
                sharey=self.grid[0] if sharey and place else None,
            )
            middle = (PANEL / 2 - left) / width  # of the panel, so that long text has its width
            axes.set_title(title, x=middle, y=1)
            axes.xaxis.set_major_locator(MaxNLocator(3 if width < 2.2 else 4, steps=[1, 2, 5, 10]))
            axes.ticklabel_format(useOffset=False, style="plain")
            axes.xaxis.set_label_coords(middle, -0.28 / height)
            axes.yaxis.set_label_coords((0.2 - left) / width, 0.5)
            self._boxes[axes] = Bbox([corner, corner + cell])
        if legend:
            handles = [Line2D([], [], **look._asdict(), linestyle="") for look in legend.values()]
            box = self.figure.legend(
                handles,
                keys,
                loc="upper left",
                ncols=keys_abreast,
                handletextpad=0.1,
                columnspacing=0.8,
                borderaxespad=0,
            )
            self._boxes[box] = Bbox.from_bounds(0, size[1] - strip, PANEL, strip)

    @classmethod
    def of_rows(
        cls,
        labels: dict[str, Iterable[str]],
        beside: float,
        spare_rows: int = 0,
        legend: Looks | None = None,
    ) -> "Sheet":
        """A panel for each title, with a row for each of its labels."""
        rows = {title: [_two_lines(label) for label in own] for title, own in labels.items()}
        height = ROW * (max(map(len, rows.values())) + spare_rows) + 0.1
        left = 0.15 + max(text_width(own) for own in rows.values())
        sheet = cls(list(rows), height, left=left, right=beside, legend=legend)
        for own, axes in zip(rows.values(), sheet.grid, strict=True):
            axes.set_yticks([])  # as plain text, the names cost a fraction of what ticks do
            axes.set_ylim(len(own) - 0.4, -0.6)
            for row, label in enumerate(own):
                _row_text(axes, -0.04, row, label, ha="right", linespacing=1)
        return sheet

    @property
    def grid(self) -> list[Axes]:
        return self.figure.axes

    def draw(self) -> Drawing:
        pdf = io.BytesIO()
        self.figure.savefig(pdf, format="pdf", metadata={"CreationDate": None})
        pieces = []
        for shown, box in self._boxes.items():
            for artist in self._boxes:
                artist.set_visible(artist is shown)
            pieces.append(inline_svg(self.figure, box))
        legend = pieces.pop() if self.figure.legends else Markup()
        return Drawing(legend, pieces, pdf.getvalue())


def drawn(build: Callable[P, Sheet]) -> Callable[P, Drawing]:
    """Make a function that builds a `Sheet` use our style and return its drawing."""

    @wraps(build)
    def draw(*args: P.args, **kwargs: P.kwargs) -> Drawing:
        with figure_style(own_layout=True):
            return build(*args, **kwargs).draw()

    return draw


def text_width(labels: Iterable[str]) -> float:
    return LETTER * max((len(line) for label in labels for line in label.splitlines()), default=0)


def write_beside(axes: Axes, row: int, text: str) -> None:
    _row_text(axes, 1.05, row, text, color=SOFT)


def _row_text(axes: Axes, x: float, row: int, text: str, **style: Any) -> None:
    axes.text(x, row, text, transform=axes.get_yaxis_transform(), va="center", **style)


def _two_lines(label: str) -> str:
    short = short_label(label)
    lines = textwrap.wrap(short.replace("_", "_ "), LABEL_LETTERS)
    if len(lines) > 2:
        lines = [short[:LABEL_LETTERS], short[LABEL_LETTERS:]]
    return "\n".join(lines).replace("_ ", "_")
