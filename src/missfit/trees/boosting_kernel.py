"""The compiled steps of gradient boosting: grow one tree, and advance the rows' predictions.

A forest's trees are deep, and most of their nodes hold a few rows. These are shallow, so it pays
to keep a histogram for each leaf, and to get the larger child's by subtraction.

A row's gradient and curvature are rounded into the two halves of one integer, its tally. One
addition then sums both, exactly and in any order. Split s makes the nodes 2s + 1 and 2s + 2.
"""

from typing import NamedTuple

import numpy as np

from missfit.kernels import compiled
from missfit.lanes import lane_sum, load, repeated, where
from missfit.trees.binning import GAP_BIN
from missfit.trees.kernel import Array, draw_below, u32, u64

f32, i32, i64, u8, u16 = np.float32, np.int32, np.int64, np.uint8, np.uint16
HALF = 32  # bits of a tally
TALLY_RANGE = 2.0**30  # of either half's sum over all rows
COLUMNS_A_WORD = 8
PLACE_BITS = 9  # the lowest of a gain, which are given up to say which cut it belongs to
ROWS_IN_CACHE = 4096
SUMS_AT_ONCE = 32
REGRESSION, BINARY, MULTICLASS = range(3)
# The part of a row's chance of being drawn that follows its error. Rows that are already right
# then cost little time; at 1, the few of them that are drawn would weigh too much.
BY_ERROR = 0.6
LEAST_ODDS = 1e-15  # they can grow again from here, but not from zero
MOST_STEP = 2.0  # of log-odds: where rows are surely wrong, Newton's step overshoots without limit


class Rules(NamedTuple):
    """How to grow each tree."""

    leaves: int
    min_leaf: int  # drawn rows
    n_columns: int  # that a tree is offered
    n_bins: int  # into which it merges a column's, from a random start
    row_share: float
    l2: float
    rate: float
    random_cuts: bool


class Rows(NamedTuple):
    """The training rows and where they stand. Most arrays are (outputs, rows)."""

    task: int
    codes: Array
    n_bins: Array  # of each column, less that of its gaps
    targets: Array
    weights: Array
    # Values, or a binary task's odds, or else probabilities. Those are multiplied by each leaf's
    # exponential, so no row needs one of its own.
    predicted: Array
    slopes: Array  # the loss's negative gradient
    curves: Array  # its second derivative
    uniform: Array  # random numbers, which each tree reads from a place of its own


class Workspace(NamedTuple):
    """What growing a tree writes to. Allocating it for each tree would cost more than the tree."""

    drawn: Array
    tallies: Array
    histograms: Array
    words: Array
    orders: Array


class Grown(NamedTuple):
    """Some trees, one along the first axis of each array."""

    seeds: Array
    contrasts: Array  # the weights of the outputs' gradients that its splits follow
    n_splits: Array
    splits: Array  # each with its node, column, last bin to the left, and whether gaps go left
    gains: Array
    values: Array  # (trees, outputs, nodes)


@compiled(error_model="numpy")
def grow_trees(
    rows: Rows, rules: Rules, space: Workspace, grown: Grown, nodes: Array, advancing: bool
) -> None:
    """Fill `grown` by its seeds and contrasts. `nodes[0]` gets each row's leaf in the last tree."""
    n_rows = len(rows.weights)
    for tree in range(len(grown.seeds)):
        seed, splits, gains = grown.seeds[tree], grown.splits[tree], grown.gains[tree]
        uniform = rows.uniform[seed % (len(rows.uniform) - n_rows) :]
        count, slope_scale, curve_scale = _draw_rows(
            rows.slopes, rows.curves, grown.contrasts[tree], rules.row_share, uniform, space
        )
        l2 = rules.l2 * curve_scale
        n_splits = _split(rows.codes, rows.n_bins, count, l2, rules, seed, space, splits, gains)
        grown.n_splits[tree] = n_splits
        for number in range(n_splits):
            gains[number] *= curve_scale / slope_scale**2
        _fit_leaves(rows, splits[:n_splits], rules, nodes[0], grown.values[tree])
        if advancing:
            advance(rows, grown.values[tree : tree + 1], nodes, i64(0), n_rows)


