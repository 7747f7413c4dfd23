import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from missfit.arrays import Sample
from missfit.errors import MissfitError
from missfit.search.folds import forward_folds, stratified_folds
from tests.generated import N_CLASSES, make_sample


@given(st.sampled_from(list(N_CLASSES)), st.integers(1, 5), st.integers(0, 100))
def test_each_repeat_validates_every_row_once_and_splits_no_unit(task, size, seed):
    sample = make_sample(task, seed=seed)
    units = np.random.default_rng(seed).integers(120 // size, size=120)
    folds = stratified_folds(sample, units, 4, 2, seed)
    assert len(folds) == 8
    for repeat in (folds[:4], folds[4:]):
        assert sorted(np.concatenate([fold.valid for fold in repeat])) == list(range(120))
    for fold in folds:
        assert len(fold.train) + len(fold.valid) == 120
        assert not set(units[fold.train]) & set(units[fold.valid])


def rare(n_positive):
    return Sample(np.zeros((60, 1)), np.zeros(1, int), 1.0 * (np.arange(60) < n_positive), 2)


@pytest.mark.parametrize(("n_positive", "shares"), [(3, [1] * 3), (20, [2] * 10)])
def test_a_rare_class_is_spread_evenly_over_as_many_folds_as_it_allows(n_positive, shares):
    sample = rare(n_positive)
    folds = stratified_folds(sample, np.arange(60), 10, 1, 0)
    assert [sample.y[fold.valid].sum() for fold in folds] == shares


def test_a_class_of_one_is_too_few():
    with pytest.raises(MissfitError, match="Too few rows"):
        stratified_folds(rare(1), np.arange(60), 10, 1, 0)


@given(st.integers(0, 100))
def test_forward_folds_train_only_on_the_past_of_other_units(seed):
    time, units = np.random.default_rng(seed).integers([[15], [80]], size=(2, 120))
    folds = forward_folds(make_sample(), units, time * 1.0, 5)
    assert time[folds[0].valid].max() == time.max()
    for fold in folds:
        assert time[fold.train].max() < time[fold.valid].min()
        assert not set(units[fold.train]) & set(units[fold.valid])


def test_one_moment_has_no_past():
    with pytest.raises(MissfitError, match="forward in time"):
        forward_folds(make_sample(), np.arange(120), np.zeros(120), 5)


def test_neighbouring_rows_with_equal_targets_share_a_fold_as_often_as_any_two():
    sample = Sample(np.zeros((1000, 1)), np.zeros(1, int), np.arange(1000.0) // 250, 0)
    folds = stratified_folds(sample, np.arange(1000), 5, 1, 0)
    together = sum(np.count_nonzero(np.diff(fold.valid) == 1) for fold in folds)
    assert together / 999 == pytest.approx(1 / 5, abs=0.05)
