"""Wall seconds and peak memory of the commands and methods. The machine should be idle."""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
import time
import warnings
from pathlib import Path

import pandas as pd

from missfit import AutoClassifier, AutoRegressor, load
from missfit.impute import AutoImputer
from missfit.study.generated import clinic

PROGRAMS = Path(sys.executable).parent
ROOT = Path(__file__).parents[1]
EXAMPLE = ROOT / "examples/patients.csv"
# A process inherits its parent's peak memory, so a small one starts each command.
LAUNCHER = """
import resource, subprocess, sys, time
started = time.perf_counter()
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
used = resource.getrusage(resource.RUSAGE_CHILDREN)
print(time.perf_counter() - started, used.ru_utime + used.ru_stime, used.ru_maxrss)
"""


def timed(label: str, command: str, folder: Path, repeats: int = 1) -> float:
    runs = []
    environment = os.environ | {
        "NUMBA_CACHE_DIR": str(folder / "compiled"),  # so that the first fit compiles everything
        "PATH": f"{PROGRAMS}{os.pathsep}{os.environ['PATH']}",
    }
    for _ in range(repeats):
        launch = [sys.executable, "-c", LAUNCHER, *command.split()]
        shown = subprocess.check_output(launch, cwd=folder, env=environment)
        runs.append(tuple(map(float, shown.split())))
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
    timed("predict --reasons 3", "missfit predict quick table.csv --reasons 3", folder)
    for size, model, file in (("", "quick", "table.csv"), (", 100,000 rows", "long", "long.csv")):
        timed(f"evaluate{size}", f"missfit evaluate {model} {file} --out new --overwrite", folder)
        timed(f"impute{size}", f"missfit impute {file}", folder)
    timed("impute --report", "missfit impute table.csv --report fills.html", folder)
    timed("impute --draws 5", "missfit impute table.csv --draws 5", folder)


def methods(n_rows: int) -> None:
    """In this process, after everything has been compiled."""
    X, y = clinic(n_rows)
    numbers = X.select_dtypes("number")
    known = X[numbers.iloc[:, 0].notna()]
    measured = known.pop(numbers.columns[0])
    classifier, regressor, imputer = AutoClassifier(), AutoRegressor(), AutoImputer()
    with tempfile.TemporaryDirectory() as folder:
        calls = {
            "fit": lambda: classifier.fit(X, y),
            "predict_proba": lambda: classifier.predict_proba(X),
            "predict_proba, absent": lambda: classifier.predict_proba(X, absent=[X.columns[0]]),
            "explain, 1,000 rows": lambda: classifier.explain(X[:1000]),
            "measure_next, 1,000 rows": lambda: classifier.measure_next(X[:1000]),
            "report": lambda: classifier.report(f"{folder}/report.html"),
            "save and load": lambda: (classifier.save(folder), load(folder)),
            "fit a regression": lambda: regressor.fit(known, measured),
            "predict_interval": lambda: regressor.predict_interval(known),
            "AutoImputer.fit": lambda: imputer.fit(X),
            "AutoImputer.transform": lambda: imputer.transform(X),
            "AutoImputer.draw, 5 tables": lambda: imputer.draw(X, n=5),
        }
        for label, call in calls.items():
            wall, cpu = time.perf_counter(), time.process_time()
            call()
            wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
            print(f"{n_rows:>7,} rows: {label:<28}{wall:7.2f} s {cpu:7.2f} CPU s", flush=True)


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
    parser = argparse.ArgumentParser(description=__doc__)
    parts = ["table", "methods", "study"]
    parser.add_argument("--parts", nargs="+", choices=parts, default=parts)
    parts = parser.parse_args().parts
    warnings.simplefilter("ignore")
    with tempfile.TemporaryDirectory() as name:
        if "table" in parts:
            own_table(Path(name))
        for n_rows in (200, 1000, 100_000) if "methods" in parts else ():  # the first warms up
            methods(n_rows)
        if "study" in parts:
            study(Path(name))


if __name__ == "__main__":
    main()
