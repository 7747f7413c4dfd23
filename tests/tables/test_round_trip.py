"""Random typed tables, saved in random dialects, read back equal."""

import csv
import gzip
import io
from datetime import date

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from missfit.tables import ReadOptions, Schema, read_cells, read_table

# The first cell of each column shows its form, so that no table is ambiguous.
WORDS = st.text("abZäßé€ ,;\t\"'\n-", max_size=6).map(lambda text: f"x{text}y")
KINDS = [
    (0.5, st.integers(-(10**9), 10**9).map(lambda n: n / 1000)),
    (7, st.integers(0, 999)),
    ("xy", WORDS),
    (True, st.booleans()),
    (date(2020, 1, 31), st.dates(date(1900, 1, 1), date(2100, 1, 1))),
]
DIALECTS = st.fixed_dictionaries(
    {
        "separator": st.sampled_from(",;\t"),
        "line_end": st.sampled_from(["\n", "\r\n", "\r"]),
        "encoding": st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
        "quoting": st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
        "marks": st.sampled_from([(".", ""), (".", ","), (",", ""), (",", "."), (",", " ")]),
        "date": st.sampled_from(["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%d %b %Y"]),
        "gap": st.sampled_from(["", "NA", "#N/A", "?", "null", "NaN"]),
        "padding": st.sampled_from(["", " "]),
        "title": st.booleans(),
        "index": st.booleans(),
        "gzip": st.booleans(),
    }
)


@st.composite
def tables(draw):
    n_rows = draw(st.integers(2, 10))
    names = draw(st.lists(WORDS, min_size=2, max_size=5, unique=True))
    kinds = [draw(st.sampled_from(KINDS)) for _ in names]
    return {
        name: [first, *draw(st.lists(st.none() | cells, min_size=n_rows, max_size=n_rows))]
        for name, (first, cells) in zip(names, kinds, strict=True)
    }


def spell(cell, dialect):
    if isinstance(cell, float):
        decimal, thousands = dialect["marks"]
        return f"{cell:,}".translate({ord("."): decimal, ord(","): thousands})
    if isinstance(cell, date):
        return cell.strftime(dialect["date"])
    return dialect["gap"] if cell is None else str(cell)


def as_bytes(table, dialect):
    rows = [list(table), *zip(*table.values(), strict=True)]
    rows = [[spell(cell, dialect) + dialect["padding"] for cell in row] for row in rows]
    if dialect["index"]:
        rows = [[at or "", *row] for at, row in enumerate(rows)]
    if dialect["title"]:
        rows = [["Visits"], [], *rows]
    lines = []
    for row in rows:
        text = io.StringIO()
        csv.writer(text, delimiter=dialect["separator"], quoting=dialect["quoting"]).writerow(row)
        lines.append(text.getvalue().removesuffix("\r\n") + dialect["line_end"])
    data = "".join(lines).encode(dialect["encoding"])
    return gzip.compress(data) if dialect["gzip"] else data


@pytest.mark.filterwarnings("ignore:.*not UTF-8")
@settings(max_examples=150)
@given(tables(), DIALECTS)
def test_a_table_reads_back_equal(tmp_path_factory, table, dialect):
    path = tmp_path_factory.getbasetemp() / "random.csv"
    path.write_bytes(as_bytes(table, dialect))
    typed = read_table(path, keep_rows=True)  # the last rows may be empty
    found = {name: [None if pd.isna(c) else c for c in typed[name]] for name in typed}
    assert found == {
        name: [pd.Timestamp(cell) if isinstance(cell, date) else cell for cell in cells]
        for name, cells in table.items()
    }
    frame = pd.DataFrame(table)
    schema = Schema.infer(frame)
    assert_array_equal(
        schema.encode(read_cells(path, ReadOptions(keep_rows=True))), schema.encode(frame)
    )
