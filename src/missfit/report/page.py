"""Self-contained HTML pages, with their figures as inline SVG. All values are escaped."""

import io
import re
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import wraps
from itertools import cycle
from numbers import Integral, Real
from pathlib import Path
from typing import Any, NamedTuple, ParamSpec

import matplotlib.style
import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup
from matplotlib.figure import Figure
from matplotlib.transforms import Bbox

from missfit.atomic import write_atomically

P = ParamSpec("P")
WIDTH = 9.0  # inches; a figure this wide fills the page's column
LONGEST_LABEL = 24

STYLE = {
    "text.parse_math": False,  # a column named "$a$" is text; log axes then need own tick labels
    "svg.fonttype": "none",
    "pdf.fonttype": 42,  # TrueType: many journals refuse matplotlib's own Type 3
    "svg.hashsalt": "missfit",  # the same data gives the same bytes
    "font.sans-serif": ["DejaVu Sans", "Verdana"],
    "font.size": 9,
    "axes.titlesize": 10,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": "#777777",
    "axes.axisbelow": True,
    "grid.color": "#e6e6e6",
    "legend.frameon": False,
}


def cell_text(value: Any) -> str:
    """A table cell as a person would write it, with a dash for none."""
    if pd.isna(value):
        return "–"
    if pd.api.types.is_bool(value):
        return "yes" if value else "no"
    if not isinstance(value, Real):
        return str(value)
    number = float(value)
    if isinstance(value, Integral) or abs(number) >= 10_000:
        return f"{number:z,.0f}"
    return f"{number:.4g}" if abs(number) >= 0.1 else f"{number:z.2g}"


def write_page(template: str | Path, path: Path, **context: Any) -> Path:
    """Fill a template that extends `base.html`, which needs a `title`, and write it to `path`.

    `template` is the name of one in `templates/`, or the path of another package's.
    """
    environment = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["cell"] = cell_text
    if isinstance(template, Path):
        page = environment.from_string(template.read_text("utf-8"))
    else:
        page = environment.get_template(template)
    write_atomically(path, page.render(context).encode())
    return path


class Look(NamedTuple):
    color: str
    marker: str


# Okabe and Ito's palette, then some of Paul Tol's. The markers repeat what the colours say.
LOOKS = {
    ("mm", "mean_mode"): Look("#777777", "o"),
    ("auto",): Look("#332288", "*"),
    ("mf", "missforest"): Look("#009E73", "^"),
    ("soft", "soft_impute"): Look("#56B4E9", "v"),
    ("ppca",): Look("#E69F00", "s"),
    ("dae",): Look("#0072B2", "D"),
    ("gain",): Look("#D55E00", "P"),
    ("native",): Look("#000000", "X"),
    ("knn",): Look("#CC79A7", "<"),
    ("iter", "iterative"): Look("#882255", ">"),
    ("ppca_regularised",): Look("#EECC66", "s"),
    ("dae_masked",): Look("#6699CC", "d"),
    ("gain_masked",): Look("#EE99AA", "P"),
}
SPARE_COLORS = ("#999933", "#44AA99", "#661100", "#AA4499")
SPARE_MARKERS = "hdp"


def imputer_key(name: str) -> str:
    """The same for an imputer's name and a label of the same words, such as DAE-masked."""
    return re.sub(r"[ -]", "_", name.lower())


def imputer_looks(imputers: Iterable[str]) -> dict[str, Look]:
    """A look for each imputer, by name or label. Ours have the same one in every report."""
    known = {name: look for names, look in LOOKS.items() for name in names}
    spare = map(Look, cycle(SPARE_COLORS), cycle(SPARE_MARKERS))
    return {name: known.get(imputer_key(name)) or next(spare) for name in dict.fromkeys(imputers)}


def short_label(text: object) -> str:
    """Users' text on one line, cut in the middle where it would crowd out the plot."""
    line = " ".join(str(text).split())
    half = LONGEST_LABEL // 2
    return line if len(line) <= LONGEST_LABEL else f"{line[:half]}…{line[1 - half :]}"


@contextmanager
def figure_style(own_layout: bool = False) -> Iterator[None]:
    """Our style, for both building a figure and saving it.

    A figure that places its own axes spares matplotlib's layout, which doubles the time to draw.
    """
    style = STYLE | {"figure.constrained_layout.use": not own_layout}
    with matplotlib.style.context(style, after_reset=True), warnings.catch_warnings():
        # The browser sets the text, and has fonts for scripts that matplotlib lacks.
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        yield


def inline_svg(figure: Figure, part: Bbox | None = None) -> Markup:
    """A figure, or the `part` of it in inches, to stand in a page."""
    text = io.StringIO()
    no_metadata = dict.fromkeys(["Creator", "Date", "Format", "Type"])
    figure.savefig(text, format="svg", metadata=no_metadata, bbox_inches=part)
    document = text.getvalue()
    return Markup(document[document.index("<svg") :])


def svg_figure(draw: Callable[P, Figure]) -> Callable[P, Markup]:
    """Make a function that builds a `Figure` use our style and return it as inline SVG."""

    @wraps(draw)
    def drawn(*args: P.args, **kwargs: P.kwargs) -> Markup:
        with figure_style():
            return inline_svg(draw(*args, **kwargs))

    return drawn
