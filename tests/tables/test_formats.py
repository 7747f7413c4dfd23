"""Each format gives the table that it holds, with its own gaps and labels."""

import zipfile
from datetime import date, datetime

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pyreadstat
import pytest
import xlsxwriter
from pandas.testing import assert_frame_equal

from missfit import MissfitError
from missfit.tables import ReadOptions, read_cells, read_chunks, read_table
from missfit.tables.dates import days_of

PLAIN = pd.DataFrame(
    {"size": [1.5, None, 2.25, 4.5], "city": ["Bonn", "Kiel", None, "Bonn"], "n": [1, 2, 3, 4]}
)
EXPECTED = PLAIN.astype({"city": "category"})
WRITERS = {
    "json": lambda path: PLAIN.to_json(path, orient="records", indent=2),
    "jsonl.gz": lambda path: PLAIN.to_json(path, orient="records", lines=True),
    "txt": lambda path: PLAIN.to_json(path, orient="records"),
    "feather": PLAIN.to_feather,
    "dta": lambda path: PLAIN.to_stata(path, write_index=False, version=118),
    "sav": lambda path: pyreadstat.write_sav(PLAIN, path),
    "xpt": lambda path: pyreadstat.write_xport(PLAIN, path),
}


@pytest.mark.parametrize("ending", WRITERS)
def test_format_gives_the_table_and_is_refused_when_cut_short(tmp_path, ending):
    WRITERS[ending](path := tmp_path / f"t.{ending}")
    assert_frame_equal(read_table(path), EXPECTED, check_dtype=False)
    path.write_bytes(path.read_bytes()[:60])
    with pytest.raises(MissfitError, match="Cannot read"):
        read_table(path)


@pytest.mark.parametrize("text", ['{"a": [1, 2], "b": [3, 4]}', "[[1, 2]]", "[]", ""])
def test_json_of_another_shape_is_refused(saved, text):
    with pytest.raises(MissfitError, match="must be records"):
        read_table(saved(text, ".json"))


def test_spss_declares_gaps_and_labels(tmp_path):
    pyreadstat.write_sav(
        pd.DataFrame(
            {"sex": [1, 2, 9, 1, 2], "pain": [1, 2, 3, 4, 5], "age": [30, 97, 41, 52, 63]}
        ),
        tmp_path / "t.sav",
        variable_value_labels={"sex": {1: "m", 2: "f", 9: "refused"}, "pain": {1: "no", 5: "much"}},
        missing_ranges={"sex": [9], "age": [{"lo": 97, "hi": 99}]},
    )
    expected = {
        "sex": pd.Categorical(["m", "f", None, "m", "f"]),
        "pain": [1, 2, 3, 4, 5],
        "age": [30, None, 41, 52, 63],
    }
    assert_frame_equal(read_table(tmp_path / "t.sav"), pd.DataFrame(expected))


def test_int96_times_reach_an_open_end(tmp_path):
    ends = [datetime(2020, 1, 2), datetime(9999, 12, 31)]
    pq.write_table(
        pa.table({"end": ends}), tmp_path / "t.parquet", use_deprecated_int96_timestamps=True
    )
    assert read_cells(tmp_path / "t.parquet").end.tolist() == ends


@pytest.mark.parametrize("kind", [pa.date32(), pa.timestamp("us"), pa.timestamp("ms", "+00:00")])
@pytest.mark.parametrize("mapper", [None, pd.ArrowDtype])
def test_typed_dates_reach_an_open_end(kind, mapper):
    days = [18_000, None, 2_932_896]  # the last is 9999-12-31
    dates = pa.array(days, pa.date32()).cast(pa.timestamp("s")).cast(kind)
    np.testing.assert_array_equal(
        days_of(dates.to_pandas(types_mapper=mapper)), np.array(days, float)
    )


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
        "seen": pd.to_datetime(["2020-02-01", None, "2020-03-01"]).as_unit("us"),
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
        "seen": pd.to_datetime(["2020-01-02", None, "2020-01-03"]).as_unit("us"),
        "note": pd.Categorical(["a, b", None, "c"]),
    }
    assert_frame_equal(read_table(saved(ARFF, ".arff")), pd.DataFrame(expected))
    with pytest.raises(MissfitError, match="Line 9"):
        read_table(saved(ARFF.replace("?,?,?,?", "1,2%n"), ".arff"))


def test_arff_may_have_tabs_and_comments(saved):
    text = (
        "@relation\tr % visits\n@attribute\tdose\treal\t% in mg\n"
        "@attribute note {'5 % off',\t'a\\tb', 7%} % as typed\n@data % rows\n"
        "1.5\t'5 % off' % it's the first\n?,\t'a\\tb'\n2 \t, 7%\n"
    )
    cells = read_cells(saved(text, ".arff"))
    assert cells.note.tolist() == ["5 % off", "a\tb", "7%"]
    assert cells.dose.fillna(0).tolist() == [1.5, 0, 2]


def test_a_workbook_with_merged_cells_errors_and_a_header_in_two_rows(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "t.xlsx") as book:
        sheet = book.add_worksheet()
        spans = {"B2:B3": "site", "C2:D2": "Weight", "E2:F2": "Height", "B4:B5": "N", "B6:B7": "S"}
        for cells, text in spans.items():
            sheet.merge_range(cells, text)
        sheet.write_row("C3", [2019, 2020, 2019, 2020])
        for at in range(4):
            sheet.write_row(3 + at, 2, [60 + at, 62 + at, 160 + at, 161 + at])
        sheet.write_formula("C5", "=1/0", None, "#DIV/0!")
    with pytest.warns(UserWarning, match="1 cell.*error.*'Weight 2019'"):
        table = read_table(tmp_path / "t.xlsx")
    assert list(table) == ["site", "Weight 2019", "Weight 2020", "Height 2019", "Height 2020"]
    assert table.site.tolist() == ["N", "N", "S", "S"]
    assert table["Weight 2019"].fillna(0).tolist() == [60, 0, 62, 63]


def ods(path, rows):
    spaces = " ".join(
        f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"'
        for name in ("office", "table", "text")
    )
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest/>")
        archive.writestr(
            "content.xml",
            f"<office:document-content {spaces}><office:body><office:spreadsheet>"
            f'<table:table table:name="Data">{rows}</table:table>'
            "</office:spreadsheet></office:body></office:document-content>",
        )
    return path


def test_ods_with_merged_cells_and_with_too_many(tmp_path):
    def cell(value, more=""):
        kind = "string" if isinstance(value, str) else f'float" office:value="{value}'
        start = f'<table:table-cell office:value-type="{kind}" {more}>'
        return f"{start}<text:p>{value}</text:p></table:table-cell>"

    def row(*cells, more=""):
        return f"<table:table-row {more}>{''.join(cells)}</table:table-row>"

    rows = row(cell("site"), cell("n")) + row(cell("N", 'table:number-rows-spanned="2"'), cell(1.5))
    rows += row("<table:covered-table-cell/>", cell(2))
    table = read_table(ods(tmp_path / "t.ods", rows))
    assert table.to_dict("list") == {"site": ["N", "N"], "n": [1.5, 2]}
    rows += row(
        cell(1, 'table:number-columns-repeated="999"'), more='table:number-rows-repeated="99999"'
    )
    with pytest.raises(MissfitError, match="cells in a sheet"):
        read_table(ods(tmp_path / "t.ods", rows))
