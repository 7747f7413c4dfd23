"""Narrowing a table to the few columns that a model may read.

The choice comes before imputation, in every fold, so imputers are fitted on the chosen columns
alone and all the members of an ensemble read the same ones.
"""

from dataclasses import dataclass

import numpy as np

from missfit.arrays import Integers, Sample
from missfit.learn.boosting import Boosting
from missfit.learn.learner import Design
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


def _strength(sample: Sample) -> np.ndarray:
    """Each column's gain in a small boosted model, which sees curves and telling gaps too.

    Every tree is offered every column, so a twin gains only what it adds.
    """
    design = Design(sample, "ordinal", seed=0)
    size = 1 if len(sample.y) <= 1000 else 2
    boosting = Boosting(rounds=30 * size, leaves=4 * size, min_leaf=5, column_share=1.0)
    gain = boosting.train(design).feature_importance("gain")
    return np.bincount(design.features.sources(), gain, len(sample.levels))
