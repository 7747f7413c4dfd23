"""An example of a plug-in: the package miceforest, as a plain scikit-learn transformer.

Nothing here is special to missfit but the error's type. `conf/imputer/miceforest.yaml` names it.
"""

from importlib.util import find_spec
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, TransformerMixin

from missfit.errors import MissfitError

LEAST_OBSERVED = 20  # values of a column, below which a forest has nothing to learn from


class MiceForest(TransformerMixin, BaseEstimator):
    """Fill the NaNs of a numeric matrix by chained LightGBM forests.

    A fill is a forest's prediction: miceforest 6.0.5 can't match means under LightGBM 4.7. A column
    that had no gap at `fit`, or hardly a value, is filled with its mean. The fitted imputer holds
    the training rows.

    Parameters
    ----------
    iterations : int, default=2
        Sweeps over the columns.
    most_rows : int, default=0
        That one forest learns from. 0 takes them all.
    random_state : int, default=0

    Examples
    --------
    >>> rows = [[x, np.nan if x % 5 == 0 else x > 49] for x in range(100)]
    >>> MiceForest().fit(rows).transform([[90, np.nan]]).round().tolist()  # doctest: +SKIP
    [[90.0, 1.0]]
    """

    def __init__(self, *, iterations: int = 2, most_rows: int = 0, random_state: int = 0) -> None:
        self.iterations = iterations
        self.most_rows = most_rows
        self.random_state = random_state

    @staticmethod
    def check_installed() -> None:
        if find_spec("miceforest") is None:
            raise MissfitError("miceforest is not installed. Run: pip install miceforest")

    def fit(self, X: Any, y: Any = None) -> Self:
        self.check_installed()
        import miceforest

        table = _table(X)
        self.means_, observed = table.mean(), table.count()
        self.chained_ = list(table.columns[observed.between(LEAST_OBSERVED, len(table) - 1)])
        self.kernel_ = None
        if self.chained_ and table.shape[1] > 1:
            self.kernel_ = miceforest.ImputationKernel(
                self._with_means(table),
                mean_match_candidates=0,
                data_subset={name: min(self.most_rows, observed[name]) for name in self.chained_},
                initialize_empty=True,  # random first fills would depend on a row's batch
                random_state=self.random_state,
            )
            self.kernel_.mice(self.iterations, num_threads=1)
        return self

    def transform(self, X: Any) -> np.ndarray:
        table = self._with_means(_table(X))
        if self.kernel_ and table.isna().any(axis=None):
            table = self.kernel_.impute_new_data(table).complete_data(iteration=self.iterations)
        return table.fillna(self.means_).to_numpy()

    def _with_means(self, table: pd.DataFrame) -> pd.DataFrame:
        return table.fillna(self.means_.drop(self.chained_))


def _table(X: Any) -> pd.DataFrame:
    return pd.DataFrame(np.array(X, np.float64)).add_prefix("x")
