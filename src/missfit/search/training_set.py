"""The rows and columns that one fold, or the final refit, learns from."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from missfit.arrays import Integers, Matrix, Sample, thinned
from missfit.learn.design import MOST_ROWS_TO_RANK, column_strengths
from missfit.model.scaling import Scaler, observed_moments
from missfit.search.space import Selector

ColumnChoice = Callable[[Sample], Integers]

KEPT_A_ROUND = 0.6  # several rounds, since twins share their gain until one is gone


def target_moments(sample: Sample) -> tuple[float, float]:
    """The mean and scale that standardise a regression's target. Classes stay as they are."""
    if sample.n_classes:
        return 0.0, 1.0
    mean, scale = observed_moments(sample.y[:, None])
    return mean.item(), scale.item()


class TrainingSet:
    """Standardised training rows, narrowed by `choose` to the columns that a model may read."""

    def __init__(self, sample: Sample, choose: ColumnChoice | None, fenced: bool) -> None:
        scaler = Scaler.fit(sample.X, sample.levels, fenced=fenced)
        self.target_mean, self.target_scale = target_moments(sample)
        y = (sample.y - self.target_mean) / self.target_scale
        scaling = np.stack([scaler.mean, scaler.scale])
        self.sample = replace(sample, X=scaler.apply(sample.X), y=y, scaling=scaling)
        self.columns: Integers = np.arange(len(sample.levels))
        if choose:
            self.columns = choose(self.sample)
            self.sample = self.sample.columns(self.columns)
        self.scaler = scaler.of_columns(self.columns)

    def select(
        self,
        prepared: Matrix,
        indicators: bool,
        selector: Selector | None,
        of: Sample | None = None,
    ) -> tuple[Integers, Sample]:
        """Which of the prepared columns a learner gets, and the rows narrowed to them.

        `of` holds the prepared rows' targets, if those are not the rows that this set was made of.
        """
        levels, labelled = self.sample.levels, self.sample
        if of is not None:
            labelled = replace(of, y=(of.y - self.target_mean) / self.target_scale)
        whole = replace(
            labelled,
            X=prepared,
            levels=np.append(levels, np.full(len(levels), 2)),
            scaling=np.tile(self.sample.own_scaling(), 2),
        )
        offered = prepared if indicators else prepared[:, : len(levels)]
        gaps = np.isnan(offered)
        varies = np.fmax.reduce(offered) - np.fmin.reduce(offered) > 1e-9
        varies |= gaps.any(axis=0) & ~gaps.all(axis=0)
        selected = np.flatnonzero(varies) if varies.any() else np.array([0])
        if selector:
            selected = np.sort(selected[selector.select(whole.columns(selected))])
        return selected, whole.columns(selected)


@dataclass(frozen=True)
class FixedColumns:
    columns: Integers

    def __call__(self, sample: Sample) -> Integers:
        return self.columns


@dataclass(frozen=True)
class ColumnBudget:
    """Drops the weakest inputs round by round, so that of two twins one survives.

    The choice comes before imputation, in every fold, so imputers are fitted on the chosen columns
    alone and all the members of an ensemble read the same ones.
    """

    limit: int
    source: Integers  # the input behind each matrix column: a date has several
    always: tuple[int, ...] = ()  # inputs that are kept however weak

    def __call__(self, sample: Sample) -> Integers:
        sample = thinned(sample, MOST_ROWS_TO_RANK)
        kept = np.unique(self.source)
        while len(kept) > self.limit:
            columns = np.flatnonzero(np.isin(self.source, kept))
            strength = np.bincount(self.source[columns], column_strengths(sample.columns(columns)))[
                kept
            ]
            strength[np.isin(kept, self.always)] = np.inf
            count = max(self.limit, int(KEPT_A_ROUND * len(kept)))
            kept = kept[np.argsort(-strength, kind="stable")[:count]]
        return np.flatnonzero(np.isin(self.source, kept))
