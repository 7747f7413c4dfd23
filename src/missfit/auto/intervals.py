"""Learns the size of a regression's errors from rows that its models had not seen."""

from dataclasses import replace

import numpy as np

from missfit.arrays import Matrix, Sample, shuffled_units
from missfit.auto.fallback import FittedFallback
from missfit.learn.boosting import Boosting
from missfit.model.intervals import (
    KINDS,
    MASKED,
    ErrorSpread,
    kinds_of,
    relative_spread,
    spread_inputs,
)
from missfit.model.trees import Trees
from missfit.trees.boosting import BinnedRows

PARTS = 3  # each row's spread comes from trees that lacked its part, or it would fit too well
QUANTILE_STEPS = 401
LEAST_ERRORS = 15  # of a kind of row; with fewer, it borrows those of the masked rows
SMALL_TREES = Boosting(rounds=50, rate=0.08, leaves=6, min_leaf=30, row_share=1.0)


def fit_error_spread(sample: Sample, out_of_fold: Matrix, fitted: FittedFallback) -> ErrorSpread:
    validated = np.flatnonzero(~np.isnan(out_of_fold[:, 0]))
    groups = (sample.rows(validated), out_of_fold[validated]), (fitted.masked, fitted.predicted)
    X = np.vstack(
        [spread_inputs(fitted.fallback, s.X, p, i > 0) for i, (s, p) in enumerate(groups)]
    )
    errors = np.concatenate([np.abs(rows.y - predicted[:, 0]) for rows, predicted in groups])
    rows = np.concatenate([validated, fitted.rows])
    # A few wild errors would otherwise decide every split.
    sizes = np.minimum(errors / (errors.mean() or 1.0), 5)
    units = rows if sample.groups is None else sample.groups[rows]
    parts = shuffled_units(units, np.random.default_rng(0)) % PARTS
    spreads, forests = np.ones(len(rows)), []
    for part in range(PARTS):
        train = (parts != part) | (len(np.unique(parts)) == 1)
        training = BinnedRows.of(X[train], sizes[train, None], "regression")
        trees = SMALL_TREES.train_on(training, seed=0).trees()
        spreads[parts == part] = relative_spread(trees, X[parts == part])
        forests.append(replace(trees, values=trees.values / np.float32(PARTS)))
    weights = np.ones(len(rows)) if sample.weights is None else sample.weights[rows]
    steps = np.linspace(0, 1, QUANTILE_STEPS)
    kinds = kinds_of(X)
    members = [kinds == kind for kind in KINDS]
    members = [own if own.sum() >= LEAST_ERRORS else own | (kinds == MASKED) for own in members]
    quantiles = [
        np.quantile((errors / spreads)[own], steps, weights=weights[own], method="inverted_cdf")
        for own in members
    ]
    return ErrorSpread(Trees.joined(forests), np.array(quantiles), np.sum(members, axis=1))
