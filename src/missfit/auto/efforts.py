"""What each effort tries on a table of a given size.

The learners were chosen on the tuning tables and on splits within the paper's train halves, for
what each adds to the ensemble of the others. None may keep a training row, which rules out support
vector machines.
"""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

from missfit.auto.fallback import FallbackBudget
from missfit.learn.base import Learner
from missfit.learn.boosting import Boosting
from missfit.learn.forests import ExtraTrees, Forest
from missfit.learn.kernel_ridge import KernelRidge
from missfit.learn.network import Network
from missfit.learn.ridge import Ridge
from missfit.search.finishing import LEAST_ROWS_OF_A_HUGE_TABLE


@dataclass(frozen=True)
class Effort:
    name: str
    level: int  # 0, 1 and 2, from quick to thorough
    imputers: tuple[str, ...]  # cheapest first, which is the search's order and settles ties
    trees: int  # in a forest
    most_centres: int  # of a kernel machine
    enough_validated: int  # rows, after which further folds are not run
    most_trained: int  # rows in a fold of the search; the refit has them all
    enough_judged: int  # validated rows, repeats included, for the verdict
    most_judged_on: int  # training rows in one of the verdict's folds


_FREE = ("mean_mode", "native")
PAPERS_IMPUTERS = ("ppca", "soft_impute", "missforest", "dae", "gain")
EFFORTS = {
    effort.name: effort
    for effort in (
        Effort("quick", 0, (*_FREE, "ppca"), 100, 600, 2000, 60_000, 1500, 2500),
        Effort("standard", 1, (*_FREE, *PAPERS_IMPUTERS), 200, 1200, 4000, 80_000, 2000, 3000),
        Effort(
            "thorough",
            2,
            (*_FREE, *PAPERS_IMPUTERS, "auto"),
            400,
            2500,
            20_000,
            200_000,
            8000,
            8000,
        ),
    )
}
# Within about 0.03 of the full training's R² of the fills, in a tenth of its time.
SHORT_TRAINING: dict[str, dict[str, object]] = {
    "missforest": {"n_estimators": 30, "max_iter": 3, "max_samples": 5000},
    "dae": {"max_steps": 400},
    "gain": {"steps": 1000},
    "auto": {"effort": "quick"},
}
# These fit a forest for every column, or layers as wide as the table.
MOST_COLUMNS_OF_IMPUTER = {"missforest": 500, "dae": 500, "gain": 500, "auto": 500}
MOST_ROWS_OF_A_SHORT_TABLE = 1500  # with fewer, rows set aside to stop a training are too few
MOST_ROWS_FOR_QUICK_KERNELS = 1000  # beyond it, further kernels would double `quick`'s time
LEAST_ROWS_FOR_NETWORKS = 100  # on fewer they add nothing to ridge and the kernels
ROWS_A_CENTRE_SERVES = 3  # a centre for every two rows takes 1.4 times as long, and gains nothing
LEAF_VALUES_A_TREE = 6000  # bounds a forest's size
MOST_ROWS_A_LEARNERS_TREE = 30_000  # bounds a tree's time
MOST_BOOSTED_TREES = 4000  # over all classes: bounds the time with many of them
MOST_SCORES = 100_000  # out-of-fold, of one configuration: with many classes, folds get smaller


class Size(NamedTuple):
    rows: int
    columns: int
    outputs: int


