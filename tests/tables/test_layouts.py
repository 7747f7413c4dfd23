"""Files as people save them give the clean file's table, or a message that names the cause."""

import gzip
from datetime import date

import pandas as pd
import pytest
import xlsxwriter
from pandas.testing import assert_frame_equal

from missfit import MissfitError
from missfit.tables import ReadOptions, read_cells, read_chunks, read_table
from missfit.tables.files import delimited

CLEAN = "größe,city,n\n1.5,Zürich,1\n,Genève,2\n2.25,,3\n4.5,Zürich,4\n"
EXPECTED = pd.DataFrame(
    {
        "größe": [1.5, None, 2.25, 4.5],
        "city": pd.Categorical(["Zürich", "Genève", None, "Zürich"]),
        "n": [1, 2, 3, 4],
    }
)
HEADER, *ROWS = CLEAN.splitlines()


def indexed(header, names):
    return "\n".join([header, *(f"{name},{row}" for name, row in zip(names, ROWS, strict=True))])


LAYOUTS = {
    "clean": CLEAN,
    "semicolons": CLEAN.replace(",", ";"),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "bom": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.encode("utf-16"),
    "utf-16 big-endian": f"\ufeff{CLEAN}".encode("utf-16-be"),
    "windows-1252": CLEAN.encode("cp1252"),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.rstrip(),
    "title": "Ward report\n\n" + CLEAN,
    "title with a comma": "Ward report, May\n" + CLEAN,
    "title from Excel": "Ward report,,\n,,\n" + CLEAN,
    "notes": "# from the lab\nExported:,2024-01-05,\n" + CLEAN,
    "sep line": "sep=;\n" + CLEAN.replace(",", ";"),
    "blank lines": CLEAN.replace("\n", "\n\n") + "  \n",
    "trailing columns": CLEAN.replace("\n", ",,\n"),
    "trailing separator in rows": HEADER + "\n" + ",\n".join(ROWS) + ",\n",
    "trailing separator in header": CLEAN.replace("\n", ",\n", 1),
    "spaces": CLEAN.replace(",", " , "),
    "spaces before quotes": CLEAN.replace(",Zürich", ', "Zürich"'),
    "pandas index": indexed("," + HEADER, range(4)),
    "R row names": indexed(HEADER, ['"1"', '"2"', '"3"', '"4"']),
    "gzip": gzip.compress(CLEAN.encode("cp1252")),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_layout_gives_the_clean_table(saved, layout):
    assert_frame_equal(read_table(saved(LAYOUTS[layout])).reset_index(drop=True), EXPECTED)


def test_encoding_is_found_far_into_a_file(saved):
    text = "a,b\n" + "1,x\n" * 40_000 + "2,é\n"
    assert read_cells(saved(text.encode("cp1252"))).b.iloc[-1] == "é"


@pytest.mark.parametrize(("last", "value"), [("2,5", 2.5), ("1.234", 1234), ("(3)", -3)])
def test_measurements_may_change_form_far_into_a_file(saved, last, value):
    table = read_table(saved("a;b;c\n" + "0,5;1,25;1.234\n" * 200 + f"0,5;{last};5\n"))
    assert table.iloc[[0, -1]].to_numpy().tolist() == [[0.5, 1.25, 1234], [0.5, value, 5]]
    table.iloc[0, 1] = 9  # Arrow's own memory would be read-only


def test_names_are_made_distinct_as_pandas_does(saved):
    path = saved("a,a,,b,a\n1,2,3,4,5\n6,7,8,9,10\n")
    assert list(read_table(path)) == list(pd.read_csv(path))


def test_a_header_with_empty_names_is_not_taken_for_a_title(saved):
    assert read_cells(saved("a,,c\nx,y,z\nu,v,w\n")).shape == (2, 3)


@pytest.mark.parametrize(
    ("text", "n_rows"),
    [("x\n1\n\n3\n\n", 4), ('x\n""\n2\n', 2), ("x,y\n,\n1,2\n,\n", 3), ("x,y\n", 0)],
)
def test_a_row_of_gaps_is_a_row(saved, text, n_rows):
    assert len(read_table(saved(text))) == n_rows


def test_one_column_of_decimal_commas(saved):
    assert read_table(saved("x\n1,5\n2,25\n")).x.tolist() == [1.5, 2.25]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('a,b\n1,"x\ny"\n\n2\n3,z\n', "Line 5 has 1 cell"),
        ("a,b\n1,2\n3,4,5\n6,7\n", "Line 3 has 3 cell"),
        ('a,b\n1,x\n2,"y\n3,z\n', "quote on line 3"),
        ("", "empty"),
        ("1.5,2.5,a\n3.5,4.5,b\n", "row of column names"),
        ("id,weight,height\n,kg,cm\n1,70,180\n2,80,170\n", "units"),
        ("id,n\na,1\nb,2\nTotal,3\n", "last row"),
        ('{"a": 1, "b": 2}', "not a CSV"),
        pytest.param(gzip.compress(CLEAN.encode())[:-12], "damaged", id="cut gzip"),
        ("a,b\n1,2\n".encode("utf-16-le"), "without a byte order mark"),
        (b"PAR1 and no more", "damaged"),
    ],
)
def test_fault_is_named(saved, content, message):
    with pytest.raises(MissfitError, match=message):
        read_table(saved(content))


