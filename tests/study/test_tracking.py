import hashlib
import os
import shutil
import signal
import socket
import sqlite3
import subprocess
import sys
from contextlib import chdir, closing
from pathlib import Path
from urllib.request import urlopen

import psutil
import pytest

from missfit import AutoClassifier
from missfit.model.model import Model
from missfit.study.generated import clinic
from missfit.study.run.results import read_result
from missfit.tracking import Dataset, fit_run, log_model
from missfit.tracking.database import (
    DATABASE,
    ENVIRONMENT,
    open_client,
    set_environment,
    sqlite_uri,
)
from missfit.tracking.runs import Run
from missfit.tracking.tracker import Tracker
from tests.generated import predicted

pytestmark = pytest.mark.usefixtures("project")
CELL = "run dataset=clinic_small search=tiny"
EIGHT_AT_ONCE = """
import multiprocessing, sys
import mlflow.store.tracking.sqlalchemy_store  # once, not eight times
from missfit.tracking.runs import Run
from missfit.tracking.tracker import Tracker

def log(number):
    for key in (f"own-{number}", "shared"):
        Tracker("missfit", strict=True).log(Run(key, key, lambda folder: None))

with multiprocessing.get_context("fork").Pool(8) as pool:
    pool.map(log, range(8), chunksize=1)
"""


def plain_run(key="one", **fields):
    return Run(key, key, lambda folder: (folder / "note.txt").touch(), **fields)


def test_mlflow_is_told_not_to_call_home(monkeypatch):
    environment = {}
    monkeypatch.setattr(os, "environ", environment)
    set_environment()
    monkeypatch.undo()
    assert environment["MLFLOW_DISABLE_TELEMETRY"] == "true"
    assert environment["MLFLOW_MODEL_CATALOG_URI"] == ""
    set_environment()
    from mlflow import environment_variables

    source = Path(environment_variables.__file__).read_text("utf-8")
    assert [name for name in ENVIRONMENT if name not in source] == []


@pytest.mark.skipif(os.name != "posix", reason="needs fork")
def test_eight_processes_on_one_new_database_lose_no_run_and_repeat_none(runs):
    DATABASE.unlink()
    set_environment()
    subprocess.run([sys.executable, "-c", EIGHT_AT_ONCE], check=True)
    assert [run.info.run_name for run in runs()] == [*(f"own-{n}" for n in range(8)), "shared"]
    assert {run.info.status for run in runs()} == {"FINISHED"}


def test_a_run_that_was_cut_off_is_closed_and_then_replaced(runs, monkeypatch):
    def interrupt(*arguments):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):  # noqa: PT012
        patch.setattr(type(open_client()), "log_artifacts", interrupt)
        Tracker("missfit").log(plain_run("cut"))
    client = open_client()
    client.create_run(runs()[0].info.experiment_id, run_name="someone else's")
    Tracker("missfit").log(plain_run("next"))
    assert [run.info.status for run in runs()] == ["KILLED", "FINISHED", "RUNNING"]
    Tracker("missfit").log(plain_run("cut"))
    assert [run.info.status for run in runs()] == ["FINISHED", "FINISHED", "RUNNING"]


def test_a_study_is_running_for_as_long_as_its_process_is(runs):
    study = plain_run("study", has_children=True)
    tracker = Tracker("missfit", strict=True)
    with pytest.raises(KeyboardInterrupt), tracker.running(study):  # noqa: PT012
        Tracker("missfit").log(plain_run("cell", parent=study))
        assert [run.info.status for run in runs()] == ["FINISHED", "RUNNING"]
        raise KeyboardInterrupt
    cell, stopped = runs()
    assert stopped.info.status == "KILLED"
    open_client().update_run(stopped.info.run_id, "RUNNING")  # as a killed process leaves it
    Tracker("missfit").log(plain_run("cell"))
    assert runs()[1].info.status == "KILLED"
    tracker.log(study)
    assert (runs()[1].info.run_id, runs()[1].info.status) == (
        cell.data.tags["mlflow.parentRunId"],
        "FINISHED",
    )


def test_a_busy_port_gets_one_message(missfit):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        shown = missfit("ui --port", taken.getsockname()[1], code=2)
    assert (shown.out, shown.err.count("\n")) == ("", 1)
    assert "Choose another with --port" in shown.err


