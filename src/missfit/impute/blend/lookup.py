"""Finds the columns that settle another, as a postcode does its town, and tabulates them."""

from collections.abc import Callable

import numpy as np

from missfit.arrays import Integers, Mask, Matrix, Vector
from missfit.impute.blend.forest import MOST_TESTED_LEVELS
from missfit.long_work import check_deadline
from missfit.model.blend_filler import MOST_AVERAGED_LEVELS, MOST_FILLING_LEVELS
from missfit.model.blend_members import Lookup

LEAST_ROWS = 2  # that share an entry, so that none is one row's own
MOST_KEYS = 4  # for one column
LEAST_SKILL = 0.2  # a key that says less is one that the other members use well enough
LEAST_DOUBT = 0.02  # even a key that never failed may, which keeps its odds finite


def fit_lookups(
    ranked: Matrix, sizes: Integers, wanted: Mask, earlier: tuple[Lookup, ...] | None
) -> tuple[Lookup, ...]:
    """The best keys of each wanted column, among those with too many values for the others."""
    grouped = {}
    for key, cells in enumerate(ranked.T):
        values, groups = np.unique(cells.astype(np.float32), return_inverse=True)
        if MOST_TESTED_LEVELS < len(values) < 0.8 * np.count_nonzero(~np.isnan(cells)):
            grouped[key] = values, np.where(np.isnan(cells), -1, groups)
    found = []
    for column in np.flatnonzero(wanted & ((sizes == 0) | (sizes > MOST_AVERAGED_LEVELS))).tolist():
        check_deadline()
        tabulate: Callable[..., tuple[Vector, Vector, float]] = _modes if sizes[column] else _means
        keys = grouped.keys() - {column}
        if earlier is not None:
            keys &= {each.key for each in earlier if each.column == column}
        scored = []
        for key in sorted(keys):
            values, groups = grouped[key]
            rows = (groups >= 0) & ~np.isnan(ranked[:, column])
            counts = np.bincount(groups[rows], minlength=len(values))
            if counts.max() < LEAST_ROWS:
                continue
            guesses, odds, skill = tabulate(groups[rows], ranked[rows, column], counts)
            if skill > LEAST_SKILL and (kept := (odds > 0) & (counts >= LEAST_ROWS)).any():
                scored.append((skill, Lookup(column, key, values[kept], guesses[kept], odds[kept])))
        found += [lookup for _, lookup in sorted(scored, key=lambda each: -each[0])[:MOST_KEYS]]
    return tuple(found)


def _means(groups: Integers, cells: Vector, counts: Integers) -> tuple[Vector, Vector, float]:
    """Each group's mean and its odds, and the share of the variance that the groups explain."""
    means = np.bincount(groups, cells, len(counts)) / counts.clip(1)
    scatter = np.bincount(groups, np.square(cells - means[groups]), len(counts))
    scatter = scatter / max(cells.var(), 1e-30)
    doubt = scatter.sum() / (counts - 1).clip(0).sum()
    # A group that varies more than most is usually one of large values, and as well placed by them.
    unexplained = np.minimum((scatter + 2 * doubt) / (counts + 1), doubt) * (1 + 1 / counts.clip(1))
    return means, (1 - unexplained) / (unexplained + LEAST_DOUBT), 1 - doubt


def _modes(groups: Integers, cells: Vector, counts: Integers) -> tuple[Vector, Vector, float]:
    """Each group's commonest level and its odds, and the share of disagreement that they spare."""
    ranks = cells.astype(np.int64)
    base = ranks.max() + 1
    pairs, tallies = np.unique(groups * base + ranks, return_counts=True)
    group, rank = np.divmod(pairs, base)
    last = np.lexsort((-rank, tallies, group))[np.r_[group[1:] != group[:-1], True]]
    modes, agreeing = np.zeros((2, len(counts)))
    modes[group[last]], agreeing[group[last]] = rank[last], tallies[last]
    # The chance that two rows of a group differ, and that any two rows do.
    doubt = (len(cells) - np.sum(np.square(tallies) / counts[group])) / (counts - 1).clip(0).sum()
    anywhere = 1 - np.sum(np.square(np.bincount(ranks) / len(ranks)))
    odds = agreeing / (counts - agreeing + 2 * doubt + LEAST_DOUBT)
    usable = (agreeing >= LEAST_ROWS) & (modes < MOST_FILLING_LEVELS)
    return modes, odds * usable, 1 - doubt / anywhere if anywhere else 0.0
