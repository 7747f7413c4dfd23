"""What each effort tries on a table of a given size.

The learners were chosen by forward selection on public tables and on splits within the paper's
train halves, for what each adds to the ensemble of the others. None may keep a training row, which
rules out support vector machines.
"""

import math
from collections.abc import Callable, Hashable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import yaml
from sklearn.model_selection import ParameterGrid

from missfit import SHIPPED
from missfit.arrays import Sample
from missfit.impute import IMPUTERS
from missfit.learn.base import Learner
from missfit.learn.boosting import Boosting
from missfit.learn.forests import ExtraTrees, Forest
from missfit.learn.kernel_ridge import KernelRidge
from missfit.learn.ridge import Ridge
from missfit.model.findings import NATIVE
from missfit.search.space import (
    SES,
    Configuration,
    Imputation,
    Lasso,
    Selector,
    configurations,
    imputations,
)

Steps = dict[Selector | None, list[Learner]]


@dataclass(frozen=True)
class Effort:
    name: str
    imputers: tuple[str, ...]  # beside mean/mode; cheapest first, which is the search's order
    trees: int  # in a forest
    most_centres: int  # of a kernel machine
    enough_validated: int  # rows, after which further folds are not run


PAPERS_IMPUTERS = ("ppca", "soft_impute", "missforest", "dae", "gain")
EFFORTS = {
    effort.name: effort
    for effort in (
        Effort("quick", ("native", "ppca"), 100, 600, 2000),
        Effort("standard", ("native", *PAPERS_IMPUTERS), 200, 1000, 5000),
        Effort("thorough", ("native", *PAPERS_IMPUTERS), 300, 1500, 20_000),
    )
}
# Within about 0.03 of the full training's R² of the fills, in a tenth of its time.
SHORT_TRAINING = {
    "missforest": {"n_estimators": 30, "max_iter": 3},
    "dae": {"max_steps": 400},
    "gain": {"steps": 1000},
}
MOST_ROWS_FOR_QUICK_KERNELS = 1000  # beyond it, further kernels would double `quick`'s time
ROWS_A_CENTRE_SERVES = 3  # a centre for every two rows takes 1.4 times as long, and gains nothing
LEAF_VALUES_A_TREE = 4000  # bounds a forest's size
MOST_ROWS_A_LEARNERS_TREE = 30_000  # bounds a tree's time
MOST_ROWS_AN_IMPUTERS_TREE = 5000  # MissForest's 30 leaves need no more
MOST_BOOSTED_TREES = 4000  # over all classes: bounds the time with many of them
MOST_SCORES = 100_000  # out-of-fold, of one configuration: with many classes, folds get smaller
# These fit a forest for every column, or layers as wide as the table.
MOST_COLUMNS_OF_IMPUTER = {"missforest": 500, "dae": 500, "gain": 500}
# Past these sizes a whole grid's out-of-fold scores and fills don't fit in memory.
MOST_OUTPUTS_FOR_GRIDS = 20_000
MOST_CELLS_FOR_GRIDS = 1_000_000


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
    forest, extra_trees = _forests(size, EFFORTS[effort].trees)

    centres = min(math.ceil(size.rows / ROWS_A_CENTRE_SERVES), EFFORTS[effort].most_centres)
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
    drawn = min(size.rows, MOST_ROWS_A_LEARNERS_TREE)
    leaf = max(1, min(drawn * size.outputs // LEAF_VALUES_A_TREE, drawn // (2 * size.outputs)))
    share = min(0.5, 30 / size.columns)
    return (
        Forest(trees=trees, min_leaf=leaf, most_rows=MOST_ROWS_A_LEARNERS_TREE),
        ExtraTrees(
            trees=trees, min_leaf=leaf, max_features=share, most_rows=MOST_ROWS_A_LEARNERS_TREE
        ),
    )


@dataclass(frozen=True)
class Plan:
    space: list[Configuration]
    n_folds: int
    repeats: int
    enough_validated: int  # rows, after which further folds are not run
    dropping_group: Callable[[Configuration], Hashable] | None
    left_out: list[str]


def plan_for(
    effort: str, sample: Sample, max_features: int | None, seed: int, *, hurried: bool
) -> Plan:
    n_rows, n_columns = sample.X.shape
    size = Size(n_rows, min(n_columns, max_features or n_columns), sample.n_outputs)
    steps = portfolio(size, effort, hurried)
    left_out: list[str] = []
    has_gaps = bool(np.isnan(sample.X).any())
    mean_mode = [Imputation("mean_mode", IMPUTERS["mean_mode"]())]
    space = _crossed(mean_mode, [has_gaps], steps.baseline)
    if has_gaps:
        space += _crossed(mean_mode, [False], steps.challenger)
        for settings in _challengers(EFFORTS[effort], size, seed, left_out):
            indicators = [True, False] if settings[1:] else [settings[0].estimator is not None]
            space += _crossed(settings, indicators, steps.challenger)
    thorough = effort == "thorough"
    n_folds = 10 if thorough or (effort == "standard" and n_rows <= 500) else 5
    most_validated = MOST_SCORES // size.outputs
    return Plan(
        space,
        n_folds=max(n_folds, n_rows // most_validated),
        repeats=3 if thorough else 1,
        enough_validated=min(EFFORTS[effort].enough_validated, most_validated),
        dropping_group=_own_kind if thorough else None,
        left_out=left_out,
    )


def _crossed(
    settings: list[Imputation], indicators: list[bool], steps: Steps
) -> list[Configuration]:
    return [
        configuration
        for selector, learners in steps.items()
        for configuration in configurations(settings, indicators, [selector], learners)
    ]


def _challengers(
    effort: Effort, size: Size, seed: int, left_out: list[str]
) -> list[list[Imputation]]:
    """The settings of each way with gaps but mean/mode. What is left out is said in `left_out`."""
    if untried := [name for name in PAPERS_IMPUTERS if name not in effort.imputers]:
        left_out.append(f"The {effort.name} effort leaves out the imputers {', '.join(untried)}.")
    whole_grid = effort.name == "thorough"
    if whole_grid and (
        size.rows * size.outputs > MOST_OUTPUTS_FOR_GRIDS
        or size.rows * size.columns > MOST_CELLS_FOR_GRIDS
    ):
        whole_grid = False
        left_out.append("The table is too large for the imputers' grids: each has one setting.")
    found = []
    for name in effort.imputers:
        if name == NATIVE:
            found.append([Imputation(name)])
        elif size.columns > MOST_COLUMNS_OF_IMPUTER.get(name, size.columns):
            left_out.append(f"{name} is left out beyond {MOST_COLUMNS_OF_IMPUTER[name]} columns.")
        else:
            fixed = {"random_state": seed, "max_samples": MOST_ROWS_AN_IMPUTERS_TREE}
            fixed = {key: fixed[key] for key in fixed.keys() & IMPUTERS[name]().get_params()}
            fixed |= {} if effort.name == "thorough" else SHORT_TRAINING.get(name, {})
            tried = ParameterGrid(_grid(name) if whole_grid else {})
            found.append(imputations(name, [IMPUTERS[name](**fixed, **each) for each in tried]))
    return found


def _grid(name: str) -> dict[str, list[Any]]:
    """The study's grid for an imputer, from the default value of each parameter outwards."""
    grid = yaml.safe_load((SHIPPED / "conf" / "imputer" / f"{name}.yaml").read_bytes())["grid"]
    default = IMPUTERS[name]().get_params()
    return {key: sorted(grid[key], key=lambda value: abs(value - default[key])) for key in grid}


def _own_kind(configuration: Configuration) -> Hashable:
    """Dropping must leave the ensemble every kind of learner, and the verdict both its sides."""
    return configuration.indicators, configuration.learner.name
