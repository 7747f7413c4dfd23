"""Statistically equivalent signatures (SES; Lagani et al., 2017)."""

import heapq
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import combinations

import numpy as np

from missfit.arrays import Sample
from missfit.select.independence import IndependenceTests
from missfit.select.selection import Selection, thinned

MOST_ROWS = 5_000
# The forward phase ends at whichever comes first, not counting each feature's test on its own.
MOST_FITS = 3_000
MOST_ROWS_FITTED = 30_000_000


def ses_select(
    sample: Sample, max_k: int = 2, alpha: float = 0.05, max_features: int | None = None
) -> Selection:
    """Keep the columns of a gap-free sample that no `max_k` others make redundant at `alpha`.

    Forward, it adds the feature whose worst p-value over subsets of those selected is smallest.
    Backward, it drops any that a subset of the others makes redundant. Where nothing is
    significant it returns the one column that comes nearest.
    """
    sample = thinned(sample, MOST_ROWS)
    test = IndependenceTests(sample)
    alone = [test(feature) for feature in range(len(sample.levels))]
    rows_a_fit = max(1, len(sample.y) * len(test.targets))
    most_fits = test.n_fits + min(MOST_FITS, MOST_ROWS_FITTED // rows_a_fit)
    selected: list[int] = []
    equivalents: dict[int, list[int]] = defaultdict(list)

    def is_redundant(feature: int, given: tuple[int, ...]) -> bool:
        """Test it, and note the member of `given` that the feature could replace, if any."""
        if test(feature, given).p_value <= alpha:
            return False
        for member in given:
            swapped = tuple(feature if other == member else other for other in given)
            if test(member, swapped).p_value > alpha:
                equivalents[member] += [feature, *equivalents.pop(feature, [])]
                break
        return True

    # A feature's worst p-value can only grow, so only the front of the queue is brought up to date.
    queue = [(worst, feature, 0) for feature, worst in enumerate(alone) if worst.p_value <= alpha]
    heapq.heapify(queue)
    while queue and test.n_fits < most_fits:
        worst, feature, n_faced = heapq.heappop(queue)
        if n_faced == len(selected):
            selected.append(feature)
            continue
        for others in _subsets(selected[:n_faced], range(max_k)):
            given = (*others, selected[n_faced])
            if is_redundant(feature, given):
                break
            worst = max(worst, test(feature, given))
        else:
            heapq.heappush(queue, (worst, feature, n_faced + 1))

    # Every subset that this asks about was fitted on the way forward.
    for feature in selected[::-1]:
        rest = [other for other in selected if other != feature]
        if any(is_redundant(feature, given) for given in _subsets(rest, range(1, max_k + 1))):
            selected.remove(feature)

    columns = selected[:max_features] or [alone.index(min(alone))]
    found = {column: tuple(equivalents[column]) for column in columns if equivalents[column]}
    return Selection(np.array(columns), found)


def _subsets(features: Sequence[int], sizes: range) -> Iterator[tuple[int, ...]]:
    for size in sizes:
        yield from combinations(features, size)
