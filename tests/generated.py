"""Small seeded tables for the engine's tests."""

import numpy as np
import pandas as pd

from missfit.arrays import Sample
from missfit.model.answers import Extras, prediction_table

N_CLASSES = {"binary": 2, "multiclass": 3, "regression": 0}


def make_sample(task="binary", n_rows=120, gaps=0.0, seed=0):
    """Four numbers and a category of four levels; columns 0, 1 and 4 carry the target."""
    random = np.random.default_rng(seed)
    X = np.column_stack([random.normal(size=(n_rows, 4)), random.integers(4, size=n_rows)])
    X[:, 2] += X[:, 0]
    y = 1.5 * X[:, 0] + np.abs(X[:, 1]) + (X[:, 4] == 2) + 0.5 * random.normal(size=n_rows)
    if n_classes := N_CLASSES[task]:
        y = (y.argsort().argsort() * n_classes // n_rows).astype(float)
    X[random.random(X.shape) < gaps] = np.nan
    return Sample(X, np.array([0, 0, 0, 0, 4]), y, n_classes)


def make_table(task="binary", n_rows=120, gaps=0.15, seed=0):
    sample = make_sample(task, n_rows, gaps, seed)
    table = pd.DataFrame(sample.X, columns=["a", "b", "c", "d", "ward"])
    table["ward"] = table["ward"].map(dict(enumerate("WXYZ")))
    return table, pd.Series(sample.y, name="outcome")


def predicted(model, table, **extras):
    """What `missfit predict` writes for a table."""
    return prediction_table(model, table, *model.checked(table), Extras(**extras))
