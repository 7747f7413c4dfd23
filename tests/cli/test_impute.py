import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from missfit import read_table

pytestmark = pytest.mark.usefixtures("untracked")


@pytest.mark.parametrize("imputer", ["auto", "mean_mode", "missforest", "ppca"])
def test_only_gaps_change_and_fills_look_like_their_column(missfit, patients, imputer):
    table = patients[:80].copy()
    table.loc[3, "admitted"] = ""
    table.to_csv("table.csv", index=False)
    filled = missfit("impute", "table.csv", "--imputer", imputer).table
    pd.testing.assert_frame_equal(filled.where(table != "", ""), table)
    assert (filled != "").all(axis=None)
    assert set(filled.smoking) == {"None", "Former", "Current"}
    assert filled.admitted.str.fullmatch(r"202[45]-\d\d-\d\d").all()
    assert filled.glucose.str.fullmatch(r"\d+").all()
    assert filled.bmi.str.fullmatch(r"\d+(\.\d)?").all()


def test_a_fill_never_leaves_the_observed_range(missfit):
    x = np.append(np.arange(40) / 4, 30)
    pd.DataFrame({"x": x, "x2": x + 0.5, "y": np.append(2 * x[:-1], np.nan)}).to_csv(
        "t.csv", index=False
    )
    assert missfit("impute", "t.csv", "--imputer", "iterative").table.y.iloc[-1] == "19.5"


def test_a_one_column_file_keeps_its_empty_rows(missfit):
    Path("one.csv").write_text("dose\n\n2\n4\n\n6\n\n")
    assert missfit("impute", "one.csv", "--imputer", "mean_mode").out == "dose\n4\n2\n4\n4\n6\n4\n"


def test_a_files_own_dialect_comes_back(missfit):
    Path("t.csv").write_text("größe;note\n1,50;=1+1\n-999;a\n2,5;=1+1\n", encoding="utf-8")
    missfit("impute", "t.csv", "--imputer", "mean_mode", "--gap", "-999", "--out", "filled.csv")
    assert Path("filled.csv").read_text("utf-8") == "größe;note\n1,50;=1+1\n2;a\n2,5;=1+1\n"


def test_ids_and_empty_columns_are_not_invented(missfit, patients):
    table = patients[["patient_id", "bmi"]][:60].assign(nothing="")
    table.loc[5, "patient_id"] = ""
    table.to_csv("t.csv", index=False)
    ran = missfit("impute", "t.csv", "--imputer", "mean_mode")
    pd.testing.assert_frame_equal(ran.table.drop(columns="bmi"), table.drop(columns="bmi"))
    assert ran.err.count("keeps its gaps") == 2


@pytest.fixture
def impute(missfit):
    def of(columns, *flags):
        pd.DataFrame(columns, dtype=object).to_csv("t.csv", index=False)
        return missfit("impute", "t.csv", *flags)

    return of


def holed(cells):
    return [None if row % 10 == 4 else cell for row, cell in enumerate(cells)]


RANDOM = np.random.default_rng(0)
NOISE = RANDOM.normal(26, 2, 60).round(1)
DAYS = pd.date_range("2021-01-03 10:00", periods=60, freq="13D")


def test_identities_texts_and_rare_events_keep_their_gaps_unless_named(impute):
    left = {
        "patient_id": holed(RANDOM.permutation(9000)[:20].repeat(3)),
        "contact": holed(f"u{row // 2}@example.org" for row in range(60)),
        "comment": holed(f"call back about result {row}" for row in range(60)),
        "died_on": [day.date() if row % 20 == 0 else None for row, day in enumerate(DAYS)],
        "left_on": [day.date() if row % 2 else None for row, day in enumerate(DAYS)],
    }
    table = left | {"x": NOISE, "lab": [x if row % 5 < 2 else None for row, x in enumerate(NOISE)]}
    ran = impute(table)
    assert (ran.table == "").sum().tolist() == [6, 6, 6, 57, 30, 0, 0]
    assert ran.err.count("keeps its gaps") == ran.err.count("--only") == len(left)
    assert "Column 'lab': filled 36." in ran.err
    assert (impute(table, "--only", "died_on").table == "").sum().tolist() == [
        6,
        6,
        6,
        0,
        30,
        0,
        36,
    ]
    assert (impute(table, "--skip", "lab").table.lab == "").sum() == 36


def test_what_a_row_says_is_absent_stays_absent(impute):
    cars = np.arange(60) % 3
    garage = np.where(cars == 0, "NA", RANDOM.choice(["attached", "detached"], 60))
    garage[1] = "NA"
    ran = impute({"cars": cars, "garage": garage, "zone": ["NA", "EU", "XYZ", "QQ"] * 15})
    np.testing.assert_array_equal(ran.table.garage == "NA", cars == 0)
    assert (ran.table.zone == "NA").sum() == 15
    about_columns = [line for line in ran.err.splitlines() if line.startswith("Column")]
    assert len(about_columns) == 2
    for line in about_columns:
        assert "--not-gap" in line
        assert "--gap" in line


