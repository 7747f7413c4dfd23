"""Decision trees, random forests and extremely randomised trees, on the one forest kernel."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import ClassVar, Self

import numpy as np

from missfit.learn.base import Learner
from missfit.learn.design import Design
from missfit.model.features import Encoding
from missfit.model.predictors import Predictor, Vote
from missfit.trees.growing import UNLIMITED, candidate_count, grow_forest
from missfit.trees.kernel import Growth


@dataclass(frozen=True)
class Forest(Learner):
    name: ClassVar[str] = "forest"
    takes_gaps: ClassVar[bool] = True
    bootstrap: ClassVar[bool] = True
    random_cuts: ClassVar[bool] = False

    encoding: Encoding = "ordinal"
    trees: int = 100
    min_leaf: int = 1
    max_features: float | str = "sqrt"
    most_rows: int = UNLIMITED  # that a tree draws

    def taught(self, lessons: Sequence[float]) -> Self:
        return replace(self, trees=self.finer * self.trees)

    def fit(self, design: Design) -> Predictor:
        n_rows, n_columns = design.X.shape
        draws = self.bootstrap or n_rows > self.most_rows or design.weights is not None
        growth = Growth(
            n_candidates=candidate_count(self.max_features, n_columns),
            min_leaf=self.min_leaf,
            max_depth=UNLIMITED,
            max_leaves=UNLIMITED,
            n_draws=min(n_rows, self.most_rows) if draws else 0,
            random_cuts=self.random_cuts,
        )
        trees, _ = grow_forest(
            design.bins,
            design.targets,
            rows=design.rows_by_weight,
            columns=np.arange(n_columns),
            n_trees=self.trees,
            growth=growth,
            seed=design.seed,
        )
        return trees if design.task == "regression" else Vote(trees, smoothing=0.01)


@dataclass(frozen=True)
class ExtraTrees(Forest):
    name: ClassVar[str] = "extra_trees"
    bootstrap: ClassVar[bool] = False
    random_cuts: ClassVar[bool] = True


@dataclass(frozen=True)
class Tree(Forest):
    name: ClassVar[str] = "tree"
    bootstrap: ClassVar[bool] = False

    trees: int = 1
    max_features: float | str = 1.0
