import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline

from missfit import MissfitError
from missfit.impute import DAEImputer, GAINImputer, MeanModeImputer, PPCAImputer


@pytest.fixture
def table():
    return pd.DataFrame(
        {"age": [10.0, None, 50.0, 30.0], "town": ["a", "b", "b", None], "n": [1, 2, 3, 4]},
        index=[7, 7, 3, 1],
    )


def test_fills_and_indicators(table):
    imputer = MeanModeImputer(add_indicator=True)
    expected = table.assign(
        age=[10.0, 30.0, 50.0, 30.0],
        town=["a", "b", "b", "b"],
        missingindicator_age=[0.0, 1, 0, 0],
        missingindicator_town=[0.0, 0, 0, 1],
    )
    pd.testing.assert_frame_equal(imputer.fit_transform(table), expected)
    assert list(imputer.get_feature_names_out()) == list(expected.columns)


def test_reordered_columns_keep_their_names_under_set_output(table):
    imputer = MeanModeImputer().set_output(transform="pandas").fit(table)
    pd.testing.assert_frame_equal(imputer.transform(table.iloc[:, ::-1]), imputer.transform(table))


def test_pipeline_predicts_the_same_from_reordered_columns(table):
    numbers = table[["age", "n"]]
    model = make_pipeline(PPCAImputer(), LinearRegression()).fit(numbers, [1, 2, 4, 8])
    np.testing.assert_array_equal(model.predict(numbers[["n", "age"]]), model.predict(numbers))


def test_other_columns_are_refused_by_name(table):
    with pytest.raises(MissfitError, match=r"Missing: 'age'\. New: 'years'"):
        MeanModeImputer().fit(table).transform(table.rename(columns={"age": "years"}))


def test_labels_need_not_be_strings(table):
    table.columns = [2020, "town", 1.5]
    assert MeanModeImputer().fit_transform(table)[2020].tolist() == [10, 30, 50, 30]


def test_polars_and_arrays_come_back_as_they_came(table):
    imputer = MeanModeImputer().fit(table)
    filled = imputer.transform(pl.from_pandas(table))
    assert isinstance(filled, pl.DataFrame)
    assert filled.row(3) == (30.0, "b", 4)
    assert imputer.transform(table.to_numpy())[3].tolist() == [30.0, "b", 4]


@pytest.mark.parametrize(
    ("imputer", "message"),
    [
        (
            PPCAImputer(variance_explained=90),
            "variance_explained of PPCAImputer .* at most 1, not 90",
        ),
        (DAEImputer(random_state=-1), "random_state .* from 0"),
        (DAEImputer(dropout=1), "dropout .* below 1"),
        (DAEImputer(epochs=2.5), "epochs .* whole number"),
        (GAINImputer(objective="paper"), "'masked' or 'published', not 'paper'"),
        (GAINImputer(device="gpu"), "'cuda'"),
    ],
)
def test_bad_setting_is_named(imputer, message, table):
    with pytest.raises(MissfitError, match=message):
        imputer.fit(table)
