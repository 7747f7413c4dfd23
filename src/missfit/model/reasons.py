"""Why a row got its prediction, and which of its gaps is most worth measuring."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from statistics import NormalDist

import numpy as np

from missfit.arrays import Integers, Mask, Matrix
from missfit.model.fallback import Fallback
from missfit.model.packing import stored
from missfit.model.predictors import every_class, probabilities

Predict = Callable[[Matrix], Matrix]

STEPS = 40  # equally likely values that stand for a column
POPULATION_ROWS = 3000  # the most that they are taken from
NORMAL_STEPS = np.array([NormalDist().inv_cdf((step + 0.5) / STEPS) for step in range(STEPS)])
REFERENCE_ROWS = 3 * STEPS
# What a row's contributions may cost, and the bounds on the paths that the model walks for that.
MICROSECONDS_A_ROW, LEAST_PATHS, MOST_PATHS = 3500, 2, 60
# The middles of stretches of a normal distribution. Those in the tails are short, since a rare
# value is often the one that would change a prediction.
TRIED_SHARES = np.array([0.03, 0.07, 0.15, 0.25, 0.25, 0.15, 0.07, 0.03])
TRIED_VALUES = np.array([NormalDist().inv_cdf(p) for p in TRIED_SHARES.cumsum() - TRIED_SHARES / 2])
CELLS_EXPLAINED_AT_ONCE = 1 << 20


@stored("population")
@dataclass(frozen=True)
class Population:
    """A Gaussian copula of the training rows: each column's values, and how they go together."""

    values: Matrix  # (STEPS, columns), in order; a category's levels by their mean target
    loadings: Matrix  # (columns, factors) of the columns' normal scores

    @cached_property
    def _own_variances(self) -> Matrix:
        return np.maximum(1 - np.square(self.loadings).sum(axis=1), 0.05)

    def invented_rows(self, random: np.random.Generator) -> Matrix:
        """Rows in which each of a column's values occurs equally often."""
        scores = random.normal(size=(REFERENCE_ROWS, self.loadings.shape[1])) @ self.loadings.T
        scores += random.normal(size=scores.shape) * np.sqrt(self._own_variances)
        steps = scores.argsort(axis=0).argsort(axis=0) * STEPS // REFERENCE_ROWS
        return np.take_along_axis(self.values, steps, axis=0)

    def likely_values(self, X: Matrix, levels: Integers) -> Matrix:
        """(tries, rows, columns): values that each gap may hold, given the rest of its row."""
        scores = normal_scores(X, self.values, levels)
        weighted = ~np.isnan(scores)[:, :, None] * self.loadings / self._own_variances[:, None]
        covariance = np.linalg.inv(np.eye(self.loadings.shape[1]) + self.loadings.T @ weighted)
        factors = covariance @ np.einsum("rc,rcf->rf", np.nan_to_num(scores), weighted)[:, :, None]
        variance = ((self.loadings @ covariance) * self.loadings).sum(axis=2) + self._own_variances
        tried = (self.loadings @ factors)[:, :, 0] + TRIED_VALUES[:, None, None] * np.sqrt(variance)
        steps = np.searchsorted((NORMAL_STEPS[1:] + NORMAL_STEPS[:-1]) / 2, tried)
        return self.values[steps, np.arange(X.shape[1])]


def normal_scores(X: Matrix, values: Matrix, levels: Integers) -> Matrix:
    """Each cell's place among its column's `values`. A gap or a rare level has none."""
    scores = np.full(X.shape, np.nan)
    for column, (cells, steps) in enumerate(zip(X.T, values.T, strict=True)):
        distinct, tie = np.unique(steps, return_inverse=True)
        found = np.interp(cells, distinct, np.bincount(tie, NORMAL_STEPS) / np.bincount(tie))
        known = np.isin(cells, distinct) if levels[column] else ~np.isnan(cells)
        scores[known, column] = found[known]
    return scores


