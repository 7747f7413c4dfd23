"""The part of a model that answers for rows whose gaps are unlike the training rows'."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from missfit.arrays import Integers, Mask, Matrix, Vector
from missfit.model.ensemble import Ensemble
from missfit.model.features import Features
from missfit.model.packing import stored
from missfit.model.predictors import probabilities
from missfit.model.scaling import Scaler
from missfit.model.trees import Trees

ACCIDENT_RATES = (0.15, 0.35)  # of a row's cells; a rate of one cell a row joins these


def fallback_share(lost: Vector) -> Vector:
    """How much of a prediction is the fallback's, for a row that has lost so much in `needs`.

    A slight loss leaves the ensemble the better of the two. Its errors then add up faster than the
    losses do, since it can't use one column for another.
    """
    odds = 1.5 * lost * (1 + 1.5 * lost)
    return odds / (1 + odds)


@stored("gap_habits")
@dataclass(frozen=True)
class GapHabits:
    """Which inputs were empty together in training: a mixture of kinds of row."""

    shares: Vector  # of each kind
    rates: Matrix  # (kinds, inputs)
    never_empty: Mask
    usual_evidence: float  # that nearly every training row stays below

    @cached_property
    def _rates_with_accidents(self) -> tuple[Matrix, Matrix]:
        """(accident rates × kinds, inputs): the chance of a gap, and of its being an accident."""
        extra = np.array([0, min(1 / self.rates.shape[1], 0.5), *ACCIDENT_RATES])[:, None, None]
        rates = self.rates + (1 - self.rates) * extra
        return np.concatenate(rates), np.concatenate(1 - self.rates / rates)

    def weigh(self, gaps: Mask, known: Mask) -> tuple[Vector, Matrix]:
        """Each row's log odds of having had an accident, and each gap's chance of being one.

        Only the inputs that are `known` count.
        """
        rates, accidental = self._rates_with_accidents
        logs = (gaps & known) @ np.log(rates).T + (~gaps & known) @ np.log1p(-rates).T
        logs += np.tile(np.log(self.shares), len(rates) // len(self.shares))
        odds = np.exp(logs - logs.max(axis=1, keepdims=True)) + 1e-300
        usual, unusual = np.split(odds, [len(self.shares)], axis=1)
        evidence = np.log(unusual.sum(axis=1)) - np.log(usual.sum(axis=1))
        return evidence, gaps * (odds @ accidental) / odds.sum(axis=1, keepdims=True)

    def accidents(self, gaps: Mask, absent: Mask) -> Matrix:
        """(rows, inputs): each gap's chance of being new. It is 0 throughout an ordinary row."""
        certain = gaps & (self.never_empty | absent)
        if not gaps.any():
            return certain * 1.0
        evidence, chances = self.weigh(gaps, ~absent)
        return np.where(certain, 1.0, chances * (evidence > self.usual_evidence)[:, None])


@stored("masked_model")
@dataclass(frozen=True)
class MaskedModel:
    """Boosted trees that were trained on copies of the rows with cells hidden."""

    features: Features
    trees: Trees

    def scores(self, scaled: Matrix, flags: Mask) -> Matrix:
        return self.trees.scores(np.hstack([encoded_with_gaps(self.features, scaled), flags]))


def encoded_with_gaps(features: Features, scaled: Matrix) -> Matrix:
    return np.where(np.isnan(scaled[:, features.sources()]), np.nan, features.apply(scaled))


@stored("stand_in")
@dataclass(frozen=True)
class StandIn:
    """A second ensemble, trained without the input that the first needs most."""

    lacks: int
    ensemble: Ensemble


@stored("fallback")
@dataclass(frozen=True)
class Fallback:
    """Works on a model's own matrix. An input is one of the user's columns; a date has several."""

    inputs: Integers  # the input behind each column
    gap_columns: Integers  # the column that shows whether each input is empty
    habits: GapHabits
    typical: Vector  # each column's mean or mode
    blank: Vector  # what each column holds for an empty cell
    needs: Vector  # how far each input moves the ensemble, over the fallback's own inaccuracy
    flagged: Integers  # inputs whose gaps may be informative, so that their absence is an input
    scaler: Scaler
    members: tuple[MaskedModel, ...]
    slope: float
    offset: Vector
    is_regression: bool
    stand_in: StandIn | None = None

    def accidents(self, X: Matrix, absent: Mask) -> Matrix:
        return self.habits.accidents(np.isnan(X[:, self.gap_columns]), absent)

    def for_ensemble(self, X: Matrix, absent: Mask) -> Matrix:
        """The ensemble would read an absent input's gaps as the informative ones of training."""
        misread = (absent & ~self.habits.never_empty)[self.inputs]
        return np.where(misread, self.typical, X) if misread.any() else X

    def predict(self, X: Matrix, absent: Mask) -> Matrix:
        scaled, flags = self.scaler.apply(X), np.tile(absent[self.flagged], (len(X), 1))
        scores = np.mean([member.scores(scaled, flags) for member in self.members], axis=0)
        scores = self.slope * scores + self.offset
        return scores if self.is_regression else probabilities(scores)
