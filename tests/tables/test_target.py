import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from missfit import MissfitError
from missfit.tables import ReadOptions, Target, read_cells


@pytest.mark.parametrize(
    ("y", "task"),
    [
        ([0, 1], "binary"),
        ([0.5, 1.5, 0.5], "binary"),
        ([1, 2, 3, 4, 5] * 4, "multiclass"),
        (["a", "b", "c"], "multiclass"),
        (pd.Categorical(range(30)), "multiclass"),
        (list(range(30)) * 4, "regression"),
        (["0,5", "1,5", "2"], "regression"),
    ],
)
def test_task_is_inferred(y, task):
    assert Target.infer(y).task == task


@pytest.mark.parametrize(
    "y", [[True, False], [10, 2, -1], [1.0, 2.0], ["10", "2"], [" no", " yes"], ["b", "B", "a"]]
)
def test_labels_come_back_as_they_went_in(y):
    target = Target.infer(y, "classification")
    assert list(target.classes) == np.unique(y).tolist()
    decoded = target.decode(target.encode(y)).tolist()
    assert [(label, type(label)) for label in decoded] == [(label, type(label)) for label in y]


@pytest.mark.parametrize(
    ("cells", "classes"),
    [("10 2", (2, 10)), ("True False", (False, True)), ("TRUE FALSE", ("FALSE", "TRUE"))],
)
def test_a_files_labels_are_typed_if_they_print_the_same(saved, cells, classes):
    y = read_cells(saved("y,x\n" + "".join(f"{cell},a\n" for cell in cells.split()))).y
    assert Target.infer(y).classes == classes


@pytest.mark.parametrize(
    ("y", "given", "positive"),
    [
        (["yes", "no"], None, "yes"),
        (["b", "a"], None, "b"),
        (["abnormal", "normal"], None, "abnormal"),
        (["event", "no event"], None, "event"),
        (["flu", "notflu"], None, "flu"),
        (["Y", "y", "Y", "n", "N"], None, "Y"),
        (["north", "east"], None, "north"),
        ([-1, 1], None, 1),
        ([0, 1], "0", 0),
        ([False, True], "false", False),
    ],
)
def test_the_positive_class_is_coded_one(y, given, positive):
    target = Target.infer(y, positive=given)
    assert target.classes[target.positive] == positive
    assert target.encode([positive]) == 1
    assert target.decode([1]) == positive


def test_gaps_are_no_class_but_a_rare_word_is():
    y = ["1", "0", "1.0", "?", "-", None]
    assert_array_equal(Target.infer(y).encode(y), [1, 0, 1, np.nan, np.nan, np.nan])
    assert Target.infer([*map(str, range(15)), "other"], "classification").n_classes == 16


@pytest.mark.parametrize(
    ("y", "settings", "message"),
    [
        ([1, 1, None], {}, "only one class"),
        ([np.nan, np.inf], {}, "no values"),
        ([0.1, 0.2, 0.3], {"task": "classification"}, "continuous"),
        (["a", "b"], {"task": "regression"}, "needs numbers"),
        (["a", "b", "c"], {"task": "binary"}, "3 classes"),
        (["a", "b"], {"task": "multiclass"}, "2 classes"),
        (["a", "b", "c"], {"positive": "a"}, "positive class"),
        (["yes", "no"], {"positive": "yse"}, "Did you mean 'yes'"),
        ([f"id{i}" for i in range(201)], {}, "Too many classes"),
        (np.eye(2), {}, "1d array"),
        (None, {}, "y is None"),
    ],
)
def test_a_target_that_does_not_fit_is_refused(y, settings, message):
    with pytest.raises(MissfitError, match=message):
        Target.infer(y, **settings)


@pytest.mark.parametrize("values", [[0, 1] * 5, np.arange(10) / 3])
def test_a_code_for_a_gap_is_no_target(values):
    y = [*values, -999, -999]
    assert_array_equal(Target.infer(y).encode(y), [*values, np.nan, np.nan])
    assert not np.isnan(Target.infer(y, options=ReadOptions(not_gaps=[-999])).encode(y)).any()


def test_a_new_class_is_named():
    with pytest.raises(MissfitError, match="'c'"):
        Target.infer(["a", "b"]).encode(["a", "c"])
