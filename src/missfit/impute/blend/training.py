"""Fits the members of one group of columns, scores them on held-out rows, and blends them."""

from collections import defaultdict
from collections.abc import Callable
from contextvars import copy_context
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from joblib import Parallel, delayed
from scipy.special import ndtri

from missfit.arrays import Integers, Mask, Matrix, Vector
from missfit.impute.blend.clusters import fit_clusters
from missfit.impute.blend.forest import grow_column_trees
from missfit.impute.blend.gaussian import (
    affordable_rows,
    estimates_without,
    fit_gaussian,
    gaussian_slots,
)
from missfit.impute.blend.lookup import fit_lookups
from missfit.impute.blend.network import fit_network
from missfit.impute.blend.weights import Trial, weigh
from missfit.impute.quality import FOLDS, companions, held_out_folds, hidden_in_turn
from missfit.long_work import check_deadline
from missfit.model.blend_filler import (
    BEFORE_LOOKUP,
    FOREST,
    LOOKUP,
    MEMBERS,
    MOST_FILLING_LEVELS,
    Blend,
    Forest,
    Members,
    ranked_rows,
)
from missfit.model.blend_members import NormalScores

MOST_ROWS = 100_000
MOST_FOREST_ROWS = 40_000
LEAST_ROWS = 48  # on fewer, nothing beats a linear model, and a blend could not be chosen
FURTHER_SHARE = 0.2  # of the network's steps, taken once the held-out rows are back
KNOTS = 64


class Effort(NamedTuple):
    n_trees: int  # half before the held-out rows are back, and half after
    n_mixtures: int
    network_steps: float  # times the square root of the number of cells
    most_folds: int


EFFORTS = {"quick": Effort(12, 1, 1.5, 1), "standard": Effort(24, 4, 3.0, FOLDS)}


def fit_blend(
    X: Matrix,
    levels: Integers,
    wanted: Mask,
    effort: Effort,
    random: np.random.Generator,
    n_threads: int,
) -> tuple[Blend, Matrix]:
    """A blend for the `wanted` columns of `X`, all of which vary, and its held-out errors."""
    codes = levels_by_frequency(X, levels)
    sizes = np.array([len(known) for known in codes])
    ranked = ranked_rows(X, codes)
    bounds = np.c_[np.nanmin(ranked, axis=0), np.nanmax(ranked, axis=0)]
    most_rows = min(MOST_ROWS, affordable_rows(ranked, gaussian_slots(sizes)))
    ranked = ranked[random.permutation(len(ranked))[:most_rows]]
    trainer = Trainer(ranked, sizes, wanted, effort, random, n_threads)

    present = np.ones(len(MEMBERS), bool)
    present[1:-1] = trainer.is_long_enough
    weights = np.where(wanted[:, None], present / present.sum(), np.eye(len(MEMBERS))[-1])
    errors = np.zeros((len(sizes), 3))
    members, held_out = None, np.zeros(len(ranked), bool)
    trials = defaultdict(list)
    for held_out in held_out_folds(len(ranked), random, effort.most_folds):
        members = trainer.fit(held_out)
        for column, trial in trainer.score(members, held_out).items():
            trials[column].append(trial)
    if trials:
        joined = {column: Trial.joined(parts) for column, parts in trials.items()}
        chosen, scored = weigh(joined, present, bounds)
        weights[list(chosen)], errors[list(scored)] = list(chosen.values()), list(scored.values())
    members = trainer.refit(members, held_out, weights[:, FOREST] + weights[:, LOOKUP] > 0)
    plain = ~np.isin(np.arange(len(sizes)), [lookup.column for lookup in members.lookups])
    weights[plain, BEFORE_LOOKUP] += weights[plain, LOOKUP, None] / len(MEMBERS[BEFORE_LOOKUP])
    weights[plain, LOOKUP] = 0  # the same fills, under their true members' names
    return Blend(np.arange(len(sizes)), codes, members, weights, bounds), errors


