"""Logging finished runs, each exactly once, without letting a tracking fault cost any work."""

import json
import os
import re
import shutil
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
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
    running_lock,
    without_credentials,
)
from missfit.tracking.pyfunc import wrap_as_pyfunc
from missfit.tracking.runs import EXPERIMENT, MODEL, Dataset, Run, fit_run, report_run

if TYPE_CHECKING:
    from mlflow import MlflowClient
    from mlflow.entities import DatasetInput
    from mlflow.entities import Run as StoredRun

KEY_TAG = "missfit_key"
FOLDER_TAG = "missfit_folder"
PARENT_TAG = "mlflow.parentRunId"
# MLflow's limits on a name and on a parameter's value.
LONGEST_NAME = 250
LONGEST_VALUE = 6000


class Tracker:
    """Logs to one experiment. At a fault it warns and logs no more, or raises if `strict`."""

    def __init__(self, experiment: str, *, strict: bool = False) -> None:
        self.experiment, self.strict = experiment, strict
        self.failed = False
        self.n_added = 0
        self._parents: dict[str, str] = {}

    def log(self, run: Run) -> str | None:
        """Return the id of the MLflow run with `run`'s key, adding it if it is new."""
        return self._guarded(lambda: self._log(run))

    @contextmanager
    def running(self, parent: Run) -> Iterator[None]:
        """Show a study's run as RUNNING. After the block, `log` completes it with its results."""
        from filelock import Timeout

        lock = running_lock(parent.key)
        with suppress(Timeout, OSError):  # the same study may be running twice
            lock.acquire()
        try:
            self._guarded(lambda: self._set_status(parent, "RUNNING"))
            yield
        except BaseException as error:
            status = "FAILED" if isinstance(error, Exception) else "KILLED"
            self._guarded(lambda: self._set_status(parent, status))
            raise
        finally:
            lock.release()

    def _guarded(self, action: Callable[[], str]) -> str | None:
        if self.failed:
            return None
        try:
            with folder_lock():
                return action()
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
        from filelock import Timeout

        client = open_client()
        experiment, folder = open_experiment(client, self.experiment), folder_id()
        # A run is RUNNING only under its folder's lock, which we hold, or under a study's own. So
        # this folder's others were cut off. Of other folders' runs we can't tell.
        cut_off = f"attributes.status = 'RUNNING' and tags.{FOLDER_TAG} = '{folder}'"
        for run in client.search_runs([experiment], cut_off):
            with suppress(Timeout), running_lock(run.data.tags[KEY_TAG]):
                client.set_terminated(run.info.run_id, "KILLED")
        return client, experiment, folder

    def _find(self, run: Run) -> list["StoredRun"]:
        client, experiment, _ = self._connection
        return client.search_runs([experiment], f"tags.{KEY_TAG} = '{run.key}'")

    def _tags(self, run: Run) -> dict[str, str]:
        tags = _texts(run.tags) | {KEY_TAG: run.key, FOLDER_TAG: self._connection[2]}
        if run.parent:
            tags |= {PARENT_TAG: self._parent_id(run.parent), member_tag(run.parent.key): "yes"}
        return tags

    def _create(self, run: Run) -> str:
        client, experiment, _ = self._connection
        started = round(1000 * run.started)
        created = client.create_run(experiment, started, self._tags(run), run.name[:LONGEST_NAME])
        self.n_added += 1
        return created.info.run_id

    def _parent_id(self, parent: Run) -> str:
        """A study that is resumed goes on in its run, which its children point to."""
        if parent.key not in self._parents:
            found = self._find(parent)
            self._parents[parent.key] = found[-1].info.run_id if found else self._create(parent)
        return self._parents[parent.key]

    def _set_status(self, parent: Run, status: str) -> str:
        run_id = self._parent_id(parent)
        self._connection[0].update_run(run_id, status)
        return run_id

    def _log(self, run: Run) -> str:
        client, _, folder = self._connection
        run_id = None
        for earlier in self._find(run):
            if earlier.info.status == "FINISHED":
                self._join(earlier, run)
                return earlier.info.run_id
            if run.has_children:
                run_id = earlier.info.run_id
            elif earlier.data.tags.get(FOLDER_TAG) == folder:
                self._discard(earlier.info.run_id)
        with TemporaryDirectory(prefix="missfit-") as name:
            run.write_artifacts(Path(name))
            if Path(name, MODEL).is_dir():
                wrap_as_pyfunc(Path(name, MODEL))
            run_id = run_id or self._create(run)
            self._fill(run_id, run, Path(name))
        client.set_terminated(run_id, "FINISHED", round(1000 * run.finished))
        return run_id

    def _join(self, earlier: "StoredRun", run: Run) -> None:
        """A run has one parent. It is tagged for each other study that uses its result."""
        client, tags = self._connection[0], earlier.data.tags
        if run.parent and member_tag(run.parent.key) not in tags:
            if PARENT_TAG not in tags:
                client.update_run(earlier.info.run_id, name=run.name[:LONGEST_NAME])
                client.set_tag(earlier.info.run_id, PARENT_TAG, self._parent_id(run.parent))
            client.set_tag(earlier.info.run_id, member_tag(run.parent.key), "yes")

    def _discard(self, run_id: str) -> None:
        client, experiment, _ = self._connection
        for model in client.search_logged_models([experiment], f"source_run_id = '{run_id}'"):
            client.delete_logged_model(model.model_id)
        client.delete_run(run_id)

    def _fill(self, run_id: str, run: Run, artifacts: Path) -> None:
        from mlflow.entities import LoggedModelOutput, Metric, Param

        client, experiment, _ = self._connection
        params, finished = _texts(run.params), round(1000 * run.finished)
        owner: dict[str, Any] = {}
        if run.dataset:
            client.log_inputs(run_id, [_as_input(run.dataset)])
        if (model := artifacts / MODEL).is_dir():
            # MLflow finds it under runs:/RUN_ID/model too, so the run needs no copy.
            tags = _texts(run.tags)
            model_id = client.create_logged_model(experiment, MODEL, run_id, tags, params).model_id
            client.log_model_artifacts(model_id, str(model))
            shutil.rmtree(model)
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
        client.log_artifacts(run_id, str(artifacts))


def member_tag(key: str) -> str:
    """The tag of every run that the study with this key used, whichever study computed it."""
    return f"in_study_{key[:8]}"


def _as_input(dataset: Dataset) -> "DatasetInput":
    from mlflow import entities

    profile = dataset.shape and dict(zip(("num_rows", "num_columns"), dataset.shape, strict=True))
    described = entities.Dataset(
        name=dataset.name,
        digest=dataset.digest,
        source_type=dataset.source_type,
        source=json.dumps(dataset.source),
        profile=json.dumps(profile) if profile else None,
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


def _texts(values: Mapping[str, Any]) -> dict[str, str]:
    return {
        _name(key): without_credentials(str(value))[:LONGEST_VALUE] for key, value in values.items()
    }
