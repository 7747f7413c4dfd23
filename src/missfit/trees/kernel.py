"""The compiled loop that grows trees, for the learners and for MissForest.

A split maximises the fall in the targets' squared error, which is Gini impurity when they are
one-hot classes. The search adds up tallies: whole numbers with a count of rows in their low bits,
and above it the rows' targets, in steps of the node's own range. One integer addition then does
the work of two in floating point, and sooner. Leaves hold the means of the exact targets.

Indices are unsigned where it matters, as numba then skips its test for negatives.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from missfit.kernels import compiled
from missfit.lanes import pointer
from missfit.model.trees import GAPS_GO_LEFT, LEAF, TESTS_EQUALITY
from missfit.trees.binning import GAP_BIN
from missfit.trees.dense_search import CONSTANT, ROOM, WORD, Cuts, Node, best_cut

Array = NDArray[Any]
u32, u64 = np.uint32, np.uint64
TALLY_BITS = 62  # of an int64, less its sign and one bit to spare
LEAST_SPAN = 1e-12  # targets closer than this count as equal
LEAST_GAIN = 2.0**22  # what rounding a tally to a float can fake
# Shifted left by each of 0 to 63 places, this de Bruijn sequence has different top six bits.
DE_BRUIJN = 0x03F79D71B4CB0A89
SHIFT_OF_TOP_BITS = np.argsort([(DE_BRUIJN << shift) % 2**WORD >> 58 for shift in range(WORD)])


class Growth(NamedTuple):
    """How to grow each tree."""

    n_candidates: int  # columns that a split looks at
    min_leaf: int  # rows, counted as often as they were drawn
    max_depth: int
    max_leaves: int  # the best splits are made first
    n_draws: int  # the size of a tree's bootstrap sample; 0 takes every row once
    random_cuts: bool  # extremely randomised trees, for numbers only


@compiled
def _lowest_set_bit(word: np.uint64) -> np.uint64:
    alone = word & (~word + u64(1))
    return u64(SHIFT_OF_TOP_BITS[alone * u64(DE_BRUIJN) >> u64(58)])


@compiled
def draw_below(state: np.uint64, bound: int) -> tuple[np.uint64, np.uint32]:
    """The next state of the SplitMix64 generator, and a number below `bound`."""
    state += u64(0x9E3779B97F4A7C15)
    z = (state ^ (state >> u64(30))) * u64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> u64(27))) * u64(0x94D049BB133111EB)
    return state, u32(((z >> u64(32)) * u64(bound)) >> u64(32))


@compiled(error_model="numpy")
def grow_trees(
    codes: Array,
    cuts: Array,
    is_category: Array,
    rows: Array,
    columns: Array,
    targets: Array,
    growth: Growth,
    dense_bins: Array,
    seeds: Array,
    roots: Array,
    feature: Array,
    threshold: Array,
    child: Array,
    flags: Array,
    leaf_values: Array,
) -> tuple[int, int, int]:
    """Grow a tree a seed into the last six arrays; count the nodes, leaves and greatest depth.

    `targets` is (outputs, rows). `dense_bins` counts the bins of each column that `best_cut` can
    search, and is 0 for the others. A row that stands several times in a run of `rows` is drawn
    that much more often. The general search stays inline: most nodes hold a few rows, and a call
    that passes arrays would cost more than the search.
    """
    n_outputs = len(targets)
    most_nodes = 2 * growth.max_leaves
    best_first = growth.max_leaves < (growth.n_draws or len(rows)) // growth.min_leaf
    count_bits = int(np.log2(growth.n_draws or len(rows))) + 1
    count_mask, n_steps = (1 << count_bits) - 1, 2.0 ** (TALLY_BITS - 2 * count_bits)
    weight = np.zeros(codes.shape[1], np.int64)
    order = np.empty(len(rows) + 1, u32)
    spare = np.empty(len(rows) + 1, u32)
    shuffled = np.empty(len(columns), u32)
    row_target = np.empty((n_outputs, len(rows)))  # by place in `order`
    row_tally = np.empty((n_outputs, len(rows)), np.int64)
    least = np.empty(n_outputs)
    node_tally = np.empty(n_outputs, np.int64)
    mean = np.empty(n_outputs)
    bin_tally = np.zeros(GAP_BIN + 1, np.int64)
    hit = np.zeros((GAP_BIN + 1) // WORD, u64)  # a bit a bin: scanning all bins is far slower
    # For each place to cut a column: the bin before it, and the tally up to there.
    edge = np.empty(GAP_BIN + 2, u32)
    tally_to = np.zeros((n_outputs, GAP_BIN + 2), np.int64)
    # A bit for each column that is known to be constant in a node, and so in all below it.
    constant = np.zeros((most_nodes, len(codes) // WORD + 1), u64)
    start = np.empty(most_nodes, u32)
    stop = np.empty(most_nodes, u32)
    depth = np.empty(most_nodes, np.int64)
    gain = np.empty(most_nodes)  # by place in `waiting`
    cut_bin = np.empty(most_nodes, np.int64)
    waiting = np.empty(most_nodes, np.int64)
    cut_bins, bin_is_hit = np.zeros(ROOM, np.uint8), np.zeros(ROOM, np.uint8)
    lefts, falls = np.empty(n_outputs * ROOM, np.int64), np.empty(ROOM)
    n_nodes = n_leaves = deepest = 0

    for tree in range(len(seeds)):
        state = seeds[tree]
        for i in range(len(columns)):
            shuffled[i] = columns[i]
        for i in range(len(rows)):
            weight[rows[i]] = growth.n_draws == 0
        for _ in range(growth.n_draws):
            state, drawn = draw_below(state, len(rows))
            weight[rows[drawn]] += 1
        n_drawn = 0
        for i in range(len(rows)):
            order[n_drawn] = rows[i]
            n_drawn += weight[rows[i]] > 0 and (i == 0 or rows[i] != rows[i - 1])
        root = roots[tree] = n_nodes
        start[0], stop[0], depth[0] = 0, n_drawn, 0
        size, searched, n_waiting = 1, 0, 0
        constant[0] = 0

        while True:
            for node in range(searched, size):
                first, last = start[node], stop[node]
                feature[root + node], threshold[root + node] = LEAF, 0
                if depth[node] >= growth.max_depth or size + 1 >= most_nodes or last - first < 2:
                    continue
                span = 0.0
                for k in range(n_outputs):
                    bottom = peak = targets[k, order[first]]
                    for p in range(first, last):
                        target = row_target[k, p] = targets[k, order[p]]
                        bottom = target if target < bottom else bottom
                        peak = target if target > peak else peak
                    least[k], span = bottom, max(span, peak - bottom)
                if span < LEAST_SPAN:
                    continue
                scale = n_steps / span
                for k in range(n_outputs):
                    total, bottom = 0, least[k]
                    for p in range(first, last):
                        steps = int((row_target[k, p] - bottom) * scale)
                        row_tally[k, p] = weight[order[p]] * (steps << count_bits | 1)
                        total += row_tally[k, p]
                    node_tally[k], mean[k] = total, total / (total & count_mask)
                node_weight = node_tally[0] & count_mask
                if node_weight < 2 * growth.min_leaf:
                    continue

                best, best_column, best_bin, best_flags = LEAST_GAIN, LEAF, 0, 0
                n_tried, unplaced = 0, False
                searched_node = Node(
                    pointer(order, first),
                    np.int64(last - first),
                    pointer(row_tally, first),
                    len(rows),
                    pointer(mean, 0),
                    n_outputs,
                    count_mask,
                    node_weight,
                    growth.min_leaf,
                )
                room = Cuts(
                    pointer(cut_bins, 0),
                    pointer(lefts, 0),
                    pointer(falls, 0),
                    pointer(bin_tally, 0),
                    pointer(bin_is_hit, 0),
                )
                for i in range(len(shuffled)):
                    # Two rows can be parted in one way only.
                    if n_tried == (growth.n_candidates if last - first > 2 else 1):
                        break
                    state, ahead = draw_below(state, len(shuffled) - i)
                    column = shuffled[i + ahead]
                    shuffled[i + ahead], shuffled[i] = shuffled[i], column
                    word, bit = column // u32(WORD), u64(1) << u64(column % u32(WORD))
                    if constant[node, word] & bit:
                        continue

                    if dense_bins[column]:
                        top, top_bin = best_cut(
                            pointer(codes, column * codes.shape[1]),
                            dense_bins[column],
                            is_category[column],
                            searched_node,
                            room,
                            best,
                        )
                        if top == CONSTANT:
                            constant[node, word] |= bit
                            continue
                        n_tried += 1
                        if top > best:
                            best, best_column, best_bin = top, column, top_bin
                            best_flags, unplaced = TESTS_EQUALITY, not is_category[column]
                        continue

                    if growth.random_cuts:
                        # Adding one within a byte turns the gaps' bin into the lowest.
                        low, above, gaps = GAP_BIN, 0, False
                        for p in range(first, last):
                            code = int(codes[column, order[p]])
                            low, above = min(low, code), max(above, (code + 1) & GAP_BIN)
                            gaps |= code == GAP_BIN
                        if above - 1 - low + gaps <= 0:
                            constant[node, word] |= bit
                            continue
                        state, offset = draw_below(state, above - 1 - low + gaps)
                        at_bin = low + offset
                        n_bins = 2 + (gaps and at_bin < above - 1)
                        edge[0], edge[1], edge[2] = at_bin, at_bin + 1, GAP_BIN
                        if gaps:
                            edge[n_bins - 1] = GAP_BIN
                        for cut in range(n_bins - 1):
                            limit = GAP_BIN - 1 if cut else at_bin
                            for k in range(n_outputs):
                                total = 0
                                for p in range(first, last):
                                    total += row_tally[k, p] * (codes[column, order[p]] <= limit)
                                tally_to[k, cut + 1] = total
                    else:
                        for p in range(first, last):
                            code = codes[column, order[p]]
                            bin_tally[code] += row_tally[0, p]
                            hit[code >> 6] |= u64(1) << u64(code & 63)
                        n_bins = total = 0
                        for lowest in range(0, GAP_BIN, WORD):
                            bits, hit[lowest // WORD] = hit[lowest // WORD], 0
                            while bits:
                                found = u32(u64(lowest) + _lowest_set_bit(bits))
                                bits &= bits - u64(1)
                                total += bin_tally[found]
                                edge[u32(n_bins)], bin_tally[found] = found, 0
                                n_bins += 1
                                tally_to[0, u32(n_bins)] = total
                        if n_bins == 1:
                            constant[node, word] |= bit
                            continue
                        for k in range(1, n_outputs):
                            for p in range(first, last):
                                bin_tally[codes[column, order[p]]] += row_tally[k, p]
                            total = 0
                            for b in range(u32(n_bins)):
                                total += bin_tally[edge[b]]
                                bin_tally[edge[b]] = 0
                                tally_to[k, u32(b + 1)] = total
                    n_tried += 1

                    # The left side is one level, or the bins up to a cut without or with the gaps.
                    gaps = edge[n_bins - 1] == GAP_BIN
                    n_seen = n_bins - gaps
                    equality = is_category[column]
                    for gaps_left in range(1 + (gaps and not equality)):
                        top, top_cut = best, u32(0)
                        gap_tally = gaps_left * (node_tally[0] - tally_to[0, n_seen])
                        first_mean = mean[0]
                        for cut in range(u32(1), u32(1 + (n_seen if equality else n_bins - 1))):
                            since = u32(cut - 1) if equality else u32(0)
                            left = tally_to[0, cut] - tally_to[0, since] + gap_tally
                            side = left & count_mask
                            fall = (left - side * first_mean) ** 2
                            for k in range(1, n_outputs):
                                left = tally_to[k, cut] - tally_to[k, since]
                                left += gaps_left * (node_tally[k] - tally_to[k, n_seen])
                                fall += (left - side * mean[k]) ** 2
                            fall /= side * (node_weight - side)
                            fall = fall if min(side, node_weight - side) >= growth.min_leaf else 0.0
                            top_cut = u32(cut) if fall > top else top_cut
                            top = fall if fall > top else top
                        if top_cut == 0:
                            continue
                        best, best_column, unplaced = top, column, False
                        if equality:
                            best_bin, best_flags = edge[top_cut - 1], TESTS_EQUALITY
                        elif top_cut == n_seen:
                            best_bin, best_flags = GAP_BIN, 0
                        else:
                            best_bin = (edge[top_cut - 1] + edge[top_cut] - 1) // 2
                            side = tally_to[0, top_cut] & count_mask
                            heavier = not gaps and 2 * side > node_weight
                            best_flags = GAPS_GO_LEFT * (gaps_left or heavier)

                if unplaced:  # the cut goes midway to the next row, and gaps to the heavier side
                    side, following = 0, GAP_BIN
                    for p in range(first, last):
                        code = codes[best_column, order[p]]
                        side += (row_tally[0, p] & count_mask) * (code <= best_bin)
                        following = min(following, code if code > best_bin else GAP_BIN)
                    best_bin = (best_bin + following - 1) // 2
                    best_flags = GAPS_GO_LEFT * (2 * side > node_weight)
                if best_column != LEAF:
                    gain[n_waiting], cut_bin[node] = best * node_weight / scale**2, best_bin
                    child[root + node], flags[root + node] = best_column, best_flags
                    waiting[n_waiting] = node
                    n_waiting += 1
            searched = size
            if n_waiting == 0 or size + 1 >= most_nodes:
                break

            pick = n_waiting = n_waiting - 1
            if best_first:
                most = gain[pick]
                for i in range(n_waiting):
                    pick, most = (i, gain[i]) if gain[i] > most else (pick, most)
            node = waiting[pick]
            waiting[pick], gain[pick] = waiting[n_waiting], gain[n_waiting]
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
                goes_left = ((lowest <= code) & (code <= highest)) | (code == left_gap)
                order[middle] = spare[n_right] = row
                middle, n_right = u32(middle + goes_left), u32(n_right + (not goes_left))
            for p in range(n_right):
                order[middle + p] = spare[p]
            start[size], stop[size] = start[node], middle
            start[size + 1], stop[size + 1] = middle, stop[node]
            depth[size] = depth[size + 1] = depth[node] + 1
            for word in range(constant.shape[1]):
                constant[size, word] = constant[size + 1, word] = constant[node, word]
            deepest = max(deepest, depth[size])
            size += 2

        for node in range(size):
            if feature[root + node] == LEAF:
                child[root + node], flags[root + node] = n_leaves, 0
                for k in range(n_outputs):
                    leaf_weight, leaf_sum = 0, 0.0
                    for p in range(start[node], stop[node]):
                        leaf_weight += weight[order[p]]
                        leaf_sum += weight[order[p]] * targets[k, order[p]]
                    leaf_values[n_leaves, k] = leaf_sum / leaf_weight
                n_leaves += 1
        n_nodes += size
    return n_nodes, n_leaves, deepest
