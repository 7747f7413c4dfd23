"""Every release must open the folders of earlier formats. Never remake a fixture: migrate it."""

from pathlib import Path

import numpy as np
import pandas as pd

from missfit import load, read_table

VERSION_1 = Path(__file__).with_name("model_v1")
VERSION_2 = Path(__file__).with_name("model_v2")


def test_format_version_1_opens_whole():
    """The fixture is an ensemble of every kind of imputer, encoding and learner."""
    model = load(VERSION_1)
    rows, expected = read_table(VERSION_1 / "expected.csv"), pd.read_csv(VERSION_1 / "expected.csv")
    np.testing.assert_allclose(model.predict_proba(rows)[:, 1], expected.probability_yes, atol=1e-6)
    assert model.predict(rows).tolist() == expected.prediction.tolist()
    assert model.required_features_ == ["a", "b", "ward", "seen", "hint"]
    assert model.verdict_.index.tolist() == ["mean_mode", "native", "ppca", "indicators"]
    assert (model.estimate_.metric, len(model.leaderboard_)) == ("auc", 3)
    assert model.model_.findings.screening.leaks[0].column == "hint"


def test_format_version_2_opens_whole():
    """The fixture has text, derived columns, a network, a fallback, a stand-in and intervals."""
    model, expected = load(VERSION_2), pd.read_csv(VERSION_2 / "expected.csv")
    np.testing.assert_allclose(model.predict(expected), expected.prediction, atol=1e-5)
    np.testing.assert_allclose(
        model.predict_interval(expected), expected[["low", "high"]], atol=1e-5
    )
    np.testing.assert_allclose(model.explain(expected).sum(axis=1), expected.prediction, atol=1e-5)
    assert (model.recommendation_, model.absence_.index[0]) == ("mean_mode", "a")


def test_format_version_2_opens_with_an_auto_imputer():
    folder = VERSION_2.with_name("model_v2_auto")
    expected = pd.read_csv(folder / "expected.csv")
    np.testing.assert_allclose(load(folder).predict(expected), expected.prediction, atol=1e-5)
