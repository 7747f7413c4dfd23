"""Probabilistic PCA."""

import numpy as np

from missfit.arrays import Mask, Vector
from missfit.impute.low_rank import LowRankImputer


class PPCAImputer(LowRankImputer):
    """Fill gaps with their conditional mean under probabilistic PCA (Tipping and Bishop, 1999).

    The rank is at most the number of components that explain `variance_explained` of the
    mean-filled table; a component no larger than the noise is dropped. It is fitted by EM, with
    the noise variance corrected for its degrees of freedom.

    >>> rows = [[x, 2 * x, -x] for x in range(10)]
    >>> PPCAImputer().fit(rows).transform([[7, None, -7]]).round(1).tolist()
    [[7.0, 14.0, -7.0]]
    """

    def _kept_shares(self, variances: Vector, first: Vector, rank: int, gaps: Mask) -> Vector:
        n_rows, width = gaps.shape
        ranks = np.arange(1, rank + 1)
        # Maximum likelihood would count every cell. It then finds too little noise in a small or
        # wide table, and fits new rows badly: factors and filled gaps show no error.
        freedom = (n_rows - 1 - ranks) * (width - ranks) - np.count_nonzero(gaps)
        freedom = freedom[freedom > 0]
        left_over = variances.sum() - np.cumsum(variances[: len(freedom)])
        noise = max(n_rows, width) * left_over / freedom  # one estimate for each rank
        rank = int(np.sum(variances[: len(noise)] > noise))
        return 1 - noise[rank - 1] / variances[:rank] if rank else np.empty(0)
