import numpy as np
import pandas as pd
import pytest
from sklearn.utils.estimator_checks import parametrize_with_checks

from missfit.select import LassoSelector, SESSelector


@parametrize_with_checks([LassoSelector(), SESSelector()])
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@pytest.fixture
def patients():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(400, 3)), 7 + np.arange(400), ["noise", "kilos", "more"])
    X["pounds"] = 2.2 * X["kilos"]
    X["ward"] = rng.choice(["a", "b", "c"], 400)
    sick = X["kilos"] + 2 * (X["ward"] == "b") + 0.5 * rng.normal(size=400) > 0.6
    X.loc[X.index[::20], ["ward", "more"]] = None
    return X, sick.map({True: "sick", False: "well"}).mask(X.index % 50 == 0)


def test_ses_names_a_tables_signature_and_its_equivalent_feature(patients):
    X, y = patients
    selector = SESSelector(alpha=0.001).fit(X, y)
    [(kept, [equivalent])] = selector.equivalent_features_.items()
    assert {kept, equivalent} == {"kilos", "pounds"}
    assert list(selector.get_feature_names_out()) == [kept, "ward"]
    pd.testing.assert_frame_equal(selector.transform(X), X[[kept, "ward"]])


def test_the_lasso_keeps_a_category_whole_within_its_limit(patients):
    X, y = patients
    kept = LassoSelector(max_features=2).fit_transform(X.drop(columns="pounds"), y)
    assert list(kept) == ["kilos", "ward"]


@pytest.mark.parametrize(
    ("selector", "name"),
    [
        (LassoSelector(penalty=0), "penalty"),
        (LassoSelector(max_features=0), "max_features"),
        (SESSelector(alpha=5), "alpha"),
        (SESSelector(max_k=0), "max_k"),
    ],
)
def test_a_setting_out_of_range_is_named(patients, selector, name):
    with pytest.raises(ValueError, match=name):
        selector.fit(*patients)
