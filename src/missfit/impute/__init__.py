"""Imputers for tables of numbers and categories, as scikit-learn transformers."""

from typing import TYPE_CHECKING

from missfit._lazy import lazy_exports

if TYPE_CHECKING:
    from missfit.impute.base import BaseImputer as BaseImputer
    from missfit.impute.base import FitJob as FitJob
    from missfit.impute.filler import Filler as Filler
    from missfit.impute.mean_mode import MeanModeImputer as MeanModeImputer
    from missfit.impute.missforest import MissForestImputer as MissForestImputer
    from missfit.impute.registry import IMPUTERS as IMPUTERS

_MODULES = {
    "IMPUTERS": "registry",
    "BaseImputer": "base",
    "Filler": "filler",
    "FitJob": "base",
    "MeanModeImputer": "mean_mode",
    "MissForestImputer": "missforest",
}

__all__ = list(_MODULES)
__getattr__ = lazy_exports(__name__, _MODULES)
