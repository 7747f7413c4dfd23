"""Gaps, numbers and dates as people write them."""

import numpy as np
import pandas as pd
import pytest
from numpy import nan
from numpy.testing import assert_array_equal

from missfit import MissfitError
from missfit.tables import ReadOptions, Schema, read_table


def read(cells, **options):
    table = pd.DataFrame({"x": cells})
    schema = Schema.infer(table, ReadOptions(**options))
    return schema.columns[0], schema.encode(table)[:, 0]


@pytest.mark.parametrize("gap", ["", " ", "NA", "N/A", "#N/A", "#DIV/0!", "NaN", "null", "?", "."])
def test_gap_in_any_column(gap):
    assert_array_equal(read(["1", gap, "2.5"])[1], [1, nan, 2.5])
    assert_array_equal(read(["a", gap, "b"])[1], [0, nan, 1])
    assert_array_equal(read(["1970-01-02", gap])[1], [1, nan])


@pytest.mark.parametrize("word", ["-", "None", "Unknown", "Na"])
def test_gap_only_among_numbers(word):
    assert_array_equal(read(["1", word, "2.5"])[1], [1, nan, 2.5])
    assert word in read(["Light", word, "+"])[0].levels


def test_none_among_numbers_is_noted():
    assert "'None' is a gap" in read(["1", "None", "2"])[0].notes[0]


def test_spellings_of_one_level_are_merged():
    assert read(["a b", " a b", "a\u00a0b", "a b", "é", "e\u0301", "é"])[0].levels == ("a b", "é")


def test_case_tells_codes_apart_but_not_words():
    column, codes = read(["Male", "male", "MALE", "Male", "no", "No", "no", "Aabb", "aabb"])
    assert column.levels == ("Aabb", "Male", "aabb", "no")
    assert codes.tolist() == [1, 1, 1, 1, 3, 3, 3, 0, 2]


def test_na_is_a_level_among_places_or_on_request():
    assert read(["US", "NA", "ZA", ""])[0].levels == ("NA", "US", "ZA")
    assert read(["NY", "NA", "TX", "CA"])[0].levels == ("CA", "NY", "TX")
    assert read(["a", "NA"], not_gaps=["NA"])[0].levels == ("NA", "a")


@pytest.mark.parametrize(
    "cells", [("007", "12"), ("1234567890123456788", "1234567890123456789"), ("3G", "4G", "5G")]
)
def test_codes_keep_every_character(cells):
    assert read(cells)[0].levels == cells


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["1,234.5", "1,234", "12"], [1234.5, 1234, 12]),
        (["1.234,5", "1.234", "0,125"], [1234.5, 1234, 0.125]),
        (["1\u00a0234,5", "1'000"], [1234.5, 1000]),
        (["1,234,567", "1,234", "12,34,567"], [1234567, 1234, 1234567]),
        (["1.5", "2,5"], [1.5, 2.5]),
        (["1.234", "5.678"], [1.234, 5.678]),
        (["(12)", "−3", "4-", "+5", "1E+3", "１２"], [-12, -3, -4, 5, 1000, 12]),
        (["$1,200.50", "-$3", "4 €"], [1200.5, -3, 4]),
        (["12.5%", "3 %"], [12.5, 3]),
        (["70 kg", "81.5 kg"], [70, 81.5]),
        (["inf", "-Infinity", "1e300", "1e999", "2"], [nan, nan, nan, nan, 2]),
    ],
)
def test_number_forms(cells, values):
    column, found = read(cells)
    assert column.kind == "number"
    assert_array_equal(found, values)


def test_an_ambiguous_number_names_its_flag(saved):
    with pytest.raises(MissfitError, match=r"'x' has '1,234'.*--decimal"):
        read(["1,234", "12"])
    assert_array_equal(read(["1,234", "12"], decimal=".")[1], [1234, 12])
    assert_array_equal(read(["1,234", "1.234"], decimal=",")[1], [1.234, 1234])
    with pytest.raises(MissfitError, match="--decimal"):
        read_table(saved("x;y\n1.234;a\n12;b\n"))
    assert read_table(saved("x;y\n1.234;0,5\n12;1\n")).x.tolist() == [1234, 12]
    assert read_table(saved('x,y\n"1,234",0.5\n12,1\n')).x.tolist() == [1234, 12]


def test_stray_words_are_gaps_and_are_named():
    with pytest.warns(UserWarning, match=r"'<5', 'n\.d\.'"):
        column, values = read([*map(str, range(5, 50)), "<5", "n.d."])
    assert_array_equal(values, [*range(5, 50), nan, nan])
    assert "'<5'" in column.notes[0]


def test_a_word_among_few_numbers_is_a_level():
    column, _ = read(["1", "2", "3", "more"] * 5)
    assert column.levels == ("1", "2", "3", "more")
    assert "--number" in column.notes[0]
    assert_array_equal(read(["1", "more"], numbers=["x"])[1], [1, nan])


def test_a_sentinel_is_named_and_set_by_option():
    column, values = read(["35", "-999", "60.5"])
    assert values[1] == -999
    assert "--gap=-999" in column.notes[0]
    for cells in (["35", "-999.0"], [35, -999]):
        assert_array_equal(read(cells, gaps=[-999])[1], [35, nan])
        assert_array_equal(read(cells, gaps=["x=-999"])[1], [35, nan])
        assert_array_equal(read(cells, gaps=["y=-999"])[1], [35, -999])
    assert not read(["20", "99", "85"])[0].notes


@pytest.mark.parametrize(
    "text",
    [
        *("2020-03-14", "2020/3/14", "14/03/2020", "3/14/2020", "14.03.20", "14 Mar 2020"),
        *("14-Mar-20", "14MAR2020", "March 14, 2020", "3/14/2020 12:00 AM", "2020-03-14T00:00Z"),
        *("2020-03-14 05:30:00+05:30", "13/03/2020 20:30 -0330"),
    ],
)
def test_date_forms(text):
    column, days = read([text, ""])
    assert column.kind == "date"
    assert_array_equal(days, [np.datetime64("2020-03-14").astype(int), nan])


def test_an_ambiguous_date_names_its_flag():
    with pytest.raises(MissfitError, match=r"'x'.*'01/02/1970'.*--date-order"):
        read(["01/02/1970"])
    with pytest.raises(MissfitError, match="--date-order"):
        read(["13/02/1970", "02/13/1970"])
    assert read(["01/02/1970"], date_order="dmy")[1] == 31
    assert read(["01/02/1970"], date_order="mdy")[1] == 1
    assert read(["01.02.1970"])[1] == 31
    assert read(["01/02/1970", "13/02/1970"])[1][0] == 31


def test_an_option_for_an_unknown_column_is_refused(saved):
    with pytest.raises(MissfitError, match="Did you mean 'ward'"):
        read_table(saved("ward\n1\n"), categories="wrd")
