import numpy as np
import pytest
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.impute import KNNImputer, SimpleImputer

from missfit import MissfitError
from missfit.impute import ExternalImputer, MeanModeImputer, check_imputer


class Custom(TransformerMixin, BaseEstimator):
    def __init__(self, fill):
        self.fill = fill

    def fit(self, X, y=None):
        return self

    def transform(self, X):
        return np.where(np.isnan(X), self.fill(X), X)


def batch_mean(X):
    return np.nan_to_num(X).mean(axis=0)


def unseeded(X):
    return np.random.default_rng().normal(size=X.shape)


class Rounding(MeanModeImputer):
    def transform(self, X):
        return super().transform(X).round()


@pytest.mark.parametrize(
    ("imputer", "complaint"),
    [
        (Custom(batch_mean), "fills a row alike alone"),
        (Custom(unseeded), "same seed same result"),
        (Custom(lambda X: 0), "survives pickling"),
        (Custom(np.copy), "Custom left a gap"),
        (SimpleImputer(add_indicator=True), "no indicators of its own"),
        (Rounding(), "an observed cell of 'height' changed"),
    ],
)
def test_broken_promise_is_named(imputer, complaint):
    with pytest.raises(MissfitError, match=complaint):
        check_imputer(imputer)


def test_sound_third_party_imputer_passes():
    assert check_imputer(KNNImputer()) is None


def test_external_fills_may_leave_the_observed_range():
    imputer = ExternalImputer(SimpleImputer(strategy="constant", fill_value=10))
    assert imputer.fit_transform([[-1.0], [1.0], [np.nan]])[2, 0] == pytest.approx(10)
