"""Self-contained HTML pages from the templates beside this file. All values are escaped."""

from numbers import Integral, Real
from pathlib import Path
from typing import Any

import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined

from missfit.atomic import write_atomically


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
        return f"{number:,.0f}"
    return f"{number:.4g}" if abs(number) >= 0.1 else f"{number:.2g}"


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
