"""Imputers for tables of numbers and categories, as scikit-learn transformers."""

from missfit.impute.auto import AutoImputer
from missfit.impute.averages import KNNImputer, MeanModeImputer
from missfit.impute.base import BaseImputer, FitJob
from missfit.impute.contract import check_imputer
from missfit.impute.external import ExternalImputer
from missfit.impute.iterative import IterativeImputer
from missfit.impute.low_rank import PPCAImputer, SoftImputer
from missfit.impute.missforest import MissForestImputer
from missfit.impute.neural import DAEImputer, GAINImputer
from missfit.impute.pooling import pool

# By the names that configs and the command line use.
IMPUTERS: dict[str, type[BaseImputer]] = {
    "auto": AutoImputer,
    "mean_mode": MeanModeImputer,
    "missforest": MissForestImputer,
    "soft_impute": SoftImputer,
    "ppca": PPCAImputer,
    "dae": DAEImputer,
    "gain": GAINImputer,
    "knn": KNNImputer,
    "iterative": IterativeImputer,
}

__all__ = [
    "IMPUTERS",
    "AutoImputer",
    "BaseImputer",
    "DAEImputer",
    "ExternalImputer",
    "FitJob",
    "GAINImputer",
    "IterativeImputer",
    "KNNImputer",
    "MeanModeImputer",
    "MissForestImputer",
    "PPCAImputer",
    "SoftImputer",
    "check_imputer",
    "pool",
]