def test_a_run_that_another_machine_is_logging_is_left_alone(runs, monkeypatch, tmp_path):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", sqlite_uri(DATABASE))
    seen = []

    def log_from_elsewhere(*arguments):
        patch.setattr(type(open_client()), "log_artifacts", lambda *arguments: None)
        with chdir(tmp_path):
            Tracker("missfit", strict=True).log(plain_run("same"))
        seen.extend(sorted(run.info.status for run in runs()))

    with monkeypatch.context() as patch:
        patch.setattr(type(open_client()), "log_artifacts", log_from_elsewhere)
        Tracker("missfit", strict=True).log(plain_run("same"))
    assert seen == ["FINISHED", "RUNNING"]


def test_a_new_database_is_not_renamed_while_open_and_lies_in_the_project(project, monkeypatch):
    def as_on_windows(source, destination, replace=os.replace):
        if str(Path(source).resolve()) in {file.path for file in psutil.Process().open_files()}:
            raise PermissionError(f"{source} is being used")
        replace(source, destination)

    DATABASE.unlink()
    monkeypatch.setattr(os, "replace", as_on_windows)
    Tracker("missfit", strict=True).log(plain_run())
    with closing(sqlite3.connect(DATABASE)) as database:
        assert database.execute("SELECT name FROM runs").fetchall() == [("one",)]
    assert list(project.parent.iterdir()) == [project]  # whose name has a space and a %


def test_a_deleted_experiment_costs_no_run(missfit, runs):
    missfit(CELL)
    open_client().delete_experiment(runs()[0].info.experiment_id)
    missfit(f"{CELL} seed=1")
    assert len(runs()) == 2


def test_a_database_from_an_older_mlflow_costs_no_result(missfit, runs, monkeypatch):
    older = Path("older.db")
    older.write_bytes(DATABASE.read_bytes())
    with closing(sqlite3.connect(older)) as database, database:
        database.execute("UPDATE alembic_version SET version_num = '451aebb31d03'")
    with monkeypatch.context() as patch:
        patch.setenv("MLFLOW_TRACKING_URI", f"sqlite:///{older}")
        assert "mlflow db upgrade" in missfit(CELL).err
        assert "mlflow db upgrade" in missfit("log", code=2).err
    assert "Added 1 runs" in missfit("log").out


def test_any_name_or_value_is_logged_as_text(runs):
    hostile = "x' or '1'='1 <b>ü</b>"
    params = {f"p{n}": n for n in range(150)} | {"BI+MM, [a]": hostile, "long": "a" * 9000}
    Tracker("missfit", strict=True).log(plain_run(params=params, tags={"dataset": hostile}))
    (run,) = runs()
    assert len(run.data.params) == 152
    assert run.data.params["BI_MM_ _a_"] == run.data.tags["dataset"] == hostile


def test_a_fit_has_its_dataset_its_commit_and_a_model_to_register_but_no_row(
    runs, write, monkeypatch
):
    import mlflow.pyfunc

    read_result(Path(__file__).with_name("result_v1.zip")).extract(Path("kept"))
    write({"kept/model/patients.csv": "private", "report.html": "<p>"})
    git = "git -c user.name=test -c user.email=test@localhost"
    for line in ("init", "commit --allow-empty -m First", "rev-parse HEAD"):
        commit = subprocess.check_output(f"{git} {line}".split(), text=True).strip()
    folder, page = Path("kept/model"), Path("report.html")
    model, dataset = Model.load(folder), Dataset.of(folder / "patients.csv", 1, 1)
    fit = fit_run(model, folder, {"effort": "quick"}, {"test_auc": 0.9}, [page], dataset)
    run_id = Tracker("missfit", strict=True).log(fit)
    (run,) = runs()
    assert (run.info.run_id, run.data.params) == (run_id, {"effort": "quick"})
    assert run.data.metrics["estimate_auc"] == model.findings.estimate.value
    assert run.data.tags["mlflow.source.git.commit"] == commit
    (used,) = run.inputs.dataset_inputs
    assert used.dataset.digest == hashlib.md5(b"private").hexdigest()
    names = {file.name for file in Path("mlruns").rglob("*")}
    assert names >= {"report.html", "leaderboard.csv", "MLmodel"}
    assert "patients.csv" not in names

    (listed,) = open_client().search_logged_models([run.info.experiment_id])
    assert (listed.source_run_id, listed.status) == (run_id, "READY")
    assert "test_auc" in [metric.key for metric in listed.metrics]
    monkeypatch.setenv("MLFLOW_TRACKING_URI", sqlite_uri(DATABASE))
    assert mlflow.register_model(f"runs:/{run_id}/model", "risk").source == listed.model_uri
    rows, _ = clinic(30)
    for uri in (f"runs:/{run_id}/model", "models:/risk/1"):
        found = mlflow.pyfunc.load_model(uri).predict(rows)
        assert found.equals(predicted(model, rows, warnings=True))


