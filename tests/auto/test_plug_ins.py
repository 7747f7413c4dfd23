import subprocess
import sys

import numpy as np
import pytest
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.impute import SimpleImputer
from sklearn.linear_model import HuberRegressor, LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import LinearSVC

from missfit import AutoClassifier, AutoRegressor, MissfitError, MissfitWarning, load
from missfit.model.model import Model
from missfit.tracking.pyfunc import _load_pyfunc
from tests.generated import make_table

pytestmark = pytest.mark.filterwarnings("ignore::missfit.MissfitWarning")


class Counted(ClassifierMixin, BaseEstimator):
    """A stranger's class, which tells whether it was ever run."""

    calls = 0

    def fit(self, X, y):
        self.inner_ = LogisticRegression().fit(X, y)
        return self

    def predict(self, X):
        return self.inner_.predict(X)

    def predict_proba(self, X):
        Counted.calls += 1
        return self.inner_.predict_proba(X)


@pytest.mark.parametrize(
    ("task", "learner"),
    [
        ("binary", LinearSVC()),
        ("multiclass", LinearDiscriminantAnalysis()),
        ("regression", HuberRegressor()),
    ],
)
def test_a_learner_is_fitted_saved_and_loaded_in_a_new_process(task, learner, tmp_path):
    kind, (table, y) = AutoRegressor if task == "regression" else AutoClassifier, make_table(task)
    with pytest.warns(MissfitWarning, match="may hold training rows"):
        model = kind("quick", learners=[learner], n_jobs=1).fit(table, y)
    assert set(model.leaderboard_.learner) == {type(learner).__name__}
    assert model.score(*make_table(task, 300, seed=1)) > 0.5
    model.save(tmp_path)
    model.save(tmp_path)  # the same model may be saved again
    table.to_pickle(tmp_path / "rows")
    script = (
        "import sys, missfit, pandas; folder = sys.argv[1]; "
        "print(missfit.load(folder).predict(pandas.read_pickle(folder + '/rows')).sum())"
    )
    ran = subprocess.run([sys.executable, "-c", script, tmp_path], capture_output=True, check=True)
    assert float(ran.stdout) == pytest.approx(model.predict(table).sum())


def test_a_strangers_type_runs_only_when_it_is_named(tmp_path, monkeypatch):
    table, y = make_table()
    model = AutoClassifier("quick", learners=[Counted()], n_jobs=1).fit(table, y)
    model.save(tmp_path)
    name, Counted.calls = f"{Counted.__module__}.Counted", 0
    for loader in (load, _load_pyfunc):
        with pytest.raises(MissfitError, match=f"{name}.*--trust"):
            loader(tmp_path)
    assert any(line.startswith("skops==") for line in Model.load(tmp_path, None).packages)
    assert Counted.calls == 0
    expected = model.predict_proba(table)
    np.testing.assert_array_equal(load(tmp_path, trusted=[name]).predict_proba(table), expected)
    monkeypatch.setenv("MISSFIT_TRUSTED", name)
    np.testing.assert_array_equal(
        _load_pyfunc(tmp_path).predict(table).probability_1, expected[:, 1]
    )


def test_plug_ins_join_our_own_steps_and_the_verdict():
    steps = {
        "learners": ["ridge", KNeighborsClassifier()],
        "imputers": ["knn", SimpleImputer(), SimpleImputer(strategy="median")],
    }
    model = AutoClassifier("quick", n_jobs=1, **steps).fit(*make_table())
    assert set(model.leaderboard_.learner) == {"ridge", "KNeighborsClassifier"}
    assert model.verdict_.index[:3].tolist() == ["mean_mode", "knn", "SimpleImputer"]
    assert len(model.verdict_) == 5
    assert model.recommendation_ != "mean_mode"


@pytest.mark.parametrize("name", ["native", "ppca", "knn"])
def test_one_imputer_is_used_whatever_the_verdict(name):
    model = AutoClassifier("quick", imputers=[name], n_jobs=1).fit(*make_table())
    assert model.recommendation_ == name
    assert set(model.leaderboard_.query("weight > 0").imputer) == {name}
    assert model.model_.findings.holding_rows == (("knn",) if name == "knn" else ())


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"learners": ["bosting"]}, "Did you mean 'boosting'"),
        ({"imputers": ["pca"]}, "Did you mean 'ppca'"),
        ({"learners": []}, "is empty"),
        ({"learners": [LogisticRegression]}, "scikit-learn estimator"),
        ({"learners": [HuberRegressor()]}, "needs predict_proba"),
        ({"imputers": [LogisticRegression()]}, "scikit-learn transformer"),
    ],
)
def test_a_bad_step_is_refused(settings, message):
    with pytest.raises(MissfitError, match=message):
        AutoClassifier("quick", **settings).fit(*make_table())
