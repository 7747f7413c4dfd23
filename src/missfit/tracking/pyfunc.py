"""A saved model folder as an MLflow pyfunc model. MLflow imports this module to load one."""

import csv
import io
import os
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from missfit.errors import MissfitError
from missfit.tracking.requirements import pip_requirements, write_wheel

if TYPE_CHECKING:
    from mlflow.models import ModelSignature

    from missfit.model.model import Model
    from missfit.tables import Schema

# What a request's `params` may hold. MLflow wants a default of each one's type, so 0 means none.
PARAMETERS: dict[str, Any] = {"absent": [], "interval": 0.0, "reasons": 0, "threshold": 0.0}


@dataclass(frozen=True)
class ServedModel:
    model: "Model"

    def predict(self, model_input: Any, params: dict[str, Any] | None = None) -> pd.DataFrame:
        """Take raw rows, gaps and all; return what `missfit predict` writes, and any warning."""
        from mlflow.exceptions import MlflowException

        from missfit.model.answers import Extras, prediction_table

        model, asked = self.model, PARAMETERS | (params or {})

        try:
            if isinstance(model_input, pd.DataFrame):
                model_input = _unnested(model_input)
                self._refuse_lost_levels(model_input)
            if asked["threshold"]:
                model = model.with_threshold(asked["threshold"])
            absent = model.absent_inputs(list(asked["absent"]))
            extras = Extras(asked["interval"] or None, asked["reasons"], warnings=True)
            extras.check(model)
            X = model.encode(model_input, absent)
            return prediction_table(model, model_input, X, absent, extras)
        except MissfitError as error:  # the server hides the message of any other kind of error
            raise MlflowException.invalid_parameter_value(str(error)) from error

    @cached_property
    def _levels_lost_in_csv(self) -> dict[str, list[str]]:
        """By column, the levels such as NA and None that the server's CSV reader takes for gaps."""
        return {
            label: list(levels[_read_as_csv(levels).isna()])
            for label, _, levels in _text_levels(self.model.schema)
        }

    def _refuse_lost_levels(self, rows: pd.DataFrame) -> None:
        """The CSV reader leaves a float NaN among objects, which a JSON null never becomes."""
        for label, lost in self._levels_lost_in_csv.items():
            is_text = lost and label in rows and rows[label].dtype == object
            if is_text and any(cell != cell for cell in rows[label] if isinstance(cell, float)):
                raise MissfitError(
                    f"Column {label!r} has the level {lost[0]!r}, which a CSV request can't tell "
                    "from a missing value. Send the rows as JSON, with null for a missing value "
                    "(None in Python)."
                )


def _load_pyfunc(data_path: str) -> ServedModel:
    from missfit.model.model import Model

    trusted = os.environ.get("MISSFIT_TRUSTED", "").replace(",", " ").split()
    return ServedModel(Model.load(data_path, trusted))


def wrap_as_pyfunc(folder: Path) -> None:
    """Turn a saved model's folder into a pyfunc model that holds it as `data/model`."""
    from mlflow.pyfunc import save_model

    from missfit.model.model import Model

    model = Model.load(folder, trusted=None)  # it may be a stranger's, so nothing in it is run
    signature = _signature(model)
    with TemporaryDirectory(dir=folder.parent) as aside, warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*An input example was not provided")
        saved = folder.rename(Path(aside, folder.name))
        # Left to infer the requirements, MLflow takes five seconds a model.
        required = pip_requirements(model.packages)
        save_model(folder, __name__, str(saved), pip_requirements=required, signature=signature)
    write_wheel(folder)


def _signature(model: "Model") -> "ModelSignature":
    """The required columns and the reply's, from the model alone: an example would be a row.

    An input may be of any type, since MLflow would refuse whole numbers for a `double`, and text
    such as "<5". It is a `string` only where the CSV reader would otherwise change a level.
    """
    from mlflow.models import ModelSignature
    from mlflow.types.schema import AnyType, ColSpec, ParamSchema, ParamSpec, Schema

    as_text = set()
    for label, schema, levels in _text_levels(model.schema):
        texts = _read_as_csv(levels)
        numbers = pd.to_numeric(texts, errors="coerce").astype(float)
        guessed = texts.mask(numbers.notna(), numbers)
        if (schema.encode(levels.to_frame(label)) != schema.encode(guessed.to_frame(label))).any():
            as_text.add(label)
    labels = list(map(str, model.required_features))
    inputs = [ColSpec("string" if label in as_text else AnyType(), label) for label in labels]
    types = {"b": "boolean", "i": "long", "f": "double"}
    reply = model.frame_of(np.zeros((1, model.n_outputs))).assign(warning="")
    outputs = [
        ColSpec(types.get(cells.dtype.kind, "string"), name) for name, cells in reply.items()
    ]
    parameters = [
        ParamSpec(name, types.get(np.array(default).dtype.kind, ""), default)
        for name, default in PARAMETERS.items()
        if name != "absent"
    ]
    parameters.append(ParamSpec("absent", "string", [], (-1,)))
    return ModelSignature(Schema([*inputs]), Schema([*outputs]), ParamSchema(parameters))


def _text_levels(schema: "Schema") -> Iterator[tuple[str, "Schema", pd.Series]]:
    """For each category with levels that are text: its name, a schema of it alone, and those."""
    for index, column in enumerate(schema.columns):
        if levels := [level for level in column.levels if isinstance(level, str)]:
            yield str(column.label), schema.subset([index]), pd.Series(levels, dtype=object)


def _read_as_csv(texts: pd.Series) -> pd.Series:
    """What MLflow's server makes of these cells in a `string` column."""
    file = io.StringIO(texts.to_csv(index=False, quoting=csv.QUOTE_ALL))
    return pd.read_csv(file, dtype=object).iloc[:, 0]


def _unnested(rows: pd.DataFrame) -> pd.DataFrame:
    """MLflow takes `inputs` whose columns are all lists of text for one row of lists."""
    if len(rows) == 1 and all(isinstance(cell, list) for cell in rows.iloc[0]):
        if len(set(map(len, rows.iloc[0]))) > 1:
            raise MissfitError("The columns are not all of one length.")
        return pd.DataFrame(rows.iloc[0].to_dict())
    return rows
