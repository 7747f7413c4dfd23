"""AutoML for tables with missing values that also tells you whether imputation was worth it."""

from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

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

# Holds conf/, dvc.yaml and params.yaml: the package once it is installed, and else the checkout.
# The copy in a logged model has none of them.
SHIPPED = next(
    (folder for folder in Path(__file__).parents if (folder / "conf").is_dir()),
    Path(__file__).parent,
)


def __getattr__(name: str) -> Any:
    """Import on first use, so that `--help` and `predict` don't wait for scikit-learn."""
    if name not in __all__:
        raise AttributeError(f"module 'missfit' has no attribute {name!r}")
    module = "tables" if name == "read_table" else "auto.estimators"
    try:
        return getattr(import_module(f"missfit.{module}"), name)
    except ModuleNotFoundError as error:
        from missfit import light

        if name == "load":
            return light.load
        advice = light.install_advice(f"missfit.{name}", error)
        raise ModuleNotFoundError(advice, name=error.name) from None
