import re
import zipfile
from datetime import date, time

import pandas as pd
import pyarrow.parquet as pq
import pytest
import xlsxwriter
from pandas.testing import assert_frame_equal
from python_calamine import load_workbook

from missfit import MissfitError
from missfit.tables import (
    ReadOptions,
    read_cells,
    read_chunks,
    read_table,
    write_filled,
    write_table,
)

TEXT = ';code;dose;note;note\n0;007;1,50;=1+1;"a;b"\n1;1234567890123456789;NA; é ;"two\nlines"\n'


def test_cells_go_back_as_they_came(saved, tmp_path, capsys):
    write_table(read_cells(saved(TEXT)), tmp_path / "out.csv")
    assert (tmp_path / "out.csv").read_bytes() == TEXT.encode()
    write_table(read_chunks(saved(TEXT)))
    assert capsys.readouterr().out == TEXT


@pytest.mark.parametrize("ending", ["csv", "tsv", "csv.gz", "parquet", "xlsx"])
def test_every_format_reads_back_equal(saved, tmp_path, ending):
    source, out = saved(TEXT), tmp_path / f"out.{ending}"
    write_table(read_cells(source), out)
    assert_frame_equal(read_table(out), read_table(source))
    typed = read_table(saved("n,x,day,flag\n1,0.1,2020-01-02 03:04,TRUE\n2,,,FALSE\n"))
    write_table([typed[:1], typed[1:]], out)
    assert_frame_equal(read_table(out), typed)


def test_a_workbook_gets_no_formula(saved, tmp_path):
    write_table(read_cells(saved(TEXT)), tmp_path / "out.xlsx")
    with zipfile.ZipFile(tmp_path / "out.xlsx") as archive:
        assert b"<f>" not in archive.read("xl/worksheets/sheet1.xml")
        assert b"=1+1" in archive.read("xl/sharedStrings.xml")


def test_plain_numbers_are_numbers_in_a_typed_format(saved, tmp_path):
    write_table(read_cells(saved("a,b\n1.5,007\n,1\n")), tmp_path / "out.parquet")
    written = pq.read_table(tmp_path / "out.parquet")
    assert written.to_pydict() == {"a": [1.5, None], "b": ["007", "1"]}


def test_a_failed_write_leaves_the_old_file(saved):
    def chunks():
        yield pd.DataFrame({"a": [1]})
        raise OSError(28, "No space left on device")

    path = saved("old")
    with pytest.raises(MissfitError, match="No space"):
        write_table(chunks(), path)
    assert [file.read_text() for file in path.parent.iterdir()] == ["old"]


def test_a_sheet_never_cuts_a_cell_short(tmp_path):
    with pytest.raises(MissfitError, match="32,767"):
        write_table(pd.DataFrame({"a": ["x" * 40_000]}), tmp_path / "out.xlsx")


@pytest.mark.filterwarnings("ignore:.*not UTF-8")
@pytest.mark.parametrize(
    ("text", "encoding", "options"),
    [
        ("n,town\r\n1,東京、\r\n2,?\r\n", "shift_jis", {}),
        ("n,town\n1,北京\n2,?\n", "gbk", {"encoding": "gbk"}),
        ("n;town\n1;Zürich\n2;?\n", "utf-8-sig", {}),
        ("n\ttown\n1\tZürich\n2\t?\n", "utf-16", {}),
        ("n m town\n1 5 Bonn\n2 6 ?\n", "ascii", {}),
        ("1,Bonn\n2,?\n", "ascii", {"header": False}),
        ("x,,y,\na,b,a,b\n1,2,3,4\n5,6,7,?\n", "ascii", {}),
    ],
)
def test_a_filled_file_keeps_its_other_bytes(saved, capsysbinary, text, encoding, options):
    cells = read_cells(saved(text.encode(encoding)), ReadOptions(**options))
    filled = cells.copy()
    filled.iloc[1, -1] = cells.iloc[0, -1]
    write_filled(cells, filled)
    fill = re.split("[,;\t ]", text.splitlines()[-2])[-1]
    assert capsysbinary.readouterr().out == text.replace("?", fill).encode(encoding)


@pytest.mark.parametrize("is_1904", [False, True])
def test_in_a_workbook_only_the_gaps_change(tmp_path, is_1904):
    source, out = tmp_path / "t.xlsx", tmp_path / "out.xlsx"
    with xlsxwriter.Workbook(source, {"date_1904": is_1904}) as book:
        book.add_worksheet("Notes").write("A1", "Rates are yearly")
        sheet = book.add_worksheet("Data")
        formats = [book.add_format({"num_format": f}) for f in ("0%", "d/m/yy", "hh:mm", "@")]
        sheet.write("B1", "Report")
        sheet.write_row("B2", ["rate", "day", "clock", "ward", "twice"])
        sheet.write_row("B3", ["share", "date"])
        for row in (3, 5, 6):
            values = [0.07 * row, date(2021, 1, row), time(row, 15), "a"]
            for column, (value, form) in enumerate(zip(values, formats, strict=True), 1):
                sheet.write(row, column, value, form)
            sheet.write_formula(row, 5, f"=B{row + 1}*2", None, "#N/A" if row == 6 else row)
    with pytest.warns(UserWarning, match="--keep-rows|#DIV/0!"):
        cells = read_cells(source)
    filled = cells.copy()
    filled.iloc[1] = [0.3, pd.Timestamp("2021-01-04"), time(4, 30), "=1<2 & é", 4]
    filled.iloc[3, -1] = 6
    with pytest.warns(UserWarning, match="1 gap.*formulas"):
        write_filled(cells, filled, out)

    def values(path):
        return load_workbook(path).get_sheet_by_name("Data", load_merged_cells=False).to_python()

    expected = values(source)
    expected[4] = [0.3, date(2021, 1, 4), time(4, 30), "=1<2 & é", 4]
    assert values(out) == expected
    with zipfile.ZipFile(source) as old, zipfile.ZipFile(out) as new:
        (part,) = (name for name in old.namelist() if old.read(name) != new.read(name))
        assert re.sub(rb'<row r="5">.*?</row>', b"", new.read(part)).count(b"<f>") == 3
        assert b'<c r="B5" s="1">' in new.read(part)
