"""Writes patients.csv, the docs' sample table. Every value is generated; no patient is real."""

from pathlib import Path

import numpy as np
import pandas as pd


def make_patients(n_rows: int = 600, seed: int = 0) -> pd.DataFrame:
    rng = np.random.default_rng(seed)
    metabolic, renal = rng.normal(size=(2, n_rows))

    def measure(mean: float, spread: float, cause: np.ndarray, decimals: int) -> np.ndarray:
        return np.round(mean + spread * (cause + 0.3 * rng.normal(size=n_rows)), decimals)

    table = pd.DataFrame(
        {
            "patient_id": [f"{number:04d}" for number in range(1, n_rows + 1)],
            "admitted": pd.Timestamp("2024-01-01")
            + pd.to_timedelta(rng.integers(730, size=n_rows), "D"),
            "age": rng.integers(35, 90, n_rows),
            "sex": rng.choice(["female", "male"], n_rows),
            "smoking": rng.choice(["None", "Former", "Current"], n_rows, p=[0.5, 0.3, 0.2]),
            "bmi": measure(28, 3.5, metabolic, 1),
            "glucose": measure(115, 15, metabolic, 0),
            "hba1c": measure(6.2, 0.6, metabolic, 1),
            "creatinine": measure(1.1, 0.18, renal, 2),
            "egfr": measure(72, 14, -renal, 0),
            "troponin": np.round(rng.lognormal(2.5, 0.6, n_rows), 1),
        }
    )
    risk = 1.3 * metabolic + renal + 0.03 * (table.age - 62) + 0.7 * (table.smoking == "Current")
    readmitted = risk - 0.8 + rng.logistic(size=n_rows) > 0
    gaps = {
        "smoking": 0.08,
        "bmi": 0.2,
        "glucose": 0.25,
        "hba1c": 0.4,
        "creatinine": 0.2,
        "egfr": 0.3,
    }
    # Troponin is mostly ordered for patients who look ill, so its gaps carry information.
    for column, share in (gaps | {"troponin": np.where(readmitted, 0.35, 0.7)}).items():
        table[column] = table[column].mask(rng.random(n_rows) < share)
    return table.assign(readmitted=np.where(readmitted, "yes", "no"))


if __name__ == "__main__":
    make_patients().to_csv(Path(__file__).with_name("patients.csv"), index=False, float_format="%g")