@pytest.mark.parametrize("imputer", ["auto", "mean_mode", "missforest"])
def test_a_code_is_filled_with_one_that_exists(impute, imputer):
    codes = {
        "vote": [-1, 1] * 30,
        "ward": [10, 20, 90] * 20,
        "place": RANDOM.choice(RANDOM.integers(10_000, 99_999, 40), 60),
        "diagnosis": RANDOM.choice(["V12", "E700", *(f"{n}.1" for n in range(100, 900, 37))], 60),
        "org": ["00412", "00977", "01530", "2210.5"] * 15,
    }
    table = {name: holed(cells) for name, cells in codes.items()} | {"x": NOISE}
    filled = impute(table, "--imputer", imputer).table
    for name, cells in codes.items():
        assert set(filled[name]) <= set(map(str, cells)), name


@pytest.mark.parametrize(
    ("cells", "form"),
    [
        (DAYS.strftime("%Y%m%d"), r"202\d(0\d|1[012])([012]\d|3[01])"),
        (DAYS.strftime("%Y-%m-%dT%H:%M:%S+09:00"), r"202\d-\d\d-\d\dT10:00:00\+09:00"),
        (DAYS.strftime("%d %b %y %I:%M %p"), r"\d\d [A-Z][a-z]{2} 2\d 10:00 AM"),
        (DAYS.strftime("%Y W%V"), r"202\d W\d\d"),
        ([f"{row % 24:02}:{row:02}" for row in range(60)], r"\d\d:\d\d"),
        ([5.4e-79, *NOISE[1:].round()], r"\d\d"),
        ([f"CHF {x}" for x in NOISE], r"CHF 2\d(\.\d)?"),
    ],
)
def test_a_fill_has_its_columns_own_form(impute, cells, form):
    filled = impute({"x": NOISE, "v": holed(cells)}).table
    assert filled.v[4::10].str.fullmatch(form).all(), filled.v[4::10]


def test_codes_teach_nothing_and_only_impossible_ones_are_overwritten(impute):
    def coded(code, cells):
        return holed(code if row % 10 == 0 else cell for row, cell in enumerate(cells))

    table = {"a": coded(-999, NOISE), "b": coded(999.9, NOISE), "c": coded("<20", NOISE)}
    ran = impute(table | {"ends": coded("9999-12-31", DAYS.date)}, "--imputer", "mean_mode")
    assert ran.table.iloc[0].tolist()[1:] == ["999.9", "<20", "9999-12-31"]
    assert ran.table.iloc[4, :3].astype(float).between(24, 28).all()
    assert 24 < float(ran.table.a[0]) < 28
    assert ran.table.ends[4].startswith("2022")
    assert "--gap=999.9" in ran.err
    assert impute(table, "--not-gap=-999").table.a[0] == "-999"


def test_mistakes_are_refused(missfit):
    Path("t.csv").write_text("a,b\n1,\n2,3\n")
    assert "Did you mean 'missforest'?" in missfit("impute", "t.csv", "--imputer", "misforest").err
    assert "would be lost" in missfit("impute", "t.csv", "--out", "./t.csv").err
    for flags, complaint in {
        "--report t.csv": "would be lost",
        "--out f.csv --report ./f.csv": "would be lost",
        "--report .": "takes a file",
        "--out f.sav": "End its name in",
        "--draws 3 --imputer ppca": "Leave --imputer out",
        "--draws 0": "'--draws'",
        "--jobs 0": "number of cores",
    }.items():
        ran = missfit("impute", "t.csv", *flags.split())
        assert (ran.code, ran.out) == (2, "")
        assert complaint in ran.err
    Path("u.csv").write_text(".id,b\n1,\n2,3\n")
    assert "Rename it" in missfit("impute", "u.csv", "--draws", 2, "--out", "f.csv").err
    assert sorted(path.name for path in Path().iterdir()) == ["t.csv", "u.csv"]


WARDS = np.where(NOISE > 26, "high", "low")
RELATED = {"x": NOISE, "double": holed(2 * NOISE), "ward": holed(WARDS[::-1])}


@pytest.mark.parametrize("imputer", ["auto", "iterative"])
def test_the_summary_gives_each_error_and_points_to_draws(impute, imputer):
    said = impute(RELATED, "--imputer", imputer).err
    own, plain = re.search(r"'double': filled 6. Error (\S+), against (\S+) for", said).groups()
    assert float(plain) == pytest.approx(2 * NOISE.std(), rel=0.1)
    assert float(own) < float(plain) / 4
    assert re.search(r"'ward': filled 6. Error rate \d+%, against \d+% for the mode", said)
    assert "'x'" not in said
    assert "--draws" in said


def test_marks_flag_the_fills_and_nothing_else(impute):
    notes = holed(f"call back about result {row}" for row in range(60))
    table = impute(RELATED | {"ward_filled": "own", "note": notes}, "--mark").table
    assert table.columns[3:].tolist() == ["ward_filled", "note", "double_filled", "ward_filled.1"]
    assert table.double_filled.tolist() == ["1" if row % 10 == 4 else "0" for row in range(60)]
    assert set(table.ward_filled) == {"own"}


