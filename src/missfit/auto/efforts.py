"""What each effort tries on a table of a given size.

The learners were chosen on the tuning tables and on splits within the paper's train halves, for
what each adds to the ensemble of the others. None may keep a training row, which rules out support
vector machines.
"""

import math
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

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
    level: int  # 0, 1 and 2, from quick to thorough: each tries the learners of those below it
    imputers: tuple[str, ...]  # cheapest first, which is the search's order and settles ties
    enough_judged: int  # validated rows, repeats included, for the verdict
    most_judged_on: int  # training rows in one of the verdict's folds
    repeated_columns: int  # columns times outputs times repeats of the verdict's folds, at most
    enough_validated: int  # rows, after which further folds are not run
    most_trained: int  # rows in a fold of the search; the refit has them all
    trees: int  # in a fold's forest; the refit has twice as many
    most_centres: int  # of a kernel machine
    pace: float  # of boosting, as a multiple of the usual rate
    fallback: FallbackBudget  # for a long table of up to 50 columns


def _fallback(members: int, copies: float, rows: int, rounds: int, leaves: int) -> FallbackBudget:
    boosting = Boosting(rounds=rounds, rate=20 / rounds, leaves=leaves, min_leaf=10, l2=5.0)
    return FallbackBudget(members, copies, rows, replace(boosting, row_share=0.4, bins=32))


_FREE = ("mean_mode", "native")
PAPERS_IMPUTERS = ("ppca", "soft_impute", "missforest", "dae", "gain")
QUICK = Effort(
    name="quick",
    level=0,
    imputers=(*_FREE, "ppca"),
    enough_judged=1500,
    most_judged_on=2500,
    repeated_columns=0,
    enough_validated=3000,
    most_trained=60_000,
    trees=50,
    most_centres=600,
    pace=1.2,
    fallback=_fallback(2, 3, 20_000, rounds=130, leaves=24),
)
STANDARD = Effort(
    name="standard",
    level=1,
    imputers=(*_FREE, *PAPERS_IMPUTERS),
    enough_judged=2000,
    most_judged_on=3000,
    repeated_columns=45,
    enough_validated=5000,
    most_trained=80_000,
    trees=100,
    most_centres=1200,
    pace=0.8,
    fallback=_fallback(2, 8, 60_000, rounds=300, leaves=40),
)
THOROUGH = Effort(
    name="thorough",
    level=2,
    imputers=(*_FREE, *PAPERS_IMPUTERS, "auto"),
    enough_judged=6000,
    most_judged_on=8000,
    repeated_columns=400,
    enough_validated=20_000,
    most_trained=200_000,
    trees=250,
    most_centres=2000,
    pace=0.5,
    fallback=_fallback(5, 12, 200_000, rounds=600, leaves=64),
)
EFFORTS = {effort.name: effort for effort in (QUICK, STANDARD, THOROUGH)}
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
MOST_ROWS_FOR_TEN_FOLDS = 500
TREES_OF_A_HUGE_TABLE_AT_ONCE = 4  # so as many cores are busy; the error was the same as with one
LEAST_ROWS_FOR_NETWORKS = 100  # on fewer they add nothing to ridge and the kernels
ROWS_A_CENTRE_SERVES = 3  # a centre for every two rows takes 1.4 times as long, and gains nothing
LEAF_VALUES_A_TREE = 6000  # bounds a forest's size
MOST_ROWS_A_LEARNERS_TREE = 30_000  # bounds a tree's time
MOST_BOOSTED_ROUNDS = 16_000  # times the number of classes: bounds the time and size with many
MOST_SCORES = 100_000  # out-of-fold, of one configuration: with many classes, folds get smaller


class Size(NamedTuple):
    rows: int
    columns: int
    outputs: int


