"""The imputers by the names that configs and the command line use."""

from missfit.impute.base import BaseImputer
from missfit.impute.mean_mode import MeanModeImputer

IMPUTERS: dict[str, type[BaseImputer]] = {
    "mean_mode": MeanModeImputer,
}
