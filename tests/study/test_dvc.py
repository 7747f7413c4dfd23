"""A study from `missfit init` through the real DVC, watched for connections."""

import json
import os
import subprocess
import sys
from configparser import ConfigParser
from pathlib import Path

import pytest
import yaml

from missfit.study.config.composition import SHIPPED
from missfit.study.generated import clinic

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
    }

    def run(line, *more):
        done = subprocess.run(
            [*line.split(), *more], env=environment, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    return run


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
    rerun = [
        name for name, stage in stages.items() if any(map(option.is_relative_to, stage["deps"]))
    ]
    assert rerun == ["automl", "quality"]


def test_a_study_is_reproduced_shared_and_never_leaves_loopback(
    missfit, shell, runs, tmp_path, monkeypatch
):
    shell("git init")
    missfit("init")
    assert "report.html" in shell("dvc repro")
    assert json.loads(shell("dvc status --json")) == {}
    assert "MM.score" in shell("dvc metrics show")
    shell("dvc plots show")
    assert "PPCA" in Path("dvc_plots/index.html").read_text()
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
    shell("git -c user.name=test -c user.email=test@localhost commit -m Study")
    shell("git clone .", tmp_path / "clone")
    monkeypatch.chdir(tmp_path / "clone")
    shell("dvc pull")
    assert "Running stage" not in shell("dvc repro")
    assert "Added 6 runs" in missfit("log").out
    assert [run.info.run_name for run in runs()] == names
    assert "0 of 5 cells to compute" in missfit("stage automl").err

    hosts = (tmp_path / "hosts").read_text().split()
    assert hosts.count("started") >= 12
    assert set(hosts) <= {"started", "localhost", "127.0.0.1", "::1"}
