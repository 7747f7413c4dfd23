"""The imputers by the names that configs and the command line use."""

from missfit.impute.base import BaseImputer
from missfit.impute.dae import DAEImputer
from missfit.impute.gain import GAINImputer
from missfit.impute.iterative import IterativeImputer
from missfit.impute.knn import KNNImputer
from missfit.impute.mean_mode import MeanModeImputer
from missfit.impute.missforest import MissForestImputer
from missfit.impute.ppca import PPCAImputer
from missfit.impute.soft_impute import SoftImputer

IMPUTERS: dict[str, type[BaseImputer]] = {
    "mean_mode": MeanModeImputer,
    "missforest": MissForestImputer,
    "soft_impute": SoftImputer,
    "ppca": PPCAImputer,
    "dae": DAEImputer,
    "gain": GAINImputer,
    "knn": KNNImputer,
    "iterative": IterativeImputer,
}
