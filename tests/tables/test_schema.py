import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy import nan
from numpy.testing import assert_array_equal
from pandas.testing import assert_frame_equal
from scipy import sparse

from missfit import MissfitError
from missfit.tables import Schema, as_frame, read_cells, read_chunks, read_table

TEXT = (
    "dose,n,ward,smokes,seen,empty\n"
    "1.5,1,a,TRUE,1970-01-02,\n,2,b,FALSE,,\n2.5,,,,1970-02-01,\n4.5,4,a,TRUE,1970-03-01,\n"
)
MATRIX = np.array(
    [
        [1.5, 1, 0, 1, 1, nan],
        [nan, 2, 1, 0, nan, nan],
        [2.5, nan, nan, nan, 31, nan],
        [4.5, 4, 0, 1, 59, nan],
    ]
)


def by_pandas(path, **options):
    return pd.read_csv(path, parse_dates=["seen"], **options)


FORMS = {
    "cells": read_cells,
    "typed": read_table,
    "pandas": by_pandas,
    "object": lambda path: by_pandas(path).astype(object),
    "nullable": lambda path: by_pandas(path, dtype_backend="numpy_nullable"),
    "pyarrow": lambda path: pd.read_csv(path, engine="pyarrow", dtype_backend="pyarrow"),
    "polars": lambda path: pl.read_csv(path, try_parse_dates=True),
}


@pytest.mark.parametrize("fitted_on", FORMS)
def test_every_form_of_a_table_reads_alike_whole_or_by_row(saved, fitted_on):
    path = saved(TEXT)
    schema = Schema.infer(FORMS[fitted_on](path))
    assert schema.levels.tolist() == [0, 0, 2, 2, 0, 0]
    for form in FORMS.values():
        table = as_frame(form(path))
        assert_array_equal(schema.encode(pd.concat([table] * 3)), np.tile(MATRIX, (3, 1)))
        assert_array_equal(np.vstack([schema.encode(table[i : i + 1]) for i in range(4)]), MATRIX)


@pytest.mark.parametrize("form", FORMS)
def test_filling_changes_only_gaps(saved, form):
    table = as_frame(FORMS[form](saved(TEXT))).set_axis([9, 9, 7, 6])
    before, schema = table.copy(), Schema.infer(table).with_calendar()
    wanted = np.nan_to_num(schema.encode(table), nan=1)
    filled = schema.fill_gaps(table, wanted)
    assert_frame_equal(table, before)
    assert_array_equal(schema.encode(filled)[:, :6], wanted[:, :6])
    assert_frame_equal(filled.iloc[[0, 3], :5], table.iloc[[0, 3], :5])


def test_fills_are_written_like_their_column_and_words_stay(saved):
    text = "x;day\n1,5;13.01.1970\nlow;\nNA;14.01.1970\n2,5;\n3,5;\n"
    cells = read_cells(saved(text))
    filled = Schema.infer(cells).fill_gaps(cells, np.full((5, 2), 2.25))
    assert filled.x.tolist() == ["1,5", "low", "2,25", "2,5", "3,5"]
    assert filled.day[1] == "03.01.1970"


def test_levels_are_observed_sorted_and_found_in_any_spelling():
    table = pd.DataFrame({"x": pd.Categorical([10, 2, 10], categories=[10, 5, 2])})
    schema = Schema.infer(table)
    assert schema.columns[0].levels == (2, 10)
    assert schema == Schema.infer(table[::-1])
    codes = schema.encode(pd.DataFrame({"x": ["10.0", " 2", "02", "5", "NA"]}))
    assert_array_equal(codes[:, 0], [1, 0, 0, 2, nan])


@pytest.mark.parametrize("dtype", ["category", object, str, "boolean", "datetime64[us]"])
def test_an_empty_column_is_kept_and_takes_anything_later(dtype):
    table = pd.DataFrame({"x": pd.Series([None] * 20, dtype=dtype)})
    schema = Schema.infer(table)
    assert_array_equal(schema.encode(table), np.full((20, 1), nan))
    assert_array_equal(schema.encode(pd.DataFrame({"x": ["a"]})), [[nan]])
    assert schema.fill_gaps(table, np.zeros((20, 1))).notna().all(axis=None)


def test_case_tells_levels_apart_only_where_it_did_at_fit():
    schema = Schema.infer(pd.DataFrame({"x": ["AA", "aa", "male"]}))
    assert schema.encode(pd.DataFrame({"x": ["aa", "Aa", "Male"]}))[:, 0].tolist() == [1, 3, 2]


