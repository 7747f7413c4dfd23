"""Centres for a kernel machine that are not training rows, so that a saved model holds none.

A machine fitted on all rows needs its centres only to lie where the rows do (Nyström's method).
"""

from hashlib import sha256

import numpy as np

from missfit.arrays import Integers, Matrix, Vector
from missfit.learn.learner import Design
from missfit.learn.predictors import squared_lengths

# The mean of two rows gives one away to whoever knows the other, and shows both rows' levels.
ROWS_A_CENTRE = 3
# In each column's deviations. Two means that share all rows but one differ by that row, and the
# noise, which such a difference multiplies by about four, is what hides it.
NOISE = 0.2
POOL_A_CENTRE = 4  # neighbours are sought among this many rows a centre, which bounds the time


class MeanCentres:
    """Up to `count` points among the rows, each a noisy mean of near rows that are not copies."""

    def __init__(self, design: Design, count: int) -> None:
        pool = design.shuffled[: POOL_A_CENTRE * count]
        self._points, self._rows = design.X[pool[:count]], design.X[design.distinct(pool)]
        self._noise = NOISE * self._rows.std(axis=0)

    def at(self, scale: Vector) -> Matrix:
        """The centres once each column is multiplied by `scale`, which decides what is near."""
        members = _nearest(self._points * scale, self._rows * scale)
        # Drawn from the model's seed, which is saved, the noise could be drawn again and
        # subtracted. Which rows went into which centre is saved nowhere.
        secret = int.from_bytes(sha256(members.tobytes()).digest())
        draws = np.random.default_rng(secret).standard_normal(self._points.shape)
        return (self._rows[members].mean(axis=0) + self._noise * draws) * scale


def _nearest(points: Matrix, rows: Matrix) -> Integers:
    """(neighbours, points): the `ROWS_A_CENTRE` rows nearest to each point."""
    middle = rows.mean(axis=0)
    points, rows = (points - middle).astype(np.float32), (rows - middle).astype(np.float32)
    closeness = points @ rows.T
    closeness -= squared_lengths(rows) / 2
    members = np.empty((min(ROWS_A_CENTRE, len(rows)), len(points)), np.int64)
    for nearest in members:
        nearest[:] = closeness.argmax(axis=1)
        closeness[np.arange(len(points)), nearest] = -np.inf
    return members
