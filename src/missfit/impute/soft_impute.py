"""SoftImpute."""

import numpy as np

from missfit.arrays import Mask, Vector
from missfit.impute.low_rank import LowRankImputer


class SoftImputer(LowRankImputer):
    """Fill gaps by iterated soft-thresholded SVD (Mazumder, Hastie and Tibshirani, 2010).

    The rank is the number of components that explain `variance_explained` of the mean-filled
    table, and the threshold is the first singular value left out. New rows are projected on the
    stored factors.

    >>> rows = [[x, 2 * x, -x] for x in range(10)]
    >>> SoftImputer().fit(rows).transform([[7, None, -7]]).round(1).tolist()
    [[7.0, 14.0, -7.0]]
    """

    def _kept_shares(self, variances: Vector, first: Vector, rank: int, gaps: Mask) -> Vector:
        return 1 - np.sqrt(first[rank] / variances[:rank])