@pytest.mark.skipif(os.name != "posix", reason="needs process groups")
def test_runs_reach_a_server_and_stopping_it_costs_no_result(
    missfit, runs, free_port, until, monkeypatch, caplog, tmp_path
):
    import mlflow.pyfunc

    served = tmp_path / "server"
    served.mkdir()
    DATABASE.rename(served / DATABASE)
    command = [sys.executable, "-c", "from missfit.cli import main; main()", "ui"]
    server = subprocess.Popen([*command, f"--port={free_port}"], cwd=served, start_new_session=True)
    try:
        until(lambda: urlopen(f"http://127.0.0.1:{free_port}/health").status == 200)
        family = psutil.Process(server.pid).children(recursive=True)
        sockets = [each for process in family for each in process.net_connections()]
        assert {each.laddr.ip for each in sockets if each.status == "LISTEN"} == {"127.0.0.1"}
        monkeypatch.setenv("MLFLOW_TRACKING_URI", f"http://ann:s3cret@127.0.0.1:{free_port}")
        monkeypatch.setenv("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "0")
        outputs = [missfit(f"{CELL} -m seed=2,3 n_jobs=1")]
        (sweep,), cells = runs("sweep"), runs("cell")
        assert [run.info.status for run in (sweep, *cells)] == ["FINISHED"] * 3
        assert {run.data.tags["mlflow.parentRunId"] for run in cells} == {sweep.info.run_id}
        assert [run.inputs.dataset_inputs[0].dataset.name for run in cells] == ["clinic_small"] * 2
        models = open_client().search_logged_models([sweep.info.experiment_id])
        assert {each.source_run_id for each in models} == {run.info.run_id for run in cells}
        model = mlflow.pyfunc.load_model(f"runs:/{cells[0].info.run_id}/model")
        assert "age" in model.metadata.signature.inputs.input_names()
        assert len(list(served.rglob("MLmodel"))) == 2
        with chdir(served), monkeypatch.context() as patch:
            patch.delenv("MLFLOW_TRACKING_URI")
            patch.setattr(os, "environ", dict(os.environ))
            patch.setattr(os, "execv", lambda *arguments: None)
            patch.setattr(socket, "create_server", lambda address: socket.socket())
            assert f"/#/experiments/{sweep.info.experiment_id}/runs?" in missfit("ui").out
        assert "s3cret" not in repr(runs())
    finally:
        os.killpg(server.pid, signal.SIGKILL)
        server.wait()
    outputs.append(missfit(f"{CELL} seed=1"))
    assert "Could not log to MLflow" in outputs[-1].err
    assert "s3cret" not in repr(outputs) + caplog.text
    assert "0 of 1 cells to compute" in missfit(f"{CELL} seed=1").err


@pytest.mark.filterwarnings("ignore::missfit.MissfitWarning")
def test_the_manuals_plug_in_is_logged_with_its_package_and_served(monkeypatch):
    import mlflow

    root = Path(__file__).parents[2]
    shutil.copytree(root / "examples", "examples")
    manual, names = (root / "docs" / "extending.md").read_text("utf-8"), {}
    exec(manual.partition("```python\n")[2].partition("```")[0], names)
    X, y = names["X"], names["y"]
    alone = AutoClassifier("quick", learners=[names["LinearDiscriminantAnalysis"]()]).fit(X, y)
    uri = log_model(alone)
    monkeypatch.setenv("MLFLOW_TRACKING_URI", sqlite_uri(DATABASE))
    served = mlflow.pyfunc.load_model(uri).predict(X.head().astype(object))
    required = Path(mlflow.pyfunc.get_model_dependencies(uri)).read_text()
    assert served.iloc[:, 2].tolist() == pytest.approx(alone.predict_proba(X.head())[:, 1])
    assert "skops==" in required
    assert "scikit-learn==" in required
