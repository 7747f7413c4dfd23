"""What each effort tries on a table of a given size."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.model_selection import ParameterGrid

from missfit.arrays import Sample
from missfit.auto.portfolio import Size, Steps, portfolio
from missfit.impute import IMPUTERS
from missfit.search.space import Configuration, Imputation, configurations, imputations

EFFORTS = ("quick", "standard", "thorough")

# Cheapest first, which is the order of the search. The first value is `standard`'s.
GRIDS: dict[str, dict[str, list[Any]]] = {
    "ppca": {"variance_explained": [0.9, 0.7, 0.5]},
    "soft_impute": {"variance_explained": [0.9, 0.7, 0.5]},
    "missforest": {"max_depth": [20, 30]},
    "dae": {"dropout": [0.5, 0.4, 0.25], "theta": [7, 5, 10]},
    "gain": {"alpha": [10, 1, 0.1], "hint_rate": [0.9, 0.5]},
}
# Within about 0.03 of the full training's R² of the fills, in a tenth of its time.
SHORT_TRAINING = {
    "missforest": {"n_estimators": 30, "max_iter": 3},
    "dae": {"max_steps": 400},
    "gain": {"steps": 1000},
}
ENOUGH_VALIDATED = {"quick": 2000, "standard": 5000, "thorough": 20_000}
MOST_SCORES = 100_000  # out-of-fold, of one configuration: with many classes, folds get smaller
MOST_ROWS_A_TREE = 5000
# These fit a forest for every column, or layers as wide as the table.
MOST_COLUMNS = {"missforest": 500, "dae": 500, "gain": 500}
# Past these sizes a whole grid's out-of-fold scores and fills don't fit in memory.
MOST_OUTPUTS_FOR_GRIDS = 20_000
MOST_CELLS_FOR_GRIDS = 1_000_000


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
    mean_mode = [Imputation("mean_mode", IMPUTERS["mean_mode"](), fenced=True)]
    space = _crossed(mean_mode, [has_gaps], steps.baseline)
    if has_gaps:
        native = Imputation("native", fenced=True)
        space += _crossed([*mean_mode, native], [False], steps.challenger)
        for settings in _multivariate(effort, size, seed, left_out):
            space += _crossed(settings, [True, False] if settings[1:] else [True], steps.challenger)
    thorough = effort == "thorough"
    n_folds = 10 if thorough or (effort == "standard" and n_rows <= 500) else 5
    most_validated = MOST_SCORES // size.outputs
    return Plan(
        space,
        n_folds=max(n_folds, n_rows // most_validated),
        repeats=3 if thorough else 1,
        enough_validated=min(ENOUGH_VALIDATED[effort], most_validated),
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


def _multivariate(
    effort: str, size: Size, seed: int, left_out: list[str]
) -> list[list[Imputation]]:
    """Each multivariate imputer's settings. What is left out is said in `left_out`."""
    grids = GRIDS
    if effort == "quick":
        cheapest, *others = GRIDS
        grids = {cheapest: GRIDS[cheapest]}
        left_out.append(f"The quick effort leaves out the imputers {', '.join(others)}.")
    whole_grid = effort == "thorough"
    if whole_grid and (
        size.rows * size.outputs > MOST_OUTPUTS_FOR_GRIDS
        or size.rows * size.columns > MOST_CELLS_FOR_GRIDS
    ):
        whole_grid = False
        left_out.append("The table is too large for the imputers' grids: each has one setting.")
    found = []
    for name, grid in grids.items():
        if size.columns > MOST_COLUMNS.get(name, size.columns):
            left_out.append(f"{name} is left out beyond {MOST_COLUMNS[name]} columns.")
            continue
        fixed = {"random_state": seed, "max_samples": MOST_ROWS_A_TREE}
        fixed = {key: value for key, value in fixed.items() if key in IMPUTERS[name]().get_params()}
        fixed |= {} if effort == "thorough" else SHORT_TRAINING.get(name, {})
        tried = ParameterGrid({key: each if whole_grid else each[:1] for key, each in grid.items()})
        estimators = [IMPUTERS[name](**fixed, **setting) for setting in tried]
        found.append(imputations(name, estimators, fenced=True))
    return found


def _own_kind(configuration: Configuration) -> Hashable:
    """Dropping must leave the ensemble every kind of learner, and the verdict both its sides."""
    return configuration.indicators, configuration.learner.name
