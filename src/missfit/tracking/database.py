"""Where runs go: the server that MLFLOW_TRACKING_URI names, or else SQLite in this folder."""

import os
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING
from urllib.parse import quote

from filelock import FileLock

if TYPE_CHECKING:
    from mlflow import MlflowClient

DATABASE = Path("mlflow.db")  # where `mlflow ui` looks
ARTIFACTS = Path("mlruns")
WORK = Path(".missfit")
ENVIRONMENT = {
    # Both of these call home.
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "MLFLOW_MODEL_CATALOG_URI": "",
    # MLflow would wait four minutes for a server that is down, and a run can be logged later.
    "MLFLOW_HTTP_REQUEST_MAX_RETRIES": "2",
    "MLFLOW_HTTP_REQUEST_TIMEOUT": "30",
    "MLFLOW_LOGGING_LEVEL": "WARNING",
    "MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR": "false",
    "MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT": "true",  # the URL may hold a password
    "MLFLOW_UV_AUTO_DETECT": "false",  # it would copy the project's files into each model
}


def set_environment() -> None:
    """Call before importing MLflow. A user's own values stay."""
    for name, value in ENVIRONMENT.items():
        os.environ.setdefault(name, value)


def named_uri() -> str | None:
    return os.environ.get("MLFLOW_TRACKING_URI") or None


def sqlite_uri(path: Path) -> str:
    return f"sqlite:///{quote(path.resolve().as_posix(), safe='/:')}"


def folder_lock() -> FileLock:
    """Processes that share a folder take turns, or both might create one database or one run."""
    WORK.mkdir(exist_ok=True)
    return FileLock(WORK / "mlflow.lock")


def prepare_tracking() -> None:
    """Pay for MLflow's import and a new database now. Any fault shows when a run is logged."""
    with suppress(Exception), folder_lock():
        open_client()


def open_client() -> "MlflowClient":
    """Connect, creating the local database if need be. The caller holds `folder_lock`."""
    set_environment()
    from mlflow import MlflowClient

    if not named_uri() and not DATABASE.exists():
        # Built aside: a database whose migrations were interrupted can never be opened again.
        with TemporaryDirectory(dir=WORK, ignore_cleanup_errors=True) as folder:
            fresh = Path(folder, DATABASE.name)
            MlflowClient(sqlite_uri(fresh)).search_experiments()
            fresh.replace(DATABASE)
    return MlflowClient(named_uri() or sqlite_uri(DATABASE))


def open_experiment(client: "MlflowClient", name: str) -> str:
    """The id of an experiment that runs can be added to, whatever happened to the last one."""
    from mlflow.exceptions import MlflowException

    here = None if named_uri() else ARTIFACTS.resolve().as_uri()
    experiment = client.get_experiment_by_name(name)
    if experiment is not None:
        if experiment.lifecycle_stage == "deleted":
            client.restore_experiment(experiment.experiment_id)
        if here is None or experiment.tags.get("missfit.artifacts", here) == here:
            return experiment.experiment_id
        # The project has moved, and MLflow can't change its runs' absolute paths to artifacts.
        retired = f"{name} (before move {experiment.experiment_id})"
        client.rename_experiment(experiment.experiment_id, retired)
    try:
        return client.create_experiment(name, here, {"missfit.artifacts": here} if here else None)
    except MlflowException:  # another machine may have been quicker
        if (experiment := client.get_experiment_by_name(name)) is None:
            raise
        return experiment.experiment_id
