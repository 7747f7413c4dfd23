"""Narrowing a table to the few columns that a model may read.

The choice comes before imputation, in every fold, so imputers are fitted on the chosen columns
alone and all the members of an ensemble read the same ones.
"""

from dataclasses import dataclass

import numpy as np

from missfit.arrays import Integers, Sample, Vector
from missfit.impute.constant_filler import ConstantFiller
from missfit.learn.boosting import Boosting
from missfit.learn.learner import Design
from missfit.learn.ridge import Ridge
from missfit.select.selection import thinned

MOST_ROWS = 5000
KEPT_A_ROUND = 0.6


@dataclass(frozen=True)
class ColumnBudget:
    """Drops the weakest inputs round by round, so that of two twins one survives."""

    limit: int
    source: Integers  # the input behind each matrix column: a date has several

    def __call__(self, sample: Sample) -> Integers:
        sample = thinned(sample, MOST_ROWS)
        kept = np.unique(self.source)
        while len(kept) > self.limit:
            columns = np.flatnonzero(np.isin(self.source, kept))
            strength = np.bincount(self.source[columns], _strength(sample.columns(columns)))[kept]
            count = max(self.limit, int(KEPT_A_ROUND * len(kept)))
            kept = kept[np.argsort(-strength, kind="stable")[:count]]
        return np.flatnonzero(np.isin(self.source, kept))


def _strength(sample: Sample) -> Vector:
    """Each column's share of a boosted model's gain, plus its share of a linear model's variance.

    The first sees curves, interactions and telling gaps; the second is steadier on few rows.
    """
    trees = Design(sample, "ordinal", seed=0)
    gain = Boosting(rounds=60, leaves=6, column_share=0.8).train(trees).feature_importance("gain")
    filled = ConstantFiller.fit(sample.X, sample.levels).fill(sample.X)
    linear = Design(Sample(filled, sample.levels, sample.y, sample.n_classes), "ordinal", seed=0)
    variance = np.square(Ridge(penalty=3.0).fit(linear).weights).sum(axis=1) * linear.X.var(axis=0)
    return sum(
        np.bincount(design.features.sources(), part / (part.sum() or 1.0), len(sample.levels))
        for design, part in ((trees, gain), (linear, variance))
    )
