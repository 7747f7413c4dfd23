"""Sums, labels and notes are left out and handed back; records, however odd, are kept."""

import warnings

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from missfit.tables import ReadOptions, read_cells, read_chunks, read_table, write_filled
from missfit.tables.files import delimited

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

RNG = np.random.default_rng(0)
TABLE = pd.DataFrame(
    {
        "name": [f"p{at}" for at in range(30)],
        "age": pd.array([40, None, *RNG.integers(20, 70, 28)]),
        "v": RNG.normal(27, 3, 30).round(1),
        "sex": ["M", "F"] * 15,
    }
)
HEADER, BODY = TABLE.to_csv(index=False, lineterminator="\n").split("\n", 1)


def summary(label, statistic, factor=1):
    age, v = TABLE[["age", "v"]].astype(float).agg(statistic) * factor
    return f"{label},{age:.1f},{v:.1f},\n"


TOTAL, MEAN, SD = summary("Yhteensä", "sum"), summary("Mean", "mean"), summary("SD", "std")
NO_RECORDS = {
    "total": ("", TOTAL),
    "total without a label": ("", summary("", "sum")),
    "total of one column": ("", f"All,,{TABLE.v.sum():.1f},\n"),
    "total from before a correction": ("", summary("Total", "sum", 1.04)),
    "total between empty rows": ("", f",,,\n{TOTAL},,,\n"),
    "mean": ("", MEAN),
    "statistics": ("", summary("Min", "min") + MEAN + SD + summary("Median", "median")),
    "total and source": ("", f"{TOTAL}Source: office,,,\n"),
    "empty rows": ("", ",,,\n" * 3),
    "footer": ("", ",,,\nMade by the office,,,\nin May,,,\n"),
    "marked note": ("", "* estimated,,,\n"),
    "footnote": ("", "\nSource: registry, 2021\nAsk us.\n"),
    "units": (",years,kg/m2,\n", ""),
    "questions": (
        'Who?,How old?,Your BMI?,Sex?\n"{""id"":1}","{""id"":2}","{""id"":3}",x\n',
        TOTAL,
    ),
}


@pytest.mark.parametrize("case", NO_RECORDS)
def test_a_row_that_is_no_record_is_left_out_and_handed_back(saved, tmp_path, case):
    above, below = NO_RECORDS[case]
    path, clean = saved(f"{HEADER}\n{above}{BODY}{below}"), saved(f"{HEADER}\n{BODY}")
    with pytest.warns(UserWarning, match="--keep-rows") as caught:
        table, cells, chunks = read_table(path), read_cells(path), list(read_chunks(path))
    assert len(caught) == 3
    assert_frame_equal(table, read_table(clean))
    assert_frame_equal(pd.concat(chunks), read_cells(clean))
    filled = cells.copy()
    filled.loc[1, "age"] = "44"
    write_filled(cells, filled, tmp_path / "out.csv")
    assert (tmp_path / "out.csv").read_bytes() == path.read_bytes().replace(b"p1,,", b"p1,44,")
    n_others = len([line for line in (above + below).splitlines() if line])
    assert len(read_cells(path, ReadOptions(keep_rows=True))) == 30 + n_others


@pytest.mark.parametrize(
    ("above", "below"),
    [
        ("", f"p30,66,{TABLE.v.mean():.1f},M\n"),
        ("", f"p30,{TABLE.age.mean():.0f},{TABLE.v.mean():.1f},F\n"),
        ("", f"p30,,{TABLE.v.mean():.1f},\n"),
        ("", f"p30,33,{TABLE.v.sum() * 1.1:.1f},F\n"),
        ("", "p30,99999,9999.9,\n"),
        ("", "Total,33,25.1,M\n"),
        ("", "New York,,,\n"),
        ("", ",,,\np30,,,\n"),
        ("", "NA,NA,NA,NA\n"),
        (",,,\n", ""),
        ("p,refused,pending,M\n", ""),
        ("p,,,\n", ""),
    ],
)
def test_an_odd_record_is_kept(saved, above, below):
    cells = read_cells(saved(f"{HEADER}\n{above}{BODY}{below}"))
    assert len(cells) == 30 + (above + below).count("\n")


