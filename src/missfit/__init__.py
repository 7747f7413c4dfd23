"""AutoML for tables with missing values that also tells you whether imputation was worth it."""

from typing import TYPE_CHECKING

from missfit._lazy import lazy_exports
from missfit.errors import MissfitError, MissfitWarning

if TYPE_CHECKING:
    from missfit.auto.estimators import AutoClassifier, AutoRegressor, load
    from missfit.tables import read_table

__all__ = [
    "AutoClassifier",
    "AutoRegressor",
    "MissfitError",
    "MissfitWarning",
    "load",
    "read_table",
]

__getattr__ = lazy_exports(
    __name__,
    {
        "AutoClassifier": "auto.estimators",
        "AutoRegressor": "auto.estimators",
        "load": "auto.estimators",
        "read_table": "tables",
    },
)
