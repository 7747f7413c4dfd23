"""The verdict's lines: which configurations stand on each side, and what each imputer costs."""

from contextlib import suppress

import numpy as np

from missfit.arrays import Mask
from missfit.evaluate.bootstrap import Bootstrap
from missfit.evaluate.verdict import Judgement, judge
from missfit.long_work import OutOfTime
from missfit.model.findings import BASELINE, INDICATORS, Comparison
from missfit.search.executor import COMPLETE, DROPPED, Search
from missfit.search.finishing import Finisher


def judgements(search: Search, margin: float) -> dict[str, Judgement]:
    """Each imputer against mean/mode, both with indicators; then indicators against none."""
    space, validation = search.space, search.validation
    imputer = np.array([each.imputation.name for each in space])
    # A learner that is given the gaps themselves needs no indicators.
    sees_gaps = np.array([each.indicators or each.imputation.estimator is None for each in space])
    baseline = (imputer == BASELINE) & sees_gaps
    others = [name for name in dict.fromkeys(imputer.tolist()) if name != BASELINE]
    contests = {name: ((imputer == name) & sees_gaps, baseline) for name in others}
    contests[INDICATORS] = baseline, (imputer == BASELINE) & ~sees_gaps

    bootstrap = Bootstrap(
        search.scores[search.complete], search.truth, validation.metric, validation.seed
    )
    gains = {}
    for name, sides in contests.items():
        challenger, holder = (side[search.complete] for side in _like_with_like(search, sides))
        if challenger.any() and holder.any():
            gains[name] = bootstrap.of_winner(challenger) - bootstrap.of_winner(holder)
    if not gains:
        return {}
    return dict(
        zip(gains, judge(np.array(list(gains.values())), margin, search.truth), strict=True)
    )


def _like_with_like(search: Search, sides: tuple[Mask, Mask]) -> list[Mask]:
    """Each side, less the selectors and learners that didn't get their chance on the other."""
    steps = [(each.selector, each.learner) for each in search.space]
    had_chance = np.isin(search.status, (COMPLETE, DROPPED))
    first, second = ({steps[i] for i in np.flatnonzero(side & had_chance)} for side in sides)
    shared = first & second
    return [side & np.array([step in shared for step in steps]) for side in sides]


def comparisons(judged: dict[str, Judgement], finisher: Finisher) -> tuple[Comparison, ...]:
    """The judgements with the costs of each imputer's best setting, fitted alone on all rows."""
    if not judged:
        return ()
    lines, ranked = [], [finisher.configurations[place] for place in finisher.order]
    for name, judgement in ({BASELINE: Judgement(0.0, 0.0, 0.0, "baseline")} | judged).items():
        fit_seconds, predict_seconds, size = 0.0, 0.0, 0
        if name != INDICATORS:
            fit_seconds = predict_seconds = np.nan
            with suppress(OutOfTime):
                best = next(each for each in ranked if each.imputation.name == name)
                prepared = finisher.refitter.prepared(best.imputation)
                fit_seconds, size = prepared.fit_seconds, prepared.size_bytes()
                predict_seconds = 1000 * prepared.seconds_a_row
        lines.append(Comparison(name, *judgement, fit_seconds, predict_seconds, size))
    return tuple(lines)
