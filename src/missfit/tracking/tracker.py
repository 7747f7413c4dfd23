"""Logging finished runs, each exactly once, without letting a tracking fault cost any work."""

import re
import sys
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

from missfit.errors import MissfitError
from missfit.tracking.database import folder_lock, open_client, open_experiment
from missfit.tracking.pyfunc import wrap_as_pyfunc
from missfit.tracking.runs import MODEL, Run

if TYPE_CHECKING:
    from mlflow import MlflowClient

KEY_TAG = "missfit_key"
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
    def _connection(self) -> tuple["MlflowClient", str]:
        client = open_client()
        experiment = open_experiment(client, self.experiment)
        # A run is RUNNING only while it is being logged, so these were cut off.
        cut_off = f"attributes.status = 'RUNNING' and tags.{KEY_TAG} != ''"
        for run in client.search_runs([experiment], cut_off):
            client.set_terminated(run.info.run_id, "KILLED")
        return client, experiment

    def _log(self, run: Run) -> str:
        client, experiment = self._connection
        from mlflow.entities import Metric, Param

        found = client.search_runs([experiment], f"tags.{KEY_TAG} = '{run.key}'")
        for earlier in found:
            if earlier.info.status == "FINISHED":
                return earlier.info.run_id
            client.delete_run(earlier.info.run_id)
        started, finished = round(1000 * run.started), round(1000 * run.finished)
        tags = {_name(key): _value(value) for key, value in run.tags.items()} | {KEY_TAG: run.key}
        with TemporaryDirectory(prefix="missfit-") as name:
            run.write_artifacts(Path(name))
            if Path(name, MODEL).is_dir():
                wrap_as_pyfunc(Path(name, MODEL))
            run_id = client.create_run(
                experiment, started, tags, run.name[:LONGEST_NAME]
            ).info.run_id
            client.log_batch(
                run_id,
                [
                    Metric(_name(key), float(value), finished, 0)
                    for key, value in run.metrics.items()
                ],
                [Param(_name(key), _value(value)) for key, value in run.params.items()],
                synchronous=True,
            )
            client.log_artifacts(run_id, name)
        client.set_terminated(run_id, "FINISHED", finished)
        self.n_added += 1
        return run_id


def without_credentials(text: str) -> str:
    """
    >>> without_credentials("no answer from https://ann:se/cret@example.org/api")
    'no answer from https://example.org/api'
    """
    return re.sub(r"(?<=://)\S*@", "", text)


def _name(key: str) -> str:
    return re.sub(r"[^\w./ -]", "_", key)[:LONGEST_NAME]


def _value(value: object) -> str:
    return without_credentials(str(value))[:LONGEST_VALUE]
