"""A generated table of mixed types with gaps of its own, for studies that must work offline."""

import numpy as np
import pandas as pd
from scipy.special import expit


def clinic(
    n_rows: int = 300, gaps: float = 0.2, informative: float = 1.0, random_state: int = 0
) -> tuple[pd.DataFrame, pd.Series]:
    """Made-up patients, and whether each was admitted.

    Two hidden conditions drive both the measurements and the outcome. A share `gaps` of the tests
    is skipped: at random where `informative` is 0, and mostly for those who look well where it is
    1, so that a gap itself says something about the outcome.
    """
    rng = np.random.default_rng(random_state)
    heart, sugar = rng.normal(size=(2, n_rows))

    def measured(signal: np.ndarray, noise: float) -> np.ndarray:
        return signal + noise * rng.normal(size=n_rows)

    def graded(values: np.ndarray, *levels: str) -> pd.Categorical:
        return pd.qcut(values, len(levels), labels=levels).as_unordered()

    known = pd.DataFrame(
        {
            "age": (58 + 10 * measured(0.6 * heart, 0.9)).round(),
            "sex": pd.Categorical(rng.choice(["female", "male"], n_rows)),
            "ward": pd.Categorical(rng.choice(["east", "north", "south", "west"], n_rows)),
        }
    )
    tests = pd.DataFrame(
        {
            "systolic": (130 + 14 * measured(heart, 0.5)).round(),
            "diastolic": (82 + 8 * measured(heart, 0.6)).round(),
            "glucose": np.exp(1.7 + 0.2 * measured(sugar, 0.5)).round(1),
            "hba1c": (5.8 + 0.5 * measured(sugar, 0.4)).round(1),
            "bmi": (27 + 3 * measured(0.5 * heart + 0.6 * sugar, 0.7)).round(1),
            "ecg": graded(measured(heart, 0.7), "normal", "borderline", "abnormal"),
            "thirst": graded(measured(sugar, 0.9), "no", "yes"),
        }
    )
    risk = measured(1.3 * heart + sugar + 0.7 * heart * sugar, 1.0)
    urgency = informative * risk[:, None] + 2 * rng.normal(size=tests.shape)
    admitted = rng.random(n_rows) < expit(2 * risk - 1)
    table = known.join(tests.mask(urgency < np.quantile(urgency, gaps)))
    return table, pd.Series(admitted.astype(np.int64), name="admitted")
