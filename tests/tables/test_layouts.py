"""Files as people save them give the clean file's table, or a message that names the cause."""

import gzip
import re

import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from missfit import MissfitError
from missfit.tables import ReadOptions, read_cells, read_chunks, read_table
from missfit.tables.files import delimited
from missfit.tables.frames import TEXT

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
    "aligned": 'größe city   n\n  1.5 Zürich 1\n    ? Genève 2 \n 2.25 ?\t3\n  4.5 "Zürich" 4\n',
    "gzip": gzip.compress(CLEAN.encode("cp1252")),
}


@pytest.mark.filterwarnings("ignore:.*not UTF-8")
@pytest.mark.parametrize("layout", LAYOUTS)
def test_layout_gives_the_clean_table(saved, layout):
    assert_frame_equal(read_table(saved(LAYOUTS[layout])).reset_index(drop=True), EXPECTED)


def test_encoding_is_found_far_into_a_file(saved):
    text = "a,b\n" + "1,x\n" * 40_000 + "2,é\n"
    with pytest.warns(UserWarning, match="cp1252.*'é'"):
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
    [("x\n1\n\n3\n\n", 4), ('x\n""\n2\n', 2), ("x,y\n,\n1,2\nNA,NA\n", 3), ("x,y\n", 0)],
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
        ("1.5,2.5,a\n3.5,4.5,b\n", "--no-header"),
        ("a,b,c\nx,1,2\ny,3,4\nz,5\n", "Line 4 has 2 cell"),
        ("a,b\nx,1\nsee below\ny,3\n", "Line 3 has 1 cell"),
        ("<html><table>", "not a CSV"),
        pytest.param(gzip.compress(CLEAN.encode())[:-12], "damaged", id="cut gzip"),
        ("a,b\n1,2\n".encode("utf-16-le"), "without a byte order mark"),
        (b"PAR1 and no more", "damaged"),
    ],
)
def test_fault_is_named(saved, content, message):
    with pytest.raises(MissfitError, match=message):
        read_table(saved(content))


@pytest.mark.parametrize(
    "text",
    [
        "7000,9,8,4\n7013,4,2,2\n7026,9,?,2\n7039,7,8,4\n",
        "red,y,?,n\nblue,n,n,y\nblue,y,y,n\nred,?,n,y\n",
        "p0,?,27.5,M\np1,31,26.5,F\np2,34,29.6,M\np3,41,27.4,F\n",
        "5.1 3.5 1.4 a\n4.9 3.0 1.4 b\n4.7 3.2 1.3 a\n4.6 3.1 1.5 b\n",
    ],
)
def test_a_missing_header_is_refused_until_the_user_settles_it(saved, text):
    with pytest.raises(MissfitError, match=r"--no-header.*--header"):
        read_table(saved(text))
    cells = read_cells(saved(text), ReadOptions(header=False))
    assert list(cells) == ["column_1", "column_2", "column_3", "column_4"]
    assert cells.to_numpy().tolist() == [re.split("[, ]", line) for line in text.splitlines()]
    assert len(read_cells(saved(text), ReadOptions(header=True))) == 3


@pytest.mark.parametrize(
    "text",
    [
        "land,2010,2015,2019\na,2011,2040,1990\nb,1980,2002,2100\n",
        "0,1,2\n1,0,2\n0,2,1\n",
        "400.5,410.1,420.2,430.9,440.3\n0.1,0.5,0.2,0.3,0.1\n0.2,0.4,0.1,0.3,0.2\n",
        "smoker,town\nsmoker,Bonn\nnever,Kiel\n",
        "Apple,Pear\nApple,\nApple,Pear\n",
        "full name\nAnn Lee\nBo Wu\n",
        "body weight\n70 kg\n81 kg\n",
    ],
)
def test_names_that_look_like_values_are_names(saved, text):
    assert list(read_cells(saved(text))) == text.splitlines()[0].split(",")


@pytest.mark.parametrize(
    ("header", "second"),
    [
        ("id,Weight,,Height,\n,2019,2020,2019,2020", "2020"),
        (",Weight,,Height,\nid,2019,after,2019,after", "after"),
        ("id,Weight,Weight,Height,Height\n,2019,after,2019,after", "after"),
    ],
)
def test_a_header_in_two_rows_gives_joined_names(saved, header, second):
    table = read_table(saved(header + "\n1,60,61,160,161\n2,70,72,171,170\n"))
    assert list(table) == [
        "id",
        "Weight 2019",
        f"Weight {second}",
        "Height 2019",
        f"Height {second}",
    ]
    assert table["Height 2019"].tolist() == [160, 171]


@pytest.mark.parametrize(
    ("encoding", "word"),
    [("gbk", "北京"), ("shift_jis", "東京、"), ("cp1250", "Łódź"), ("cp1251", "Москва")],
)
def test_another_encoding_is_said_and_can_be_named(saved, encoding, word):
    path = saved(f"n,town\n1,{word}\n2,{word}\n".encode(encoding))
    with pytest.warns(UserWarning, match="not UTF-8.*--encoding") as caught:
        garbled = read_cells(path).town[0]
    assert repr(garbled) in str(caught[0].message)
    assert read_table(path, encoding=encoding).town.tolist() == [word, word]
    with pytest.raises(MissfitError, match="--encoding"):
        read_table(path, encoding="utf-8")
    with pytest.raises(MissfitError, match="Unknown encoding"):
        read_table(path, encoding="base64")


def test_missing_file_and_folder(tmp_path):
    with pytest.raises(MissfitError, match="No such file"):
        read_table(tmp_path / "none.csv")
    with pytest.raises(MissfitError, match="folder"):
        read_table(tmp_path)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_chunks_add_up_when_the_careful_reader_takes_over(saved, monkeypatch, encoding):
    monkeypatch.setattr(delimited, "BLOCK_BYTES", 2000)
    cells = pd.DataFrame({"a": range(9000), "b": "é"}).astype(TEXT)
    cells.loc[7000, "b"] = "two\nlines"
    text = cells.to_csv(index=False, lineterminator="\r\n").replace("\r\n5,", "\r\n\r\n5,")
    chunks = list(read_chunks(saved(text.encode(encoding)), most_cells=3000))
    assert len(chunks) > 2
    assert_frame_equal(pd.concat(chunks), cells)