@dataclass(frozen=True)
class Trainer:
    ranked: Matrix
    sizes: Integers
    wanted: Mask
    effort: Effort
    random: np.random.Generator
    n_threads: int

    @property
    def is_long_enough(self) -> bool:
        return len(self.ranked) >= LEAST_ROWS

    def fit(self, held_out: Mask) -> Members:
        """Members that have not seen the `held_out` rows."""
        ranked = self.ranked[~held_out]
        return self._fit(ranked, np.zeros(len(ranked), bool), self.wanted, None)

    def refit(self, earlier: Members | None, held_out: Mask, with_forest: Mask) -> Members:
        """Members that have seen all rows, from those that lacked the `held_out` ones."""
        return self._fit(self.ranked, held_out, with_forest, earlier)

    def score(self, members: Members, held_out: Mask) -> dict[int, Trial]:
        truth, rows = self.ranked[held_out], np.flatnonzero(held_out)
        columns, trials = np.flatnonzero(self.wanted), {}
        for copy, lost in hidden_in_turn(self.ranked, held_out, columns, self.random):
            check_deadline()
            for j, stack in members.estimates(copy.astype(np.float32), lost).items():
                trials[j] = Trial(stack.astype(np.float32), truth[lost[j], j], rows[lost[j]])
        return trials

    def _fit(self, ranked: Matrix, new: Mask, with_forest: Mask, old: Members | None) -> Members:
        sizes, effort = self.sizes, self.effort
        means = tuple(map(_means, ranked.T, sizes))
        gaussian = fit_gaussian(ranked, gaussian_slots(sizes), old.gaussian if old else None)
        if not self.is_long_enough:
            return Members(sizes, means, gaussian, None, None, (), ())
        old_clusters, old_network = (old.clusters, old.network) if old else (None, None)
        normal = old_network.normal if old_network else _normal_scores(ranked, sizes)
        linear, gaps = estimates_without(gaussian, ranked), np.isnan(ranked).astype(np.float32)
        grown = {forest.column: forest for forest in old.forests} if old else {}

        def grow(column: int, random: np.random.Generator) -> Forest:
            forest = grown.get(column, Forest(column, int(sizes[column]), ()))
            seen = np.flatnonzero(~np.isnan(ranked[:, column]))
            seen = random.permutation(seen)[:MOST_FOREST_ROWS]
            given = ranked[seen]
            company = companions(gaps, np.array([column]))
            if np.count_nonzero(company) > 1:  # learn from what the rows with this gap have
                given[random.random((len(seen), 1)) < company] = np.nan
                estimates = gaussian.estimate(given)
            else:
                estimates = linear(column, seen)
            inputs = Forest.inputs(column, gaussian.slots, given, estimates)
            # The earlier trees lack the new rows, so these trees draw them twice as often.
            rows = np.r_[np.arange(len(seen)), np.flatnonzero(new[seen])]
            input_sizes = np.r_[sizes, np.zeros(inputs.shape[1] - len(sizes), int)]
            target = ranked[seen[rows], column]
            trees = grow_column_trees(
                inputs[rows], input_sizes, target, forest.size, effort.n_trees // 2, random
            )
            return replace(forest, parts=(*forest.parts, trees))

        steps = effort.network_steps * np.sqrt(len(ranked) * self.wanted.sum())
        steps = int(steps * (FURTHER_SHARE if old else 1 - FURTHER_SHARE))
        has_values = ~np.isnan(ranked).all(axis=0)
        network, clusters, *forests = self._run(
            partial(fit_network, ranked, sizes, normal, self.wanted, steps, earlier=old_network),
            partial(fit_clusters, ranked, sizes, normal, effort.n_mixtures, earlier=old_clusters),
            *(partial(grow, int(j)) for j in np.flatnonzero(with_forest & has_values)),
        )
        lookups = fit_lookups(ranked, sizes, self.wanted, old.lookups if old else None)
        return Members(sizes, means, gaussian, clusters, network, tuple(forests), lookups)

    def _run(self, *tasks: Callable[[np.random.Generator], Any]) -> list[Any]:
        """Each task has its own random numbers, and a copy of the context with its deadline."""
        streams = self.random.spawn(len(tasks))
        calls = [
            delayed(copy_context().run)(task, stream)
            for task, stream in zip(tasks, streams, strict=True)
        ]
        return list(Parallel(self.n_threads, require="sharedmem")(calls))


def known_cells(X: Matrix, levels: Integers) -> Matrix:
    """`X` with a gap for each level that was not seen at fit, which is never a fill."""
    return np.where((levels > 0) & (levels <= X), np.nan, X)


def levels_by_frequency(X: Matrix, levels: Integers) -> tuple[Integers, ...]:
    """Each category's codes in `X` from the commonest, and none for a number."""
    found = []
    for cells, size in zip(X.T, levels, strict=True):
        present, counts = np.unique(cells[~np.isnan(cells) & (size > 0)], return_counts=True)
        found.append(present[np.argsort(-counts, kind="stable")].astype(np.int64))
    return tuple(found)


def _means(cells: Vector, size: int) -> Vector:
    seen = cells[~np.isnan(cells)]
    if size == 0:
        return np.array([seen.sum() / max(len(seen), 1)])
    counts = np.bincount(seen.astype(np.intp), minlength=size)[:MOST_FILLING_LEVELS] + 1e-3
    return counts / counts.sum()


def _normal_scores(ranked: Matrix, sizes: Integers) -> NormalScores:
    columns = np.flatnonzero(sizes == 0)
    all_knots, all_scores = [], []
    for cells in ranked[:, columns].T:
        seen = np.sort(cells[~np.isnan(cells)])
        seen = seen if len(np.unique(seen)) > 1 else np.array([-1.0, 1.0])
        knots = np.unique(np.quantile(seen, np.linspace(0, 1, KNOTS), method="nearest"))
        ranks = np.searchsorted(seen, knots, "left") + np.searchsorted(seen, knots, "right")
        scores = ndtri(ranks / (2 * len(seen)))
        bent = np.interp(seen, knots, scores)  # ties leave it off centre and too narrow
        all_knots.append(knots)
        all_scores.append((scores - bent.mean()) / bent.std())
    return NormalScores(columns, tuple(all_knots), tuple(all_scores))
