"""Gaps, numbers and dates as people write them."""

import numpy as np
import pandas as pd
import pytest
from numpy import nan
from numpy.testing import assert_array_equal

from missfit import MissfitError
from missfit.tables import ReadOptions, Schema, read_table
from missfit.tables.gaps import gap_codes


def read(cells, **options):
    table = pd.DataFrame({"x": cells})
    schema = Schema.infer(table, ReadOptions(**options))
    return schema.columns[0], schema.encode(table)[:, 0]


@pytest.mark.parametrize("gap", ["", " ", "NA", "N/A", "#N/A", "#DIV/0!", "NaN", "null", "?", "."])
def test_gap_in_any_column(gap):
    assert_array_equal(read(["1", gap, "2.5"])[1], [1, nan, 2.5])
    assert_array_equal(read(["a", gap, "b"])[1], [0, nan, 1])
    assert_array_equal(read(["1970-01-02", gap])[1], [1, nan])


@pytest.mark.parametrize("word", ["-", ":", "None", "Unknown", "Na"])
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
    assert read(["EU", "NA", "ROW"])[0].levels == ("EU", "NA", "ROW")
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
        (["CHF 470.4", "CHF 1'856.41"], [470.4, 1856.41]),
        (["$1,000", "$39,360"], [1000, 39360]),
        (["0", "07", "1", "2", "37"], [0, 7, 1, 2, 37]),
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
    with pytest.raises(MissfitError, match="--decimal"):
        read(["500", "1.137", "503", "2.370"])
    assert_array_equal(read(["1,234", "12"], decimal=".")[1], [1234, 12])
    assert_array_equal(read(["1,234", "1.234"], decimal=",")[1], [1.234, 1234])
    with pytest.raises(MissfitError, match="--decimal"):
        read_table(saved("x;y\n1.234;a\n12;b\n"))
    assert read_table(saved("x;y\n1.234;0,5\n12;1\n")).x.tolist() == [1234, 12]
    assert read_table(saved('x,y\n"1,234",0.5\n12,1\n')).x.tolist() == [1234, 12]


def test_stray_words_are_gaps_and_are_named():
    with pytest.warns(UserWarning, match=r"\('n\.d\.'\)"):
        column, values = read([*map(str, range(5, 50)), "<5", "n.d."])
    assert_array_equal(values, [*range(5, 50), 5, nan])
    assert "'n.d.'" in column.notes[0]


def test_bounds_are_numbers_among_measurements_and_levels_among_ranges():
    table = pd.DataFrame({"x": [*map(str, range(60, 90)), "<60", ">= 90"]})
    schema = Schema.infer(table)
    assert schema.encode(table)[-2:, 0].tolist() == [60, 90]
    assert schema.encode(pd.DataFrame({"x": ["≤15"]})) == 15
    assert read(["<=50K", ">50K"])[0].kind == read(["<5", "5", ">5"])[0].kind == "category"


def test_a_unit_that_is_typed_now_and_then_is_read_and_never_converted():
    with pytest.warns(UserWarning, match="160 lb"):
        values = read([*map(str, range(60, 80)), "70 kg", "81kg", "65 kg", "160 lb"])[1]
    assert_array_equal(values[-4:], [70, 81, 65, nan])


AROUND_26 = np.random.default_rng(0).normal(26, 3, 40).round(1).tolist()


@pytest.mark.parametrize(
    ("values", "codes"),
    [
        ([*AROUND_26, -999, -999, -998, 999.9, 999.9], (-999, -998, 999.9)),
        ([*AROUND_26, -9, -9], (-9,)),
        ([*range(-10, 30), -200, -200], (-200,)),
        ([*range(0, 42_000, 500), 99_999, 99_999], (99_999,)),
        ([1, 2, 3, 4, 5, 98, 99, 99], (98, 99)),
        ([*AROUND_26, 9999], (9999,)),
        ([*AROUND_26, 99], ()),
        ([*AROUND_26, 500, 500], ()),
        ([*range(18, 96), 99, 99], ()),
        ([*range(-1, 9), -1, -2, -2], ()),
        ([-1, 0, 1] * 9, ()),
        ([49, 99, 149, 199, 299, 399, 999, 999], ()),
    ],
)
def test_codes_for_gaps_repeat_lie_far_off_and_look_like_codes(values, codes):
    assert gap_codes(np.array([*values, nan])) == codes


