"""SoftImpute and PPCA: refilling the gaps from shrunken principal components."""

from collections.abc import Sequence
from itertools import groupby
from typing import ClassVar

import numpy as np

from missfit.arrays import Mask, Matrix, Vector
from missfit.impute.base import COUNT, BaseImputer, FitJob, Rule, one_of, optional
from missfit.long_work import check_deadline
from missfit.model.embedded_fillers import Embedding, FactorFiller
from missfit.model.fillers import Filler

SETTLED_CHANGE = 1e-5  # on one round's squared change, relative to the table's sum of squares
MOMENTUM = 0.5
MOST_SWEEPS = 100
# Where pcaMethods, which the paper ran, ends its EM: by the relative change of the free energy.
EM_SETTLED_CHANGE, LEAST_EM_SWEEPS, MOST_EM_SWEEPS = 1e-5, 5, 1000
LEAST_NOISE = 1e-9  # of a feature's variance; a table of exactly low rank would drive it to zero
MOST_KEPT = 0.999  # of a component; at 1, a row with many gaps would have no single best fill


class Spectrum:
    """The principal components of centred rows, largest first, from the smaller Gram matrix."""

    def __init__(self, centred: Matrix) -> None:
        self._rows = centred if len(centred) < centred.shape[1] else None
        gram = centred.T @ centred if self._rows is None else centred @ centred.T
        squares, vectors = np.linalg.eigh(gram)
        self.variances: Vector = np.maximum(squares[::-1] / len(centred), 1e-12)
        self._vectors = vectors[:, ::-1]

    def axes(self, rank: int) -> Matrix:
        """The first `rank` directions, as the columns of a (width, rank) matrix."""
        if self._rows is None:
            return self._vectors[:, :rank]
        lengths = np.sqrt(self.variances[:rank] * len(self._rows))
        return self._rows.T @ self._vectors[:, :rank] / lengths

    def rank(self, variance_explained: float) -> int:
        """The fewest components that explain that share; one is always left over, as noise."""
        explained = np.cumsum(self.variances)
        return min(
            int(np.sum(explained < variance_explained * explained[-1])) + 1, len(explained) - 1
        )


class LowRankImputer(BaseImputer):
    """Subclasses say how much of each component to keep."""

    max_iter: int | None

    def __init__(
        self,
        *,
        variance_explained: float = 0.9,
        max_iter: int = MOST_SWEEPS,
        add_indicator: bool = False,
    ) -> None:
        self.variance_explained = variance_explained
        self.max_iter = max_iter
        self.add_indicator = add_indicator

    def _kept_shares(self, variances: Vector, first: Vector, rank: int, gaps: Mask) -> Vector:
        """The share to keep of each of at most `rank` leading components.

        `variances` are those of the components now, and `first` those with means in the gaps.
        """
        raise NotImplementedError

    @classmethod
    def fit_fillers(cls, jobs: Sequence[FitJob]) -> list[Filler]:
        by_table = groupby(jobs, lambda job: (id(job.X), id(job.levels)))
        return [filler for _, group in by_table for filler in cls._fit_settings(list(group))]

    @staticmethod
    def _fit_settings(jobs: list[FitJob]) -> list[Filler]:
        """Settings on one table share its first decomposition, and those of equal rank a fit."""
        embedding = Embedding.fit(jobs[0].X, jobs[0].levels)
        if embedding.width == 0:
            return [embedding.fallback] * len(jobs)
        features = embedding.encode(jobs[0].X)
        first = Spectrum(np.nan_to_num(features))
        keys = [
            (
                first.rank(job.imputer.variance_explained),
                *(job.imputer.get_params() | {"variance_explained": None}).values(),
            )
            for job in jobs
        ]
        fillers = {
            key: FactorFiller(embedding, *job.imputer._factorise(features, first, key[0]))
            for key, job in dict(zip(keys, jobs, strict=True)).items()
        }
        return [fillers[key] for key in keys]

    def _factorise(
        self, features: Matrix, first: Spectrum, rank: int
    ) -> tuple[Vector, Matrix, int]:
        gaps = np.isnan(features)
        cells = np.flatnonzero(gaps)
        filled = np.ascontiguousarray(np.nan_to_num(features))
        small_change = SETTLED_CHANGE * np.vdot(filled, filled)
        fills = np.zeros(len(cells))
        for iteration in range(self.max_iter or MOST_SWEEPS):
            check_deadline()
            mean = filled.mean(axis=0)
            centred = filled - mean
            spectrum = Spectrum(centred) if iteration else first
            shares = self._kept_shares(spectrum.variances, first.variances, rank, gaps)
            factors = spectrum.axes(len(shares)) * np.sqrt(np.clip(shares, 0, MOST_KEPT))
            previous, fills = fills, (centred @ factors @ factors.T + mean).take(cells)
            change = fills - previous
            if np.vdot(change, change) <= small_change:
                break
            filled.put(cells, fills + MOMENTUM * change)
        return mean, factors, iteration + 1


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


