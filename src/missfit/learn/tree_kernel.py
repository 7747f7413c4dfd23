"""The compiled loop that grows trees, for the learners and for MissForest.

A split maximises the fall in the targets' squared error, which is Gini impurity when they are
one-hot classes. Indices are unsigned where it matters, as numba then skips its test for negatives.
"""

from typing import Any, NamedTuple

import numpy as np
from numba import njit, types
from numba.extending import intrinsic
from numpy.typing import NDArray

from missfit.learn.binning import GAP_BIN
from missfit.learn.trees import GAPS_GO_LEFT, LEAF, TESTS_EQUALITY

Array = NDArray[Any]
u32, u64 = np.uint32, np.uint64
LEAST_GAIN = 1e-18
ROWS_TO_FILL_BINS = 200


class Growth(NamedTuple):
    """How to grow each tree."""

    n_candidates: int  # columns that a split looks at
    min_leaf: int  # rows, counted as often as they were drawn
    max_depth: int
    max_leaves: int  # the best splits are made first
    n_draws: int  # the size of a tree's bootstrap sample; 0 takes every row once
    random_cuts: bool  # extremely randomised trees, for numbers only


def _count_trailing_zeros(_context: Any, word: Any) -> Any:
    def emit(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return builder.cttz(arguments[0], context.get_constant(types.boolean, True))

    return types.uint64(types.uint64), emit


_lowest_set_bit: Any = intrinsic(_count_trailing_zeros)


@njit(cache=True, nogil=True)
def _draw(state: np.uint64, bound: int) -> tuple[np.uint64, np.uint32]:
    """The next state of the SplitMix64 generator, and a number below `bound`."""
    state += u64(0x9E3779B97F4A7C15)
    z = (state ^ (state >> u64(30))) * u64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> u64(27))) * u64(0x94D049BB133111EB)
    return state, u32(((z >> u64(32)) * u64(bound)) >> u64(32))