class Explainer:
    """Shapley values by paths from reference rows to the row, each walked both ways round.

    The reference rows are invented from the population, since a model keeps no real one. Only a few
    paths are walked with the model. They give a surrogate that is additive in log-odds, and that is
    cheap enough to walk from every reference row. The model's own paths correct what it misses.
    Every row has the same paths, so its contributions don't depend on the rows that come with it.
    """

    def __init__(
        self,
        predict: Predict,
        microseconds: float,
        population: Population,
        fallback: Fallback,
        absent: Mask,
    ) -> None:
        """`microseconds` is about what `predict` takes a row."""
        random = np.random.default_rng(0)
        self._predict, self._inputs = predict, fallback.inputs
        self._is_regression, self._n_inputs = fallback.is_regression, len(absent)
        rows, habits = population.invented_rows(random), fallback.habits
        kinds = random.choice(len(habits.shares), len(rows), p=habits.shares)
        chances = random.random(habits.rates[kinds].shape)
        gaps = (chances < habits.rates[kinds]) & ~habits.never_empty | absent
        references = np.where(gaps[:, self._inputs], fallback.blank, rows)
        self._at_references = predict(references)
        self.baseline = self._at_references.mean(axis=0)

        affordable = MICROSECONDS_A_ROW / microseconds / self._n_inputs
        self._n_walked = 2 * (int(np.clip(affordable, LEAST_PATHS, MOST_PATHS)) // 2)
        ranks = random.permuted(np.tile(np.arange(self._n_inputs), (len(rows) // 2, 1)), axis=1)
        # Path i starts at reference row i, and takes the inputs in the opposite order to its twin.
        self._ranks = np.stack([ranks, self._n_inputs - 1 - ranks], axis=1).reshape(len(rows), -1)
        self._starts = references[: self._n_walked]
        direct, self._additive_of_references = self._walk(references)
        walked = self._surrogate(self._additive_of_references, self._n_walked)
        # What the few starts add to every row alike, since they are not quite average.
        self._bias = (direct - walked).mean(axis=0)

    def contributions(self, X: Matrix) -> Matrix:
        """(rows, inputs, outputs). A row's sum, with `baseline`, is its prediction."""
        size = max(1, CELLS_EXPLAINED_AT_ONCE // (self._n_inputs * X.shape[1] * len(self.baseline)))
        blocks = []
        for first in range(0, max(len(X), 1), size):
            direct, additive = self._walk(X[first : first + size])
            missed = direct - self._surrogate(additive, self._n_walked) - self._bias
            blocks.append(self._surrogate(additive, len(self._ranks)) + missed)
        return np.concatenate(blocks)

    def _walk(self, X: Matrix) -> Matrix:
        """(2, rows, inputs, outputs): each input's mean step, as predicted and in log-odds."""
        total = np.zeros((2, len(X), self._n_inputs, len(self.baseline)))
        ends = self._predict(X)[:, None]
        for start, at_start, ranks in zip(
            self._starts, self._at_references, self._ranks, strict=False
        ):
            taken = ranks[self._inputs] < np.arange(1, self._n_inputs)[:, None]
            between = self._predict(np.where(taken, X[:, None], start).reshape(-1, X.shape[1]))
            between = between.reshape(len(X), self._n_inputs - 1, len(self.baseline))
            path = np.concatenate([np.broadcast_to(at_start, ends.shape), between, ends], axis=1)
            total += np.diff([path, self._log_odds(path)], axis=2)[:, :, ranks]
        return total / self._n_walked

    def _surrogate(self, additive: Matrix, n_paths: int) -> Matrix:
        """The contributions, were each input to move the log-odds by its `additive` part."""
        others = self._additive_of_references[:n_paths]
        if self._is_regression:
            return additive - others.mean(axis=0)
        total = np.zeros(additive.shape)
        for other, start, ranks in zip(others, self._at_references, self._ranks, strict=False):
            steps = (additive - other)[:, ranks.argsort()]
            path = probabilities(self._log_odds(start) + steps.cumsum(axis=1))
            total += np.diff(path, axis=1, prepend=np.broadcast_to(start, path[:, :1].shape))[
                :, ranks
            ]
        return total / n_paths

    def _log_odds(self, outputs: Matrix) -> Matrix:
        if self._is_regression:
            return outputs
        logs = np.log(every_class(outputs).clip(1e-15))
        return np.diff(logs, axis=-1) if outputs.shape[-1] == 1 else logs


def worth_measuring(
    predict: Predict,
    population: Population,
    fallback: Fallback,
    X: Matrix,
    levels: Integers,
    absent: Mask,
) -> Matrix:
    """(rows, inputs): what measuring each gap is expected to gain; NaN where there is none.

    That is how far the prediction would move, on average over the gap's likely values: in squared
    error, or for classes in log loss.
    """
    gaps = np.isnan(X[:, fallback.gap_columns]) & ~absent
    worth = np.full(gaps.shape, np.nan)
    size = max(1, CELLS_EXPLAINED_AT_ONCE // (len(TRIED_VALUES) * X.shape[1] * gaps.shape[1]))
    for first in range(0, len(X), size):
        block = X[first : first + size]
        rows, inputs = gaps[first : first + size].nonzero()
        if len(rows) == 0:
            continue
        likely = population.likely_values(block, levels)[:, rows]
        tried = np.where(inputs[:, None] == fallback.inputs, likely, block[rows])
        predicted = predict(tried.reshape(-1, X.shape[1])).reshape(*tried.shape[:2], -1)
        now = predict(block)[rows]
        if fallback.is_regression:
            moves = np.square(predicted - now)
        else:
            after, before = (every_class(each).clip(1e-9) for each in (predicted, now))
            moves = after * np.log(after / before)
        worth[first + rows, inputs] = TRIED_SHARES @ moves.sum(axis=2)
    return worth
