import numpy as np
import pytest

from missfit.errors import MissfitError
from missfit.impute import ExternalImputer, check_imputer, mice_forest
from missfit.impute.mice_forest import MiceForest
from missfit.study.run.holdout import planned_space


@pytest.fixture
def installed():
    pytest.importorskip("miceforest")


def test_it_keeps_every_promise(installed):
    check_imputer(MiceForest(iterations=1))


@pytest.mark.parametrize("most_rows", [0, 150, 10_000])
def test_fills_of_new_rows_are_near_the_truth(most_rows, installed):
    random = np.random.default_rng(0)
    truth = random.normal(size=(500, 1)) + 0.1 * random.normal(size=(500, 3))
    X = np.where(random.random(truth.shape) < [0.2, 0.2, 0], np.nan, truth)
    imputer = MiceForest(most_rows=most_rows).fit(X[:300])
    gaps, filled = np.isnan(X[300:]), imputer.transform(X[300:])
    assert np.mean(np.square(filled - truth[300:])[gaps]) < 0.15


def test_its_absence_stops_a_study_before_any_work(monkeypatch):
    monkeypatch.setattr(mice_forest, "find_spec", lambda name: None)
    plan = {"folds": 2, "repeats": 1, "early_dropping": False, "selectors": [], "learners": []}
    with pytest.raises(MissfitError, match="pip install miceforest"):
        planned_space("miceforest", [ExternalImputer(MiceForest())], plan)
