"""What predictions are scored against."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from missfit.arrays import Integers, Matrix, Sample, Vector
from missfit.model.predictors import every_class

# Resamples times rows: bounds the memory of a bulk bootstrap.
MOST_WEIGHTS = 10_000_000


@dataclass(frozen=True)
class Truth:
    """One entry for each time that a row was validated, in the order of the folds.

    Entries of one `unit` (a row's repeats, a record's copies, a subject) are resampled together.
    """

    targets: Matrix  # (entries, outputs), as `Sample.targets`
    is_regression: bool
    fold: Integers
    unit: Integers
    weights: Vector | None = None

    @classmethod
    def of(cls, sample: Sample) -> Self:
        """Every row once, in one fold: a test set."""
        rows = np.arange(len(sample.y))
        return cls(
            sample.targets(), sample.n_classes == 0, np.zeros_like(rows), rows, sample.weights
        )

    @cached_property
    def once(self) -> Matrix:
        """The weights of the data as it is: a single resample that takes every entry once."""
        weights = np.ones(len(self.fold)) if self.weights is None else self.weights
        return weights.astype(np.float32)[:, None]

    @cached_property
    def codes(self) -> Vector:
        return self.targets.argmax(axis=1) if self.targets.shape[1] > 1 else self.targets[:, 0]

    @cached_property
    def n_units(self) -> int:
        return len(np.unique(self.unit))

    @cached_property
    def class_units(self) -> Integers:
        """How many units have a row of each class."""
        return np.array([len(np.unique(self.unit[of == 1])) for of in every_class(self.targets).T])

    @cached_property
    def n_rare(self) -> int:
        """The units of the second commonest class; all of them for a regression."""
        if self.is_regression:
            return self.n_units
        return int(np.sort(self.class_units)[-2])

    def head(self, count: int) -> Self:
        first = slice(count)
        parts = self.fold[first], self.unit[first], self.once[first, 0]
        return type(self)(self.targets[first], self.is_regression, *parts)

    def resamples(self, count: int, seed: int) -> Matrix:
        """(entries, resamples): each entry's weight in bootstrap resamples of the units."""
        count = min(count, max(100, MOST_WEIGHTS // len(self.unit)))
        units, of_entry = np.unique(self.unit, return_inverse=True)
        draws = np.random.default_rng(seed).integers(len(units), size=(len(units), count))
        cells = (draws * count + np.arange(count)).ravel()
        counts = np.bincount(cells, minlength=draws.size).reshape(draws.shape)
        return counts.astype(np.float32)[of_entry] * self.once

    def left_out(self, resamples: Matrix) -> Matrix:
        """The weights of what each resample didn't draw."""
        return (resamples == 0) * self.once
