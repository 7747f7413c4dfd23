"""Weights for a blend of calibrated models, and an honest estimate of that blend's score.

A blend is a weighted sum of values, or of log-odds. Its weights are never negative, and minimise
the squared error or the log loss.
"""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import cholesky, solve_triangular
from scipy.optimize import nnls

from missfit.arrays import Matrix, Vector
from missfit.evaluate.calibration import Calibrator
from missfit.evaluate.metrics import Metric
from missfit.evaluate.truth import Truth
from missfit.model.predictors import probabilities

# The pull towards equal weights, as if this many rows had favoured them.
SHRINKAGE_ROWS = 20
SHRINKAGE_OF_THE_SUM = 1.0  # of the weights of log-odds, towards 1; it matters only with few rows
LEAST_WEIGHT = 0.02  # a member below it costs more to fit and run than it adds
MOST_CANDIDATES = 150
NEWTON_STEPS, NEWTON_STEPS_OF_A_RESAMPLE = 6, 2  # a resample starts from the weights of all rows
MOST_RESAMPLES, LEAST_RESAMPLES = 120, 40
MOST_RESAMPLED_SCORES = 30_000_000  # scores times resamples


@dataclass(frozen=True)
class Blend:
    weights: Vector  # one a model; they sum to 1
    out_of_bag: Vector  # for each resample, the merit of the blend that was made in its bag


def blend(scores: Matrix, truth: Truth, metric: Metric, seed: int) -> Blend:
    """Blend out-of-fold scores (models, entries, outputs).

    Each resample repeats all of it, calibration included, so the estimate covers every choice.
    """
    stack, merits = _Stack(scores, truth), []
    count = int(np.clip(MOST_RESAMPLED_SCORES // scores.size, LEAST_RESAMPLES, MOST_RESAMPLES))
    for counts in truth.resamples(count, seed).T:
        left_out = truth.left_out(counts[:, None])
        merits.append(metric.merit(stack.refitted(counts)[None], truth, left_out).item())
    return Blend(stack.shares, np.array(merits))


def blend_weights(scores: Matrix, truth: Truth) -> Vector:
    """`blend` without its estimate."""
    return _Stack(scores, truth).shares


def blend_calibrations(scores: Matrix, shares: Vector, truth: Truth) -> list[tuple[float, Vector]]:
    """Each model's slope and offset, such that their mean by `shares` is calibrated too.

    A mean of calibrated models is less sure than it could be.
    """
    calibrator = Calibrator(scores, truth)
    own = [calibrator.affine(model) for model in range(len(scores))]
    if len(scores) == 1:
        return own
    slope, offset = Calibrator(np.tensordot(shares, calibrator.scores(), 1)[None], truth).affine(0)
    return [(slope * its_slope, slope * its_offset + offset) for its_slope, its_offset in own]


def blended(
    scores: Matrix, shares: Vector, calibrations: list[tuple[float, Vector]], truth: Truth
) -> Matrix:
    """The blend's values or probabilities, from its members' raw scores."""
    pairs = zip(scores, calibrations, strict=True)
    total = np.tensordot(shares, [slope * own + offset for own, (slope, offset) in pairs], 1)
    return total if truth.is_regression else probabilities(total)


class _Stack:
    def __init__(self, scores: Matrix, truth: Truth) -> None:
        self.truth, self.calibrator, once = truth, Calibrator(scores, truth), truth.once[:, 0]
        predictions = self.calibrator.predictions()
        errors = np.square(predictions - truth.targets).sum(axis=2) @ once
        self.candidates = np.sort(np.argsort(errors, kind="stable")[:MOST_CANDIDATES])
        even = np.full(len(self.candidates), 1 / len(self.candidates))
        self.weights = self._fitted(self._members(None), once, even, NEWTON_STEPS)
        self.shares = np.zeros(len(scores))
        self.shares[self.candidates] = _without_slight(self.weights)
        self.shares /= self.shares.sum()

    def refitted(self, counts: Vector) -> Matrix:
        """The predictions for all entries, of a blend that is fitted on a resample."""
        members = self._members(counts)
        weights = self._fitted(members, counts, self.weights, NEWTON_STEPS_OF_A_RESAMPLE)
        total = np.tensordot(_without_slight(weights), members, 1)
        return total if self.truth.is_regression else probabilities(total + self.calibrator.usual)

    def _members(self, counts: Vector | None) -> Matrix:
        """Log-odds are taken from those of the classes' rates, which weights must not scale."""
        scores = self.calibrator.scores(counts)[self.candidates]
        return scores if self.truth.is_regression else scores - self.calibrator.usual

    def _fitted(self, members: Matrix, counts: Vector, weights: Vector, steps: int) -> Vector:
        truth, drawn, calibrator = self.truth, np.flatnonzero(counts), self.calibrator
        members, roots = members[:, drawn], np.sqrt(counts[drawn, None])
        if truth.is_regression:
            errors = ((members - truth.targets[drawn]) * roots).reshape(len(members), -1)
            return _convex_weights(errors @ errors.T, SHRINKAGE_ROWS / truth.n_units)
        worth, alike = len(counts) / truth.n_units, np.ones((len(members), len(members)))
        prior = SHRINKAGE_ROWS * (np.eye(len(members)) - alike / len(members))
        prior = worth * (prior + SHRINKAGE_OF_THE_SUM * alike)
        flat, targets = members.reshape(len(members), -1), calibrator.softened[drawn]
        for _ in range(steps):
            shares = probabilities((weights @ flat).reshape(targets.shape) + calibrator.usual)
            if shares.shape[1] == 1:
                bent = members * (np.sqrt(shares * (1 - shares)) * roots)
            else:
                centred = members - np.einsum("mik,ik->mi", members, shares)[:, :, None]
                bent = centred * (np.sqrt(shares) * roots)
            curvature = bent.reshape(flat.shape) @ bent.reshape(flat.shape).T
            pull = flat @ ((targets - shares) * roots**2).ravel() + worth * SHRINKAGE_OF_THE_SUM
            found = _least(curvature + prior, curvature @ weights + pull)
            weights = found if found.any() else weights
        return weights


def _convex_weights(gram: Matrix, shrinkage: float) -> Vector:
    """The convex weights with the least penalised squared error, given the errors' products."""
    # The least w'Aw with w >= 0 and sum(w) = 1 is the least w'Aw - 2 sum(w) with w >= 0, rescaled.
    unit = max(gram.diagonal().min(), 1e-8 * gram.diagonal().max()) or 1.0
    found = _least(gram / unit + shrinkage * np.eye(len(gram)), np.ones(len(gram)))
    return found / found.sum()


def _least(A: Matrix, b: Vector) -> Vector:
    """The w >= 0 with the least w'Aw - 2b'w."""
    upper = cholesky(A, check_finite=False)
    wanted = solve_triangular(upper, b, trans="T", check_finite=False)
    return nnls(upper, wanted, maxiter=50 * len(A))[0]


def _without_slight(weights: Vector) -> Vector:
    kept = weights * (weights >= min(LEAST_WEIGHT * weights.sum(), weights.max() / 2))
    return kept * weights.sum() / kept.sum()