@njit(cache=True, nogil=True, error_model="numpy")
def grow_trees(
    codes: Array,
    cuts: Array,
    is_category: Array,
    rows: Array,
    columns: Array,
    targets: Array,
    growth: Growth,
    seeds: Array,
    roots: Array,
    feature: Array,
    threshold: Array,
    child: Array,
    flags: Array,
    leaf_values: Array,
) -> tuple[int, int, int]:
    """Grow a tree a seed into the last six arrays; count the nodes, leaves and greatest depth.

    `targets` is (outputs, rows). The search for a split stays inline: most nodes hold a few rows,
    and a call that passes arrays would cost more than the search.
    """
    n_outputs = len(targets)
    most_nodes = 2 * growth.max_leaves
    best_first = growth.max_leaves < (growth.n_draws or len(rows)) // growth.min_leaf
    weight = np.zeros(codes.shape[1])
    order = np.empty(len(rows) + 1, u32)
    spare = np.empty(len(rows) + 1, u32)
    shuffled = np.empty(len(columns), u32)
    # By place in `order`: a row's weight, and its weighted distance from its node's mean.
    row_weight = np.empty(len(rows))
    row_excess = np.empty((n_outputs, len(rows)))
    bin_weight = np.zeros(GAP_BIN + 1)
    bin_excess = np.zeros(GAP_BIN + 1)
    # For each place to cut a column: the bin before it, and the weight and excess up to there.
    edge = np.empty(GAP_BIN + 2, u32)
    weight_to = np.zeros(GAP_BIN + 2)
    excess_to = np.zeros((n_outputs, GAP_BIN + 2))
    mean = np.empty((most_nodes, n_outputs))
    start = np.empty(most_nodes, u32)
    stop = np.empty(most_nodes, u32)
    depth = np.empty(most_nodes, np.int64)
    gain = np.empty(most_nodes)
    cut_bin = np.empty(most_nodes, np.int64)
    waiting = np.empty(most_nodes, np.int64)
    n_nodes = n_leaves = deepest = 0

    for tree in range(len(seeds)):
        state = seeds[tree]
        for i in range(len(columns)):
            shuffled[i] = columns[i]
        for i in range(len(rows)):
            weight[rows[i]] = growth.n_draws == 0
        for _ in range(growth.n_draws):
            state, drawn = _draw(state, len(rows))
            weight[rows[drawn]] += 1
        n_drawn = 0
        for i in range(len(rows)):
            order[n_drawn] = rows[i]
            n_drawn += weight[rows[i]] > 0
        root = roots[tree] = n_nodes
        start[0], stop[0], depth[0] = 0, n_drawn, 0
        size, searched, n_waiting = 1, 0, 0

        while True:
            for node in range(searched, size):
                first, last = start[node], stop[node]
                node_weight, mixed = 0.0, False
                for k in range(n_outputs):
                    node_weight = total = 0.0
                    one_target = targets[k, order[first]]
                    for p in range(first, last):
                        row_weight[p] = weight[order[p]]
                        node_weight += row_weight[p]
                        total += row_weight[p] * targets[k, order[p]]
                        mixed |= targets[k, order[p]] != one_target
                    mean[node, k] = total / node_weight
                feature[root + node], threshold[root + node] = LEAF, 0
                full = depth[node] >= growth.max_depth or size + 1 >= most_nodes
                if not mixed or full or node_weight < 2 * growth.min_leaf:
                    continue
                for k in range(n_outputs):
                    centre = mean[node, k]
                    for p in range(first, last):
                        row_excess[k, p] = row_weight[p] * (targets[k, order[p]] - centre)

                best, best_column, best_bin, best_flags = LEAST_GAIN, LEAF, 0, 0
                n_tried = 0
                for i in range(len(shuffled)):
                    if n_tried == growth.n_candidates:
                        break
                    state, ahead = _draw(state, len(shuffled) - i)
                    column = shuffled[i + ahead]
                    shuffled[i + ahead], shuffled[i] = shuffled[i], column

                    if growth.random_cuts:
                        # Adding one within a byte turns the gaps' bin into the lowest.
                        low, above, gaps = GAP_BIN, 0, False
                        for p in range(first, last):
                            code = int(codes[column, order[p]])
                            low, above = min(low, code), max(above, (code + 1) & GAP_BIN)
                            gaps |= code == GAP_BIN
                        if above - 1 - low + gaps <= 0:
                            continue
                        state, offset = _draw(state, above - 1 - low + gaps)
                        at_bin = low + offset
                        n_bins = 2 + (gaps and at_bin < above - 1)
                        edge[0], edge[1], edge[2] = at_bin, at_bin + 1, GAP_BIN
                        if gaps:
                            edge[n_bins - 1] = GAP_BIN
                        for cut in range(n_bins - 1):
                            limit = GAP_BIN - 1 if cut else at_bin
                            for k in range(n_outputs):
                                side = excess = 0.0
                                for p in range(first, last):
                                    inside = np.float64(codes[column, order[p]] <= limit)
                                    side += inside * row_weight[p]
                                    excess += inside * row_excess[k, p]
                                weight_to[cut + 1], excess_to[k, cut + 1] = side, excess
                    else:
                        n_bins = 0
                        if last - first >= ROWS_TO_FILL_BINS:
                            for p in range(first, last):
                                code = codes[column, order[p]]
                                bin_weight[code] += row_weight[p]
                                bin_excess[code] += row_excess[0, p]
                            for b in range(GAP_BIN + 1):
                                edge[u32(n_bins)] = b
                                n_bins += bin_weight[b] > 0
                        else:
                            # A bit for each bin that is hit spares the walk over all 256.
                            hit0 = hit1 = hit2 = hit3 = u64(0)
                            for p in range(first, last):
                                code = codes[column, order[p]]
                                bin_weight[code] += row_weight[p]
                                bin_excess[code] += row_excess[0, p]
                                word, place = code >> 6, u64(code & 63)
                                hit0 |= u64(word == 0) << place
                                hit1 |= u64(word == 1) << place
                                hit2 |= u64(word == 2) << place
                                hit3 |= u64(word == 3) << place
                            for word, bits in enumerate((hit0, hit1, hit2, hit3)):
                                while bits:
                                    edge[u32(n_bins)] = u64(64 * word) + _lowest_set_bit(bits)
                                    n_bins += 1
                                    bits &= bits - u64(1)
                        side = excess = 0.0
                        for b in range(u32(n_bins)):
                            side += bin_weight[edge[b]]
                            excess += bin_excess[edge[b]]
                            bin_weight[edge[b]] = bin_excess[edge[b]] = 0
                            weight_to[u32(b + 1)], excess_to[0, u32(b + 1)] = side, excess
                        if n_bins == 1:
                            continue
                        for k in range(1, n_outputs):
                            for p in range(first, last):
                                bin_excess[codes[column, order[p]]] += row_excess[k, p]
                            excess = 0.0
                            for b in range(u32(n_bins)):
                                excess += bin_excess[edge[b]]
                                bin_excess[edge[b]] = 0
                                excess_to[k, u32(b + 1)] = excess
                    n_tried += 1

                    # The left side is one level, or the bins up to a cut without or with the gaps.
                    gaps = edge[n_bins - 1] == GAP_BIN
                    n_seen = n_bins - gaps
                    equality = is_category[column]
                    for gaps_left in range(1 + (gaps and not equality)):
                        top, top_cut = best, u32(0)
                        gap_weight = gaps_left * (node_weight - weight_to[n_seen])
                        gap_excess = -gaps_left * excess_to[0, n_seen]
                        for cut in range(u32(1), u32(1 + (n_seen if equality else n_bins - 1))):
                            since = u32(cut - 1) if equality else u32(0)
                            side = weight_to[cut] - weight_to[since] + gap_weight
                            fall = (excess_to[0, cut] - excess_to[0, since] + gap_excess) ** 2
                            for k in range(1, n_outputs):
                                excess = excess_to[k, cut] - excess_to[k, since]
                                fall += (excess - gaps_left * excess_to[k, n_seen]) ** 2
                            fall /= side * (node_weight - side)
                            fall = fall if min(side, node_weight - side) >= growth.min_leaf else 0.0
                            top_cut = u32(cut) if fall > top else top_cut
                            top = fall if fall > top else top
                        if top_cut == 0:
                            continue
                        best, best_column = top, column
                        if equality:
                            best_bin, best_flags = edge[top_cut - 1], TESTS_EQUALITY
                        elif top_cut == n_seen:
                            best_bin, best_flags = GAP_BIN, 0
                        else:
                            best_bin = (edge[top_cut - 1] + edge[top_cut] - 1) // 2
                            heavier = not gaps and 2 * weight_to[top_cut] > node_weight
                            best_flags = GAPS_GO_LEFT * (gaps_left or heavier)

                if best_column != LEAF:
                    gain[node], cut_bin[node] = best * node_weight, best_bin
                    child[root + node], flags[root + node] = best_column, best_flags
                    waiting[n_waiting] = node
                    n_waiting += 1
            searched = size
            if n_waiting == 0 or size + 1 >= most_nodes:
                break

            pick = n_waiting = n_waiting - 1
            if best_first:
                for i in range(n_waiting):
                    pick = i if gain[waiting[i]] > gain[waiting[pick]] else pick
            node = waiting[pick]
            waiting[pick] = waiting[n_waiting]
            column, split_bin = u32(child[root + node]), cut_bin[node]
            feature[root + node], child[root + node] = column, root + size
            # A cut at the gaps' bin parts the gaps from all else.
            threshold[root + node] = np.inf if split_bin == GAP_BIN else cuts[column, split_bin]
            lowest = split_bin if flags[root + node] & TESTS_EQUALITY else 0
            highest = min(split_bin, GAP_BIN - 1)
            left_gap = GAP_BIN if flags[root + node] & GAPS_GO_LEFT else -1
            middle, n_right = u32(start[node]), u32(0)
            for p in range(start[node], stop[node]):
                row = order[p]
                code = codes[column, row]
                left = ((lowest <= code) & (code <= highest)) | (code == left_gap)
                order[middle] = spare[n_right] = row
                middle, n_right = u32(middle + left), u32(n_right + (not left))
            for p in range(n_right):
                order[middle + p] = spare[p]
            start[size], stop[size] = start[node], middle
            start[size + 1], stop[size + 1] = middle, stop[node]
            depth[size] = depth[size + 1] = depth[node] + 1
            deepest = max(deepest, depth[size])
            size += 2

        for node in range(size):
            if feature[root + node] == LEAF:
                child[root + node], flags[root + node] = n_leaves, 0
                for k in range(n_outputs):
                    leaf_values[n_leaves, k] = mean[node, k]
                n_leaves += 1
        n_nodes += size
    return n_nodes, n_leaves, deepest
