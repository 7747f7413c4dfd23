"""Trains the part of a model that takes new gaps, and measures what each column's loss costs."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from missfit.arrays import Integers, Mask, Matrix, Sample, Vector
from missfit.evaluate.calibration import Calibrator
from missfit.evaluate.ensemble import blend_weights
from missfit.evaluate.metrics import Metric
from missfit.evaluate.truth import Truth
from missfit.learn.boosting import Boosting
from missfit.long_work import check_deadline, in_parallel
from missfit.model.fallback import (
    Fallback,
    GapHabits,
    MaskedModel,
    StandIn,
    encoded_with_gaps,
    fallback_share,
)
from missfit.model.features import Features
from missfit.model.fillers import ConstantFiller
from missfit.model.predictors import probabilities
from missfit.model.scaling import Scaler
from missfit.search.executor import Search
from missfit.search.finishing import Finisher, Refitted
from missfit.search.folds import Fold, first_folds
from missfit.search.training_set import FixedColumns, target_moments
from missfit.tables import Schema
from missfit.tables.column import CODE
from missfit.trees.boosting import BinnedRows

MOST_KINDS_OF_ROW, ROWS_A_KIND, HABIT_STEPS, MOST_HABIT_ROWS = 24, 40, 12, 5000
ORDINARY_SHARE = 0.99  # of the training rows, at least, are left to the ensemble alone
LEAST_ODDS = 20  # of an accident, for a row to be taken for one
MOST_HIDDEN_SHARE = 0.5
WHOLE_COLUMN_COPIES = 0.4  # the share of copies that lose one input, and little else
LEAST_INFORMATIVE_GAPS = 0.02  # rarer gaps are drowned by the hidden cells, and need no flag
MOST_FLAGS = 30
OWN_TARGET_SHARE = 0.3  # the rest of what a copy is taught is the ensemble's out-of-fold prediction
MOST_CHECKED_ROWS = 1000  # of each member's held-out rows
MOST_ABSENCE_CELLS = 3_000_000
LEAST_NEED_OF_A_STAND_IN = 0.5  # below it, the ensemble itself loses little
STAND_IN_MEMBERS, STAND_IN_VALIDATED = 3, 500  # more would add over a quarter to a fit's time


@dataclass(frozen=True)
class FallbackBudget:
    members: int
    copies: float  # of each training row, for each member
    most_rows: int
    boosting: Boosting


@dataclass(frozen=True)
class FittedFallback:
    fallback: Fallback
    absence_costs: Vector  # the merit that is lost without each input
    rows: Integers  # that it had not seen,
    masked: Sample  # the same with cells hidden,
    predicted: Matrix  # and what it made of those


def fit_fallback(
    sample: Sample,
    schema: Schema,
    folds: list[Fold],
    out_of_fold: Matrix,
    moves: Vector,
    metric: Metric,
    budget: FallbackBudget,
    seed: int,
    n_jobs: int | None,
) -> FittedFallback:
    """`sample` and `schema` have the model's own columns, and `moves` an entry for each input.

    `out_of_fold` is NaN in rows that were not validated. `moves` holds the mean squared change of
    the ensemble's prediction when an input is replaced.
    """
    random = np.random.default_rng([seed, 1])
    masker = Masker(sample, schema, moves)
    scaler = Scaler.fit(sample.X, sample.levels, fenced=True)
    mean, scale = target_moments(sample)
    targets = sample.targets()
    taught = OWN_TARGET_SHARE * targets + (1 - OWN_TARGET_SHARE) * out_of_fold
    taught = (np.where(np.isnan(taught), targets, taught) - mean) / scale
    folds = folds[: budget.members]

    def member(number: int) -> MaskedModel:
        own = np.random.default_rng([seed, 1, number])
        train = own.permutation(folds[number].train)[: budget.most_rows]
        rows = sample.rows(train)
        rows = replace(rows, X=scaler.apply(rows.X))
        return _train(rows, taught[train], masker, budget, seed + number, own)

    members = list(in_parallel([partial(member, n) for n in range(len(folds))], n_jobs))
    held_out = [random.permutation(fold.valid)[:MOST_CHECKED_ROWS] for fold in folds]
    rows_checked = np.concatenate(held_out)
    checked, edges = sample.rows(rows_checked), np.cumsum([len(each) for each in held_out[:-1]])
    fold_of = np.searchsorted(edges, np.arange(len(rows_checked)), "right")
    truth = replace(Truth.of(checked), fold=fold_of)

    def scores(hidden: Mask, declared: Mask) -> Matrix:
        X = scaler.apply(masker.hide(checked.X, hidden))
        parts = zip(members, np.split(X, edges), np.split(declared, edges), strict=True)
        found = [member.scores(own, flags[:, masker.flagged]) for member, own, flags in parts]
        return np.concatenate(found) * scale + mean

    hidden, declared = masker.draw(len(rows_checked), random)
    masked_scores = scores(hidden, declared)
    slope, offset = Calibrator(masked_scores[None], truth).affine(0)

    def calibrated(scores: Matrix) -> Matrix:
        scores = slope * scores + offset
        return scores if truth.is_regression else probabilities(scores)

    nothing = np.zeros_like(hidden)
    whole, ensemble = calibrated(scores(nothing, nothing)), out_of_fold[rows_checked]
    needs = moves / max(float(np.square(whole - ensemble).sum(axis=1).mean()), 1e-12 * scale**2)
    # An input that is too unimportant to be measured costs next to nothing.
    measured = np.argsort(-needs)[: max(MOST_ABSENCE_CELLS // checked.X.size, 10)]
    without = [ensemble]
    for place in measured:
        check_deadline()
        one = nothing | (np.arange(len(needs)) == place)
        share = fallback_share(needs[[place]])
        without.append(calibrated(scores(one, one)) + (1 - share) * (ensemble - whole))
    predictions = np.array(without) if truth.is_regression else np.clip(without, 1e-6, 1 - 1e-6)
    merits, costs = metric.merit(predictions, truth, truth.once)[:, 0], np.zeros(len(needs))
    costs[measured] = np.maximum(merits[0] - merits[1:], 0)
    fallback = Fallback(
        inputs=masker.inputs,
        gap_columns=masker.gap_columns,
        habits=_habits(masker.gaps, random),
        typical=ConstantFiller.fit(sample.X, sample.levels).values,
        blank=masker.blank,
        needs=needs,
        flagged=masker.flagged,
        scaler=scaler,
        members=tuple(members),
        slope=slope * scale,
        offset=offset + slope * mean,
        is_regression=truth.is_regression,
    )
    masked = replace(checked, X=masker.hide(checked.X, hidden))
    return FittedFallback(fallback, costs, rows_checked, masked, calibrated(masked_scores))


def with_stand_in(
    fitted: FittedFallback, search: Search, refitted: Refitted, positions: Integers
) -> FittedFallback:
    """Train the ensemble's heaviest members again, without the input that it needs most.

    A model for any gap can't match one for a known gap, and this gap is the dearest.
    """
    fallback, validation = fitted.fallback, search.validation
    lacks = int(fallback.needs.argmax())
    if fallback.needs[lacks] < LEAST_NEED_OF_A_STAND_IN or len(fallback.needs) == 1:
        return fitted
    validation = replace(
        validation,
        folds=first_folds(validation.folds, STAND_IN_VALIDATED),
        choose_columns=FixedColumns(positions[fallback.inputs != lacks]),
        progress=None,
    )
    heaviest = [search.space[index] for index in refitted.indices[:STAND_IN_MEMBERS]]
    members = [replace(each, learner=replace(each.learner, finer=1)) for each in heaviest]
    finisher = Finisher(Search(search.sample, members, validation).run())
    truth, metric = finisher.search.truth, validation.metric
    without = finisher.refit(blend_weights(finisher.scores, truth))
    sides = np.array([refitted.out_of_fold[: len(truth.fold)], without.out_of_fold])
    costs = fitted.absence_costs.copy()
    costs[lacks] = max(-np.diff(metric.merit(sides, truth, truth.once)[:, 0]).item(), 0)
    fallback = replace(fallback, stand_in=StandIn(lacks, without.ensemble))
    return replace(fitted, fallback=fallback, absence_costs=costs)


class Masker:
    """Hides inputs at random, as accidents would."""

    def __init__(self, sample: Sample, schema: Schema, moves: Vector) -> None:
        self.inputs = schema.inputs
        # A column that marks codes for gaps is 0 in an empty cell, so it shows a gap last.
        self.blank = np.array([0.0 if c.part == CODE else np.nan for c in schema.columns])
        order = np.lexsort((self.blank == 0, self.inputs))
        self.gap_columns = order[np.unique(self.inputs[order], return_index=True)[1]]
        self.gaps = np.isnan(sample.X[:, self.gap_columns])
        informative = self.gaps.mean(axis=0) >= LEAST_INFORMATIVE_GAPS
        by_need = np.argsort(-moves, kind="stable")
        self.flagged = np.sort(by_need[informative[by_need]][:MOST_FLAGS])
        odds = moves + (moves.mean() or 1.0) / 4
        self._chances = odds / odds.sum()

    def draw(self, n_rows: int, random: np.random.Generator) -> tuple[Mask, Mask]:
        """(rows, inputs): the hidden cells, and those of them that are declared absent."""
        n_inputs = len(self._chances)
        loses_one = random.random((n_rows, 1)) < WHOLE_COLUMN_COPIES
        one = loses_one & (random.choice(n_inputs, (n_rows, 1), p=self._chances) == range(n_inputs))
        rates = random.uniform(0, np.where(loses_one, 0.1, 1) * MOST_HIDDEN_SHARE)
        return one | (random.random((n_rows, n_inputs)) < rates), one

    def hide(self, X: Matrix, hidden: Mask) -> Matrix:
        return np.where(hidden[:, self.inputs], self.blank, X)


def _train(
    rows: Sample,
    taught: Matrix,
    masker: Masker,
    budget: FallbackBudget,
    seed: int,
    random: np.random.Generator,
) -> MaskedModel:
    # Encoded before they are copied, or a row's copies would show each other its target.
    features, own = Features.fit(rows, "ordinal", seed)
    own = np.where(np.isnan(encoded_with_gaps(features, rows.X)), np.nan, own).astype(np.float32)
    copies = np.arange(min(int(budget.copies * len(own)), budget.most_rows)) % len(own)
    hidden, declared = masker.draw(len(copies), random)
    X = own[copies]
    X[hidden[:, masker.inputs[features.sources()]]] = np.nan
    weights = None if rows.weights is None else rows.weights[copies]
    X = np.hstack([X, declared[:, masker.flagged]])
    training = BinnedRows.of(X, taught[copies], rows.task, weights)
    return MaskedModel(features, budget.boosting.train_on(training, seed).trees())


def _habits(gaps: Mask, random: np.random.Generator) -> GapHabits:
    """A mixture of independent gaps, fitted by expectation-maximisation."""
    never_empty, everything = gaps.sum(axis=0) == 0, np.ones(gaps.shape[1], bool)
    gaps = gaps[random.permutation(len(gaps))[:MOST_HABIT_ROWS]]
    distinct = np.unique(gaps, axis=0)
    n_kinds = int(np.clip(len(gaps) // ROWS_A_KIND, 1, min(MOST_KINDS_OF_ROW, len(distinct))))
    cells = gaps.astype(np.float64)
    overall = (cells.sum(axis=0) + 0.5) / (len(cells) + 1)
    rates = (random.permutation(distinct)[:n_kinds] + overall) / 2
    shares = np.full(n_kinds, 1 / n_kinds)
    for _ in range(HABIT_STEPS):
        logs = cells @ np.log(rates).T + (1 - cells) @ np.log1p(-rates).T + np.log(shares)
        belongs = np.exp(logs - logs.max(axis=1, keepdims=True))
        belongs /= belongs.sum(axis=1, keepdims=True)
        sizes = belongs.sum(axis=0) + 1  # each kind has one more row, which is like the whole table
        rates, shares = (belongs.T @ cells + overall) / sizes[:, None], sizes / sizes.sum()
    habits = GapHabits(shares, rates, never_empty, 0.0)
    usual = np.quantile(habits.weigh(gaps, everything)[0], ORDINARY_SHARE)
    return replace(habits, usual_evidence=max(float(usual) + 1e-6, np.log(LEAST_ODDS)))
