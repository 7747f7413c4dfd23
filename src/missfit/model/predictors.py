"""Fitted learners, and the way from their scores to probabilities and classes.

Scores have the shape (rows, outputs): standardised values, or log-odds. A binary task has one
output, and any other one a class.
"""

from dataclasses import dataclass
from functools import cached_property, reduce
from typing import Protocol

import numpy as np

from missfit.arrays import Integers, Matrix, Vector
from missfit.model.foreign import Foreign
from missfit.model.packing import stored
from missfit.model.trees import Trees

KERNELS = ("linear", "polynomial", "rbf", "laplace")
MOST_DEGREE = 10
ROWS_A_BLOCK = 32
KERNEL_CELLS_IN_CACHE, NETWORK_ROWS = 1 << 17, 256  # that are predicted at once


def probabilities(scores: Matrix) -> Matrix:
    """The logistic function or the softmax, along the last axis."""
    if scores.shape[-1] == 1:
        return 1 / (1 + np.exp(-np.maximum(scores, -700)))
    odds = np.exp(scores - scores.max(axis=-1, keepdims=True))
    return odds / odds.sum(axis=-1, keepdims=True)


def every_class(shares: Matrix) -> Matrix:
    """A column for each class, where a binary task has only its positive class's."""
    return np.concatenate([1 - shares, shares], axis=-1) if shares.shape[-1] == 1 else shares


def drawn_classes(shares: Matrix, uniform: Matrix) -> Integers:
    """A class for each row by its probabilities, given (rows, 1) numbers from 0 to 1."""
    return (uniform > every_class(shares).cumsum(axis=1)[:, :-1]).sum(axis=1)


def log_loss(shares: Matrix, targets: Matrix) -> Matrix:
    """Each row's negative log-likelihood."""
    if shares.shape[-1] == 1:
        own = np.abs(shares[..., 0] + targets[..., 0] - 1)
    else:
        own = (shares * targets).sum(axis=-1)
    return -np.log(np.maximum(own, 1e-15))


def decide(shares: Matrix, class_weights: Vector) -> Integers:
    """The class with the highest weighted probability. Weights (t, 1 - t) are the threshold t."""
    return (every_class(shares) * class_weights).argmax(axis=-1)


class Predictor(Protocol):
    def scores(self, X: Matrix) -> Matrix: ...

    def reads(self) -> Integers:
        """The columns that the scores depend on."""
        ...


@stored("linear")
@dataclass(frozen=True)
class Linear:
    weights: Matrix
    intercept: Vector

    def scores(self, X: Matrix) -> Matrix:
        return X @ self.weights + self.intercept

    def reads(self) -> Integers:
        return np.arange(len(self.weights))


@stored("vote")
@dataclass(frozen=True)
class Vote:
    """A forest's class shares, as log-odds."""

    trees: Trees
    smoothing: float  # keeps a unanimous vote finite

    def scores(self, X: Matrix) -> Matrix:
        shares = self.trees.scores(X)
        scores = np.log(shares + self.smoothing)
        return scores - np.log(1 + self.smoothing - shares) if shares.shape[1] == 1 else scores

    def reads(self) -> Integers:
        return self.trees.reads()


@stored("kernel")
@dataclass(frozen=True)
class Kernel:
    name: str
    gamma: float
    degree: int = 1

    def of(self, products: Matrix, left_squares: Vector, right_squares: Vector) -> Matrix:
        """The kernel matrix, from the rows' dot products and squared lengths."""
        if self.name == "linear":
            return products if self.gamma == 1 else self.gamma * products
        if self.name == "polynomial":
            powers = np.empty_like(products)
            # Several times as fast as numpy's power, and blocks stay in the processor's cache.
            for first in range(0, len(products), ROWS_A_BLOCK):
                base = self.gamma * products[first : first + ROWS_A_BLOCK] + 1
                powers[first : first + ROWS_A_BLOCK] = reduce(np.multiply, [base] * self.degree)
            return powers
        distances = -2 * products
        distances += left_squares[:, None]
        distances += right_squares
        if self.name == "laplace":
            # The square root would blow rounding up in the distance from a row to itself.
            np.abs(distances, out=distances)
            distances += 1e-6 / self.gamma**2
            np.sqrt(distances, out=distances)
        distances *= -self.gamma
        return np.exp(distances, out=distances)

    def check(self) -> None:
        if self.name not in KERNELS or not 1 <= self.degree <= MOST_DEGREE:
            raise ValueError(f"a kernel is one of {KERNELS}, of a degree from 1 to {MOST_DEGREE}")

    def between(self, left: Matrix, right: Matrix) -> Matrix:
        return self.of(left @ right.T, squared_lengths(left), squared_lengths(right))


