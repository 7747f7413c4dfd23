"""Which rows train and which validate. A unit (a subject, or a record's copies) is never split."""

from dataclasses import dataclass

import numpy as np

from missfit.arrays import Integers, Sample, Vector
from missfit.errors import MissfitError
from missfit.evaluate.truth import Truth


@dataclass(frozen=True)
class Fold:
    train: Integers
    valid: Integers


def stratified_folds(
    sample: Sample, units: Integers, n_folds: int, repeats: int, seed: int
) -> list[Fold]:
    """Deal the units out like cards, class by class, or in the order of a regression's target.

    There are fewer folds than `n_folds` where the second commonest class has too few units.
    """
    random = np.random.default_rng(seed)
    _, unit, sizes = np.unique(units, return_inverse=True, return_counts=True)
    if sample.n_classes:
        codes = sample.y.astype(int)
        rarity = np.bincount(codes, minlength=sample.n_classes).argsort().argsort()
        stratum = np.full(len(sizes), sample.n_classes)
        np.minimum.at(stratum, unit, rarity[codes])  # a unit counts as its rarest class
        units_of_class = [len(np.unique(unit[codes == code])) for code in range(sample.n_classes)]
        available, needed = sorted(units_of_class)[-2], "2 in each of two classes"
    else:
        # Equal targets come in random order, or neighbouring rows would never share a fold.
        rank = np.lexsort(
            (random.random(len(sizes)), np.bincount(unit, sample.y) / sizes)
        ).argsort()
        stratum = rank // n_folds
        available, needed = len(sizes) // 2, "4"
    if available < 2:
        raise MissfitError(
            f"Too few rows to validate a model: {len(unit)} sample(s), of {len(sizes)} distinct "
            f"records or groups. At least {needed} are needed."
        )
    n_folds = min(n_folds, available)
    folds = []
    for _ in range(repeats):
        dealt = np.lexsort((random.random(len(sizes)), -np.log2(sizes).round(), stratum))
        fold = (dealt.argsort() % n_folds)[unit]
        folds += [
            Fold(np.flatnonzero(fold != k), np.flatnonzero(fold == k)) for k in range(n_folds)
        ]
    return folds


def forward_folds(sample: Sample, units: Integers, time: Vector, n_folds: int) -> list[Fold]:
    """Validate periods of the later half of the rows, latest first, each on all that came before.

    Equal times stay together, and a unit that is validated is taken out of that fold's training.
    """
    starts = np.unique(np.quantile(time, np.linspace(0.5, 1, n_folds + 1)[:-1], method="higher"))
    folds = []
    for start, stop in zip(starts, [*starts[1:], np.inf], strict=True):
        valid = (start <= time) & (time < stop)
        train = (time < start) & ~np.isin(units, units[valid])
        if len(np.unique(sample.y[train])) > 1:
            folds.append(Fold(np.flatnonzero(train), np.flatnonzero(valid)))
    if not any(len(np.unique(sample.y[fold.valid])) > 1 for fold in folds):
        raise MissfitError(
            "Can't validate forward in time: no later period has both differing targets of its own "
            "and earlier rows, of other groups, with differing targets. Leave out the time column."
        )
    return folds[::-1]


def first_folds(folds: list[Fold], enough: int, worth_of_a_row: float = 1.0) -> list[Fold]:
    """As many folds as validate `enough` rows: a long table is judged well by one."""
    validated = worth_of_a_row * np.cumsum([len(fold.valid) for fold in folds])
    return folds[: 1 + int(np.searchsorted(validated, enough))]


def truth_of(sample: Sample, folds: list[Fold], units: Integers) -> Truth:
    rows = np.concatenate([fold.valid for fold in folds])
    fold = np.repeat(np.arange(len(folds)), [len(fold.valid) for fold in folds])
    weights = None if sample.weights is None else sample.weights[rows]
    return Truth(sample.targets()[rows], sample.n_classes == 0, fold, units[rows], weights)
