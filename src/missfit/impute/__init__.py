"""Imputers for tables of numbers and categories, as scikit-learn transformers."""

from typing import TYPE_CHECKING

from missfit._lazy import lazy_exports

if TYPE_CHECKING:
    from missfit.impute.base import BaseImputer as BaseImputer
    from missfit.impute.base import FitJob as FitJob
    from missfit.impute.contract import check_imputer as check_imputer
    from missfit.impute.dae import DAEImputer as DAEImputer
    from missfit.impute.external import ExternalImputer as ExternalImputer
    from missfit.impute.filler import Filler as Filler
    from missfit.impute.gain import GAINImputer as GAINImputer
    from missfit.impute.iterative import IterativeImputer as IterativeImputer
    from missfit.impute.knn import KNNImputer as KNNImputer
    from missfit.impute.mean_mode import MeanModeImputer as MeanModeImputer
    from missfit.impute.missforest import MissForestImputer as MissForestImputer
    from missfit.impute.ppca import PPCAImputer as PPCAImputer
    from missfit.impute.registry import IMPUTERS as IMPUTERS
    from missfit.impute.soft_impute import SoftImputer as SoftImputer

_MODULES = {
    "IMPUTERS": "registry",
    "BaseImputer": "base",
    "DAEImputer": "dae",
    "ExternalImputer": "external",
    "Filler": "filler",
    "FitJob": "base",
    "GAINImputer": "gain",
    "IterativeImputer": "iterative",
    "KNNImputer": "knn",
    "MeanModeImputer": "mean_mode",
    "MissForestImputer": "missforest",
    "PPCAImputer": "ppca",
    "SoftImputer": "soft_impute",
    "check_imputer": "contract",
}

__all__ = list(_MODULES)
__getattr__ = lazy_exports(__name__, _MODULES)