@compiled(error_model="numpy")
def _draw_rows(
    slopes: Array,
    curves: Array,
    contrast: Array,
    share: float,
    uniform: Array,
    space: Workspace,
) -> tuple[np.uint32, np.float32, np.float32]:
    """Fill `drawn` and `tallies`; return their count and the scales of a tally's halves.

    A drawn row is weighted by the inverse of its chance, so sums are unbiased. This is close to
    Ibragimov and Gusev's minimal variance sampling (2019).
    """
    rows, tallies, n_rows = space.drawn, space.tallies, slopes.shape[1]
    spare = tallies[n_rows:].view(f32)
    slope, curve = spare[:n_rows], spare[n_rows:]
    for k in range(len(contrast)):
        for i in range(n_rows):
            slope[i] = contrast[k] * slopes[k, i] + (slope[i] if k else f32(0))
            curve[i] = contrast[k] ** 2 * curves[k, i] + (curve[i] if k else f32(0))
    slope_sum, curve_sum = _total_size(slope), _total_size(curve)
    by_slope = f32(BY_ERROR * share * n_rows / slope_sum)
    by_curve, floor = f32((1 - BY_ERROR) * share * n_rows / curve_sum), f32(share >= 1)
    for i in range(n_rows):
        chance = min(max(by_slope * abs(slope[i]) + by_curve * curve[i], floor), f32(1))
        weight = f32(1) / chance if uniform[i] < chance else f32(0)
        slope[i] *= weight
        curve[i] *= weight
    slope_scale = f32(TALLY_RANGE / _total_size(slope))
    curve_scale = f32(TALLY_RANGE / _total_size(curve))
    for i in range(n_rows):
        tallies[i] = (i64(i32(slope[i] * slope_scale)) << HALF) + i32(curve[i] * curve_scale) + 1
    count = u32(0)
    for i in range(n_rows):
        rows[count], tallies[count] = i, tallies[i]
        count = u32(count + (curve[i] > 0))
    return count, slope_scale, curve_scale


@compiled
def _total_size(values: Array) -> np.float32:
    """The sum of the absolute values, kept above zero. Its order is the same on every processor."""
    sums, total = repeated(f32(0), SUMS_AT_ONCE), f32(1e-20)
    whole = len(values) - len(values) % SUMS_AT_ONCE
    for first in range(0, whole, SUMS_AT_ONCE):
        some = load(values, first, SUMS_AT_ONCE)
        sums = sums + where(some > 0, some, some * -1)
    for value in values[whole:]:
        total += abs(value)
    return total + lane_sum(sums)


@compiled
def _pack(source: Array, rows: Array, merged: Array, into: Array) -> None:
    """One column's merged bins, for the drawn rows, into every eighth byte."""
    for p in range(len(rows)):
        into[u32(p * COLUMNS_A_WORD)] = merged[source[rows[p]]]