def test_new_rows_may_end_in_a_level_called_total_but_not_in_their_sum(saved):
    rows = "knee;dose\npartial;1,5\npartial;2\n"
    assert len(next(read_chunks(saved(rows + "Total;3\n")))) == 3
    with pytest.raises(MissfitError, match="last row"):
        next(read_chunks(saved(rows + "Total;3,5\n")))


def test_totals_are_found_after_a_gap_that_the_user_names(saved):
    path = saved("ward,id,n\n1,a,1\n2,b,2\n-999,Total,3\n")
    with pytest.raises(MissfitError, match="last row"):
        read_table(path, gaps=[-999])
    with pytest.raises(MissfitError, match="last row"):
        next(read_chunks(path, ReadOptions(gaps=[-999])))


def test_missing_file_and_folder(tmp_path):
    with pytest.raises(MissfitError, match="No such file"):
        read_table(tmp_path / "none.csv")
    with pytest.raises(MissfitError, match="folder"):
        read_table(tmp_path)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_chunks_add_up_when_the_careful_reader_takes_over(saved, monkeypatch, encoding):
    monkeypatch.setattr(delimited, "BLOCK_BYTES", 2000)
    cells = pd.DataFrame({"a": range(9000), "b": "é"}).astype(str)
    cells.loc[7000, "b"] = "two\nlines"
    text = cells.to_csv(index=False, lineterminator="\r\n").replace("\r\n5,", "\r\n\r\n5,")
    chunks = list(read_chunks(saved(text.encode(encoding)), most_cells=3000))
    assert len(chunks) > 2
    assert_frame_equal(pd.concat(chunks), cells)


def test_parquet_keeps_types_and_long_ids(tmp_path):
    table = EXPECTED.assign(id=pd.array([2**62 + 1, None, 3, 4]))
    table.set_axis([7, 5, 6, 1]).to_parquet(tmp_path / "t.parquet")
    assert_frame_equal(read_table(tmp_path / "t.parquet"), table.set_axis([7, 5, 6, 1]))
    assert [len(part) for part in read_chunks(tmp_path / "t.parquet", most_cells=10)] == [2, 2]


def workbook(path, **sheets):
    with xlsxwriter.Workbook(path, {"default_date_format": "dd/mm/yyyy"}) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for at, row in enumerate(rows):
                sheet.write_row(at + 1, 1, row)
    return path


SHEET = [
    ["Ward report"],
    [],
    ["code", "dose", "seen"],
    ["007", 1.234, date(2020, 2, 1)],
    ["010", "#N/A", None],
    ["007", "2,5", date(2020, 3, 1)],
]


def test_workbook_keeps_text_numbers_and_dates(tmp_path):
    table = read_table(workbook(tmp_path / "t.xlsx", notes=[["Read"], ["me"]], data=SHEET))
    expected = {
        "code": pd.Categorical(["007", "010", "007"]),
        "dose": [1.234, None, 2.5],
        "seen": pd.to_datetime(["2020-02-01", None, "2020-03-01"]),
    }
    assert_frame_equal(table, pd.DataFrame(expected))


def test_a_choice_of_sheets_is_left_to_the_user(tmp_path):
    path = workbook(tmp_path / "t.xlsx", first=SHEET, second=[["a", "b"], [1, 2]])
    with pytest.raises(MissfitError, match=r"'first', 'second'.*--sheet"):
        read_table(path)
    assert list(read_table(path, sheet="second")) == list(read_table(path, sheet=2)) == ["a", "b"]
    with pytest.raises(MissfitError, match="Did you mean 'second'"):
        read_cells(path, ReadOptions(sheet="secnd"))


ARFF = """% a comment
@relation visits
@attribute 'the grade' {1, 2, 10}
@attribute n integer
@attribute seen date "yyyy-MM-dd"
@attribute note string
@data
2,1.5,2020-01-02,'a, b'
?,?,?,?
{0 10, 2 2020-01-03, 3 c}
"""


def test_arff_keeps_its_declared_kinds(saved):
    expected = {
        "the grade": pd.Categorical(["2", None, "10"]),
        "n": [1.5, None, 0],
        "seen": pd.to_datetime(["2020-01-02", None, "2020-01-03"]),
        "note": pd.Categorical(["a, b", None, "c"]),
    }
    assert_frame_equal(read_table(saved(ARFF, ".arff")), pd.DataFrame(expected))
    with pytest.raises(MissfitError, match="Line 9"):
        read_table(saved(ARFF.replace("?,?,?,?", "1,2%n"), ".arff"))
