"""The rows that one fold, or the final refit, learns from."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from missfit.arrays import Integers, Matrix, Sample
from missfit.learn.encoding import Scaler, observed_moments
from missfit.search.space import Selector

ColumnChoice = Callable[[Sample], Integers]


class TrainingSet:
    """Standardised training rows, narrowed by `choose` to the columns that a model may read."""

    def __init__(self, sample: Sample, choose: ColumnChoice | None, fenced: bool) -> None:
        scaler = Scaler.fit(sample.X, sample.levels, fenced=fenced)
        self.target_mean, self.target_scale = 0.0, 1.0
        if sample.n_classes == 0:
            self.target_mean, self.target_scale = np.ravel(
                observed_moments(sample.y[:, None])
            ).tolist()
        y = (sample.y - self.target_mean) / self.target_scale
        self.sample = replace(sample, X=scaler.apply(sample.X), y=y)
        self.columns: Integers = np.arange(len(sample.levels))
        if choose:
            self.columns = choose(self.sample)
            self.sample = self.sample.columns(self.columns)
        self.scaler = scaler.of_columns(self.columns)

    def select(
        self, prepared: Matrix, indicators: bool, selector: Selector | None
    ) -> tuple[Integers, Sample]:
        """Which of the prepared columns a learner gets, and the rows narrowed to them."""
        levels = self.sample.levels
        whole = replace(self.sample, X=prepared, levels=np.append(levels, np.full(len(levels), 2)))
        offered = prepared if indicators else prepared[:, : len(levels)]
        gaps = np.isnan(offered)
        varies = np.fmax.reduce(offered) - np.fmin.reduce(offered) > 1e-9
        varies |= gaps.any(axis=0) & ~gaps.all(axis=0)
        selected = np.flatnonzero(varies) if varies.any() else np.array([0])
        if selector:
            selected = np.sort(selected[selector.select(whole.columns(selected))])
        return selected, whole.columns(selected)
