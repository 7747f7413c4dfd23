"""Training rows as a learner is given them."""

from collections.abc import Callable, Hashable
from dataclasses import replace
from functools import cached_property
from typing import Any, TypeVar

import numpy as np

from missfit.arrays import Integers, Mask, Matrix, Sample, Vector, shuffled_units, thinned
from missfit.learn.boosting import Boosting
from missfit.learn.derived import BREADTHS, fit_derived
from missfit.model.features import Encoding, Features
from missfit.trees.binning import Bins

T = TypeVar("T")

MOST_ROWS_TO_RANK = 5000  # enough to tell strong columns from weak ones
# The best length of training is a flat optimum, which a few rows find well enough.
WATCHED_SHARE, MOST_WATCHED_ROWS = 0.12, 20_000


class Design:
    """Training rows in one encoding, with what several learners would each compute from them."""

    def __init__(self, sample: Sample, encoding: Encoding, seed: int) -> None:
        # Other cross-fitted parts than `derived` has, so that the two err differently.
        own_seed = seed + (encoding == "crossed")
        self.features, self.X = Features.fit(sample, encoding, own_seed)
        if breadth := BREADTHS.get(encoding):
            steps, outputs = fit_derived(sample, column_strengths(sample), breadth, own_seed)
            self.features = replace(self.features, derived=tuple(steps))
            self.X = np.hstack([self.X, *outputs])
        self.y, self.targets, self.task = sample.y, sample.targets(), sample.task
        self.weights, self.groups, self.seed = sample.weights, sample.groups, seed
        self.lessons: dict[object, float] = {}  # by learner: see `Learner.taught`
        self.threads = 1  # that a learner may use
        self._unencoded, self._n_classes = sample.X, sample.n_classes
        self._shared: dict[Hashable, Any] = {}

    def shared(self, key: Hashable, make: Callable[[], T]) -> T:
        """What `make` gives, for each learner that asks with this key."""
        if key not in self._shared:
            self._shared[key] = make()
        return self._shared[key]

    @cached_property
    def row_weights(self) -> Vector:
        return np.ones(len(self.y)) if self.weights is None else self.weights

    @cached_property
    def shuffled(self) -> Integers:
        return np.random.default_rng(self.seed).permutation(len(self.y))

    def distinct(self, rows: Integers) -> Integers:
        """`rows` without copies. In `X`, copies may differ by their cross-fitted level means."""
        encoded = (
            self.features.apply(self._unencoded[rows]) if self.features.means else self.X[rows]
        )
        return rows[list({row.tobytes(): place for place, row in enumerate(encoded)}.values())]

    @cached_property
    def bins(self) -> Bins:
        return Bins.of(self.X, np.zeros(self.X.shape[1], int))

    @cached_property
    def gram(self) -> Matrix:
        return self.X @ self.X.T

    @cached_property
    def principal_axes(self) -> tuple[Matrix, Matrix]:
        """Orthonormal axes that span the centred rows, and the rows' coordinates on them."""
        centred = self.X - self.mean_of(self.X)
        rows = centred if self.weights is None else centred * np.sqrt(self.weights[:, None])
        wide = rows.shape[1] > len(rows)
        squares, vectors = np.linalg.eigh(rows @ rows.T if wide else rows.T @ rows)
        real = squares > 1e-10 * max(squares.max(initial=0.0), 1.0)
        axes = rows.T @ (vectors[:, real] / np.sqrt(squares[real])) if wide else vectors[:, real]
        return axes, centred @ axes

    def as_sample(self) -> Sample:
        return Sample(self.X, np.zeros(self.X.shape[1], int), self.y, self._n_classes, self.weights)

    def mean_of(self, values: Matrix) -> Vector:
        return np.average(values, axis=0, weights=self.weights)

    @cached_property
    def rows_by_weight(self) -> Integers:
        """Each row about as often as its weight says, for learners that take no weights."""
        if self.weights is None:
            return np.arange(len(self.y))
        marks = (np.arange(2 * len(self.y)) + 0.5) * self.weights.mean() / 2
        places = np.searchsorted(self.weights[self.shuffled].cumsum(), marks)
        return np.sort(self.shuffled[places])

    @cached_property
    def watched(self) -> Mask:
        """Some rows to set aside, by whole groups, for deciding when to stop training."""
        groups = np.arange(len(self.y)) if self.groups is None else self.groups
        share = min(WATCHED_SHARE, MOST_WATCHED_ROWS / len(groups))
        ranks = shuffled_units(groups, np.random.default_rng([self.seed, 2]))
        return ranks < np.quantile(ranks, share)


def column_strengths(sample: Sample) -> Vector:
    """Each column's gain in a small boosted model, which sees curves and telling gaps too.

    Every tree is offered every column, so a twin gains only what it adds.
    """
    design = Design(thinned(sample, MOST_ROWS_TO_RANK), "ordinal", seed=0)
    size = 1 if len(design.y) <= 1000 else 2
    boosting = Boosting(rounds=30 * size, leaves=4 * size, min_leaf=5, column_share=1.0)
    gain = boosting.train(design).gains()
    return np.bincount(design.features.sources(), gain, len(sample.levels)) * 1.0
