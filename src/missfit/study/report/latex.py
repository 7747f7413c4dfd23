"""Tables as LaTeX, in which all text stays text."""

import re

import pandas as pd

from missfit.report.page import cell_text

MOST_ROWS_ON_A_PAGE = 40  # a longer table needs the package longtable to break across pages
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


def latex_table(table: pd.DataFrame) -> str:
    """A table to `\\input`, rounded as on the page."""
    numeric = [dtype.kind in "iuf" for dtype in table.dtypes]
    columns = [
        map(_number if is_number else _text, table[name])
        for name, is_number in zip(table, numeric, strict=True)
    ]
    header, *rows = (
        " & ".join(cells) + r" \\" for cells in [map(_text, table), *zip(*columns, strict=True)]
    )
    kind = "tabular" if len(rows) <= MOST_ROWS_ON_A_PAGE else "longtable"
    alignment = "".join("r" if is_number else "l" for is_number in numeric)
    lines = [rf"\begin{{{kind}}}{{{alignment}}}", header, "\n".join(rows), rf"\end{{{kind}}}"]
    return "\n\\hline\n".join(lines) + "\n"


def _text(value: object) -> str:
    line = " ".join(re.sub(r"[\0-\x1f\x7f]", " ", cell_text(value)).split())
    return re.sub(r"([-'])(?=\1)", r"\1{}", line.translate(ESCAPES))  # two would join into one sign


def _number(value: float) -> str:
    return cell_text(value).replace("-", "$-$")
