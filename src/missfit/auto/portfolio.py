"""The selectors and learners that the efforts try.

They were chosen by forward selection on public tables and on splits within the paper's train
halves, for what each adds to the ensemble of the others.
"""

from typing import NamedTuple

from missfit.learn.boosting import Boosting
from missfit.learn.features import Encoding
from missfit.learn.forests import ExtraTrees, Forest
from missfit.learn.kernel_ridge import KernelRidge
from missfit.learn.learner import Learner
from missfit.learn.ridge import Ridge
from missfit.learn.svm import SVM
from missfit.search.space import SES, Lasso, Selector

MOST_ROWS_FOR_SVM = {"quick": 1000, "standard": 2000, "thorough": 5000}
MOST_OUTPUTS_FOR_SVM = 10
KERNEL_CENTRES = {"quick": 1200, "standard": 2000, "thorough": 3000}
CENTRES_OF_LONG_TABLES = 1000
LEAF_VALUES_A_TREE = 4000  # bounds a forest's size
MOST_ROWS_A_TREE = 30_000
MOST_BOOSTED_TREES = 4000


class Size(NamedTuple):
    rows: int
    columns: int
    outputs: int


def portfolio(size: Size, effort: str) -> tuple[dict[Selector | None, list[Learner]], list[str]]:
    """The learners that follow each selector, cheapest first; and what the size ruled out."""
    left_out = []
    learners: list[Learner] = [Ridge("normal", penalty) for penalty in (0.3, 3.0, 30.0)]
    learners += [Ridge("ramps", penalty) for penalty in (1.0, 10.0)]
    learners += _boosting(size, effort) + _forests(size, effort)

    centres = KERNEL_CENTRES[effort]
    if size.rows > centres:
        centres = CENTRES_OF_LONG_TABLES
        left_out.append(f"Kernel ridge centres its kernels on {centres:,} of the rows, not on all.")
    kernels: list[tuple[Encoding, float, tuple[int, ...]]] = [
        ("normal", 0.5, (1, 2)),
        ("normal", 0.03, (1,)),
        ("ramps", 0.5, (0, 1)),
    ]
    learners += [
        KernelRidge(encoding, penalty, rounds=count, centres=centres)
        for encoding, penalty, rounds in kernels
        for count in rounds
    ]
    if size.rows <= MOST_ROWS_FOR_SVM[effort] and size.outputs <= MOST_OUTPUTS_FOR_SVM:
        learners += [SVM("ramps", cost=cost) for cost in (1.0, 10.0)]
    else:
        left_out.append("Support vector machines are left out: the table is too large for them.")

    narrowed: list[Learner] = [Ridge("normal")]
    if effort == "thorough":
        learners += [SVM("normal", "linear", 0.1)] if isinstance(learners[-1], SVM) else []
        narrowed += [KernelRidge("normal", 0.5, centres=centres), _forests(size, effort)[0]]
    return {None: learners, Lasso(): narrowed, SES(): narrowed}, left_out


def _boosting(size: Size, effort: str) -> list[Learner]:
    """Longer tables bear larger trees and more rounds; the folds choose where to stop."""
    growth = 1 if size.rows <= 1500 else 2 if size.rows <= 10_000 else 4
    longest = min(120 * growth, max(MOST_BOOSTED_TREES // size.outputs, 40))
    share = min(0.5, max(50 / size.columns, 0.05))
    common = {"rate": 0.08, "column_share": share, "bins": 63 if growth == 1 else 255}
    shapes = [
        {"leaves": 16 * growth, "min_leaf": 5 * growth},
        {"leaves": 4 * growth, "min_leaf": 5 * growth},
    ]
    if effort == "thorough":
        shapes.append({"leaves": 12 * growth, "min_leaf": 3, "random_cuts": True})
    return [
        Boosting(rounds=longest // part, **common, **shape)  # type: ignore[arg-type]
        for shape in shapes
        for part in (4, 2, 1)
    ]


def _forests(size: Size, effort: str) -> list[Learner]:
    trees = 300 if effort == "thorough" else 100
    drawn = min(size.rows, MOST_ROWS_A_TREE)
    leaf = max(1, min(drawn * size.outputs // LEAF_VALUES_A_TREE, drawn // (2 * size.outputs)))
    share = min(0.5, 30 / size.columns)
    return [
        Forest(trees=trees, min_leaf=leaf, most_rows=MOST_ROWS_A_TREE),
        ExtraTrees(trees=trees, min_leaf=leaf, max_features=share, most_rows=MOST_ROWS_A_TREE),
    ]
