"""Gradient boosting: how long to train, and with which trees."""

import math
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from itertools import pairwise
from statistics import fmean
from typing import TYPE_CHECKING, ClassVar, Self

import numpy as np

from missfit.arrays import Mask, Matrix
from missfit.errors import MissfitError
from missfit.learn.base import Learner
from missfit.long_work import check_deadline
from missfit.model.features import Encoding
from missfit.model.trees import Trees
from missfit.trees.boosting import BinnedRows, Booster
from missfit.trees.boosting_kernel import Rules

if TYPE_CHECKING:
    from missfit.learn.design import Design

ROUNDS_A_CHECK = 10
LONGER = 1.2  # a refit has the watched rows too, and a blend forgives a little overfitting
# Trees times rows times outputs, about a tenth of a second: the kernel can't be interrupted.
ROWS_A_CALL = 2_000_000
PATIENCE = 40  # rounds without improvement that end a training, and a tenth of those so far
# A tree has values for all classes, and three then learn about as much as one for each class would.
TREES_A_MULTICLASS_ROUND = 3


@dataclass(frozen=True)
class Boosting(Learner):
    """Settings that differ only in `rounds` share one training.

    With `stops_early`, `rounds` is only a limit. Some training rows say when to stop in each fold,
    and a refit then trains on all rows for as long as they did, in `finer` times as many steps.
    """

    name: ClassVar[str] = "boosting"
    takes_gaps: ClassVar[bool] = True

    encoding: Encoding = "ordinal"
    rounds: int = 100
    rate: float = 0.1
    leaves: int = 31
    min_leaf: int = 5
    column_share: float = 0.5
    row_share: float = 0.8
    l2: float = 1.0
    bins: int = 63
    random_cuts: bool = False
    stops_early: bool = False
    together: int = 1  # trees that are grown on the same gradients, and so can be at the same time

    def __post_init__(self) -> None:
        least = {"rounds": 1, "leaves": 2, "min_leaf": 1, "l2": 0, "bins": 2, "together": 1}
        for name, bound in least.items():
            if not getattr(self, name) >= bound:
                raise MissfitError(f"Boosting's {name} must be at least {bound}.")
        if not (self.rate > 0 and 0 < self.column_share <= 1 and 0 < self.row_share <= 1):
            raise MissfitError("Boosting's rate and shares must be above 0, and a share at most 1.")

    @property
    def kin(self) -> Self:
        return self if self.stops_early else replace(self, rounds=1)

    def fit(self, design: "Design") -> Trees:
        return self.train(design).trees()

    def taught(self, lessons: Sequence[float]) -> Self:
        """A lesson is a fold's best number of rounds, scaled to the refit's number of rows."""
        if not lessons:
            return self
        rounds = math.ceil(self.finer * min(LONGER * fmean(lessons), self.rounds))
        return replace(self, rounds=rounds, rate=self.rate / self.finer, stops_early=False)

    @classmethod
    def validate(cls, settings: Sequence[Self], design: "Design", X: Matrix) -> list[Matrix]:
        scores = {}
        for base in dict.fromkeys(setting.kin for setting in settings):
            stops = sorted({s.rounds for s in settings if s.kin == base})
            booster = replace(base, rounds=stops[-1]).train(design)
            total, per_round = np.zeros((len(X), 1)), _trees_a_round(booster.rows)
            for done, stop in pairwise([0, *stops]):
                total = total + booster.trees(done * per_round, stop * per_round).scores(X)
                scores[replace(base, rounds=stop)] = total
            if base.stops_early:
                design.lessons[base] = booster.n_trees / per_round
        return [scores[setting] for setting in settings]

    def train(self, design: "Design") -> Booster:
        rows = BinnedRows(design.bins, design.targets, design.task, design.weights)
        watched = design.watched if self.stops_early else None
        return self.train_on(rows, design.seed, watched, design.threads)

    def train_on(
        self, rows: BinnedRows, seed: int, watched: Mask | None = None, threads: int = 1
    ) -> Booster:
        """`watched` rows don't train, but say when to stop."""
        weights = np.ones(len(rows.targets)) if rows.weights is None else rows.weights
        judges = np.flatnonzero(False if watched is None else watched & (weights > 0))
        if len(judges):
            rows = replace(rows, weights=np.where(watched, 0.0, weights))  # type: ignore[arg-type]
        booster = Booster(rows, self._rules(len(rows.bins.codes)), seed, self.together)
        per_round = _trees_a_round(rows)
        most = best = int(self.rounds) * per_round
        a_check = ROUNDS_A_CHECK * per_round
        at_once = min(max(ROWS_A_CALL // rows.targets.size, 1), a_check if len(judges) else most)
        least_loss, checked = math.inf, 0
        with ThreadPoolExecutor(threads) as pool:  # it starts no thread until it is used
            while (done := booster.n_trees) < most and done < 1.1 * best + PATIENCE * per_round:
                check_deadline()
                booster.grow(min(at_once, most - done), pool.map if threads > 1 else map)
                if len(judges) and booster.n_trees >= checked + a_check:
                    checked, loss = booster.n_trees, float(weights[judges] @ booster.losses(judges))
                    least_loss, best = min((least_loss, best), (loss, checked))
        booster.keep(min(best, most))
        return booster

    def _rules(self, n_columns: int) -> Rules:
        return Rules(
            leaves=int(self.leaves),
            min_leaf=int(self.min_leaf),
            n_columns=max(1, round(self.column_share * n_columns)),
            n_bins=int(self.bins),
            row_share=float(self.row_share),
            l2=float(self.l2),
            rate=float(self.rate),
            random_cuts=bool(self.random_cuts),
        )


def _trees_a_round(rows: BinnedRows) -> int:
    return TREES_A_MULTICLASS_ROUND if rows.task == "multiclass" else 1