def squared_lengths(X: Matrix) -> Vector:
    return np.einsum("ij,ij->i", X, X)


@stored("kernel_machine")
@dataclass(frozen=True)
class KernelMachine:
    """A weighted sum of kernels around `centres`, after scaling each column."""

    kernel: Kernel
    scale: Vector
    centres: Matrix
    weights: Matrix
    intercept: Vector

    def scores(self, X: Matrix) -> Matrix:
        X, size = X * self.scale, max(KERNEL_CELLS_IN_CACHE // max(len(self.centres), 1), 1)
        sums = [
            self.kernel.of(block @ self.centres.T, squared_lengths(block), self._centres_squared)
            @ self.weights
            for block in (X[first : first + size] for first in range(0, max(len(X), 1), size))
        ]
        return np.concatenate(sums) + self.intercept

    @cached_property
    def _centres_squared(self) -> Vector:
        return squared_lengths(self.centres)

    def reads(self) -> Integers:
        return np.arange(len(self.scale))


@stored("networks")
@dataclass(frozen=True)
class Networks:
    """The mean of several networks of rectified layers."""

    weights: tuple[Matrix, ...]  # (networks, outputs, inputs + 1) a layer, the biases last

    def scores(self, X: Matrix) -> Matrix:
        blocks = range(0, max(len(X), 1), NETWORK_ROWS)
        return np.concatenate([self._forward(X[first : first + NETWORK_ROWS]) for first in blocks])

    def _forward(self, X: Matrix) -> Matrix:
        values = X.T
        for depth, layer in enumerate(self._layers):
            values = layer[:, :, :-1] @ (np.maximum(values, 0, out=values) if depth else values)
            values += layer[:, :, -1:]
        return values.mean(axis=0).T

    @cached_property
    def _layers(self) -> list[Matrix]:
        """In single precision, a row's score would depend on the rows that come with it."""
        return [layer.astype(np.float64) for layer in self.weights]

    def reads(self) -> Integers:
        return np.arange(self.weights[0].shape[2] - 1)


@stored("foreign_predictor")
@dataclass(frozen=True)
class ForeignPredictor:
    foreign: Foreign
    n_features: int
    n_outputs: int
    classes: Integers  # those that training had; empty for regression

    def scores(self, X: Matrix) -> Matrix:
        estimator = self.foreign.estimator
        if len(X) == 0:
            return np.zeros((0, self.n_outputs))
        if len(self.classes) == 0:
            return np.asarray(estimator.predict(X), np.float64).reshape(len(X), 1)
        if hasattr(estimator, "predict_proba"):
            # A forest or a nearest neighbour may be wholly sure, and log-odds must be finite.
            found = np.log(np.asarray(estimator.predict_proba(X), np.float64) + 0.005)
        else:
            found = np.asarray(estimator.decision_function(X), np.float64).reshape(len(X), -1)
            found = np.hstack([-found, found]) / 2 if found.shape[1] == 1 else found
        scores = np.repeat(found.min(axis=1, keepdims=True), max(self.n_outputs, 2), axis=1)
        scores[:, self.classes] = found
        return np.diff(scores, axis=1) if self.n_outputs == 1 else scores

    def reads(self) -> Integers:
        return np.arange(self.n_features)
