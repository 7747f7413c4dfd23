"""Weights for a mean of calibrated models, and an honest estimate of that mean's score."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import cholesky, solve_triangular
from scipy.optimize import nnls

from missfit.arrays import Matrix, Vector
from missfit.evaluate.calibration import Calibrator
from missfit.evaluate.metrics import Metric
from missfit.evaluate.truth import Truth

# The pull towards equal weights, as if this many rows had favoured them.
SHRINKAGE_ROWS = 20
LEAST_WEIGHT = 0.02  # a member below it costs more to fit and run than it adds
MOST_CANDIDATES = 150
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
    calibrator = Calibrator(scores, truth)
    merits = []
    count = int(np.clip(MOST_RESAMPLED_SCORES // scores.size, LEAST_RESAMPLES, MOST_RESAMPLES))
    for counts in truth.resamples(count, seed).T:
        predictions = calibrator.predictions(counts)
        weights = _weights(predictions, truth, counts)
        members = np.flatnonzero(weights)
        blended = np.tensordot(weights[members], predictions[members], 1)
        merits.append(metric.merit(blended[None], truth, truth.left_out(counts[:, None])).item())
    return Blend(_weights(calibrator.predictions(), truth, truth.once[:, 0]), np.array(merits))


def blend_weights(scores: Matrix, truth: Truth) -> Vector:
    """`blend` without its estimate."""
    return _weights(Calibrator(scores, truth).predictions(), truth, truth.once[:, 0])


def _weights(predictions: Matrix, truth: Truth, counts: Vector) -> Vector:
    drawn = np.flatnonzero(counts)
    errors = (predictions[:, drawn] - truth.targets[drawn]) * np.sqrt(counts[drawn, None])
    return _stack(errors.reshape(len(errors), -1), SHRINKAGE_ROWS / truth.n_units)


def _stack(errors: Matrix, shrinkage: float) -> Vector:
    """The convex weights with the least penalised squared error."""
    candidates = np.argsort(np.einsum("ij,ij->i", errors, errors), kind="stable")[:MOST_CANDIDATES]
    chosen = errors[candidates]
    gram = chosen @ chosen.T
    # The least w'Aw with w >= 0 and sum(w) = 1 is the least w'Aw - 2 sum(w) with w >= 0, rescaled.
    unit = max(gram[0, 0], 1e-8 * gram[-1, -1]) or 1.0
    upper = cholesky(gram / unit + shrinkage * np.eye(len(gram)), check_finite=False)
    wanted = solve_triangular(upper, np.ones(len(gram)), trans="T", check_finite=False)
    found = nnls(upper, wanted, maxiter=50 * len(gram))[0]
    found[found < min(LEAST_WEIGHT * found.sum(), found.max() / 2)] = 0
    found /= found.sum()
    weights = np.zeros(len(errors))
    weights[candidates] = found
    return weights
