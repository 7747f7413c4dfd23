"""Logging finished runs, each exactly once, without letting a tracking fault cost any work."""

import json
import os
import re
import shutil
import sys
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

from missfit.errors import MissfitError
from missfit.tracking.database import (
    folder_id,
    folder_lock,
    open_client,
    open_experiment,
    without_credentials,
)
from missfit.tracking.pyfunc import wrap_as_pyfunc
from missfit.tracking.runs import EXPERIMENT, MODEL, Dataset, Run, fit_run, report_run

if TYPE_CHECKING:
    from mlflow import MlflowClient
    from mlflow.entities import DatasetInput

KEY_TAG = "missfit_key"
FOLDER_TAG = "missfit_folder"
# MLflow's limits on a name and on a parameter's value.
LONGEST_NAME = 250
LONGEST_VALUE = 6000


class Tracker:
    """Logs to one experiment. At a fault it warns and logs no more, or raises if `strict`."""

    def __init__(self, experiment: str, *, strict: bool = False) -> None:
        self.experiment, self.strict = experiment, strict
        self.failed = False
        self.n_added = 0

    def log(self, run: Run) -> str | None:
        """Return the id of the MLflow run with `run`'s key, adding it if it is new."""
        if self.failed:
            return None
        try:
            with folder_lock():
                return self._log(run)
        except Exception as error:  # from MLflow, SQLAlchemy, requests or the disk
            message = f"Could not log to MLflow: {without_credentials(str(error)):.600}"
            if self.strict:
                raise MissfitError(message) from None
            self.failed = True
            print(
                f"\n{message}\nNo result is lost; `missfit log` adds a study's runs later.",
                file=sys.stderr,
            )
            return None

    @cached_property
    def _connection(self) -> tuple["MlflowClient", str, str]:
        client = open_client()
        experiment, folder = open_experiment(client, self.experiment), folder_id()
        # A run is RUNNING only while it is being logged, under its folder's lock. We hold that
        # lock, so this folder's were cut off. Of other folders' runs we can't tell.
        cut_off = f"attributes.status = 'RUNNING' and tags.{FOLDER_TAG} = '{folder}'"
        for run in client.search_runs([experiment], cut_off):
            client.set_terminated(run.info.run_id, "KILLED")
        return client, experiment, folder

    def _log(self, run: Run) -> str:
        client, experiment, folder = self._connection
        from mlflow.entities import LoggedModelOutput, Metric, Param

        found = client.search_runs([experiment], f"tags.{KEY_TAG} = '{run.key}'")
        for earlier in found:
            if earlier.info.status == "FINISHED":
                return earlier.info.run_id
            if earlier.data.tags.get(FOLDER_TAG) == folder:
                client.delete_run(earlier.info.run_id)
        started, finished = round(1000 * run.started), round(1000 * run.finished)
        tags = {_name(key): _value(value) for key, value in run.tags.items()}
        tags |= {KEY_TAG: run.key, FOLDER_TAG: folder}
        with TemporaryDirectory(prefix="missfit-") as name:
            run.write_artifacts(Path(name))
            if Path(name, MODEL).is_dir():
                wrap_as_pyfunc(Path(name, MODEL))
            run_id = client.create_run(
                experiment, started, tags, run.name[:LONGEST_NAME]
            ).info.run_id
            params = {_name(key): _value(value) for key, value in run.params.items()}
            owner: dict[str, Any] = {}
            if run.dataset:
                client.log_inputs(run_id, [_as_input(run.dataset)])
            if run.lists_model:
                # MLflow finds it under runs:/RUN_ID/model too, so the run needs no copy.
                model_id = client.create_logged_model(
                    experiment, MODEL, run_id, tags, params
                ).model_id
                client.log_model_artifacts(model_id, str(Path(name, MODEL)))
                shutil.rmtree(Path(name, MODEL))
                client.log_outputs(run_id, [LoggedModelOutput(model_id, 0)])
                client.finalize_logged_model(model_id, "READY")
                owner = {"model_id": model_id}
            client.log_batch(
                run_id,
                [
                    Metric(_name(key), float(value), finished, 0, **owner)
                    for key, value in run.metrics.items()
                ],
                [Param(*pair) for pair in params.items()],
                synchronous=True,
            )
            client.log_artifacts(run_id, name)
        client.set_terminated(run_id, "FINISHED", finished)
        self.n_added += 1
        return run_id


def _as_input(dataset: Dataset) -> "DatasetInput":
    from mlflow import entities

    described = entities.Dataset(
        name=dataset.path.name,
        digest=dataset.digest,
        source_type="local",
        source=json.dumps({"uri": str(dataset.path)}),
        profile=json.dumps({"num_rows": dataset.n_rows, "num_columns": dataset.n_columns}),
    )
    return entities.DatasetInput(described, [entities.InputTag("mlflow.data.context", "training")])


def experiment_name(given: str | None) -> str:
    name = (os.environ.get("MLFLOW_EXPERIMENT_NAME") or EXPERIMENT) if given is None else given
    if not name.strip() or len(name) > LONGEST_NAME:
        raise MissfitError(f"An experiment's name needs 1 to {LONGEST_NAME} characters.")
    return name


def log_model(estimator: Any, experiment: str | None = None) -> str:
    """Log a fitted `AutoClassifier` or `AutoRegressor` to MLflow, as `missfit fit` does.

    Parameters
    ----------
    estimator : AutoClassifier or AutoRegressor
    experiment : str, optional
        By default MLFLOW_EXPERIMENT_NAME, or else "missfit".

    Returns
    -------
    str
        The model's URI, for `mlflow models serve`.
    """
    if not hasattr(estimator, "model_"):
        raise MissfitError("log_model needs a fitted AutoClassifier or AutoRegressor.")
    run = fit_run(estimator.model_, None, estimator.model_.findings.parameters, {}, (), None)
    return f"runs:/{Tracker(experiment_name(experiment), strict=True).log(run)}/{MODEL}"


def log_report(folder: Path, params: Mapping[str, Any], experiment: str = EXPERIMENT) -> str | None:
    """Log a report, unless one with the same tables is there. Returns None if MLflow failed."""
    return Tracker(experiment).log(report_run(Path(folder), params))


def _name(key: str) -> str:
    return re.sub(r"[^\w./ -]", "_", key)[:LONGEST_NAME]


def _value(value: object) -> str:
    return without_credentials(str(value))[:LONGEST_VALUE]
