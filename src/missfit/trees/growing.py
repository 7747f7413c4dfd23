"""Growing a forest: the kernel's caller."""

import math
from numbers import Real

import numpy as np
from joblib import Parallel, delayed

from missfit.arrays import Integers, Matrix
from missfit.errors import MissfitError
from missfit.long_work import check_deadline
from missfit.model.trees import Trees
from missfit.trees.binning import GAP_BIN, Bins
from missfit.trees.kernel import Growth, grow_trees

UNLIMITED = 2**30
# Rows times candidate columns times trees in one call, about a tenth of a second: the kernel
# can't be interrupted, by a deadline or by Ctrl-C.
WORK_PER_CALL = 3_000_000


def candidate_count(max_features: float | str, n_columns: int) -> int:
    """How many of `n_columns` a split looks at."""
    if max_features == "sqrt":
        return max(1, math.isqrt(n_columns))
    if not isinstance(max_features, Real) or not 0 < float(max_features) <= 1:
        raise MissfitError(
            f"max_features must be 'sqrt' or a share above 0 and at most 1, not {max_features!r}."
        )
    return max(1, int(float(max_features) * n_columns))


def _dense_bins(bins: Bins, growth: Growth) -> Integers:
    """Each column's number of bins, or 0 where the kernel must use its general search."""
    highest = bins.codes.max(axis=1, initial=0).astype(np.int64)
    return np.where((highest == GAP_BIN) | growth.random_cuts, 0, highest + 1)


def grow_forest(
    bins: Bins,
    targets: Matrix,
    *,
    rows: Integers,
    columns: Integers,
    n_trees: int,
    growth: Growth,
    seed: int,
    n_threads: int = 1,
) -> tuple[Trees, int]:
    """Trees that predict the mean of `targets` (rows, outputs), and the deepest one's depth.

    Each tree has its own seed, so the forest doesn't depend on `n_threads`.
    """
    n_features, n_outputs = len(bins.codes), targets.shape[1]
    n_drawn = growth.n_draws or len(rows)
    most_leaves = max(1, min(growth.max_leaves, n_drawn // growth.min_leaf))
    inputs = (
        bins.codes,
        bins.cuts,
        bins.is_category,
        rows.astype(np.uint32),
        columns.astype(np.uint32),
        np.array(targets.T, np.float64, order="C"),
        growth._replace(max_leaves=most_leaves),
        _dense_bins(bins, growth),
    )

    def grow(seeds: Integers) -> tuple[Trees, int]:
        check_deadline()
        room = 2 * most_leaves * len(seeds)
        roots = np.empty(len(seeds), np.int32)
        feature, child = np.empty((2, room), np.int32)
        threshold, flags = np.empty(room, np.float32), np.empty(room, np.uint8)
        values = np.empty((room // 2, n_outputs), np.float32)
        n_nodes, n_leaves, depth = grow_trees(
            *inputs, seeds, roots, feature, threshold, child, flags, values
        )
        trees = Trees(
            roots=roots,
            first_output=np.zeros_like(roots),
            feature=feature[:n_nodes].copy(),
            threshold=threshold[:n_nodes].copy(),
            child=child[:n_nodes].copy(),
            flags=flags[:n_nodes].copy(),
            values=values[:n_leaves] / np.float32(n_trees),
            n_features=n_features,
            n_outputs=n_outputs,
        )
        return trees, depth

    seeds = np.random.SeedSequence(seed).generate_state(n_trees, np.uint64)
    work = n_trees * n_drawn * growth.n_candidates * n_outputs
    batches = np.array_split(seeds, min(n_trees, max(n_threads, work // WORK_PER_CALL)))
    if n_threads == 1:
        grown = [grow(batch) for batch in batches]
    else:
        grown = Parallel(n_threads, require="sharedmem")(map(delayed(grow), batches))
    parts, depths = zip(*grown, strict=True)
    return Trees.joined(parts), max(depths)
