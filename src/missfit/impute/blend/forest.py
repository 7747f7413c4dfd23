"""Grows one column's random forest."""

from dataclasses import replace

import numpy as np

from missfit.arrays import Integers, Matrix, Vector
from missfit.model.blend_filler import MOST_AVERAGED_LEVELS, MOST_FILLING_LEVELS, each_tree
from missfit.model.trees import Trees
from missfit.trees.binning import Bins
from missfit.trees.growing import UNLIMITED, grow_forest
from missfit.trees.kernel import Growth

CANDIDATE_SHARE = 0.33
MOST_CANDIDATES = 14
LEAST_LEAF_ROWS = 3
MOST_LEAVES = 4000  # bounds the size of a long table's forests
# A split on one level peels few rows off a category with many, so its ranks are cut like numbers.
MOST_TESTED_LEVELS = 16
CODE_WIDTH = 3


def grow_column_trees(
    inputs: Matrix,
    sizes: Integers,
    target: Vector,
    size: int,
    n_trees: int,
    random: np.random.Generator,
) -> Trees:
    """Trees for a `Forest`. `sizes` are the inputs' levels and `size` is the target's."""
    growth = Growth(
        n_candidates=int(np.clip(round(CANDIDATE_SHARE * len(sizes)), 1, MOST_CANDIDATES)),
        min_leaf=max(LEAST_LEAF_ROWS, len(target) // MOST_LEAVES),
        max_depth=UNLIMITED,
        max_leaves=UNLIMITED,
        n_draws=len(target),
        random_cuts=False,
    )
    targets = split_targets(target, size, random)
    trees = grow_on_bins(bins_of_ranks(inputs, sizes), targets, n_trees, growth, random)
    if size <= MOST_AVERAGED_LEVELS:
        return trees
    ranks = np.minimum(target, MOST_FILLING_LEVELS).astype(np.int64)
    votes = _commonest_by_leaf(leaves_of(trees, inputs), ranks, len(trees.values))
    return replace(trees, values=votes[:, None], n_outputs=1)


def bins_of_ranks(inputs: Matrix, sizes: Integers) -> Bins:
    """For inputs whose categories, of `sizes` levels, are ranked from the commonest level."""
    return Bins.of(inputs, np.where(sizes > MOST_TESTED_LEVELS, 0, sizes))


def grow_on_bins(
    bins: Bins, targets: Matrix, n_trees: int, growth: Growth, random: np.random.Generator
) -> Trees:
    return grow_forest(
        bins,
        targets,
        rows=np.arange(len(targets)),
        columns=np.arange(len(bins.codes)),
        n_trees=n_trees,
        growth=growth,
        seed=int(random.integers(2**31)),
    )[0]


def split_targets(target: Vector, size: int, random: np.random.Generator) -> Matrix:
    """What splits should predict: a number itself, a few levels one-hot, or many as codes.

    The squared error of random codes is on average the Gini impurity, at a fixed cost.
    """
    if size == 0:
        return target[:, None]
    if size <= MOST_AVERAGED_LEVELS:
        return (target[:, None] == np.arange(1, size)).astype(float)
    codes = random.normal(size=(size, CODE_WIDTH))
    return (codes / np.linalg.norm(codes, axis=1, keepdims=True))[target.astype(np.intp)]


def leaves_of(trees: Trees, inputs: Matrix) -> Integers:
    """(rows, trees): the row of `trees.values` that each row reaches in each tree."""
    numbered = np.arange(len(trees.values), dtype=np.float32)[:, None]
    return each_tree(replace(trees, values=numbered), inputs).astype(np.int64)


def _commonest_by_leaf(leaves: Integers, ranks: Integers, n_leaves: int) -> Matrix:
    base = MOST_FILLING_LEVELS + 1
    pairs, counts = np.unique(leaves * base + ranks[:, None], return_counts=True)
    leaf, rank = np.divmod(pairs, base)
    best = np.zeros(n_leaves, np.int64)
    # The highest count wins, and of equal counts the commoner level. Levels too rare to be fills
    # get no count, so a leaf of them alone votes for the mode.
    np.maximum.at(best, leaf, (counts * base + base - 1 - rank) * (rank < MOST_FILLING_LEVELS))
    return np.where(best > 0, base - 1 - best % base, 0).astype(np.float32)
