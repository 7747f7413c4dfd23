"""A node's best cut in a column without gaps, eight cuts at a time.

It finds exactly what the kernel's general search does, which loses most of its time to branches
that the processor can't foresee. Arrays come as pointers, since numba would count references to
each at every call, and that takes longer than a small node's search.
"""

from typing import Any, NamedTuple

import numpy as np

from missfit.kernels import compiled
from missfit.lanes import (
    Pointer,
    as_bits,
    as_floats,
    as_integers,
    largest,
    least,
    load,
    repeated,
    store,
    where,
)
from missfit.trees.binning import GAP_BIN

u32, u64 = np.uint32, np.uint64
LANES, WORD = 8, 64
ROOM = GAP_BIN + 1 + LANES  # for a value a cut, and the rest of the last vector
# Up to so many cuts, comparing every row with each is faster than a histogram.
MOST_COMPARED = 16
CONSTANT = -1.0  # in place of a fall: no cut parts the rows

EVERY_BIN = np.arange(GAP_BIN + 1).astype(np.uint8)
# For each byte, how many of its bits are set, and their places.
_BITS = np.unpackbits(EVERY_BIN[:, None], axis=1, bitorder="little")
N_SET = _BITS.sum(axis=1, dtype=np.int64)
PLACES_SET = np.argsort(_BITS == 0, axis=1, kind="stable").astype(np.uint8)


class Node(NamedTuple):
    rows: Pointer
    n_rows: Any  # signed, as the other counts are
    tallies: Pointer  # of the rows, for one output after another
    output_step: int  # from one output's tallies to the next one's
    means: Pointer
    n_outputs: int
    count_mask: int
    weight: int
    min_leaf: int


class Cuts(NamedTuple):
    """Room to work in. The last two are zero between searches."""

    bins: Pointer  # the last bin of each cut's left side, or its one level
    lefts: Pointer  # that side's tally, with `ROOM` for each output
    falls: Pointer
    bin_tally: Pointer
    bin_is_hit: Pointer


@compiled(forceinline=True)
def _compare_rows(codes: Pointer, n_bins: int, equality: bool, node: Node, cuts: Cuts) -> int:
    """Tally a cut at each bin or, if they are fewer, at each row's. Returns how many.

    The last vector is filled up with other bins. A cut at an empty bin ties with the one before it.
    """
    n_cuts = min(node.n_rows, n_bins)
    store(cuts.bins, 0, load(EVERY_BIN, 0, MOST_COMPARED))
    if n_cuts < n_bins:
        for p in range(node.n_rows):
            cuts.bins[p] = codes[node.rows[p]]
    for cut in range(0, n_cuts, LANES):
        ends = as_integers(load(cuts.bins, cut, LANES))
        for k in range(node.n_outputs):
            left = repeated(0, LANES)
            for p in range(node.n_rows):
                code = codes[node.rows[p]]
                goes_left = ends == code if equality else ends >= code
                left = where(goes_left, left + node.tallies[k * node.output_step + p], left)
            store(cuts.lefts, k * ROOM + cut, left)
    return n_cuts


@compiled(forceinline=True)
def _sum_bins(codes: Pointer, n_bins: int, equality: bool, node: Node, cuts: Cuts) -> int:
    """Tally a cut at each bin that holds a row. Returns how many."""
    for p in range(node.n_rows):
        code = codes[node.rows[p]]
        cuts.bin_tally[code] += node.tallies[p]
        cuts.bin_is_hit[code] = 1
    n_cuts = 0
    for lowest in range(0, n_bins, WORD):
        bits = as_bits(load(cuts.bin_is_hit, lowest, WORD) == 1)
        store(cuts.bin_is_hit, lowest, repeated(np.uint8(0), WORD))
        for shift in range(0, WORD, 8):
            byte = np.uint8(bits >> u64(shift))
            store(cuts.bins, n_cuts, load(PLACES_SET, 8 * byte, 8) + (lowest + shift))
            n_cuts += N_SET[byte]
    for k in range(node.n_outputs):
        for p in range(node.n_rows if k else 0):
            cuts.bin_tally[codes[node.rows[p]]] += node.tallies[k * node.output_step + p]
        left = 0
        for cut in range(n_cuts):
            code = cuts.bins[cut]
            left = cuts.bin_tally[code] + (0 if equality else left)
            cuts.lefts[k * ROOM + cut], cuts.bin_tally[code] = left, 0
        store(cuts.lefts, k * ROOM + n_cuts, repeated(0, LANES))
    return n_cuts


@compiled(error_model="numpy", forceinline=True)
def best_cut(
    codes: Pointer, n_bins: int, equality: bool, node: Node, cuts: Cuts, to_beat: float
) -> tuple[float, Any]:
    """The greatest fall in error and, if it is above `to_beat`, the lowest bin that gives it."""
    if min(node.n_rows, n_bins) <= MOST_COMPARED:
        n_cuts = _compare_rows(codes, n_bins, equality, node, cuts)
    else:
        n_cuts = _sum_bins(codes, n_bins, equality, node, cuts)
    whole, top = repeated(float(node.weight), LANES), repeated(CONSTANT, LANES)
    least_pairs = node.min_leaf * (node.weight - node.min_leaf)
    for cut in range(0, n_cuts, LANES):
        side, fall = as_floats(load(cuts.lefts, cut, LANES) & node.count_mask), repeated(0.0, LANES)
        for k in range(node.n_outputs):
            excess = as_floats(load(cuts.lefts, k * ROOM + cut, LANES)) - side * node.means[k]
            fall = fall + excess * excess
        pairs = side * (whole - side)
        fall = where(pairs > 0, where(pairs >= least_pairs, fall / pairs, 0), CONSTANT)
        top = where(top > fall, top, fall)
        store(cuts.falls, cut, fall)
    greatest, lowest = largest(top), repeated(GAP_BIN, LANES)
    if greatest > to_beat:
        for cut in range(0, n_cuts, LANES):
            ends = as_integers(load(cuts.bins, cut, LANES))
            lowest = where(
                (load(cuts.falls, cut, LANES) == greatest) & (lowest > ends), ends, lowest
            )
    return greatest, least(lowest)
