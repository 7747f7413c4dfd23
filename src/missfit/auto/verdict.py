"""Compares the ways with gaps on one panel of learners, and recommends one of them."""

from collections.abc import Sequence
from contextlib import suppress
from functools import partial

import numpy as np

from missfit.arrays import Integers, Sample
from missfit.auto.choices import MEAN_MODE, following
from missfit.evaluate.calibration import Calibrator
from missfit.evaluate.verdict import Judgement, PairedGain, judge, paired_gain
from missfit.learn.base import Learner
from missfit.long_work import OutOfTime, check_deadline, in_parallel, reporting_to, until
from missfit.model.findings import BASELINE, INDICATORS, NATIVE, Comparison
from missfit.model.predictors import probabilities
from missfit.search.executor import COMPLETE, Search, Validation
from missfit.search.finishing import Refitter
from missfit.search.space import Imputation

# Shares of the margin that a way must be expected to gain before it is recommended. A multivariate
# imputer makes a model larger and slower, and makes it read every column.
NATIVE_TOLL, IMPUTER_TOLL = 0.1, 0.2
TIE = 0.02  # of the margin; ways that are this close go to the one that is listed first


class Contest:
    """The same learners, folds and seeds after each way, so that only the fills differ."""

    def __init__(
        self,
        sample: Sample,
        ways: Sequence[Imputation],
        panel: Sequence[Learner],
        validation: Validation,
    ) -> None:
        self.ways = {way.name: way for way in (MEAN_MODE, *ways)}
        self.sides = {name: following(way, panel) for name, way in self.ways.items()}
        self.sides[INDICATORS] = following(MEAN_MODE, panel, indicators=False)
        if NATIVE in self.sides:  # learners that need values have the baseline's
            pairs = zip(self.sides[NATIVE], self.sides[BASELINE], strict=True)
            self.sides[NATIVE] = [own if own.learner.takes_gaps else usual for own, usual in pairs]
        space = [each for side in self.sides.values() for each in side]
        self.search = Search(sample, space, validation)

    def members(self, name: str) -> tuple[Integers, Integers]:
        """A line's two sides in the search's space, less any learner that either side lacks."""
        first, second = (BASELINE, name) if name == INDICATORS else (name, BASELINE)
        pairs = np.array(
            [list(map(self.search.space.index, self.sides[s])) for s in (first, second)]
        )
        pairs = pairs[:, (self.search.status[pairs] == COMPLETE).all(axis=0)]
        return pairs[0], pairs[1]

    def gains(self) -> dict[str, PairedGain]:
        """After the search has run: each side is the mean of its calibrated learners."""
        search, found = self.search, {}
        scores = Calibrator(search.scores, search.truth).scores()
        for name in self.sides:
            challenger, holder = self.members(name)
            if (challenger != holder).any():
                sides = np.array([scores[side].mean(axis=0) for side in (challenger, holder)])
                sides = sides if search.truth.is_regression else probabilities(sides)
                found[name] = paired_gain(
                    sides, search.truth, search.validation.metric, search.validation.seed
                )
        return found

    def verdict(self, margin: float) -> tuple[Comparison, ...]:
        gains = self.gains()
        judged = [Judgement(0.0, 0.0, 0.0, "baseline")]
        judged += judge(list(gains.values()), margin, self.search.truth)
        # On the rows of one fold, where a table is too long for the verdict to use them all.
        sample, validation = self.search.sample, self.search.validation
        fold = validation.folds[0]
        rows = fold.train if len(fold.train) < len(sample.y) / 2 else np.arange(len(sample.y))
        alone = Refitter(sample.rows(rows), validation.seed, validation.choose_columns, fenced=True)
        names = [BASELINE, *gains] if gains else []
        with until(validation.deadline), reporting_to(None):
            slowest_first = [partial(self._costs, name, alone) for name in names[::-1]]
            costs = list(in_parallel(slowest_first, validation.n_jobs))
        lines = zip(names, judged, costs[::-1], strict=False)
        return tuple(Comparison(name, *judgement, *cost) for name, judgement, cost in lines)

    def _costs(self, name: str, alone: Refitter) -> tuple[float, float, int]:
        if name == INDICATORS:
            return 0.0, 0.0, 0
        with suppress(OutOfTime):
            check_deadline()
            prepared = alone.prepared(self.ways[name])
            return prepared.fit_seconds, 1000 * prepared.seconds_a_row, prepared.size_bytes()
        return np.nan, np.nan, 0


def recommended(verdict: Sequence[Comparison], allowed: Sequence[str], margin: float) -> str:
    """The `allowed` way with the best expected gain for its cost. A clear decision comes first."""
    lines = {line.name: line for line in verdict}
    candidates = [lines[name] for name in allowed if name in lines]
    if not candidates:
        return allowed[0]
    for decisions in (("worth it",), ("can't tell", "baseline")):
        if clear := [line for line in candidates if line.decision in decisions]:
            candidates = clear
            break
    tolls = {BASELINE: 0.0, NATIVE: NATIVE_TOLL}
    net = [
        (line.gain if np.isfinite(line.high) else 0.0) - tolls.get(line.name, IMPUTER_TOLL) * margin
        for line in candidates
    ]
    return next(
        line.name
        for line, own in zip(candidates, net, strict=True)
        if own >= max(net) - TIE * margin
    )
