"""Tables as LaTeX, in which all text stays text."""

import re
import textwrap
from collections.abc import Sequence

import pandas as pd

from missfit.report.page import cell_text

MOST_ROWS_ON_A_PAGE = 40  # a longer table needs the package longtable to break across pages
HEADER_LETTERS = 8  # to a line
ESCAPES = str.maketrans(
    {sign: f"\\{sign}" for sign in "#$%&_{}"}
    | {sign: f"{{{sign}}}" for sign in "[*"}  # after a row's \\, these would be its arguments
    | {
        "\\": r"\textbackslash{}",
        "^": r"\textasciicircum{}",
        "~": r"\textasciitilde{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "`": r"\textasciigrave{}",
    }
)


def latex_table(table: pd.DataFrame, headings: Sequence[str] = ()) -> str:
    """A table to `\\input`, rounded as on the page and set narrow enough for paper.

    The columns in `headings` hold long values that many rows share. Each run of such rows gets them
    as a line above it.
    """
    body = table.drop(columns=list(headings))
    alignment = "".join("r" if dtype.kind in "iuf" else "l" for dtype in body.dtypes)
    header = [_stacked(name, side) for name, side in zip(body, alignment, strict=True)]
    columns = [
        map(_number if side == "r" else _text, body[name])
        for name, side in zip(body, alignment, strict=True)
    ]
    rows, above = [], ""
    for shared, *cells in zip(table[list(headings)].to_numpy(), *columns, strict=True):
        if (heading := ", ".join(map(_text, shared))) != above:
            rows.append(rf"\multicolumn{{{len(cells)}}}{{l}}{{\itshape {heading}}} \\")
        rows.append(" & ".join(cells) + r" \\")
        above = heading
    kind = "tabular" if len(rows) <= MOST_ROWS_ON_A_PAGE else "longtable"
    lines = [
        rf"{{\footnotesize\setlength{{\tabcolsep}}{{3pt}}\begin{{{kind}}}{{{alignment}}}",
        " & ".join(header) + r" \\",
        "\n".join(rows),
        rf"\end{{{kind}}}}}",
    ]
    return "\n\\hline\n".join(lines) + "\n"


def _stacked(title: str, side: str) -> str:
    lines = textwrap.wrap(title, HEADER_LETTERS, break_long_words=False)
    stack = r"\\".join(map(_text, lines))
    return (
        rf"\begin{{tabular}}[b]{{@{{}}{side}@{{}}}}{stack}\end{{tabular}}" if lines[1:] else stack
    )


def _text(value: object) -> str:
    line = " ".join(re.sub(r"[\0-\x1f\x7f]", " ", cell_text(value)).split())
    return re.sub(r"([-'])(?=\1)", r"\1{}", line.translate(ESCAPES))  # two would join into one sign


def _number(value: float) -> str:
    return cell_text(value).replace("-", "$-$")
