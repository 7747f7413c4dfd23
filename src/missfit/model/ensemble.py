"""Fitted configurations, and the weighted mean of several that a saved model predicts with."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from missfit.arrays import Integers, Matrix, Vector
from missfit.model.features import Features
from missfit.model.fillers import Filler
from missfit.model.packing import stored
from missfit.model.predictors import (
    ForeignPredictor,
    KernelMachine,
    Networks,
    Predictor,
    Vote,
    probabilities,
)
from missfit.model.scaling import Scaler
from missfit.model.trees import Trees


def with_indicators(filled: Matrix, original: Matrix) -> Matrix:
    """The filled columns, then for each of them one that says where its gaps were."""
    return np.hstack([filled, np.isnan(original)])


@stored("preparation")
@dataclass(frozen=True)
class Preparation:
    """Takes some columns, standardises them, fills their gaps and appends their indicators."""

    columns: Integers
    scaler: Scaler
    filler: Filler | None

    def apply(self, X: Matrix) -> Matrix:
        scaled = self.scaler.apply(X[:, self.columns])
        return with_indicators(self.filler.fill(scaled) if self.filler else scaled, scaled)


@stored("pipeline")
@dataclass(frozen=True)
class Pipeline:
    """One configuration, fitted. Pipelines share the steps that they have in common."""

    preparation: Preparation
    selected: Integers  # among the prepared columns
    features: Features
    predictor: Predictor
    slope: float  # with `offset`, turns scores into calibrated log-odds or the target's units
    offset: Vector

    def reads(self) -> Integers:
        """The input columns that the prediction depends on."""
        columns, filler = self.preparation.columns, self.preparation.filler
        used = self.selected[self.features.reads(self.predictor.reads())]
        if filler and filler.multivariate and (used < len(columns)).any():
            return columns
        return np.unique(columns[used % len(columns)])


@stored("ensemble")
@dataclass(frozen=True)
class Ensemble:
    """Predicts probabilities (rows, outputs), or a regression's values (rows, 1)."""

    pipelines: tuple[Pipeline, ...]
    weights: Vector
    is_regression: bool
    of_log_odds: bool = False  # what the mean is taken of; else of the members' probabilities

    @cached_property
    def preparations(self) -> list[Preparation]:
        return list({id(each.preparation): each.preparation for each in self.pipelines}.values())

    def predict(self, X: Matrix) -> Matrix:
        return self.from_prepared([preparation.apply(X) for preparation in self.preparations])

    def from_prepared(self, matrices: Sequence[Matrix]) -> Matrix:
        prepared = dict(zip(map(id, self.preparations), matrices, strict=True))
        encoded: dict[int, Matrix] = {}
        total = np.zeros(1)
        for pipeline, weight in zip(self.pipelines, self.weights, strict=True):
            features = pipeline.features
            if id(features) not in encoded:
                selected = prepared[id(pipeline.preparation)][:, pipeline.selected]
                encoded[id(features)] = features.apply(selected)
            scores = pipeline.predictor.scores(encoded[id(features)])
            scores = pipeline.slope * scores + pipeline.offset
            as_it_is = self.is_regression or self.of_log_odds
            total = total + weight * (scores if as_it_is else probabilities(scores))
        return probabilities(total) if self.of_log_odds else total

    def reads(self) -> Integers:
        return np.unique(np.concatenate([pipeline.reads() for pipeline in self.pipelines]))

    def microseconds_a_row(self) -> float:
        """A rough cost of predicting, from sizes and not a clock, so that it is reproducible."""
        fillers = (each.filler for each in self.preparations)
        total = 3.0 + 15 * sum(bool(filler and filler.multivariate) for filler in fillers)
        for pipeline in self.pipelines:
            total += 0.03 * len(pipeline.selected) + 4 * len(pipeline.features.derived)
            match pipeline.predictor:
                case Vote(trees) | (Trees() as trees):
                    depth = np.log2(2 + len(trees.values) / len(trees.roots))
                    total += 0.002 * len(trees.roots) * depth
                case KernelMachine(centres=centres):
                    total += 0.005 * len(centres) + 5e-5 * centres.size
                case Networks(weights):
                    total += 5e-5 * sum(layer.size for layer in weights)
                case ForeignPredictor():
                    total += 20
        return float(total)
