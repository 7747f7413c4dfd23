import shutil
import socket
import sys
import time
from contextlib import chdir, suppress
from pathlib import Path
from types import SimpleNamespace

import pytest

from missfit.cli import main
from missfit.tracking.database import DATABASE, open_client, prepare_tracking

TINY = {
    "params.yaml": "study: tiny\nseed: 42\nexclude: []\ndata: {folder: null}\nn_jobs: 1\n",
    "conf/search/tiny.yaml": """
plan:
  folds: 2
  repeats: 1
  early_dropping: false
  selectors: [{name: lasso}]
  learners: [{name: ridge, penalty: 1}]
""",
    "conf/study/tiny.yaml": """
search: tiny
imputers: [mean_mode, soft_impute]
designs:
  own_gaps: {datasets: [clinic_small], missingness: [none]}
  simulated: {datasets: [iris_binary], missingness: [mar], percentages: [25]}
  whole: {datasets: [iris_binary], missingness: [none], imputers: [mean_mode]}
""",
}


def write_files(files):
    for name, text in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text, "utf-8")


@pytest.fixture
def write():
    return write_files


@pytest.fixture(scope="session")
def empty_database(tmp_path_factory):
    """MLflow takes seconds to create a database, so the tests copy one."""
    with chdir(tmp_path_factory.mktemp("database")), pytest.MonkeyPatch.context() as patch:
        patch.delenv("MLFLOW_TRACKING_URI", raising=False)
        prepare_tracking()
        return DATABASE.resolve()


@pytest.fixture
def project(tmp_path, monkeypatch, empty_database):
    """The current folder, holding a tiny study that has not run."""
    folder = tmp_path / "a study 100%"
    folder.mkdir()
    monkeypatch.chdir(folder)
    monkeypatch.delenv("MLFLOW_TRACKING_URI", raising=False)
    monkeypatch.setattr(sys, "path", list(sys.path))
    # A report takes seconds to draw. test_sweeps.py has the sweep that keeps its own.
    monkeypatch.setattr("missfit.study.run.sweep.write_report", lambda *arguments: None)
    write_files(TINY)
    shutil.copy(empty_database, DATABASE)
    yield folder
    for name in [name for name in sys.modules if name.partition(".")[0] == "conf"]:
        del sys.modules[name]


@pytest.fixture
def missfit(capsys):
    """Runs a command line in this process, and checks its exit code."""

    def run(line, *more, code=0):
        capsys.readouterr()
        with pytest.raises(SystemExit) as stopped:
            main([*line.split(), *map(str, more)])
        out, err = capsys.readouterr()
        assert stopped.value.code == code, err
        return SimpleNamespace(out=out, err=err)

    return run


@pytest.fixture
def runs():
    """Lists the current folder's runs by name: those of one kind, or all but parents."""

    def find(kind=None):
        client = open_client()
        experiment = client.get_experiment_by_name("missfit")
        found = client.search_runs([experiment.experiment_id]) if experiment else []
        if kind:
            found = [run for run in found if run.data.tags.get("kind") == kind]
        else:
            found = [run for run in found if run.data.tags.get("kind") not in ("study", "sweep")]
        return sorted(found, key=lambda run: run.info.run_name)

    return find


@pytest.fixture
def free_port():
    with socket.socket() as listener:
        listener.bind(("127.0.0.1", 0))
        return listener.getsockname()[1]


@pytest.fixture
def until():
    """Waits for a function to return something true, and returns that."""

    def wait(condition, seconds=180):
        deadline = time.monotonic() + seconds
        while time.monotonic() < deadline:
            with suppress(OSError):
                if found := condition():
                    return found
            time.sleep(0.1)
        pytest.fail(f"Gave up after {seconds} s.")

    return wait
