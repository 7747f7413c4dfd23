"""`missfit ui`: MLflow's own UI, lean and on loopback."""

import os
import sys

from missfit.errors import MissfitError
from missfit.tracking.database import DATABASE, named_uri, set_environment, sqlite_uri
from missfit.tracking.tracker import without_credentials


def serve_ui(port: int) -> None:
    """Become the MLflow server, so that Ctrl-C and signals reach it directly."""
    uri = named_uri()
    if uri and uri.startswith("http"):
        raise MissfitError(f"Runs go to {without_credentials(uri)}, which has its own UI.")
    if not uri and not DATABASE.exists():
        raise MissfitError(f"There is no {DATABASE} here. Run a study first, or `missfit log`.")
    set_environment()
    os.environ["MLFLOW_SERVER_ENABLE_JOB_EXECUTION"] = "false"  # a dozen processes, unused here
    # Not an argument, where other users of the machine could read a password.
    os.environ["MLFLOW_BACKEND_STORE_URI"] = uri or sqlite_uri(DATABASE)
    page = f"http://127.0.0.1:{port}/#/experiments?workflowType=machine_learning"
    print(f"The runs will be at {page}\nCtrl-C stops the server.", flush=True)
    options = ["--host", "127.0.0.1", "--port", str(port), "--workers", "1"]
    os.execv(sys.executable, [sys.executable, "-m", "mlflow", "server", *options])
