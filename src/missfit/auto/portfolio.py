"""The selectors and learners that the efforts try.

They were chosen by forward selection on public tables and on splits within the paper's train
halves, for what each adds to the ensemble of the others. None may keep a training row, which rules
out support vector machines.
"""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

from missfit.learn.boosting import Boosting
from missfit.learn.forests import ExtraTrees, Forest
from missfit.learn.kernel_ridge import KernelRidge
from missfit.learn.learner import Learner
from missfit.learn.ridge import Ridge
from missfit.search.space import SES, Lasso, Selector

MOST_ROWS_FOR_QUICK_KERNELS = 1000
ROWS_FOR_EACH_CENTRE = (
    3  # a centre for every two rows takes 1.4 times as long, and scores no better
)
MOST_CENTRES = {"quick": 600, "standard": 1000, "thorough": 1500}
TREES = {"quick": 100, "standard": 200, "thorough": 300}
LEAF_VALUES_A_TREE = 4000  # bounds a forest's size
MOST_ROWS_A_TREE = 30_000
MOST_BOOSTED_TREES = 4000

Steps = dict[Selector | None, list[Learner]]


class Size(NamedTuple):
    rows: int
    columns: int
    outputs: int


@dataclass(frozen=True)
class Portfolio:
    """The learners that follow each selector, cheapest first."""

    baseline: Steps  # for mean/mode with indicators
    challenger: Steps  # those of them on which every other way with gaps meets the baseline


def portfolio(size: Size, effort: str, hurried: bool) -> Portfolio:
    linear: list[Learner] = [Ridge("normal", penalty) for penalty in (0.3, 3.0, 30.0)]
    bent: list[Learner] = [Ridge("ramps", penalty) for penalty in (1.0, 10.0)]
    shallow, deep, randomised = _boosting(size, effort)
    forest, extra_trees = _forests(size, TREES[effort])

    centres = min(math.ceil(size.rows / ROWS_FOR_EACH_CENTRE), MOST_CENTRES[effort])
    kernel = KernelRidge("normal", penalty=0.5, rounds=1, centres=centres, on_means=True)
    smooth, sharp = [kernel], [replace(kernel, penalty=0.03)]
    if effort != "quick" or size.rows <= MOST_ROWS_FOR_QUICK_KERNELS:
        smooth += [replace(kernel, rounds=2)]
        sharp += [replace(kernel, encoding="ramps", rounds=rounds) for rounds in (0, 1)]

    boosting = shallow + deep + (randomised if effort != "quick" else [])
    if hurried:  # a time limit may end the search before any full-length boosting is done
        boosting = [
            Boosting(rounds=50, rate=0.2, column_share=min(0.7, 50 / size.columns)),
            *boosting,
        ]
    learners = [*linear, *bent, *boosting, forest, extra_trees, *smooth, *sharp]
    narrowed = [Ridge("normal"), *([kernel, forest] if effort == "thorough" else [])]
    baseline: Steps = {None: learners, Lasso(): narrowed, SES(): narrowed}
    challengers: dict[str, Steps] = {
        "quick": {None: [*linear, *shallow[:-1], forest]},
        "standard": {None: [*linear, *shallow[:-1], forest, extra_trees, *smooth]},
        "thorough": baseline,
    }
    return Portfolio(baseline, challengers[effort])


def _boosting(size: Size, effort: str) -> list[list[Learner]]:
    """Shallow, deep and randomised trees, each with several stops for the folds to choose from."""
    growth = 1 if size.rows <= 1500 else 2 if size.rows <= 10_000 else 4
    wanted = 120 if growth == 1 and effort == "quick" else 240 * growth
    longest = min(wanted, max(MOST_BOOSTED_TREES // size.outputs, 40))
    deep = Boosting(
        rate=0.08 * min(2, wanted / longest),
        leaves=16 * growth,
        min_leaf=5 * growth,
        column_share=min(0.5 if growth == 1 else 0.7, max(50 / size.columns, 0.05)),
        bins=63 if growth == 1 else 255,
    )
    shapes = [replace(deep, leaves=4 * growth), deep, replace(deep, random_cuts=True)]
    stops = [longest // part for part in (8, 4, 2, 1) if wanted // part >= 30]
    return [[replace(shape, rounds=rounds) for rounds in stops] for shape in shapes]


def _forests(size: Size, trees: int) -> tuple[Learner, Learner]:
    drawn = min(size.rows, MOST_ROWS_A_TREE)
    leaf = max(1, min(drawn * size.outputs // LEAF_VALUES_A_TREE, drawn // (2 * size.outputs)))
    share = min(0.5, 30 / size.columns)
    return (
        Forest(trees=trees, min_leaf=leaf, most_rows=MOST_ROWS_A_TREE),
        ExtraTrees(trees=trees, min_leaf=leaf, max_features=share, most_rows=MOST_ROWS_A_TREE),
    )
