"""A saved model folder as an MLflow pyfunc model. MLflow imports this module to load one."""

import json
from dataclasses import dataclass
from functools import cache
from importlib.metadata import distribution
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import pandas as pd

    from missfit.auto.model import Model


@dataclass(frozen=True)
class Predictor:
    model: "Model"

    def predict(self, model_input: Any, params: dict[str, Any] | None = None) -> "pd.DataFrame":
        """Take raw rows, gaps and all; return what `missfit predict` writes."""
        return self.model.predict_frame(model_input)


def _load_pyfunc(data_path: str) -> Predictor:
    from missfit.auto.model import Model

    return Predictor(Model.load(data_path))


def wrap_as_pyfunc(folder: Path) -> None:
    """Turn a saved model's folder into a pyfunc model that holds it as `data/model`."""
    from mlflow.pyfunc import save_model

    with TemporaryDirectory(dir=folder.parent) as aside:
        saved = folder.rename(Path(aside, folder.name))
        # Left to infer the requirements, MLflow takes five seconds a model.
        save_model(folder, __name__, str(saved), pip_requirements=[_requirement()])


@cache
def _requirement() -> str:
    """missfit from where this copy came: by its name alone, pip might find another's package."""
    installed = distribution("missfit")
    origin = json.loads(installed.read_text("direct_url.json") or "{}")
    if vcs := origin.get("vcs_info"):
        return f"missfit @ {vcs['vcs']}+{origin['url']}@{vcs['commit_id']}"
    return f"missfit @ {origin['url']}" if origin else f"missfit=={installed.version}"
