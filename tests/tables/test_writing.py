import zipfile

import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from missfit import MissfitError
from missfit.tables import read_cells, read_chunks, read_table, write_table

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
    expected = pd.DataFrame({"a": [1.5, None], "b": ["007", "1"]})
    assert_frame_equal(pd.read_parquet(tmp_path / "out.parquet"), expected)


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
