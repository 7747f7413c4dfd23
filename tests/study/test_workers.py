"""Real processes: local workers, a Dask cluster, submitit and signals."""

import os
import shutil
import signal
import subprocess
import sys
from contextlib import suppress
from itertools import groupby
from pathlib import Path
from types import SimpleNamespace

import pandas as pd
import psutil
import pytest

from missfit.study.run.results import CACHE
from missfit.study.run.runner import starting_order

pytestmark = [
    pytest.mark.usefixtures("project"),
    pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals"),
]
MISSFIT = shutil.which("missfit", path=Path(sys.executable).parent)
# Mean imputation whose first fit in a marked folder kills its process, or waits to be stopped.
FRAIL = {
    "conf/imputer/frail.py": """
import os, signal, time
from pathlib import Path
from sklearn.impute import SimpleImputer

class Frail(SimpleImputer):
    def fit(self, X, y=None):
        if Path("wait").exists():
            Path(f"waiting-{os.getpid()}").touch()
            time.sleep(600)
        try:
            Path("die").unlink()
        except FileNotFoundError:
            return super().fit(X)
        os.kill(os.getpid(), signal.SIGKILL)
""",
    "conf/imputer/frail.yaml": "label: FRAIL\nestimator: {_target_: conf.imputer.frail.Frail}",
}
SWEEP = "run -m dataset=clinic_small imputer=ppca,frail seed=1,2 search=tiny"


def last_scores():
    return pd.read_csv(max(Path("outputs").glob("*/scores.csv")))


@pytest.fixture
def expected(missfit, write):
    """The sweep's scores from this process alone, with the cache emptied again."""
    write(FRAIL)
    missfit(f"{SWEEP} n_jobs=1")
    shutil.rmtree(CACHE)
    return last_scores()


@pytest.mark.parametrize("n_workers", [1, 2, 16, 128])
def test_tables_finish_in_turn_unless_a_long_cell_would_end_the_study_alone(n_workers):
    jobs = [
        SimpleNamespace(
            key=(size, seed, cost),
            cost=size**2 * cost,
            cell=SimpleNamespace(dataset=SimpleNamespace(name=str(size))),
        )
        for seed in range(4)
        for cost in (1, 3, 20, 90)
        for size in range(30, 0, -1)
    ]
    order = starting_order(jobs, n_workers)
    busy = [0] * n_workers
    for job in order:
        busy[busy.index(min(busy))] += job.cost
    assert max(busy) < 1.03 * max(sum(busy) / n_workers, *(job.cost for job in jobs))
    if n_workers <= 2:
        tables = [name for name, _ in groupby(job.cell.dataset.name for job in order)]
        assert tables[:29] == [str(size) for size in range(1, 30)]


def test_two_workers_give_the_same_scores_also_when_one_is_killed(missfit, expected):
    Path("die").touch()
    assert "4 of 4 cells to compute" in missfit(f"{SWEEP} n_jobs=2").err
    assert not Path("die").exists()
    assert last_scores().equals(expected)


def test_dask_gives_the_same_scores_also_when_a_worker_is_killed(
    missfit, expected, tmp_path, monkeypatch
):
    distributed = pytest.importorskip("distributed")
    elsewhere = tmp_path / "worker"  # holds the imputer's module, but no data, config or cache
    shutil.copytree("conf/imputer", elsewhere / "conf/imputer", ignore=lambda *_: ["frail.yaml"])
    (elsewhere / "die").touch()
    with distributed.LocalCluster(
        n_workers=0, host="127.0.0.1", dashboard_address="127.0.0.1:0"
    ) as cluster:
        address = cluster.scheduler_address
        command = [sys.executable, "-m", "distributed.cli.dask_worker", address, "--nthreads", "1"]
        worker = subprocess.Popen(
            [*command, "--host", "127.0.0.1", "--no-dashboard"], cwd=elsewhere
        )
        try:
            cluster.wait_for_workers(1, timeout=120)
            missfit(f"{SWEEP} scheduler={address}")
            assert not (elsewhere / "die").exists()
            assert last_scores().equals(expected)
            assert not (elsewhere / ".missfit").exists()

            shutil.copy("conf/imputer/frail.py", "conf/imputer/other.py")
            other = "imputer=frail imputer.estimator._target_=conf.imputer.other.Frail"
            assert "lack" in missfit(f"run {other} scheduler={address}", code=2).err
        finally:
            worker.terminate()
            worker.wait()


def test_submitit_computes_a_sweep_and_the_launching_process_logs_it(missfit, runs, expected):
    pytest.importorskip("hydra_plugins.hydra_submitit_launcher")
    line = "run -m dataset=clinic_small imputer=frail seed=1 search=tiny resume=false"
    output = missfit(f"{line} hydra/launcher=submitit_local hydra.launcher.timeout_min=5")
    assert "0 of 1 cells to compute" in output.err
    wanted = expected.query("imputer == 'FRAIL' and seed == 1").reset_index(drop=True)
    assert last_scores().equals(wanted)
    assert len(runs()) == 5


@pytest.mark.parametrize("stop", ["SIGINT", "SIGKILL"])
def test_no_worker_outlives_ctrl_c_or_its_parent(write, until, stop):
    write(FRAIL | {"wait": ""})
    line = "run -m dataset=clinic_small imputer=frail seed=1,2,3 search=tiny n_jobs=2"
    with subprocess.Popen(
        [MISSFIT, *line.split()],
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
        # A test runner that was started in the background passes on an ignored SIGINT.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.default_int_handler),
    ) as study:
        try:
            until(lambda: len(list(Path().glob("waiting-*"))) == 2)
            workers = [psutil.Process(int(note.name[8:])) for note in Path().glob("waiting-*")]
            if stop == "SIGINT":
                os.killpg(study.pid, signal.SIGINT)  # as a terminal does
            else:
                study.kill()
            errors = study.communicate(timeout=30)[1]  # its workers hold the pipe open too
            assert study.returncode != 0
            assert "Traceback" not in errors
            until(
                lambda: (
                    not any(each.is_running() and each.status() != "zombie" for each in workers)
                ),
                10,
            )
        finally:
            with suppress(ProcessLookupError):
                os.killpg(study.pid, signal.SIGKILL)


def test_a_worker_ends_with_its_parent_where_getppid_never_changes(write, until):
    script = """
import os, time
from pathlib import Path
from missfit.study.run.workers import local_workers

os.getppid = lambda parent=os.getppid(): parent  # as on Windows; a worker runs this line too

def wait():
    Path(f"waiting-{os.getpid()}").touch()
    time.sleep(60)

if __name__ == "__main__":
    with local_workers(1) as submit:
        submit(wait).result()
"""
    write({"parent.py": script})
    with subprocess.Popen([sys.executable, "parent.py"], stdout=subprocess.PIPE) as parent:
        until(lambda: list(Path().glob("waiting-*")))
        parent.kill()
        assert parent.communicate(timeout=20)[0] == b""  # the worker holds the pipe open too