def panel(size: Size) -> list[Learner]:
    """One cheap learner of each kind. Their mean is what each way with gaps is judged by."""
    rounds = _rounds(80, size, share=0.1)
    leaves = 6 if _is_short(size) else 12
    return [
        Ridge("normal", 10.0),
        _boosting(size, leaves, bins=16, rounds=rounds, rate=min(6.4 / rounds, 0.2)),
        _extra_trees(size, 50),
        _kernel(size, 300),
    ]


def verdict_repeats(size: Size, effort: Effort) -> int:
    """Repeats average out the luck of the folds on few rows. A wide table can't afford them."""
    affordable = effort.repeated_columns // (size.columns * size.outputs)
    return max(1, min(effort.enough_judged // size.rows, affordable, 3))


def folds_and_repeats(size: Size, effort: Effort) -> tuple[int, int]:
    if effort.level > 1 and _is_short(size):
        return 10, 3
    return 10 if effort.level and size.rows <= MOST_ROWS_FOR_TEN_FOLDS else 5, 1


def portfolio(size: Size, effort: Effort, hurried: bool) -> list[Learner]:
    """The learners that the ensemble is made from, cheapest first."""
    boosting = (_short_boosting if _is_short(size) else _long_boosting)(size, effort)
    if hurried:  # a time limit may end the search before any full-length boosting is done
        boosting.insert(0, _boosting(size, 31, bins=32, rounds=50, rate=0.2))
    if size.rows >= LEAST_ROWS_OF_A_HUGE_TABLE:
        return list(boosting)
    linear = [Ridge("normal", 3.0), Ridge("ramps", 3.0)]
    forests = [replace(_extra_trees(size, effort.trees), finer=2)]
    if _is_short(size):
        linear = [Ridge("normal", penalty) for penalty in (0.3, 3.0, 30.0)]
        linear += [Ridge("ramps", penalty) for penalty in (1.0, 10.0)]
        forests.insert(0, Forest(trees=effort.trees, min_leaf=forests[0].min_leaf, finer=2))
    return [*linear, *boosting, *forests, *_kernels(size, effort), *_networks(size, effort)]


def fallback_budget(size: Size, effort: Effort) -> FallbackBudget:
    budget, usual = effort.fallback, effort.fallback.boosting
    rounds = _rounds(usual.rounds, size, share=0.25)
    boosting = replace(
        usual,
        rounds=rounds,
        rate=min(usual.rate * usual.rounds / rounds, 0.25),
        leaves=12 if _is_short(size) else usual.leaves,
        column_share=_share(size),
    )
    most_rows = max(budget.most_rows * 50 // max(size.columns, 50), 2000)
    return replace(budget, most_rows=most_rows, boosting=boosting)


def repays_a_stand_in(size: Size) -> bool:
    """On fewer rows the fallback is as good. On more, a second refit takes too long."""
    return 800 <= size.rows <= 50_000


def _is_short(size: Size) -> bool:
    return size.rows <= MOST_ROWS_OF_A_SHORT_TABLE


def _share(size: Size, usual: float = 0.5) -> float:
    """Of the columns that a boosted tree is offered; fewer in a wide table."""
    return min(usual, max(50 / size.columns, 0.05))


def _rounds(wanted: int, size: Size, share: float = 1.0) -> int:
    return min(wanted, max(int(share * MOST_BOOSTED_ROUNDS / size.outputs), 30))


def _boosting(size: Size, leaves: int, share: float = 0.5, **rest: Any) -> Boosting:
    """Few bins make the sum of many trees smooth, and many let it follow sharp steps."""
    usual = Boosting(leaves=leaves, min_leaf=3, column_share=_share(size, share), row_share=0.4)
    return replace(usual, **rest)


def _short_boosting(size: Size, effort: Effort) -> list[Boosting]:
    """Shallow, deep and randomised trees, each with several stops for the folds to choose from."""
    wanted = 400 if effort.level else 200
    longest = _rounds(wanted, size, share=0.25)
    rate = 0.05 * effort.pace * min(2, wanted / longest)
    shapes = [
        _boosting(size, 4, bins=16, rate=1.5 * rate),
        _boosting(size, 16, bins=8, rate=rate, min_leaf=2),
        _boosting(size, 6, 0.25, bins=6, rate=rate, encoding="derived"),
    ]
    if effort.level:
        shapes.append(_boosting(size, 16, random_cuts=True, rate=rate, row_share=0.8))
        shapes.append(_boosting(size, 8, bins=255, rate=rate, row_share=0.8, min_leaf=5))
    stops = [longest // part for part in (8, 4, 2, 1) if wanted // part >= 50]
    return [replace(shape, rounds=rounds) for shape in shapes for rounds in stops]


def _long_boosting(size: Size, effort: Effort) -> list[Boosting]:
    """Each trains as long as it pays. Trees grow with the table, so that the rounds need not."""
    growth, huge = max(1.0, size.rows / 10_000) ** 0.5, size.rows >= LEAST_ROWS_OF_A_HUGE_TABLE

    def shape(leaves: int, share: float, rate: float = 0.05, **rest: Any) -> Boosting:
        setting = _boosting(size, round(leaves * growth), share, **rest)
        return replace(
            setting,
            rounds=_rounds(round(2400 / effort.pace), size),
            rate=rate * effort.pace,
            min_leaf=round(setting.min_leaf * growth),
            stops_early=True,
            finer=1 if huge else 2,
            together=TREES_OF_A_HUGE_TABLE_AT_ONCE if huge else 1,
        )

    if huge:
        shapes = [shape(12, 0.5, bins=64), shape(40, 0.35, bins=255), shape(40, 0.6, bins=8)]
        return [replace(each, row_share=0.25) for each in shapes[: effort.level + 1]]
    plain = [shape(64, 0.6, bins=8, min_leaf=2), shape(40, 0.35, bins=255, row_share=0.7)]
    derived = [shape(32, 0.25, bins=8, encoding="derived")]
    if effort.level:
        plain += [shape(5, 0.3, 0.1, bins=255), shape(16, 0.5, bins=32)]
        derived += [
            shape(12, 0.2, bins=64, encoding="derived"),
            shape(24, 0.1, bins=12, encoding="crossed"),
            shape(32, 0.25, random_cuts=True, encoding="crossed", l2=5.0),
        ]
    if effort.level > 1:
        plain.append(shape(128, 0.8, random_cuts=True, min_leaf=1, row_share=0.7))
        derived += [
            shape(48, 0.15, bins=4, encoding="crossed"),
            shape(8, 0.1, 0.07, bins=32, encoding="crossed"),
        ]
    return plain + derived


def _kernels(size: Size, effort: Effort) -> list[KernelRidge]:
    """A second penalty costs next to nothing."""
    smooth = _kernel(size, effort.most_centres)
    close = replace(smooth, penalty=0.03)
    ramps = replace(close, encoding="ramps")
    if _is_short(size):
        further = effort.level or size.rows <= MOST_ROWS_FOR_QUICK_KERNELS
        more = [replace(smooth, rounds=2), ramps, replace(ramps, rounds=0)] if further else []
    else:
        more = [replace(close, rounds=0), ramps][: effort.level]
    return [smooth, close, *more]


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
    """Strong weight decay makes them smooth, which is what trees lack."""
    if not effort.level or size.rows < LEAST_ROWS_FOR_NETWORKS:
        return []
    members = 1 if effort.level == 1 else 2
    usual = Network(members=members, dropout=0.1, decay=2.0, most_steps=6000, device="auto")
    if _is_short(size):
        return [replace(usual, members=2 * members, epochs=20, batch_rows=64, finer=2)]
    plain = replace(usual, encoding="normal", epochs=30, rate=0.005, finer=3)
    if effort.level == 1:
        return [plain]
    longer = replace(plain, members=1, width=255, epochs=60, most_steps=12_000)
    return [replace(usual, finer=3), plain, longer, replace(longer, decay=0.5)]
