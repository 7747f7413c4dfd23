"""Every release must open the folders of earlier formats. Never remake a fixture: migrate it."""

from pathlib import Path

import numpy as np
import pandas as pd

from missfit import load, read_table

VERSION_1 = Path(__file__).with_name("model_v1")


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