@pytest.mark.parametrize(
    ("fit", "new", "value"),
    [
        ("x,y\n2.5,a\n", "x;y\n1,5;a\n", 1.5),
        ("x,y\n2.5,a\n", "x;y\n1.234;0,5\n", 1234),
        ("x;y\n2,5;a\n", "x;y\n1,234;a\n", 1.234),
        ("x;y\n2,5;a\n", "x,y\n1.234,a\n", 1.234),
        ("x;y\n2,5;a\n1.234;a\n", "x;y\n1.234;a\n", 1234),
        ("x;y\n2,5;a\n1.234;a\n", "x,y\n1.234,a\n", 1.234),
        ("x,y\n13/01/1970,a\n", "x,y\n01/02/1970,a\n", 31),
        ("x,y\n13/01/1970,a\n", "x,y\n01/13/1970,a\n", 12),
        ("x,y\n2.5,a\n", "x;y\n1,234;a\n", "--decimal"),
        ("x,y\n2.5,a\n", "x;y\n1.234;a\n", "--decimal"),
        ("x,y\n1970-01-13,a\n", "x,y\n01/02/1970,a\n", "--date-order"),
        ("x,y\n13/01/1970,a\n", "x,y\n01/02/1970,01/13/1970\n", "--date-order"),
        ("x,y\n1970-01-13,a\n", "x,y\n43831,a\n", "held dates"),
        ("x,y\n2.5,a\n", "x,y\n12 lb,a\n", "held numbers"),
    ],
)
def test_another_dialect_is_read_right_or_named(saved, fit, new, value):
    schema, cells = Schema.infer(read_cells(saved(fit))).subset([0]), read_cells(saved(new))
    if isinstance(value, str):
        with pytest.raises(MissfitError, match=value):
            schema.encode(cells)
    else:
        assert schema.encode(cells) == value


def test_chunks_are_never_read_in_different_date_orders(saved):
    schema = Schema.infer(pd.DataFrame({"x": ["13/01/1970"]}))
    chunk = next(read_chunks(saved("x,y\n" + "01/13/1970,a\n" * 10), most_cells=10))
    with pytest.raises(MissfitError, match="--date-order"):
        schema.encode(chunk)


def test_options_of_read_table_reach_the_schema(saved):
    path = saved("x;y\n1,234;-999\n2;3\n")
    schema = Schema.infer(read_table(path, decimal=",", gaps=[-999]))
    assert_array_equal(schema.encode(read_cells(path)), [[1.234, nan], [2, 3]])


def test_columns_are_found_by_label():
    schema = Schema.infer(pd.DataFrame({"Age": [1.0], 7: [2.0], ("a", 1): [3.0]}))
    assert schema.labels == ("Age", 7, ("a", 1))
    table = pd.DataFrame({("a", 1): [3], "extra": [{}], "7": [2], "age ": [1]})
    assert schema.encode(table).tolist() == [[1, 2, 3]]
    with pytest.raises(MissfitError, match=r"lacks 2 required column\(s\): 'Age', 7"):
        schema.encode(table.iloc[:, :2])


def test_arrays_are_read_by_position():
    array = np.array([[1, np.inf, 3.0]])
    schema = Schema.infer(array).subset([2, 1])
    for table in (array, array.tolist(), pd.DataFrame(array, columns=list("abc"))):
        assert_array_equal(schema.encode(table), [[3, nan]])
    assert array[0, 1] == np.inf
    with pytest.raises(MissfitError, match="X has 2 features, but missfit is expecting 3"):
        schema.encode(array[:, :2])


def test_calendar_columns_match_pandas():
    stamps = pd.Series(pd.to_datetime(["1969-12-31 06:00", "2024-02-29 18:00", None]))
    schema = Schema.infer(stamps.to_frame("t")).with_calendar()
    assert schema.names == ("t", "t (month)", "t (weekday)", "t (hour)")
    assert schema.labels == ("t",)
    expected = np.column_stack([stamps.dt.month, stamps.dt.day_of_week, stamps.dt.hour])
    for table in (stamps.to_frame("t"), stamps.astype(str).to_frame("t")):
        assert_array_equal(schema.subset([1, 2, 3]).encode(table), expected)


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (np.ones(3), "Reshape your data"),
        (np.ones((2, 2), complex), "Complex data not supported"),
        (sparse.eye(2), "Sparse"),
        (np.ones((0, 2)), "0 sample"),
        (np.ones((2, 0)), "0 feature"),
        ([[1, 2], [3]], "one length"),
        (np.array([[{}, 1]]), "holds a dict"),
        (pd.DataFrame([[1, 2]], columns=["a", "a"]), "More than one column"),
        ("table.csv", "read_table"),
    ],
)
def test_what_is_not_a_table_is_refused(table, message):
    with pytest.raises(MissfitError, match=message):
        Schema.infer(table)


def test_importing_tables_loads_nothing_heavy():
    code = (
        "import sys, missfit.tables; sys.exit(bool({'sklearn', 'scipy', 'torch'} & {*sys.modules}))"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


def test_a_word_is_one_level_with_a_full_stop_or_in_wide_letters():
    table = pd.DataFrame({"x": ["North", "North", "North.", "Ｎｏｒｔｈ", "South"]})
    schema = Schema.infer(table)
    assert schema.columns[0].levels == ("North", "South")
    assert schema.encode(table)[:, 0].tolist() == [0, 0, 0, 0, 1]
