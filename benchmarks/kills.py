"""Kill a small study at random moments, resume it, and compare it with an uninterrupted one.

    python -m benchmarks.kills [TRIALS]

Each study is forked from this process, so that the kills land in its work and not in its imports.
Every fifth trial also creates MLflow's database, and every tenth runs on two workers.
"""

import os
import random
import shutil
import signal
import sqlite3
import sys
import time
from collections import Counter
from contextlib import chdir, closing, suppress
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory

from missfit.cli import main as missfit
from missfit.study.run import stages  # noqa: F401  (imported once, before the forks)
from missfit.study.run.results import CACHE, CELLS, read_result
from missfit.tracking.database import DATABASE, prepare_tracking, set_environment

N_RUNS = 7  # six cells and their study
STUDY = """
search: quick
imputers: [mean_mode, ppca]
designs:
  own_gaps: {datasets: [clinic_small], missingness: [none]}
  simulated: {datasets: [clinic_small], missingness: [mcar, mar]}
"""
COMMAND = (
    "stage fetch mask automl study=killed search.plan.folds=2 search.plan.selectors=[] "
    "search.plan.learners=[{name:ridge,penalty:1}]"
)
RUNS = """
SELECT name, status, (
    SELECT count(*) FROM logged_models WHERE source_run_id = run_uuid AND lifecycle_stage = 'active'
) FROM runs WHERE lifecycle_stage = 'active'
"""


def run_study(n_jobs: int, kill_after: float | None = None) -> bool:
    """Run the study in the current folder. Returns whether it finished."""

    def child() -> None:
        os.setsid()
        with Path("output.txt").open("a") as output:
            os.dup2(output.fileno(), 1)
            os.dup2(output.fileno(), 2)
        missfit([*COMMAND.split(), f"n_jobs={n_jobs}"])

    process = get_context("fork").Process(target=child)
    process.start()
    process.join(kill_after)
    if process.is_alive():
        process.kill()
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.join()
    return process.exitcode == 0


def lay_out(folder: Path, database: Path | None) -> Path:
    (folder / "conf/study").mkdir(parents=True)
    (folder / "conf/study/killed.yaml").write_text(STUDY)
    if database:
        shutil.copy(database, folder / DATABASE)
    return folder


def logged_runs() -> list[tuple[str, str, int]]:
    with closing(sqlite3.connect(DATABASE)) as database:
        return sorted(database.execute(RUNS))


def outcome() -> tuple[bytes, list[tuple[str, str, int]], int]:
    whole_results = [read_result(path) for path in CELLS.iterdir()]
    return Path("results/scores.csv").read_bytes(), logged_runs(), len(whole_results)


def what_was_left() -> str:
    if not any(CACHE.glob("search/*.zip")):
        return "before the first result"
    if not DATABASE.exists():
        return "while creating the database"
    if any(status == "RUNNING" and "seed" in name for name, status, _ in logged_runs()):
        return "inside an MLflow run"
    return "after some results"


def main() -> None:
    n_trials = int(sys.argv[1]) if len(sys.argv) > 1 else 50
    os.environ.pop("MLFLOW_TRACKING_URI", None)
    set_environment()
    import mlflow.pyfunc
    import mlflow.store.tracking.sqlalchemy_store  # noqa: F401

    rng = random.Random(0)
    killed: Counter[str] = Counter()
    equal: Counter[str] = Counter()
    with TemporaryDirectory() as name:
        root, seconds, expected = Path(name), {}, None
        empty = root / DATABASE
        with chdir(root):
            creating = get_context("fork").Process(target=prepare_tracking)
            creating.start()
            creating.join()
        while (trial := killed.total()) < n_trials:
            kind = (2 if trial % 10 == 9 else 1, None if trial % 5 == 2 else empty)
            with TemporaryDirectory() as folder, chdir(lay_out(Path(folder), kind[1])):
                started = time.monotonic()
                kill_after = rng.uniform(0, seconds[kind]) if kind in seconds else None
                if run_study(kind[0], kill_after):  # uninterrupted: it sets the time scale
                    seconds[kind] = time.monotonic() - started
                    expected = expected or outcome()
                    assert [status for _, status, _ in expected[1]] == ["FINISHED"] * N_RUNS
                    continue
                assert kill_after is not None, Path("output.txt").read_text()
                moment = what_was_left()
                killed[moment] += 1
                equal[moment] += run_study(1) and outcome() == expected
    print(f"{'killed':<30}{'trials':>8}{'same scores, one finished run a cell':>40}")
    for moment, count in killed.most_common():
        print(f"{moment:<30}{count:>8}{equal[moment]:>40}")
    sys.exit(equal != killed)


if __name__ == "__main__":
    main()
