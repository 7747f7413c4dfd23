import pandas as pd
import pytest

from missfit import MissfitError
from missfit.study.analysis.results import (
    COMPLETE_FILE,
    QUALITY_FILE,
    SELECTIONS,
    read_file,
    read_results,
)
from missfit.study.analysis.results import SCORES_FILE as LAYOUT

SCORES = """\
dataset,mechanism,percentage,imputer,indicators,selection,auc,imputer_size_bytes
007,native,0,MM,True,none,0.912,1200
007,native,0,MF,False,overall,1.000,34000
NA,mar,12.5,MM,True,overall,,1200
"""


def read(tmp_path, text, encoding="utf-8"):
    path = tmp_path / "scores.csv"
    path.write_text(text, encoding)
    return read_file(path, LAYOUT)


def test_names_stay_text_and_an_empty_score_is_absent(tmp_path):
    table = read(tmp_path, SCORES)
    assert list(table["dataset"]) == ["007", "007", "NA"]
    assert list(table["selection"]) == ["none", "overall", "overall"]
    assert list(table["indicators"]) == [True, False, True]
    assert table["auc"].fillna(-1).tolist() == [0.912, 1, -1]


@pytest.mark.parametrize(
    ("true", "false", "encoding"), [("TRUE", "FALSE", "utf-8-sig"), ("WAHR", "FALSCH", "cp1252")]
)
def test_a_file_saved_by_a_spreadsheet_reads_alike(tmp_path, true, false, encoding):
    saved = SCORES.replace(",", ";").replace(".", ",").replace("True", true).replace("False", false)
    saved = (saved + ";;;;;;;\n").replace("\n", "\r\n")
    pd.testing.assert_frame_equal(read(tmp_path, saved, encoding), read(tmp_path, SCORES))


def test_headers_and_names_may_be_typed_loosely(tmp_path):
    typed = SCORES.replace("dataset,mechanism", "Dataset,MECHANISM") + "NA,MAR.,5,ｍｍ,1,none,,\n"
    table = read(tmp_path, typed + "NA,mar,7,MM,1,none,,\n")
    assert set(table["mechanism"]) == {"native", "mar"}
    assert set(table["imputer"]) == {"MM", "MF"}


def test_a_workbook_reads_alike(tmp_path):
    expected = read(tmp_path, SCORES)
    expected.to_excel(tmp_path / "scores.xlsx", index=False)
    pd.testing.assert_frame_equal(read_file(tmp_path / "scores.xlsx", LAYOUT), expected)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("1.000", "91.2", r"row 3 \(007, native, 0, MF, False, overall\): auc .* above 1"),
        ("0.912", "-0.9", "row 2 .* below 0"),
        ("0.912", "O.912", "row 2 .*'O.912', but must be a number"),
        ("12.5", "", "row 4 .*percentage .* can't be empty"),
        ("False", "maybe", "row 3 .*must be True or False"),
        ("none", "lasso", "row 2 .*overall or none or enforced"),
        ("MF,False,overall", "MM,TRUE,none", "row 3 .* repeats row 2"),
        ("imputer,", "method,", "the header lacks imputer"),
        ("auc", "roc", "lacks auc or accuracy or f1 or r2"),
    ],
)
def test_a_fault_is_reported_with_its_row(tmp_path, old, new, message):
    with pytest.raises(MissfitError, match=message):
        read(tmp_path, SCORES.replace(old, new))


def test_only_the_scores_must_have_rows(tmp_path):
    scores, times = tmp_path / "scores.csv", tmp_path / "times.csv"
    scores.write_text(SCORES)
    times.write_text("dataset,mechanism,percentage,imputer,fit_seconds\n")
    assert read_results(scores, times=times).scores["fit_seconds"].isna().all()
    scores.write_text(SCORES.splitlines()[0])
    with pytest.raises(MissfitError, match="holds no scores"):
        read_results(scores)


def test_a_last_dataset_with_perfect_scores_is_not_taken_for_a_summary(tmp_path):
    scores = {f"d{n}": f"0.9{n},0.8{n},0.7{n}" for n in range(1, 10)} | {"zoo": "1.0,1.0,1.0"}
    lines = [f"{name},{way},{found}" for name, found in scores.items() for way in SELECTIONS]
    path = tmp_path / "complete.csv"
    path.write_text("\n".join(["dataset,selection,auc,accuracy,f1", *lines]))
    assert len(read_file(path, COMPLETE_FILE)) == 30


def test_only_a_distance_may_be_above_one(tmp_path):
    path = tmp_path / "quality.csv"
    text = "dataset,mechanism,percentage,imputer,half,metric,value\na,mar,5,MM,test,{},1.5\n"
    path.write_text(text.format("energy_distance"))
    assert read_file(path, QUALITY_FILE)["value"].item() == 1.5
    path.write_text(text.format("r2"))
    with pytest.raises(MissfitError, match="above 1"):
        read_file(path, QUALITY_FILE)
