from pathlib import Path

import numpy as np
import pandas as pd
import pytest

pytestmark = pytest.mark.usefixtures("untracked")


@pytest.mark.parametrize("imputer", ["mean_mode", "missforest", "ppca"])
def test_only_gaps_change_and_fills_look_like_their_column(missfit, patients, imputer):
    table = patients[:80].copy()
    table.loc[3, "admitted"] = ""
    table.to_csv("table.csv", index=False)
    filled = missfit("impute", "table.csv", "--imputer", imputer).table
    pd.testing.assert_frame_equal(filled.where(table != "", ""), table)
    assert (filled != "").all(axis=None)
    assert set(filled.smoking) == {"None", "Former", "Current"}
    assert filled.admitted.str.fullmatch(r"202[45]-\d\d-\d\d").all()
    assert filled.glucose.str.fullmatch(r"\d+").all()
    assert filled.bmi.str.fullmatch(r"\d+(\.\d)?").all()


def test_a_fill_never_leaves_the_observed_range(missfit):
    x = np.append(np.arange(40) / 4, 30)
    pd.DataFrame({"x": x, "x2": x + 0.5, "y": np.append(2 * x[:-1], np.nan)}).to_csv(
        "t.csv", index=False
    )
    assert missfit("impute", "t.csv", "--imputer", "iterative").table.y.iloc[-1] == "19.5"


def test_a_one_column_file_keeps_its_empty_rows(missfit):
    Path("one.csv").write_text("dose\n\n2\n4\n\n6\n\n")
    assert missfit("impute", "one.csv", "--imputer", "mean_mode").out == "dose\n4\n2\n4\n4\n6\n4\n"


def test_a_files_own_dialect_comes_back(missfit):
    Path("t.csv").write_text("größe;note\n1,50;=1+1\n-999;a\n2,5;=1+1\n", encoding="utf-8")
    missfit("impute", "t.csv", "--imputer", "mean_mode", "--gap", "-999", "--out", "filled.csv")
    assert Path("filled.csv").read_text("utf-8") == "größe;note\n1,50;=1+1\n2;a\n2,5;=1+1\n"


def test_ids_and_empty_columns_are_not_invented(missfit, patients):
    table = patients[["patient_id", "bmi"]][:60].assign(nothing="")
    table.loc[5, "patient_id"] = ""
    table.to_csv("t.csv", index=False)
    ran = missfit("impute", "t.csv", "--imputer", "mean_mode")
    pd.testing.assert_frame_equal(ran.table.drop(columns="bmi"), table.drop(columns="bmi"))
    assert ran.err.count("keeps its gaps") == 2


def test_mistakes_are_refused(missfit):
    Path("t.csv").write_text("a,b\n1,\n2,3\n")
    assert "Did you mean 'missforest'?" in missfit("impute", "t.csv", "--imputer", "misforest").err
    assert "would be lost" in missfit("impute", "t.csv", "--out", "./t.csv").err
