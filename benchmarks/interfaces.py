"""Wall seconds and peak memory of the commands, each as a whole process, on an idle machine."""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pandas as pd

from missfit.study.generated import clinic

PROGRAMS = Path(sys.executable).parent
ROOT = Path(__file__).parents[1]
EXAMPLE = ROOT / "examples/patients.csv"


def timed(label: str, command: str, folder: Path, repeats: int = 1) -> float:
    runs = []
    environment = os.environ | {
        "NUMBA_CACHE_DIR": str(folder / "compiled"),  # so that the first fit compiles everything
        "PATH": f"{PROGRAMS}{os.pathsep}{os.environ['PATH']}",
    }
    for _ in range(repeats):
        started = time.perf_counter()
        process = subprocess.Popen(
            command.split(), cwd=folder, env=environment, stdout=subprocess.DEVNULL
        )
        _, status, usage = os.wait4(process.pid, 0)
        if status:
            sys.exit(f"{command} failed")
        runs.append(
            (time.perf_counter() - started, usage.ru_utime + usage.ru_stime, usage.ru_maxrss)
        )
    wall, cpu, kilobytes = sorted(runs)[len(runs) // 2]
    print(f"{label:<42}{wall:7.2f} s {cpu:7.2f} CPU s {kilobytes / 1024:6.0f} MB", flush=True)
    return wall


def own_table(folder: Path) -> None:
    table = pd.read_csv(EXAMPLE, dtype=str)
    table.to_csv(folder / "table.csv", index=False)
    table[:1].to_csv(folder / "1.csv", index=False)
    header, body = (folder / "table.csv").read_text().split("\n", 1)
    for count in (100_000, 1_000_000):
        with (folder / f"{count}.csv").open("w") as file:
            file.writelines([header, "\n", *[body] * (count // len(table))])
    patients, outcome = clinic(100_000)
    patients.assign(readmitted=outcome).to_csv(folder / "long.csv", index=False)
    fit = "missfit fit --target readmitted --overwrite --out"
    quick = f"{fit} quick table.csv --effort quick"
    timed("--help", "missfit --help", folder, 5)
    timed("fit, quick, the first time (compiles)", quick, folder)
    timed("fit, quick", quick, folder, 3)
    timed("fit, quick, 100,000 rows", f"{fit} long long.csv --effort quick", folder)
    timed("fit, standard, the first time (compiles)", f"{fit} standard table.csv", folder)
    timed("fit, standard", f"{fit} standard table.csv", folder)
    timed("fit, standard, one thread", f"{fit} standard table.csv --jobs 1", folder)
    limited = f"{fit} limited table.csv --effort thorough --time-limit 20"
    timed("fit, thorough, --time-limit 20", limited, folder)
    timed("predict, 1 row", "missfit predict quick 1.csv", folder, 5)
    timed("predict, 100,000 rows", "missfit predict quick 100000.csv", folder)
    timed("predict, 1,000,000 rows", "missfit predict quick 1000000.csv", folder)
    for command in ("evaluate quick", "impute"):
        timed(command, f"missfit {command} table.csv", folder)
        timed(f"{command}, 100,000 rows", f"missfit {command} 100000.csv", folder)


def study(folder: Path) -> None:
    subprocess.run(["git", "init", "--quiet"], cwd=folder, check=True)
    timed("init", "missfit init", folder)
    whole = timed("dvc repro, the demo study", "dvc repro --quiet", folder)
    timed("dvc repro, nothing to do", "dvc repro --quiet", folder, 3)
    (folder / "mlflow.db").unlink()
    logging = timed("log, every run to a new database", "missfit log", folder)
    logging -= timed("log, nothing to do", "missfit log", folder)
    print(f"Logging is {logging / whole:.1%} of the demo study.")
    timed("run, one cell", "missfit run imputer=mean_mode search=quick resume=false", folder)
    timed("analyze, the demo study", "missfit analyze results/scores.csv --out small", folder)
    shutil.copy(ROOT / "reproduction/paper/scores.csv", folder)
    timed("analyze, the paper's study", "missfit analyze scores.csv --out large", folder)


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        own_table(Path(name))
        study(Path(name))


if __name__ == "__main__":
    main()