def panel(size: Size) -> list[Learner]:
    """One cheap learner of each kind. Their mean is what each way with gaps is judged by."""
    rounds = min(80, max(MOST_BOOSTED_TREES // (10 * size.outputs), 15))
    leaves = 6 if size.rows <= MOST_ROWS_OF_A_SHORT_TABLE else 12
    return [
        Ridge("normal", 10.0),
        Boosting(
            rounds=rounds, rate=6.4 / max(rounds, 30), leaves=leaves, column_share=_share(size)
        ),
        _extra_trees(size, 50),
        _kernel(size, 300),
    ]


def verdict_repeats(size: Size, effort: Effort) -> int:
    """Repeats average out the luck of the folds on few rows. A wide table can't afford them."""
    affordable = (0, 45, 400)[effort.level] // (size.columns * size.outputs)
    return max(1, min(effort.enough_judged // size.rows, affordable, 3))


def portfolio(size: Size, effort: Effort, hurried: bool) -> list[Learner]:
    """The learners that the ensemble is made from, cheapest first."""
    linear = [Ridge("normal", penalty) for penalty in (0.3, 3.0, 30.0)]
    linear += [Ridge("ramps", penalty) for penalty in (1.0, 10.0)]
    boosting = (_short_boosting if _is_short(size) else _long_boosting)(size, effort)
    if hurried:  # a time limit may end the search before any full-length boosting is done
        boosting.insert(0, Boosting(rounds=50, rate=0.2, column_share=_share(size)))
    if size.rows >= LEAST_ROWS_OF_A_HUGE_TABLE:
        return list(boosting)
    forests = [_extra_trees(size, effort.trees)]
    if _is_short(size):
        forests.insert(0, Forest(trees=effort.trees, min_leaf=forests[0].min_leaf))
    kernel = _kernel(size, effort.most_centres)
    kernels = [kernel, replace(kernel, penalty=0.03, encoding="ramps")]
    if effort.level or size.rows <= MOST_ROWS_FOR_QUICK_KERNELS:
        kernels.insert(1, replace(kernel, penalty=0.03))
        kernels.append(replace(kernel, penalty=0.03, encoding="ramps", rounds=0))
    if _is_short(size) and len(kernels) > 2:
        kernels.insert(1, replace(kernel, rounds=2))
    return [*linear, *boosting, *forests, *kernels, *_networks(size, effort)]


def fallback_budget(size: Size, effort: Effort) -> FallbackBudget:
    """About a fifth of the effort's time."""
    level, short = effort.level, _is_short(size)
    rounds = min((100, 250, 600)[level], max(MOST_BOOSTED_TREES // (4 * size.outputs), 30))
    boosting = Boosting(
        rounds=rounds,
        rate=min((14, 20, 25)[level] / rounds, 0.25),
        leaves=12 if short else (24, 40, 64)[level],
        min_leaf=20,
        column_share=_share(size),
        row_share=1.0,
        l2=5.0,
    )
    most_rows = (20_000, 60_000, 200_000)[level] * 50 // max(size.columns, 50)
    return FallbackBudget((2, 2, 5)[level], (2.5, 8, 12)[level], max(most_rows, 2000), boosting)


def repays_a_stand_in(size: Size) -> bool:
    """On fewer rows the fallback is as good. On more, a second refit takes too long."""
    return 800 <= size.rows <= 50_000


def _is_short(size: Size) -> bool:
    return size.rows <= MOST_ROWS_OF_A_SHORT_TABLE


def _share(size: Size, usual: float = 0.5) -> float:
    """Of the columns that a boosted tree is offered; fewer in a wide table."""
    return min(usual, max(50 / size.columns, 0.05))


def _short_boosting(size: Size, effort: Effort) -> list[Boosting]:
    """Shallow, deep and randomised trees, each with several stops for the folds to choose from."""
    wanted = 240 if effort.level else 120
    longest = min(wanted, max(MOST_BOOSTED_TREES // size.outputs, 40))
    deep = Boosting(rate=0.08 * min(2, wanted / longest), leaves=16, column_share=_share(size))
    shapes = [replace(deep, leaves=4), deep]
    if effort.level:
        derived = replace(deep, encoding="derived", leaves=6, column_share=_share(size, 0.25))
        shapes += [replace(deep, random_cuts=True), replace(derived, random_cuts=True)]
    stops = [longest // part for part in (8, 4, 2, 1) if wanted // part >= 30]
    return [replace(shape, rounds=rounds) for shape in shapes for rounds in stops]


def _long_boosting(size: Size, effort: Effort) -> list[Boosting]:
    """Each trains as long as it pays. Trees grow with the table, so that the rounds need not."""
    growth = max(1.0, size.rows / 10_000) ** 0.5
    level = effort.level

    def shape(leaves: int, share: float, rate: float, **rest: object) -> Boosting:
        setting = Boosting(
            rounds=max((1000, 2000, 4000)[level] // size.outputs, 40),
            rate=rate * (1.3, 1.0, 0.5)[level],
            leaves=round(leaves * growth),
            min_leaf=round(10 * growth),
            column_share=_share(size, share),
            bins=255,
            stops_early=True,
            finer=1.0 if size.rows >= LEAST_ROWS_OF_A_HUGE_TABLE else (1.5, 2.0, 2.0)[level],
        )
        return replace(setting, **rest)  # type: ignore[arg-type]

    plain = [shape(12, 0.5, 0.06)]
    if level:
        plain.append(shape(40, 0.35, 0.05))
    if level > 1:
        plain += [shape(5, 0.5, 0.1), shape(64, 0.7, 0.06, random_cuts=True, min_leaf=3)]
    if size.rows >= LEAST_ROWS_OF_A_HUGE_TABLE:
        return plain
    derived = [shape(32, 0.25, 0.06, encoding="derived", random_cuts=True, bins=63)]
    if level:
        derived.append(shape(12, 0.2, 0.05, encoding="derived", bins=127))
    if level > 1:
        derived.append(shape(48, 0.15, 0.05, encoding="derived", l2=5.0))
    return plain + derived


def _extra_trees(size: Size, trees: int) -> Forest:
    drawn = min(size.rows, MOST_ROWS_A_LEARNERS_TREE)
    leaf = max(1, min(drawn * size.outputs // LEAF_VALUES_A_TREE, drawn // (2 * size.outputs)))
    share = min(0.5, 30 / size.columns) if _is_short(size) else "sqrt"
    return ExtraTrees(
        trees=trees, min_leaf=leaf, max_features=share, most_rows=MOST_ROWS_A_LEARNERS_TREE
    )


def _kernel(size: Size, most_centres: int) -> KernelRidge:
    centres = min(math.ceil(size.rows / ROWS_A_CENTRE_SERVES), most_centres)
    return KernelRidge("normal", penalty=0.5, rounds=1, centres=centres, on_means=True)


def _networks(size: Size, effort: Effort) -> list[Learner]:
    """One that decay keeps smooth, and one that follows the rows closely and so errs otherwise."""
    if not effort.level or size.rows < LEAST_ROWS_FOR_NETWORKS:
        return []
    members = 1 if effort.level == 1 else 4
    smooth = Network(
        members=members, epochs=20, dropout=0.1, decay=2.0, most_steps=6000, device="auto"
    )
    if _is_short(size):
        return [replace(smooth, members=2 * members, batch_rows=64)]
    close = replace(smooth, encoding="normal", epochs=40, rate=0.005, decay=0.5)
    if effort.level == 1:
        return [smooth, close]
    return [smooth, replace(smooth, epochs=8, decay=0.5), replace(close, width=255, epochs=60)]