def test_marks_leave_a_total_in_its_place(missfit):
    rows = [f"r{row},{'' if row == 4 else row % 7},{row % 5}" for row in range(30)]
    Path("t.csv").write_text("\n".join(["name,a,b", *rows, "Total,81,60"]) + "\n")
    lines = missfit("impute", "t.csv", "--mark").out.splitlines()
    assert (lines[0], lines[1], lines[-1]) == ("name,a,b,a_filled", "r0,0,0,0", "Total,81,60,")


def test_marks_in_a_workbook_say_what_is_not_copied(missfit):
    pd.DataFrame(RELATED).to_excel("t.xlsx", index=False)
    ran = missfit("impute", "t.xlsx", "--mark", "--out", "f.xlsx")
    assert "new workbook" in ran.err
    assert read_table("f.xlsx").double_filled.sum() == 6


def test_draws_come_in_long_form_and_leave_what_a_fill_leaves(impute):
    notes = holed(f"call back about result {row}" for row in range(60))
    coded = [-999 if row % 10 == 0 else x for row, x in enumerate(RANDOM.permutation(NOISE))]
    table = RELATED | {"note": notes, "coded": coded}
    long = impute(table, "--draws", 3).table
    assert long.columns.tolist() == [".imp", ".id", *table]
    assert long[".id"].astype(int).tolist() == [*range(1, 61)] * 4
    given = pd.read_csv("t.csv", dtype=str, keep_default_na=False)
    gaps = given.isin(["", "-999"]).assign(note=False)
    first, *drawn = (rows[[*table]].reset_index(drop=True) for _, rows in long.groupby(".imp"))
    pd.testing.assert_frame_equal(first, given.mask(gaps, "NA"))
    for each in drawn:
        pd.testing.assert_frame_equal(each.mask(gaps), given.mask(gaps))
        assert set(each.coded.astype(float)) <= set(NOISE)
        assert set(each.ward) == {"high", "low"}
    assert not drawn[0].equals(drawn[1])


@pytest.mark.parametrize("ending", ["parquet", "xlsx"])
def test_draws_in_a_typed_file_have_numbers_and_true_gaps(impute, ending):
    impute(RELATED, "--draws", 2, "--mark", "--out", f"long.{ending}")
    long = read_table(f"long.{ending}")
    assert long.double.dtype == float
    assert long.ward.isna().groupby(long[".imp"]).sum().tolist() == [6, 0, 0]
    assert long.ward_filled.sum() == 18


@pytest.mark.skipif(not shutil.which("Rscript"), reason="needs R")
def test_mice_reads_the_draws(impute):
    impute(RELATED, "--draws", 3, "--out", "long.csv")
    script = """if (!requireNamespace("mice", quietly = TRUE)) quit(status = 9)
    drawn <- mice::as.mids(read.csv("long.csv", stringsAsFactors = TRUE))
    cat(drawn$m, drawn$nmis, mice::complete(drawn, 2)$double[5])"""
    ran = subprocess.run(["Rscript", "-e", script], capture_output=True, text=True, check=False)
    if ran.returncode == 9:
        pytest.skip("needs R's mice")
    expected = [3, 0, 6, 6, pd.read_csv("long.csv").double[124]]
    assert list(map(float, ran.stdout.split())) == expected, ran.stderr


@pytest.mark.parametrize("flags", [(), ("--draws", 2)])
def test_the_report_is_one_page_of_plain_text_without_rows(impute, flags):
    rare = holed(["Ada Lovelace", *WARDS[1:]])
    notes = holed(f"call back about result {row}" for row in range(60))
    table = RELATED | {"<b>$a$": rare, "day": holed(DAYS.date), "note": notes}
    assert impute(table, "--report", "pages/r.html", *flags).code == 0
    page = Path("pages/r.html").read_text("utf-8")
    assert page.count("<svg") == 4
    assert "&lt;b&gt;$a$" in page
    assert "&#39;note&#39; keeps its gaps" in page
    assert ("random draws" in page) == bool(flags)
    assert not re.search(r"<b>|<script|Lovelace|call back|(src|href)=\"(?!#)", page)


def test_a_table_without_gaps_comes_back_as_it_is(impute):
    ran = impute({"x": NOISE}, "--mark", "--report", "r.html")
    assert ran.out == Path("t.csv").read_text()
    assert "The table has no gaps." in ran.err
    assert "The table has no gaps." in Path("r.html").read_text("utf-8")


def test_the_guides_examples_run(missfit):
    root = Path(__file__).parents[2]
    shutil.copytree(root / "examples", "examples")
    guide, names = (root / "docs" / "filling.md").read_text("utf-8"), {}
    for language, code in re.findall(r"```(sh|python)\n(.*?)```", guide, re.DOTALL):
        if language == "python":
            exec(code, names)
        else:
            assert missfit(*code.split()[1:]).code == 0
    assert names["result"].low < names["table"].glucose.mean() < names["result"].high
    assert len(pd.read_csv("draws.csv")) == 21 * 600
