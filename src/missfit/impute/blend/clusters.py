"""Fits mixtures of small clusters, in each of which the columns are independent."""

import numpy as np

from missfit.arrays import Integers, Matrix
from missfit.long_work import check_deadline
from missfit.model.blend_members import Clusters, NormalScores, Slots, relative_shares

MOST_SLOTS = 32
ROWS_A_CLUSTER = 6
MOST_CLUSTERS = 1500  # of a mixture; time grows as rows times clusters
MOST_ROWS = 20_000
LEAST_ROWS = 2.5  # a smaller cluster would give its rows away
STEPS = 3  # more fit the training rows better and new rows no better
ROWS_AT_ONCE = 256  # so that their likelihoods stay in the cache
PRIOR_ROWS = 0.05  # of the whole table, added to each cluster
LEAST_VARIANCE = 0.003
LEVEL_PRIOR_ROWS = 0.5


def fit_clusters(
    ranked: Matrix,
    sizes: Integers,
    normal: NormalScores,
    n_mixtures: int,
    random: np.random.Generator,
    earlier: Clusters | None,
) -> Clusters:
    """Several short runs from different starts fill better than one long run."""
    ranked = ranked[random.permutation(len(ranked))[:MOST_ROWS]]
    slots = Slots.of(sizes, MOST_SLOTS)
    terms = Clusters.terms(slots, normal, ranked).astype(np.float32)
    values = np.hstack([np.nan_to_num(slots.spread(ranked)), ~np.isnan(ranked)], dtype=np.float32)
    average = (terms.sum(axis=0) + 1e-3) / len(terms)
    n_clusters = min(len(ranked) // ROWS_A_CLUSTER, MOST_CLUSTERS)
    all_log_terms, all_sums = [], []
    for mixture in range(n_mixtures):
        if earlier:
            log_terms = earlier.log_terms[mixture]
        else:
            seeds = terms[random.choice(len(terms), n_clusters, replace=False)]
            log_terms = _log_terms(seeds, average, slots, start=True)
            for _ in range(STEPS):
                log_terms = _log_terms(_cluster_sums(terms, log_terms, terms), average, slots)
        sums = _cluster_sums(terms, log_terms, np.hstack([terms, values]))
        all_log_terms.append(_log_terms(sums[:, : terms.shape[1]], average, slots))
        all_sums.append(sums[:, terms.shape[1] :] + np.float32(1e-3) * values.mean(axis=0) + 1e-9)
    return Clusters(slots, normal, tuple(all_log_terms), tuple(all_sums))


def _cluster_sums(terms: Matrix, log_terms: Matrix, values: Matrix) -> Matrix:
    """Share each row among the clusters, and sum `values` in those that are large enough."""
    check_deadline()
    values = np.c_[values, np.ones(len(values), np.float32)]
    sums = np.zeros((log_terms.shape[1], values.shape[1]), np.float32)
    for start in range(0, len(terms), ROWS_AT_ONCE):
        rows = slice(start, start + ROWS_AT_ONCE)
        shares = relative_shares(terms[rows] @ log_terms)
        sums += shares.T @ (values[rows] / shares.sum(axis=1, keepdims=True))
    return sums[sums[:, -1] >= LEAST_ROWS, :-1]


def _log_terms(sums: Matrix, average: Matrix, slots: Slots, *, start: bool = False) -> Matrix:
    """From each cluster's sums of `Clusters.terms`, the terms' weights in its log likelihood."""
    numbers, is_number = np.flatnonzero(slots.widths == 1), slots.is_number
    edges = np.cumsum([len(slots.column), len(numbers)])
    firsts, squares, counts = np.split(sums, edges, axis=1)
    table_firsts, _, table_counts = np.split(average, edges)
    prior = np.where(is_number, PRIOR_ROWS, LEVEL_PRIOR_ROWS)
    table_means = table_firsts / table_counts[slots.column]
    means = (firsts + prior * table_means) / (counts[:, slots.column] + prior)

    mean, count = means[:, is_number], counts[:, numbers]
    scatter = np.maximum(squares - 2 * mean * firsts[:, is_number] + count * mean**2, 0)
    pooled = 0.25 if start else scatter.sum(axis=0) / (count.sum(axis=0) + 1e-9)
    # The last part makes a cluster vague about a column that none of its rows has.
    variance = (scatter + pooled) / (count + 1) + LEAST_VARIANCE + 0.5 / (1 + 20 * count)
    linear = np.log(np.where(is_number, 1, means))
    linear[:, is_number] = mean / variance
    constant = np.zeros(counts.shape)
    constant[:, numbers] = -(np.log(variance) + mean**2 / variance) / 2
    return np.ascontiguousarray(np.hstack([linear, -0.5 / variance, constant]).T, np.float32)
