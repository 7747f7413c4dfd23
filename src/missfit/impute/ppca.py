"""Probabilistic PCA."""

import numpy as np

from missfit.arrays import Vector
from missfit.impute.low_rank import LowRankImputer


class PPCAImputer(LowRankImputer):
    """Fill gaps with their conditional mean under probabilistic PCA (Tipping and Bishop, 1999).

    The rank is at most the number of components that explain `variance_explained` of the
    mean-filled table. It is fitted by variational EM, with gaps and factors as separate unknowns.

    >>> rows = [[x, 2 * x, -x] for x in range(10)]
    >>> PPCAImputer().fit(rows).transform([[7, None, -7]]).round(1).tolist()
    [[7.0, 14.0, -7.0]]
    """

    def _kept_shares(self, variances: Vector, first: Vector, rank: int, observed: float) -> Vector:
        # The M step in closed form. A filled gap shows no noise, so what the components leave is
        # spread over the observed cells alone; a component no larger than that noise is dropped.
        ranks = np.arange(1, min(rank + 1, int(np.ceil(observed))))
        noise = (variances.sum() - np.cumsum(variances)[ranks - 1]) / (observed - ranks)
        rank = int(np.sum(variances[ranks - 1] > noise))
        return 1 - noise[rank - 1] / variances[:rank] if rank else np.empty(0)
