"""The fitted form of DAE and GAIN: a small network, run in numpy."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from missfit.arrays import Matrix
from missfit.impute.embedding import EmbeddedFiller
from missfit.store import stored

ACTIVATIONS: dict[str, Callable[[Matrix], Matrix]] = {
    "linear": lambda values: values,
    "relu": lambda values: np.maximum(values, 0),
    "sigmoid": lambda values: 0.5 + 0.5 * np.tanh(values / 2),
    "tanh": np.tanh,
}


@stored("network_filler")
@dataclass(frozen=True)
class NetworkFiller(EmbeddedFiller):
    """Feeds a row through dense layers, with `gap_input` in place of its gaps."""

    weights: tuple[Matrix, ...]  # (outputs, inputs + 1) a layer, the biases last
    activations: tuple[str, ...]
    gap_input: float
    reads_mask: bool  # whether the features are followed by a 0/1 input each, 1 where observed

    def estimate(self, features: Matrix) -> Matrix:
        observed = ~np.isnan(features)
        values = np.where(observed, features, self.gap_input)
        if self.reads_mask:
            values = np.hstack([values, observed])
        for weights, activation in zip(self.weights, self.activations, strict=True):
            values = ACTIVATIONS[activation](values @ weights[:, :-1].T + weights[:, -1])
        return values