@compiled
def _fill(histogram: Array, starts: Array, words: Array, order: Array, tallies: Array) -> None:
    """Eight columns at a time, which share the loads and hide each other's waits."""
    n_columns, byte = len(starts) - 1, u64(255)
    for b in range(starts[n_columns]):
        histogram[b] = 0
    for first in range(0, n_columns, COLUMNS_A_WORD):
        own, count = words[first // COLUMNS_A_WORD], n_columns - first
        h0 = histogram[starts[first] :]
        h1 = histogram[starts[min(first + 1, n_columns)] :]
        h2 = histogram[starts[min(first + 2, n_columns)] :]
        h3 = histogram[starts[min(first + 3, n_columns)] :]
        h4 = histogram[starts[min(first + 4, n_columns)] :]
        h5 = histogram[starts[min(first + 5, n_columns)] :]
        h6 = histogram[starts[min(first + 6, n_columns)] :]
        h7 = histogram[starts[min(first + 7, n_columns)] :]
        for p in order:
            bins, tally = own[p], tallies[p]
            h0[bins & byte] += tally
            if count > 1:
                h1[bins >> u64(8) & byte] += tally
            if count > 2:
                h2[bins >> u64(16) & byte] += tally
            if count > 3:
                h3[bins >> u64(24) & byte] += tally
            if count > 4:
                h4[bins >> u64(32) & byte] += tally
            if count > 5:
                h5[bins >> u64(40) & byte] += tally
            if count > 6:
                h6[bins >> u64(48) & byte] += tally
            if count > 7:
                h7[bins >> u64(56)] += tally


@compiled(error_model="numpy")
def _best_cut(
    histogram: Array,
    starts: Array,
    total: int,
    least_share: float,
    l2: float,
    random_cuts: bool,
    state: np.uint64,
    below: Array,
) -> tuple[np.float32, int, int, int]:
    """The greatest gain, the place of its column, its cut, and the tally to the left of that.

    A cut is twice the last bin to its left, plus one if the gaps go left too.
    """
    slope, curve, ridge = f32(i32(total >> HALF)), f32(i32(total)), f32(l2)
    least, unsplit = f32(least_share) * curve, slope * slope / (curve + ridge)
    best, best_place, best_cut, best_left = f32(0), 0, 0, 0
    for place in range(len(starts) - 1):
        lowest, highest = starts[place], u32(starts[place + 1] - 1)
        first, stop, gaps = u32(0), u32(highest - lowest), histogram[highest]
        if random_cuts:
            state, first = draw_below(state, max(stop - (gaps == 0), 1))
            stop = u32(first + 1)
        running, top = 0, i32(0)
        for b in range(stop):
            running += histogram[u32(lowest + b)]
            below[b] = running
        for gaps_left in range(1 + (gaps != 0)):
            for b in range(first, stop):
                left = below[b] + gaps * gaps_left
                left_slope, left_curve = f32(i32(left >> HALF)), f32(i32(left))
                right_slope, right_curve = slope - left_slope, f32(i32(total - left))
                one, other = left_curve + ridge, right_curve + ridge
                gain = (left_slope**2 * other + right_slope**2 * one) / (one * other)
                gain = gain - unsplit if min(left_curve, right_curve) >= least else f32(0)
                # Positive floats are in the order of their bits, and integers' maxima vectorise.
                bits = f32(gain).view(i32) >> PLACE_BITS << PLACE_BITS
                top = max(top, i32(bits | b << 1 | gaps_left))
        gain = i32(top >> PLACE_BITS << PLACE_BITS).view(f32)
        if gain > best:
            best, best_place, best_cut = gain, place, int(top) & (1 << PLACE_BITS) - 1
            best_left = below[best_cut >> 1] + gaps * (best_cut & 1)
    return best, best_place, best_cut, best_left


@compiled(error_model="numpy")
def _split(
    codes: Array,
    n_bins: Array,
    n_drawn: int,
    l2: float,
    rules: Rules,
    seed: int,
    space: Workspace,
    splits: Array,
    gains: Array,
) -> int:
    """Make the best splits first, and count them. `l2` and `gains` are in the tallies' units."""
    drawn, tallies, histograms = space.drawn[:n_drawn], space.tallies, space.histograms
    state, words, order, spare = u64(seed), space.words, space.orders[0], space.orders[1]
    columns, merged = np.arange(len(codes)), np.empty((rules.n_columns, GAP_BIN + 1), u8)
    starts = np.zeros(rules.n_columns + 1, u32)
    for i in range(rules.n_columns):
        state, ahead = draw_below(state, len(columns) - i)
        column = columns[i + ahead]
        columns[i + ahead], columns[i] = columns[i], column
        stride = (n_bins[column] - 1) // rules.n_bins + 1
        state, skipped = draw_below(state, stride)
        for b in range(n_bins[column]):
            merged[i, b] = u8((f32(b + skipped) + f32(0.5)) / f32(stride))
        merged[i, GAP_BIN] = merged[i, n_bins[column] - 1] + 1
        starts[i + 1] = starts[i] + merged[i, GAP_BIN] + 1
        into = words[i // COLUMNS_A_WORD].view(u8)[i % COLUMNS_A_WORD :]
        _pack(codes[column], drawn, merged[i], into)

    # By leaf. Of two children, the larger takes its parent's place.
    table = np.zeros((7, rules.leaves), i64)
    node, start, stop, total = table[0], table[1], table[2], table[3]
    place, cut, left = table[4], table[5], table[6]
    gain, below = np.zeros(rules.leaves), np.empty(GAP_BIN + 1, i64)
    for p in range(len(drawn)):
        order[p] = p
        total[0] += tallies[p]
    stop[0], parent = len(drawn), 0
    for new in range(rules.leaves - 1):
        larger, smaller = histograms[parent], histograms[new]
        _fill(smaller, starts, words, order[start[new] : stop[new]], tallies)
        for b in range(starts[-1] if new else u32(0)):
            larger[b] -= smaller[b]
        for child in range(2 if new else 1):
            leaf = new if child else parent
            size, gain[leaf] = stop[leaf] - start[leaf], 0
            if size >= 2 * rules.min_leaf:
                state = draw_below(state, 1)[0] * u64(3)
                # As in LightGBM, a side's rows are counted by its share of the curvature.
                least = (rules.min_leaf - 0.5) / size
                gain[leaf], place[leaf], cut[leaf], left[leaf] = _best_cut(
                    histograms[leaf],
                    starts,
                    total[leaf],
                    least,
                    l2,
                    rules.random_cuts,
                    state,
                    below,
                )
        parent = 0
        for leaf in range(new + 1):
            parent = leaf if gain[leaf] > gain[parent] else parent
        if gain[parent] <= 0:
            return new

        at, last, gaps_left = place[parent], cut[parent] >> 1, cut[parent] & 1
        own, gap_bin = histograms[parent, starts[at] :], i64(merged[at, GAP_BIN])
        if own[gap_bin] == 0:  # new gaps will go with the most rows
            gaps_left = 2 * i64(i32(left[parent])) > i32(total[parent])
        last_unmerged = GAP_BIN - 1
        if last < gap_bin - 1:
            filled = last
            while filled and own[filled] == 0:
                filled -= 1
            last, last_unmerged = (filled + last + 1) // 2, 0  # midway through the empty bins
            while merged[at, last_unmerged + 1] <= last:
                last_unmerged += 1
        splits[new, 0], splits[new, 1] = node[parent], columns[at]
        splits[new, 2], splits[new, 3], gains[new] = last_unmerged, gaps_left, gain[parent]

        source, shift = words[at // COLUMNS_A_WORD], u64(8 * (at % COLUMNS_A_WORD))
        first, end, left_gap = start[parent], stop[parent], gap_bin if gaps_left else -1
        middle, n_right = u32(first), u32(0)
        for p in order[first:end]:
            code = i64(source[p] >> shift & u64(255))
            goes_left = (code <= last) | (code == left_gap)
            order[middle] = spare[n_right] = p
            middle, n_right = u32(middle + goes_left), u32(n_right + (not goes_left))
        for p in range(n_right):
            order[u32(middle + p)] = spare[p]
        one, other = (new + 1, parent) if middle - first < n_right else (parent, new + 1)
        total[one], total[other] = left[parent], total[parent] - left[parent]
        node[one], start[one], stop[one] = 2 * new + 1, first, middle
        node[other], start[other], stop[other] = 2 * new + 2, middle, end
    return rules.leaves - 1


@compiled(error_model="numpy")
def _fit_leaves(rows: Rows, splits: Array, rules: Rules, nodes: Array, values: Array) -> None:
    """Put each row's leaf into `nodes`, and a Newton step for each output and leaf into `values`.

    All rows count here, drawn or not.
    """
    codes, slopes, curves = rows.codes, rows.slopes, rows.curves
    # Many rows at once meet each split in turn, which is faster than each descending alone.
    for first in range(0, len(nodes), ROWS_IN_CACHE):
        at = nodes[first : first + ROWS_IN_CACHE]
        for i in range(len(at)):
            at[i] = 0
        for number in range(len(splits)):
            own, node = codes[splits[number, 1], first:], u16(splits[number, 0])
            # Adding one within a byte turns the gaps' bin into the lowest.
            turn, highest = u8(splits[number, 3]), u8(splits[number, 2] + splits[number, 3])
            left, right = u16(2 * number + 1), u16(2 * number + 2)
            for i in range(len(at)):
                child = left if u8(own[i] + turn) <= highest else right
                at[i] = child if at[i] == node else at[i]
    for k in range(len(slopes)):
        # Four sets of sums take turns, so that rows in one leaf don't wait for each other.
        sums, slope, curve = np.zeros((values.shape[1], 4), np.complex128), slopes[k], curves[k]
        for i in range(len(nodes)):
            sums[nodes[i], i & 3] += complex(slope[i], curve[i])
        for leaf in range(len(sums)):
            both = sums[leaf, 0] + sums[leaf, 1] + sums[leaf, 2] + sums[leaf, 3]
            step = rules.rate * both.real / (both.imag + rules.l2 + 1e-12)
            values[k, leaf] = (
                step if rows.task == REGRESSION else min(max(step, -MOST_STEP), MOST_STEP)
            )


@compiled(error_model="numpy")
def advance(rows: Rows, values: Array, nodes: Array, first: int, stop: int) -> None:
    """Add trees to the predictions of the rows from `first` to `stop`, and renew the gradients."""
    task, predicted, n_rows, weight = (
        rows.task,
        rows.predicted,
        stop - first,
        rows.weights[first:stop],
    )
    steps, sums = np.empty(values.shape[2], f32), np.zeros(n_rows * (task == MULTICLASS), f32)
    for k in range(len(predicted)):
        own = predicted[k, first:stop]
        for tree in range(len(values)):
            for leaf in range(len(steps)):
                value = values[tree, k, leaf]
                steps[leaf] = value if task == REGRESSION else np.exp(value)
            at = nodes[tree, first:stop]
            for i in range(n_rows):
                own[i] = own[i] + steps[at[i]] if task == REGRESSION else own[i] * steps[at[i]]
        for i in range(len(sums)):
            sums[i] += own[i]
    for k in range(len(predicted)):
        own, target = predicted[k, first:stop], rows.targets[k, first:stop]
        slope, curve = rows.slopes[k, first:stop], rows.curves[k, first:stop]
        for i in range(len(sums)):
            own[i] /= sums[i] + f32(LEAST_ODDS)
        for i in range(n_rows):
            mean, spread = own[i], f32(1)
            if task != REGRESSION:
                mean = own[i] = min(max(mean, f32(LEAST_ODDS)), f32(1 / LEAST_ODDS))
                mean = mean / (f32(1) + mean) if task == BINARY else mean
                spread = max(mean * (f32(1) - mean), f32(1e-6))
            slope[i], curve[i] = weight[i] * (target[i] - mean), weight[i] * spread
