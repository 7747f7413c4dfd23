"""A saved model folder as an MLflow pyfunc model. MLflow imports this module to load one."""

import csv
import io
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

import pandas as pd

from missfit.errors import MissfitError
from missfit.tracking.requirements import pip_requirements, write_wheel

if TYPE_CHECKING:
    from mlflow.models import ModelSignature

    from missfit.model.model import Model
    from missfit.tables import Schema


@dataclass(frozen=True)
class ServedModel:
    model: "Model"

    def predict(self, model_input: Any, params: dict[str, Any] | None = None) -> pd.DataFrame:
        """Take raw rows, gaps and all; return what `missfit predict` writes, and any warning."""
        from mlflow.exceptions import MlflowException

        try:
            if isinstance(model_input, pd.DataFrame):
                model_input = _unnested(model_input)
                self._refuse_lost_levels(model_input)
            return self.model.predict_frame(model_input, flagged=True)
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

    return ServedModel(Model.load(data_path))


def wrap_as_pyfunc(folder: Path) -> None:
    """Turn a saved model's folder into a pyfunc model that holds it as `data/model`."""
    from mlflow.pyfunc import save_model

    signature = _signature(_load_pyfunc(str(folder)))
    with TemporaryDirectory(dir=folder.parent) as aside, warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*An input example was not provided")
        saved = folder.rename(Path(aside, folder.name))
        # Left to infer the requirements, MLflow takes five seconds a model.
        required = pip_requirements()
        save_model(folder, __name__, str(saved), pip_requirements=required, signature=signature)
    write_wheel(folder)


def _signature(served: ServedModel) -> "ModelSignature":
    """The required columns and the reply's, from the model alone: an example would be a row.

    An input may be of any type, since MLflow would refuse whole numbers for a `double`, and text
    such as "<5". It is a `string` only where the CSV reader would otherwise change a level.
    """
    from mlflow.models import ModelSignature
    from mlflow.types.schema import AnyType, ColSpec, Schema

    as_text = set()
    for label, schema, levels in _text_levels(served.model.schema):
        texts = _read_as_csv(levels)
        numbers = pd.to_numeric(texts, errors="coerce").astype(float)
        guessed = texts.mask(numbers.notna(), numbers)
        if (schema.encode(levels.to_frame(label)) != schema.encode(guessed.to_frame(label))).any():
            as_text.add(label)
    labels = list(map(str, served.model.required_features))
    inputs = [ColSpec("string" if label in as_text else AnyType(), label) for label in labels]
    types = {"b": "boolean", "i": "long", "f": "double"}
    reply = served.predict(pd.DataFrame([dict.fromkeys(labels)]))
    outputs = [
        ColSpec(types.get(cells.dtype.kind, "string"), name) for name, cells in reply.items()
    ]
    return ModelSignature(Schema([*inputs]), Schema([*outputs]))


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
