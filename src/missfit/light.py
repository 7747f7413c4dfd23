"""The light install, which predicts without the libraries that fit: what it has and lacks."""

import os
import re
from collections.abc import Collection
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from missfit.model.answers import PredictOnly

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


def load(folder: str | os.PathLike[str], *, trusted: Collection[str] = ()) -> "PredictOnly":
    """Open a saved model for predicting."""
    from missfit.model.answers import PredictOnly
    from missfit.model.model import Model

    return PredictOnly(Model.load(folder, trusted or ()))
