"""Where runs go: the server that MLFLOW_TRACKING_URI names, or else SQLite in this folder."""

import hashlib
import os
import platform
import re
import socket
import sys
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING
from uuid import uuid4

from missfit.atomic import write_atomically
from missfit.errors import MissfitError

if TYPE_CHECKING:
    from filelock import BaseFileLock
    from mlflow import MlflowClient


def _home() -> Path:
    """The current folder, or its original while DVC runs an experiment in a temporary copy."""
    if root := os.environ.get("DVC_ROOT"):
        here, copies = Path.cwd(), Path(root, ".dvc").resolve()
        for folder in (here, *here.parents):
            if folder.is_relative_to(copies) and (folder / ".dvc").is_dir():
                return root / here.relative_to(folder)
    return Path()


HOME = _home()
DATABASE = HOME / "mlflow.db"  # where `mlflow ui` looks
ARTIFACTS = HOME / "mlruns"
WORK = HOME / ".missfit"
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


def without_credentials(text: str) -> str:
    """
    >>> without_credentials("no answer from https://ann:se/cret@example.org/api")
    'no answer from https://example.org/api'
    """
    return re.sub(r"(?<=://)\S*@", "", text)


def sqlite_uri(path: Path) -> str:
    """Written by SQLAlchemy itself, whose versions differ on whether a path is percent-encoded."""
    from sqlalchemy import URL, make_url

    file = path.resolve().as_posix()
    uri = URL.create("sqlite", database=file).render_as_string()
    if make_url(uri).database != file:
        raise MissfitError(f"SQLAlchemy needs version 2.1 to open a path such as {file}.")
    return uri


def folder_lock() -> "BaseFileLock":
    """Processes that share a folder take turns, or both might create one database or one run."""
    from filelock import FileLock  # a served model imports this module, and has no filelock

    WORK.mkdir(parents=True, exist_ok=True)
    return FileLock(WORK / "mlflow.lock")


def running_lock(key: str) -> "BaseFileLock":
    """Held by a study that is running, and freed by the system however that ends."""
    from filelock import FileLock

    return FileLock(WORK / "running" / f"{key}.lock", blocking=False)


def folder_id() -> str:
    """Names the processes that share `folder_lock`, which the caller holds."""
    # Machines may have one name and the same paths, and a copied folder has the same token.
    token = WORK / "token"
    if not token.exists():
        write_atomically(token, uuid4().bytes)
    place = f"{platform.node()} {WORK.resolve()}"
    return hashlib.sha256(token.read_bytes() + os.fsencode(place)).hexdigest()[:32]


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
            # Copied, since MLflow keeps it open and Windows renames no open file.
            write_atomically(DATABASE, fresh.read_bytes())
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
    # Without a kind, MLflow's UI opens an experiment on its pages for language models.
    tags = {"mlflow.experimentKind": "custom_model_development"}
    try:
        return client.create_experiment(
            name, here, tags | ({"missfit.artifacts": here} if here else {})
        )
    except MlflowException:  # another machine may have been quicker
        if (experiment := client.get_experiment_by_name(name)) is None:
            raise
        return experiment.experiment_id


def serve_ui(port: int) -> None:
    """Become the MLflow server, so that Ctrl-C and signals reach it directly."""
    uri = named_uri()
    if uri and uri.startswith("http"):
        raise MissfitError(f"Runs go to {without_credentials(uri)}, which has its own UI.")
    if not uri and not DATABASE.exists():
        raise MissfitError(f"There is no {DATABASE} here. Run a study first, or `missfit log`.")
    try:
        socket.create_server(("127.0.0.1", port)).close()
    except OSError as error:
        cause = os.strerror(error.errno or 0)
        raise MissfitError(f"Port {port}: {cause}. Choose another with --port.") from None
    page = f"http://127.0.0.1:{port}/#/{_latest_runs_page()}?workflowType=machine_learning"
    os.environ["MLFLOW_SERVER_ENABLE_JOB_EXECUTION"] = "false"  # a dozen processes, unused here
    # Not an argument, where other users of the machine could read a password.
    os.environ["MLFLOW_BACKEND_STORE_URI"] = uri or sqlite_uri(DATABASE)
    print(f"The runs will be at {page}")
    print("The + beside a study unfolds its cells. Ctrl-C stops the server.", flush=True)
    options = ["--host", "127.0.0.1", "--port", str(port), "--workers", "1"]
    options += ["--uvicorn-opts", "--no-access-log"]  # or the link would scroll out of sight
    os.execv(sys.executable, [sys.executable, "-m", "mlflow", "server", *options])


def _latest_runs_page() -> str:
    """The UI's table of runs, for the experiment that has the latest one."""
    try:
        with folder_lock():
            client = open_client()
        experiments = [each.experiment_id for each in client.search_experiments()]
        latest = client.search_runs(experiments, max_results=1)
    except Exception as error:  # from MLflow or SQLAlchemy
        cause = without_credentials(str(error))
        raise MissfitError(f"Could not open MLflow's database: {cause:.600}") from None
    return f"experiments/{latest[0].info.experiment_id}/runs" if latest else "experiments"
