"""The imputer that chooses its own models, column by column."""

import warnings
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, Literal, Self

import numpy as np
import pandas as pd
from joblib import effective_n_jobs
from sklearn.utils import check_random_state
from threadpoolctl import threadpool_limits

from missfit.arrays import Integers, Matrix
from missfit.errors import MissfitWarning
from missfit.impute.base import BaseImputer
from missfit.impute.blend.training import EFFORTS, fit_blend, known_cells
from missfit.impute.draws import draw_matrices
from missfit.impute.quality import quality_table
from missfit.model.blend_filler import MEMBERS, BlendFiller
from missfit.model.fillers import ConstantFiller, Filling
from missfit.tables.frames import listing

MOST_GROUP_COLUMNS = 150  # a row's linear estimate costs the cube of the group's width
GROUPING_ROWS = 1000


class AutoImputer(BaseImputer):
    """Fill each column from the blend of models that best recovers its hidden cells.

    The models are a linear one, mixtures of small clusters, a small network and a random forest.
    They are weighed, and scored, on rows that they were first fitted without.

    Parameters
    ----------
    effort : {"standard", "quick"}, default="standard"
        "quick" trains smaller models, for use inside cross-validation.
    skip_complete : bool, default=False
        Whether to save the work on columns that have no gap at `fit`. A later gap in one of them
        then gets the mean or the mode.
    add_indicator : bool, default=False
        Whether to append a 0/1 column for each column that had a gap at `fit`.
    n_jobs : int, default=1
        Threads, or -1 for all. The result doesn't depend on it.
    random_state : int, default=0

    Attributes
    ----------
    quality_ : DataFrame
        By column: the held-out `error` of the fills and mean/mode's `baseline_error`, both in
        `measure`; `skill`, the share of mean/mode's squared error or wrong levels that the fills
        avoid; and the number of `cells` scored.
    weights_ : DataFrame
        By column: each model's weight in its fills.

    Examples
    --------
    >>> size = np.arange(100.0)
    >>> table = pd.DataFrame({"size": size, "price": np.where(size == 50, np.nan, 3 * size)})
    >>> imputer = AutoImputer().fit(table)
    >>> bool(abs(imputer.transform(table).price[50] - 150) < 3)
    True
    >>> bool(imputer.quality_.skill["price"] > 0.99)
    True
    >>> len(imputer.draw(table, n=5))
    5
    """

    filler_: BlendFiller

    def __init__(
        self,
        *,
        effort: Literal["quick", "standard"] = "standard",
        skip_complete: bool = False,
        add_indicator: bool = False,
        n_jobs: int | None = 1,
        random_state: int | None = 0,
    ) -> None:
        self.effort = effort
        self.skip_complete = skip_complete
        self.add_indicator = add_indicator
        self.n_jobs = n_jobs
        self.random_state = random_state

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn to fill gaps from the rows of `X`, a DataFrame or 2-D array. `y` is ignored."""
        super().fit(X)
        names = [column.label for column in self.schema_.columns]
        self.quality_ = quality_table(
            self.filler_.errors, self.schema_.levels, self.scaler_.scale, names
        )
        self.weights_ = pd.DataFrame(self.filler_.weights, self.quality_.index, list(MEMBERS))
        return self

    def draw(self, X: Any, n: int = 20) -> list[Any]:
        """Complete a table `n` times, with values drawn from what its gaps could hold.

        Best guesses shrink a column's spread, so statistics computed on them are wrong. Analyse
        each of these tables instead, and combine the results with `pool`.

        Parameters
        ----------
        X : DataFrame or array of shape (n_rows, n_columns)
            The whole table to analyse, its outcome included. Unlike `transform`, this learns from
            the rows of `X`, and every draw is a value that its column holds in `X`.
        n : int, default=20

        Returns
        -------
        list of DataFrames or arrays, each like the result of `transform`
        """
        table, matrix = self._read(X)
        levels, n_threads = self.schema_.levels, effective_n_jobs(self.n_jobs)
        drawn = draw_matrices(matrix, levels, n, seed=self._seed(), n_threads=n_threads)
        unknown = np.isnan(matrix) & np.isnan(known_cells(matrix, levels)).all(axis=0)
        guesses = matrix
        if unknown.any():
            names = np.compress(unknown.any(axis=0), self.schema_.names)
            warnings.warn(
                f"There is no value to draw from in {listing(names.tolist())}. Every table has the "
                "same best guesses there.",
                MissfitWarning,
                stacklevel=2,
            )
            guesses = Filling(self.scaler_, self.filler_).fill(matrix)
        return [self._written(X, table, matrix, np.where(unknown, guesses, each)) for each in drawn]

    def _fit_filler(self, X: Matrix, levels: Integers) -> BlendFiller:
        random = np.random.default_rng(self._seed())
        fallback = ConstantFiller.fit(X, levels)
        wanted = np.logical_or(np.isnan(X).any(axis=0), not self.skip_complete)
        X = known_cells(X, levels)
        varying = np.flatnonzero(np.fmin.reduce(X, axis=0) < np.fmax.reduce(X, axis=0))
        effort, n_threads = EFFORTS[self.effort], effective_n_jobs(self.n_jobs)
        blends, errors = [], np.zeros((len(levels), 3))
        for group in _related_groups(fallback.fill(X[:: 1 + len(X) // GROUPING_ROWS]), varying):
            if wanted[group].any():
                with threadpool_limits(1, "blas"):  # products this small gain nothing from threads
                    blend, errors[group] = fit_blend(
                        X[:, group], levels[group], wanted[group], effort, random, n_threads
                    )
                blends.append(replace(blend, columns=group))
        return BlendFiller(fallback, tuple(blends), errors)

    def _seed(self) -> int:
        return int(check_random_state(self.random_state).randint(2**31))


def _related_groups(sample: Matrix, columns: Integers) -> Iterator[Integers]:
    """Part `columns` into groups of about equal size, each a column and its closest relatives."""
    centred = sample - sample.mean(axis=0)
    unit = centred / np.maximum(np.linalg.norm(centred, axis=0), 1e-12)
    for n_groups in range(-(-len(columns) // MOST_GROUP_COLUMNS), 0, -1):
        closeness = np.abs(unit[:, columns[0]] @ unit)[columns]
        group = np.sort(columns[np.argsort(-closeness, kind="stable")[: len(columns) // n_groups]])
        columns = np.setdiff1d(columns, group)
        yield group
