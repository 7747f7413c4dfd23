"""Fits a normal distribution to rows with gaps, by expectation-maximisation."""

from collections.abc import Callable

import numpy as np

from missfit.arrays import Integers, Mask, Matrix, Vector
from missfit.kernels import compiled
from missfit.long_work import check_deadline
from missfit.model.blend_members import Gaussian, Slots

MOST_SLOTS = 12  # a category's; a row costs the cube of its missing slots
MOST_FEATURES = 300
STEPS, FURTHER_STEPS = 8, 2
MOST_COVARIANCES = 40_000_000  # numbers kept at once, which is 320 MB


def gaussian_slots(sizes: Integers) -> Slots:
    n_categories = int(np.count_nonzero(sizes))
    room = (MOST_FEATURES - len(sizes)) // max(n_categories, 1) + 2
    return Slots.of(sizes, int(np.clip(room, 2, MOST_SLOTS)))


def affordable_rows(ranked: Matrix, slots: Slots) -> int:
    """How many rows like these leave room for the covariances of their gaps."""
    missing = np.isnan(ranked) @ np.maximum(slots.widths - 1, 1)
    return int(MOST_COVARIANCES / max(np.square(missing).mean(), 1))


def fit_gaussian(ranked: Matrix, slots: Slots, earlier: Gaussian | None) -> Gaussian:
    features = slots.spread(ranked).compress(Gaussian.free(slots), axis=1)
    gaps = np.isnan(features)
    n_rows, width = features.shape
    seen = np.maximum((~gaps).sum(axis=0), 1)
    mean = np.nansum(features, axis=0) / seen
    centred = np.nan_to_num(features - mean)
    # The extra row keeps a feature that happens to be constant here from having no variance.
    variances = (np.square(centred).sum(axis=0) + 1) / (seen + 1)
    # As if there were this many more rows with unrelated columns, which steadies short tables.
    prior = 1 + width / 4

    def precision_of(squares: Matrix) -> Matrix:
        return np.linalg.inv((squares + prior * np.diag(variances)) / (n_rows + prior))

    precision = precision_of(centred.T @ centred + np.diag(variances * gaps.sum(axis=0)))
    if earlier:
        mean, precision = earlier.mean, earlier.precision
    for _ in range(FURTHER_STEPS if earlier else STEPS):
        check_deadline()
        filled, covariances = conditional_moments(features - mean, precision)
        shift = filled.mean(axis=0)
        filled -= shift
        squares = filled.T @ filled
        _add_covariances(gaps, covariances, squares)
        mean, precision = mean + shift, precision_of(squares)
        del filled, covariances  # or two sets would be held at once
    return Gaussian(slots, mean, precision)


def estimates_without(gaussian: Gaussian, ranked: Matrix) -> Callable[[int, Integers], Matrix]:
    """A function of a column and rows that have it: `gaussian.estimate` with that column hidden.

    A forest must learn from inputs that never saw its target, as they won't when it fills. One
    more gap is a small update to a row's solution, so the rows are solved once for all columns.
    """
    free = Gaussian.free(gaussian.slots)
    centred = gaussian.slots.spread(ranked).compress(free, axis=1) - gaussian.mean
    gaps = np.isnan(centred)
    filled, covariances = conditional_moments(centred, gaussian.precision)
    pull = filled @ gaussian.precision
    starts = np.r_[0, np.cumsum(np.square(gaps.sum(axis=1)))]

    def estimates(column: int, rows: Integers) -> Matrix:
        hidden = np.flatnonzero(gaussian.slots.column[free] == column)
        updated = filled[rows]
        _hide(hidden, rows, gaps, gaussian.precision, pull, covariances, starts, updated)
        return gaussian.in_slots(updated)

    return estimates


@compiled(error_model="numpy")
def _invert(square: Matrix) -> None:
    """Invert a small positive definite matrix in place, sooner than LAPACK can be called."""
    size = len(square)
    pivot_row = np.empty(size)
    for k in range(size):
        scale, square[k, k] = 1 / square[k, k], 1.0
        for b in range(size):
            pivot_row[b] = square[k, b] * scale
        for a in range(size):
            factor, square[a, k] = square[a, k], 0.0
            for b in range(size):
                square[a, b] -= factor * pivot_row[b]
        for b in range(size):
            square[k, b] = pivot_row[b]


def conditional_moments(centred: Matrix, precision: Matrix) -> tuple[Matrix, Vector]:
    """The rows with each gap's mean in it, and the gaps' covariance matrices, end to end."""
    gaps = np.ascontiguousarray(np.isnan(centred))
    filled = np.ascontiguousarray(np.where(gaps, 0.0, centred))
    covariances = np.empty(np.square(gaps.sum(axis=1)).sum())
    _condition(gaps, filled @ precision, np.array(precision, order="C"), filled, covariances)
    return filled, covariances


@compiled(error_model="numpy")
def _condition(
    gaps: Mask, pull: Matrix, precision: Matrix, filled: Matrix, covariances: Vector
) -> None:
    start = 0
    for row in range(len(gaps)):
        missing = np.flatnonzero(gaps[row])
        size = len(missing)
        covariance = covariances[start : start + size * size].reshape(size, size)
        start += size * size
        for a in range(size):
            for b in range(size):
                covariance[a, b] = precision[missing[a], missing[b]]
        _invert(covariance)
        for a in range(size):
            total = 0.0
            for b in range(size):
                total -= covariance[a, b] * pull[row, missing[b]]
            filled[row, missing[a]] = total


@compiled(error_model="numpy")
def _add_covariances(gaps: Mask, covariances: Vector, total: Matrix) -> None:
    at = 0
    for row in range(len(gaps)):
        missing = np.flatnonzero(gaps[row])
        for a in missing:
            for b in missing:
                total[a, b] += covariances[at]
                at += 1


@compiled(error_model="numpy")
def _hide(
    hidden: Integers,
    rows: Integers,
    gaps: Mask,
    precision: Matrix,
    pull: Matrix,
    covariances: Vector,
    starts: Integers,
    filled: Matrix,
) -> None:
    spread = np.empty((len(hidden), len(hidden)))
    follows = np.empty((len(hidden), len(precision)))  # how the gaps' means follow a hidden value
    for place in range(len(rows)):
        row = rows[place]
        missing = np.flatnonzero(gaps[row])
        size = len(missing)
        covariance = covariances[starts[row] : starts[row + 1]].reshape(size, size)
        for h in range(len(hidden)):
            for b in range(size):
                follows[h, b] = 0.0
            for a in range(size):
                link = precision[hidden[h], missing[a]]
                for b in range(size):
                    follows[h, b] -= link * covariance[a, b]
            for k in range(len(hidden)):
                total = precision[hidden[h], hidden[k]]
                for b in range(size):
                    total += follows[h, b] * precision[hidden[k], missing[b]]
                spread[h, k] = total
        _invert(spread)
        for h in range(len(hidden)):
            change = 0.0
            for k in range(len(hidden)):
                change -= spread[h, k] * pull[row, hidden[k]]
            filled[place, hidden[h]] += change
            for b in range(size):
                filled[place, missing[b]] += change * follows[h, b]
