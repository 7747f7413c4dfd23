"""MissForest (Stekhoven and Bühlmann, 2012)."""

from collections.abc import Sequence
from typing import Literal

import numpy as np
from joblib import effective_n_jobs
from sklearn.utils import check_random_state

from missfit.arrays import Integers, Mask, Matrix
from missfit.impute.base import BaseImputer, FitJob
from missfit.model.fillers import ColumnForest, ConstantFiller, Filler, ForestFiller
from missfit.model.scaling import OneHot
from missfit.trees.binning import Bins
from missfit.trees.growing import UNLIMITED, candidate_count, grow_forest
from missfit.trees.kernel import Growth


class MissForestImputer(BaseImputer):
    """Fill each column from a random forest on the others, in sweeps until the fills settle.

    Sweeps stop after `max_iter`, or when the change in the fills first grows. Only the last good
    sweep's forests are kept; new rows pass through them four times. Columns without gaps get a
    forest too, for the gaps of new rows. A category is filled with one of its 32 commonest levels.

    `max_features` is the share of the other columns that a split looks at, or "sqrt".
    `max_samples` bounds the rows that a tree draws. The rest is as in scikit-learn's forests.

    >>> rows = [[0.0, 0.0]] * 9 + [[1.0, 5.0]] * 9
    >>> MissForestImputer().fit(rows).transform([[1.0, None]]).round(3).tolist()
    [[1.0, 5.0]]
    """

    def __init__(
        self,
        *,
        n_estimators: int = 250,
        max_depth: int | None = 20,
        max_leaf_nodes: int | None = 30,
        max_features: float | Literal["sqrt"] = "sqrt",
        max_samples: int | None = None,
        max_iter: int = 10,
        add_indicator: bool = False,
        n_jobs: int | None = 1,
        random_state: int | None = 0,
    ) -> None:
        self.n_estimators = n_estimators
        self.max_depth = max_depth
        self.max_leaf_nodes = max_leaf_nodes
        self.max_features = max_features
        self.max_samples = max_samples
        self.max_iter = max_iter
        self.add_indicator = add_indicator
        self.n_jobs = n_jobs
        self.random_state = random_state

    @classmethod
    def fit_fillers(cls, jobs: Sequence[FitJob]) -> list[Filler]:
        """Settings that differ in a depth limit that no tree reached share one fit."""
        fillers: list[Filler] = []
        unbounded: list[tuple[FitJob, ForestFiller, int]] = []
        for job in jobs:
            limit = job.imputer.max_depth or UNLIMITED
            for earlier, filler, depth in unbounded:
                settings = earlier.imputer.get_params() | {"max_depth": job.imputer.max_depth}
                same_data = earlier.X is job.X and earlier.to_fill is job.to_fill
                if same_data and settings == job.imputer.get_params() and depth < limit:
                    fillers.append(filler)
                    break
            else:
                filler, depth = job.imputer._sweep(job.X, job.levels, job.to_fill)
                fillers.append(filler)
                if depth < limit:
                    unbounded.append((job, filler, depth))
        return fillers

    def _sweep(
        self, X: Matrix, levels: Integers, to_fill: Mask | None = None
    ) -> tuple[ForestFiller, int]:
        """The filler, and the depth of the deepest tree grown on the way to it."""
        gaps = np.isnan(X)
        counts = gaps.sum(axis=0)
        start = ConstantFiller.fit(X, levels)
        filled = start.fill(X)
        bins = Bins.of(filled, levels)
        varying = np.flatnonzero(np.ptp(filled, axis=0) > 0)
        if len(varying) < 2:
            return ForestFiller(start, (), 1), 0
        seed = check_random_state(self.random_state).randint(2**31)
        deepest = 0

        def grow(column: int) -> ColumnForest:
            nonlocal deepest
            codes, targets = _targets(X[:, [column]], levels[[column]])
            rows = np.flatnonzero(~np.isnan(targets[:, 0]))
            others = varying[varying != column]
            growth = Growth(
                n_candidates=candidate_count(self.max_features, len(others)),
                min_leaf=1,
                max_depth=int(self.max_depth or UNLIMITED),
                max_leaves=int(self.max_leaf_nodes or UNLIMITED),
                n_draws=int(min(len(rows), self.max_samples or UNLIMITED)),
                random_cuts=False,
            )
            trees, depth = grow_forest(
                bins,
                targets,
                rows=rows,
                columns=others,
                n_trees=self.n_estimators,
                growth=growth,
                # The same in every sweep, so that the change measures the fills and not chance.
                seed=seed + column,
                n_threads=effective_n_jobs(self.n_jobs),
            )
            deepest = max(deepest, depth)
            return ColumnForest(column, trees, codes)

        by_gaps = varying[np.argsort(counts[varying], kind="stable")].tolist()
        incomplete = [column for column in by_gaps if counts[column]]
        kept: list[ColumnForest] = []
        last_change, sweeps = np.full(2, np.inf), 0
        # A lone incomplete column has the same predictors in every sweep.
        while sweeps < (self.max_iter if len(incomplete) > 1 else 1):
            forests, change = [], np.zeros(2)  # of numbers, and of categories
            for column in incomplete:
                forests.append(grow(column))
                rows = gaps[:, column]
                before, after = filled[rows, column], forests[-1].predict(filled[rows])
                is_category = levels[column] > 0
                step = (after != before) if is_category else np.square(after - before)
                change[int(is_category)] += step.sum()
                filled[rows, column] = after
                bins.set_column(column, filled[:, column])
            if np.all(change >= last_change):
                break
            kept, last_change, sweeps = forests, change, sweeps + 1
        wanted = [column for column in by_gaps if to_fill is None or to_fill[column]]
        complete = [grow(column) for column in wanted if not counts[column]]
        return ForestFiller(start, (*complete, *kept), sweeps), deepest


def _targets(column: Matrix, levels: Integers) -> tuple[Integers, Matrix]:
    """The levels that may fill a column, and its targets: NaN in rows that teach nothing."""
    if levels[0] == 0:
        return np.empty(0, np.int64), column
    one_hot = OneHot.fit(column, levels)
    targets = one_hot.apply(column)
    targets[targets.sum(axis=1) == 0] = np.nan
    return one_hot.level, targets[:, 1:] if len(one_hot.level) == 2 else targets