def test_random_tables_keep_their_rows_and_lose_their_sums(saved):
    rng = np.random.default_rng(1)
    for draw in (rng.normal, rng.lognormal, rng.poisson) * 8:
        table = pd.DataFrame(draw(2, size=(rng.integers(20, 60), rng.integers(2, 9))).round(2))
        text = table.add_prefix("x").to_csv(index=False)
        assert len(read_table(saved(text))) == len(table)
        with pytest.warns(UserWarning, match="^1 row"):
            cells = read_cells(saved(text + ",".join(f"{v:.1f}" for v in table.sum())))
        assert len(cells) == len(table)


def test_a_last_small_group_does_not_leave_with_the_total(saved):
    table = TABLE[["v"]].assign(n=range(30), ward=["a"] * 28 + ["b"] * 2)
    path = saved(table.to_csv(index=False) + f"{table.v.sum():.1f},435,\n")
    with pytest.warns(UserWarning, match="^1 row"):
        assert len(read_cells(path)) == 30


def test_subtotals_and_their_grand_total(saved):
    rows = "N,a,12,1.5\nN,b,30,2\nN,,42,3.5\nS,a,7,4\nS,,7,4\nW,a,5,1\nW,b,61,1\nW,c,9,2\nW,,75,4\n"
    with pytest.warns(UserWarning, match="^4 row"):
        table = read_table(saved(f"region,shop,n,v\n{rows}All,,124,11.5\n"))
    assert table.n.tolist() == [12, 30, 7, 5, 61, 9]


def test_the_settings_of_a_design_are_no_subtotals(saved):
    rows = "".join(f"{at % 3 + 1},{at * 7 % 11}\n" for at in range(60))
    assert len(read_table(saved(f"dose,y\n{rows}"))) == 60


def test_a_total_leaves_out_the_gaps_that_the_user_names(saved):
    path = saved("id,n\na,1200\nb,-999\nc,3100\nd,2700\ne,7000\n")
    assert len(read_cells(path)) == 5
    with pytest.warns(UserWarning, match="'e'"):
        assert len(read_cells(path, ReadOptions(gaps=[-999]))) == 4


def test_a_total_is_found_across_chunks(saved, monkeypatch):
    monkeypatch.setattr(delimited, "BLOCK_BYTES", 2000)
    path = saved(f"{HEADER}\n{BODY * 900}{summary('', 'sum', 900)}\nSource: office\n")
    with pytest.warns(UserWarning, match="^2 row"):
        chunks = list(read_chunks(path, most_cells=3000))
    assert len(chunks) > 2
    assert pd.concat(chunks).name.tolist() == TABLE.name.tolist() * 900


@pytest.mark.parametrize("rows", [",\n", "1,2\n,\n", ",\n,\n", "1,2\n,\n3,4\n,\n,\n"])
def test_a_case_of_which_nothing_is_known_gets_its_prediction(saved, rows):
    assert len(next(read_chunks(saved("x,y\n" + rows)))) == rows.count("\n")


@pytest.mark.parametrize(("gap", "n_rows"), [("", 20), ("-", 21)])
def test_a_first_row_of_dashes_is_a_record_only_where_dashes_spell_gaps(gap, n_rows, tmp_path):
    rows = [f"{20 + row * 7 % 31},{gap if row == 5 else 1.5 + row % 7}" for row in range(20)]
    (tmp_path / "t.csv").write_text("\n".join(["age,dose", ",-", *rows]))
    with warnings.catch_warnings(action="ignore"):
        assert len(read_table(tmp_path / "t.csv")) == n_rows


def test_rows_beyond_a_columns_range_are_not_its_mean_however_coarsely_they_are_written(saved):
    scores = np.random.default_rng(0).uniform(0.8, 0.999, (27, 2))
    body = "".join(f"set {at // 3},{one},{other}\n" for at, (one, other) in enumerate(scores))
    assert len(read_table(saved("name,auc,f1\n" + body + "last,1.0,1.0\n" * 3))) == 30
