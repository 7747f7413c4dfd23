"""From an imputer's option to the transformers that a cell tries."""

from dataclasses import replace
from typing import Any

from hydra.errors import InstantiationException
from hydra.utils import instantiate
from sklearn.base import clone
from sklearn.model_selection import ParameterGrid

from missfit.errors import MissfitError
from missfit.impute import BaseImputer, ExternalImputer
from missfit.impute.parameters import check_parameters
from missfit.study.options import Cell, ImputerOption


def settle_imputer(cell: Cell) -> Cell:
    """Move what the search and the seed say about the cell's imputer into the imputer's option.

    What they say about other imputers is dropped, so changing it leaves this cell as it is.
    """
    option, search = cell.imputer, cell.search
    if option.estimator is not None:
        offered = search.imputer_settings | {"random_state": cell.seed}
        accepted = _instantiate(option).get_params(deep=False)
        shared = {name: value for name, value in offered.items() if name in accepted}
        grid = search.imputer_grids.get(option.name, option.grid)
        option = replace(option, estimator=shared | option.estimator, grid=grid)
    return replace(
        cell, imputer=option, search=replace(search, imputer_settings={}, imputer_grids={})
    )


def build_imputers(option: ImputerOption, *, grid: bool = True) -> list[BaseImputer]:
    """An unfitted imputer for each point of the grid, or just the default one; none for native."""
    if option.estimator is None:
        return []
    default = _instantiate(option)
    try:
        points = ParameterGrid(option.grid if grid else {})
        transformers = [clone(default).set_params(**point) for point in points]
    except (ValueError, TypeError) as error:
        raise MissfitError(f"Bad grid for imputer {option.name}: {error}") from error
    if not isinstance(default, BaseImputer):
        return [ExternalImputer(transformer) for transformer in transformers]
    for imputer in transformers:
        check_parameters(imputer)
    return transformers


def _instantiate(option: ImputerOption) -> Any:
    try:
        transformer = instantiate(option.estimator, _convert_="all")
    except InstantiationException as error:
        cause = error.__cause__ or error
        raise MissfitError(f"Could not build imputer {option.name}: {cause}") from error
    if not all(hasattr(transformer, name) for name in ("fit", "transform", "get_params")):
        raise MissfitError(
            f"The estimator of imputer {option.name} needs a `_target_` that names a scikit-learn "
            "transformer, with fit, transform and get_params."
        )
    return transformer