class PPCAImputer(LowRankImputer):
    """Fill gaps with their conditional mean under probabilistic PCA (Tipping and Bishop, 1999).

    The rank is at most the number of components that explain `variance_explained` of the
    mean-filled table.

    The default `objective`, "regularised", is iterative PCA: it refills the gaps from components
    that are shrunk by a noise variance corrected for its degrees of freedom, and drops those no
    larger than the noise. "published" is the paper's maximum-likelihood EM, which treats both the
    gaps and the scores as unknown. `max_iter=None` is 100 sweeps of the one, or 1,000 of the other.

    >>> rows = [[x, 2 * x, -x] for x in range(10)]
    >>> PPCAImputer().fit(rows).transform([[7, None, -7]]).round(1).tolist()
    [[7.0, 14.0, -7.0]]
    """

    own_rules: ClassVar[dict[str, Rule]] = {
        "objective": one_of("regularised", "published"),
        "max_iter": optional(COUNT),
    }

    def __init__(
        self,
        *,
        variance_explained: float = 0.9,
        max_iter: int | None = None,
        objective: str = "regularised",
        add_indicator: bool = False,
    ) -> None:
        self.variance_explained = variance_explained
        self.max_iter = max_iter
        self.objective = objective
        self.add_indicator = add_indicator

    def _factorise(
        self, features: Matrix, first: Spectrum, rank: int
    ) -> tuple[Vector, Matrix, int]:
        if self.objective == "regularised":
            return super()._factorise(features, first, rank)
        loadings, noise, sweeps = _maximise_likelihood(
            features, first, rank, self.max_iter or MOST_EM_SWEEPS
        )
        axes, lengths, _ = np.linalg.svd(loadings, full_matrices=False)
        shares = np.minimum(lengths**2 / (lengths**2 + noise), MOST_KEPT)
        return np.zeros(len(axes)), axes * np.sqrt(shares), sweeps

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


def _maximise_likelihood(
    features: Matrix, first: Spectrum, rank: int, most_sweeps: int
) -> tuple[Matrix, float, int]:
    """The loadings and noise variance of centred features, by Verbeek's EM, and its sweeps.

    It starts from the components of the mean-filled table, where pcaMethods draws random ones.
    """
    n_rows, gaps = len(features), np.flatnonzero(np.isnan(features))
    filled = np.ascontiguousarray(np.nan_to_num(features))
    loadings = first.axes(rank) * np.sqrt(first.variances[:rank])
    noise, energy = max(float(first.variances[rank:].mean()), LEAST_NOISE), np.inf
    for sweep in range(1, most_sweeps + 1):
        check_deadline()
        doubt = np.linalg.inv(np.eye(rank) + loadings.T @ loadings / noise)  # of a row's scores
        scores = filled @ (loadings @ doubt / noise)
        spread, cross = scores.T @ scores, filled.T @ scores
        loadings = np.linalg.solve(spread + n_rows * doubt, cross.T).T
        # The expected squared error, in which each gap counts with the noise that it was given.
        error = np.vdot(filled, filled) - np.vdot(loadings, cross) + len(gaps) * noise
        noise_of_gaps, noise = noise, max(error / filled.size, LEAST_NOISE)
        filled.put(gaps, (scores @ loadings.T).take(gaps))
        of_scores = n_rows * (np.trace(doubt) - np.linalg.slogdet(doubt)[1]) + np.trace(spread)
        previous = energy
        energy = filled.size * np.log(noise) - len(gaps) * np.log(noise_of_gaps) + of_scores
        if sweep >= LEAST_EM_SWEEPS and abs(energy - previous) < EM_SETTLED_CHANGE * abs(previous):
            break
    return loadings, noise, sweep
