import numpy as np
import pytest

from missfit.model.scaling import Scaler


@pytest.fixture
def mixed():
    """Makes (X with gaps, levels, complete X): related numbers, then a category of 2 and of 4."""

    def make(n_rows=200, n_numbers=5, seed=0, share=0.25):
        loadings = np.random.default_rng(99).normal(size=(2, n_numbers + 2))
        random = np.random.default_rng(seed)
        truth = random.normal(size=(n_rows, 2)) @ loadings
        truth += 0.2 * random.normal(size=truth.shape)
        truth[:, -2] = truth[:, -2] > 0
        truth[:, -1] = np.array([2, 0, 3, 1])[np.digitize(truth[:, -1], [-0.7, 0, 0.7])]
        levels = np.array([0] * n_numbers + [2, 4])
        truth = Scaler.fit(truth, levels).apply(truth)
        return np.where(random.random(truth.shape) < share, np.nan, truth), levels, truth

    return make
