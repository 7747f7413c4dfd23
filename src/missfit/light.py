"""The light install, which predicts without the libraries that fit: what it has and lacks."""

import os
import re
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import numpy as np

    from missfit.model.model import Model

REQUIREMENTS = Path(__file__).with_name("requirements-light.txt")


def light_packages() -> list[str]:
    """The names of the packages that predicting needs."""
    return re.findall(r"^[\w.-]+", REQUIREMENTS.read_text("utf-8"), re.MULTILINE)


def absent_packages() -> list[str]:
    """The dependencies of the full install that are not in this environment."""
    from importlib.metadata import distributions, requires  # slow, and predicting does without

    declared = (line for line in requires("missfit") or () if "extra ==" not in line)
    names = (re.split(r"[^\w.-]", line)[0] for line in declared)
    return [name for name in names if not any(distributions(name=name))]


def install_advice(what: str, error: ModuleNotFoundError) -> str:
    """Say what to install, now that `what` has met a module that is not there."""
    lack = f"{what} needs the module {error.name!r}, which is not installed."
    if not (absent := absent_packages()):
        return lack
    return (
        f"{lack} This is a light install, for predicting. For the full one, run `pip install .` "
        f"in missfit's source folder, which adds {', '.join(absent)}."
    )


class PredictOnly:
    """What `missfit.load` returns in a light install, where there is no scikit-learn.

    It has an estimator's `predict`, `predict_proba`, `classes_`, `required_features_` and
    `estimate_`, with the same results. It can't be fitted again.
    """

    def __init__(self, model: "Model") -> None:
        self.model_ = model
        self.required_features_ = model.required_features
        self.estimate_ = model.findings.estimate

    @property
    def classes_(self) -> "np.ndarray":
        from missfit.tables.frames import as_array

        return as_array(self.model_.target.classes)

    def __getattr__(self, name: str) -> Any:
        """An estimator's methods that predict only pass their arguments on to its model's."""
        if name != "model_" and not name.startswith("__") and hasattr(self.model_, name):
            return getattr(self.model_, name)
        raise AttributeError(
            f"A model that a light install has loaded has no {name!r}. For the whole estimator, "
            "run `pip install .` in missfit's source folder."
        )


def load(folder: str | os.PathLike[str], **options: Any) -> PredictOnly:
    """Open a saved model for predicting."""
    from missfit.model.model import Model

    return PredictOnly(Model.load(folder, **options))