def test_an_open_end_is_a_code_and_new_years_day_is_not():
    days = read(["2021-01-01", "2021-01-01", "2021-03-04", "2022-05-06", *["9999-12-31"] * 2])[1]
    assert gap_codes(days, are_days=True) == (days[-1],)


def test_a_word_among_few_numbers_is_a_level():
    column, _ = read(["1", "2", "3", "more"] * 5)
    assert column.levels == ("1", "2", "3", "more")
    assert "--number" in column.notes[0]
    assert_array_equal(read(["1", "more"], numbers=["x"])[1], [1, nan])


def test_versions_are_told_apart_by_closing_zeros():
    assert read(["1.1", "1.10", "1.2"] * 2)[0].levels == ("1.1", "1.10", "1.2")
    assert read(["1.1", "1.10", "1.05"] * 2)[0].kind == "number"


def test_a_number_is_made_a_gap_by_option():
    for cells in (["35", "-999.0"], [35, -999]):
        assert_array_equal(read(cells, gaps=[-999])[1], [35, nan])
        assert_array_equal(read(cells, gaps=["x=-999"])[1], [35, nan])
        assert_array_equal(read(cells, gaps=["y=-999"])[1], [35, -999])


@pytest.mark.parametrize(
    "text",
    [
        *("2020-03-14", "2020/3/14", "14/03/2020", "3/14/2020", "14.03.20", "14 Mar 2020"),
        *("14-Mar-20", "14MAR2020", "March 14, 2020", "3/14/2020 12:00 AM", "2020-03-14T00:00Z"),
        *("2020-03-14 05:30:00+05:30", "13/03/2020 20:30 -0330", "14-Mär-2020", "14 marzo 2020"),
    ],
)
def test_date_forms(text):
    column, days = read([text, ""])
    assert column.kind == "date"
    assert_array_equal(days, [np.datetime64("2020-03-14").astype(int), nan])


@pytest.mark.parametrize(
    "text", ["2021-04", "4/2021", "2021 Apr", "April 2021", "2021Q2", "2021M04"]
)
def test_a_period_is_its_first_day(text):
    assert_array_equal(read([text])[1], read(["2021-04-01"])[1])


def test_many_times_of_day_are_hours_and_a_few_are_levels():
    times = [f"{hour}:30" for hour in range(24)]
    assert read([*times, "02:15:36"])[1][-3:].tolist() == [22.5, 23.5, 2.26]
    assert read(times[:3])[0].kind == "category"


def test_an_ambiguous_date_names_its_flag():
    with pytest.raises(MissfitError, match=r"'x'.*'01/02/1970'.*--date-order"):
        read(["01/02/1970"])
    with pytest.raises(MissfitError, match="--date-order"):
        read(["13/02/1970", "02/13/1970"])
    assert read(["01/02/1970"], date_order="dmy")[1] == 31
    assert read(["01/02/1970"], date_order="mdy")[1] == 1
    assert read(["01.02.1970"])[1] == 31
    assert read(["01/02/1970", "13/02/1970"])[1][0] == 31


@pytest.mark.parametrize(
    ("cells", "years"),
    [
        (["13/01/45", "14/02/69", "15/03/93"], [1945, 1969, 1993]),
        (["13/01/98", "14/02/03"], [1998, 2003]),
        (["13/01/28", "14/02/41"], [2028, 2041]),
        (["98/01/13", "03/02/14"], [1998, 2003]),
        ([19990103, 20210116, 20221231], [1999, 2021, 2022]),
    ],
)
def test_years_are_found_and_one_row_is_read_as_in_its_column(cells, years):
    table = pd.DataFrame({"x": cells})
    schema = Schema.infer(table)
    days = np.concatenate([schema.encode(table[row : row + 1])[0] for row in table.index])
    assert pd.to_datetime(days, unit="D").year.tolist() == years


def test_dates_that_may_start_with_the_year_are_refused():
    days = pd.date_range("2021-01-03", periods=30, freq="13D")
    with pytest.raises(MissfitError, match="--date-order ymd"):
        read(days.strftime("%y/%m/%d"))
    assert_array_equal(read(days.strftime("%y/%m/%d"), date_order="ymd")[1], read(days)[1])
    assert_array_equal(read(days.strftime("%d/%m/%y"))[1], read(days)[1])


def test_an_option_for_an_unknown_column_is_refused(saved):
    with pytest.raises(MissfitError, match="Did you mean 'ward'"):
        read_table(saved("ward\n1\n"), categories="wrd")
