"""A study from `missfit init` through the real DVC, watched for connections."""

import json
import os
import subprocess
import sys
from configparser import ConfigParser
from pathlib import Path

import pytest
import yaml

from missfit import SHIPPED
from missfit.study.config.options import GROUPS
from missfit.study.generated import clinic
from missfit.study.run.results import CACHE

pytestmark = pytest.mark.usefixtures("project")
# Every Python process notes each host that it looks up or addresses, and stops short of others'.
WATCH = """
import os, sys

def note(host):
    with open(os.environ["HOSTS_FILE"], "a") as file:
        print(host, file=file)
    if host not in ("started", "localhost", "127.0.0.1", "::1"):
        raise OSError("beyond loopback")

def watch(event, arguments):
    if event in ("socket.getaddrinfo", "socket.gethostbyname"):
        note(arguments[0])
    elif event in ("socket.connect", "socket.sendto") and isinstance(arguments[1], tuple):
        note(arguments[1][0])

sys.addaudithook(watch)
note("started")
"""


@pytest.fixture
def shell(tmp_path):
    (tmp_path / "sitecustomize.py").write_text(WATCH)
    environment = os.environ | {
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
        "PYTHONPATH": os.pathsep.join(filter(None, [str(tmp_path), os.environ.get("PYTHONPATH")])),
        "HOSTS_FILE": str(tmp_path / "hosts"),
        "DVC_SITE_CACHE_DIR": str(tmp_path / "site"),
        **{f"GIT_{role}_NAME": "test" for role in ("AUTHOR", "COMMITTER")},
        **{f"GIT_{role}_EMAIL": "test@localhost" for role in ("AUTHOR", "COMMITTER")},
    }

    def run(line, *more, fails=False):
        done = subprocess.run(
            [*line.split(), *more], env=environment, capture_output=True, text=True
        )
        assert bool(done.returncode) == fails, done.stdout + done.stderr
        return done.stderr if fails else done.stdout

    return run


def lay_out(missfit, shell):
    """The tiny study in a Git repository, with the params.yaml of `missfit init`."""
    Path("params.yaml").unlink()
    shell("git init")
    missfit("init")
    params = Path("params.yaml").read_text().replace("study: demo", "study: tiny")
    Path("params.yaml").write_text(params.replace("n_jobs: -1", "n_jobs: 1"))


def test_init_overwrites_nothing_and_turns_dvcs_reporting_off(missfit, shell, write):
    shell("git init")
    write({"conf/imputer/ppca.yaml": "mine", ".gitignore": "notes.txt"})
    params = Path("params.yaml").read_text()
    missfit("init")
    ignored = Path(".gitignore").read_text()
    assert "Wrote 0 files" in missfit("init").out
    assert Path("conf/imputer/ppca.yaml").read_text() == "mine"
    assert Path("params.yaml").read_text() == params
    assert Path(".gitignore").read_text() == ignored
    assert ignored.splitlines()[:2] == ["notes.txt", "/.missfit/"]
    for folder in (Path(), SHIPPED):
        config = ConfigParser()
        config.read(folder / ".dvc/config")
        assert not config.getboolean("core", "analytics")
        assert not config.getboolean("core", "check_update")


def test_no_imputer_option_can_rerun_fetch_or_mask():
    stages = yaml.safe_load((SHIPPED / "dvc.yaml").read_text())["stages"]
    option = Path("conf/imputer/dae.yaml")
    deps = {name: stage.get("deps", ()) for name, stage in stages.items()}
    rerun = [name for name in stages if any(map(option.is_relative_to, deps[name]))]
    assert rerun == ["automl", "quality"]


def experiment_in_a_copy(shell, runs):
    """DVC deletes the copy. Its runs, their models and its cells must be here afterwards."""
    shell("dvc exp run --temp --name half -S +percentage=50 automl")
    new = [run for run in runs("cell") if run.data.tags.get("dvc_experiment") == "half"]
    assert [run.data.params["percentage"] for run in new] == ["50", "50"]
    assert {run.data.tags["mlflow.source.git.commit"] for run in new} == set(
        shell("git rev-parse HEAD").split()
    )
    assert len(list(CACHE.glob("search/*"))) == 5 + 2
    for run in new:
        (model,) = run.outputs.model_outputs
        assert Path("mlruns/models", model.model_id, "artifacts/MLmodel").exists()

    assert "Did you mean 'percentage'" in shell("dvc exp run -S +percentages=50", fails=True)
    option = Path("conf/search/tiny.yaml")
    option.write_text(option.read_text().replace("folds: 2", "folds: 3"))
    changed = json.loads(shell("dvc params diff --json"))[option.as_posix()]
    assert changed == {"plan.folds": {"old": 2, "new": 3, "diff": 1}}


def test_each_key_that_can_change_a_score_reruns_the_search():
    stages = yaml.safe_load((SHIPPED / "dvc.yaml").read_text())["stages"]
    keys = set(yaml.safe_load((SHIPPED / "params.yaml").read_text()))
    assert keys >= {*GROUPS, "percentage"}
    for stage in ("automl", "quality"):  # `data` reaches them through the fetched tables
        assert keys - set(stages[stage]["params"]) == {"data", "n_jobs", "scheduler"}


def test_a_study_is_reproduced_shared_and_never_leaves_loopback(
    missfit, shell, runs, tmp_path, monkeypatch
):
    lay_out(missfit, shell)
    assert "report.html" in shell("dvc repro")
    assert json.loads(shell("dvc status --json")) == {}
    assert "MM.score" in shell("dvc metrics show")
    shell("dvc plots show")
    assert "SOFT" in Path("dvc_plots/index.html").read_text()
    names = [run.info.run_name for run in runs()]
    assert len(names) == 6

    X, y = clinic(60)
    X.join(y).to_csv(tmp_path / "table.csv", index=False)
    model = str(tmp_path / "model")
    shell("missfit fit --target admitted --effort quick --out", model, tmp_path / "table.csv")
    assert len(shell("missfit predict", model, tmp_path / "table.csv").splitlines()) == 61

    shell("dvc remote add --default shared", tmp_path / "remote")
    shell("dvc push")
    shell("git add .")
    shell("git commit -m Study")
    experiment_in_a_copy(shell, runs)
    shell("git clone .", tmp_path / "clone")
    monkeypatch.chdir(tmp_path / "clone")
    shell("dvc pull")
    assert "Running stage" not in shell("dvc repro")
    assert "Added 7 runs" in missfit("log").out
    assert [run.info.run_name for run in runs()] == names
    assert "0 of 5 cells to compute" in missfit("stage automl").err

    hosts = (tmp_path / "hosts").read_text().split()
    assert hosts.count("started") >= 12
    assert set(hosts) <= {"started", "localhost", "127.0.0.1", "::1"}
