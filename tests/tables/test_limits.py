import gzip
import os
import zipfile

import numpy as np
import pandas as pd
import pytest
import xlsxwriter

from benchmarks import mutated_tables
from missfit import MissfitError
from missfit.tables import limits, read_table
from missfit.tables.files import source


def refused(path, message):
    with pytest.raises(MissfitError, match=message):
        read_table(path)


def test_file_size(saved):
    path = saved("a,b\n")
    os.truncate(path, limits.MOST_FILE_BYTES + 1)
    refused(path, "Too many bytes")


@pytest.mark.parametrize("members", [1, 10])
def test_unpacked_size(saved, monkeypatch, members):
    monkeypatch.setattr(source, "MOST_UNPACKED_BYTES", 30_000)
    refused(saved(gzip.compress(b"1,2\n" * (10_000 // members)) * members), "unpacked")


def test_line_and_cell_length(saved):
    refused(saved("x" * 2 * limits.MOST_LINE_BYTES), "bytes in a line")
    rows = "a,b\n" + "1,x\n" * 200
    longest = "y" * limits.MOST_CELL_CHARACTERS
    assert len(read_table(saved(f"{rows}2,{longest}\n"))) == 201
    refused(saved(f"{rows}2,{longest}y\n"), "line 202 is past the limit")


def test_columns(saved):
    refused(saved(",".join(f"c{at}" for at in range(limits.MOST_COLUMNS + 1))), "Too many columns")


def test_a_sheet_with_one_far_cell(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "t.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write("A1", "a")
        sheet.write("XFD1048576", 1)
    refused(tmp_path / "t.xlsx", "cells in a sheet")


def test_a_zip_that_is_no_workbook(tmp_path):
    with zipfile.ZipFile(tmp_path / "t.zip", "w") as archive:
        archive.writestr("t.csv", "a\n1\n")
    refused(tmp_path / "t.zip", "Unpack")


def test_parquet_cells(tmp_path, monkeypatch):
    monkeypatch.setattr("missfit.tables.files.typed.MOST_CELLS", 99)
    pd.DataFrame(np.zeros((50, 2)), columns=["a", "b"]).to_parquet(tmp_path / "t.parquet")
    refused(tmp_path / "t.parquet", "Too many cells")


def test_sparse_arff_cells(saved):
    header = "".join(f"@attribute a{at} real\n" for at in range(1000))
    refused(saved(f"@relation r\n{header}@data\n" + "{}\n" * 30_000, ".arff"), "Too many cells")


def test_mutated_tables_give_a_result_or_a_clear_error(tmp_path):
    counts, faults, _ = mutated_tables.run(range(200), tmp_path)
    assert faults == []
    assert {outcome for _, outcome in counts} == {"result", "clear error"}
