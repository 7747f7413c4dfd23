"""Wall seconds and peak memory of the commands, each as a whole process, on an idle machine."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pandas as pd

MISSFIT = Path(sys.executable).with_name("missfit")
EXAMPLE = Path(__file__).parents[1] / "examples/patients.csv"


def timed(label: str, command: str, folder: Path, repeats: int = 1) -> None:
    runs = []
    # A cache of its own makes the first fit compile everything.
    environment = os.environ | {"NUMBA_CACHE_DIR": str(folder / "compiled")}
    for _ in range(repeats):
        started = time.perf_counter()
        process = subprocess.Popen(
            [MISSFIT, *command.split()], cwd=folder, env=environment, stdout=subprocess.DEVNULL
        )
        _, status, usage = os.wait4(process.pid, 0)
        if status:
            sys.exit(f"missfit {command} failed")
        runs.append(
            (time.perf_counter() - started, usage.ru_utime + usage.ru_stime, usage.ru_maxrss)
        )
    wall, cpu, kilobytes = sorted(runs)[len(runs) // 2]
    print(f"{label:<42}{wall:7.2f} s {cpu:7.2f} CPU s {kilobytes / 1024:6.0f} MB", flush=True)


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        folder, table = Path(name), pd.read_csv(EXAMPLE, dtype=str)
        table.to_csv(folder / "table.csv", index=False)
        table[:1].to_csv(folder / "1.csv", index=False)
        header, body = (folder / "table.csv").read_text().split("\n", 1)
        for count in (100_000, 1_000_000):
            with (folder / f"{count}.csv").open("w") as file:
                file.writelines([header, "\n", *[body] * (count // len(table))])
        fit = "fit table.csv --target readmitted --overwrite --out"
        timed("--help", "--help", folder, 5)
        timed("fit, quick, the first time (compiles)", f"{fit} quick --effort quick", folder)
        timed("fit, quick", f"{fit} quick --effort quick", folder)
        timed("fit, standard", f"{fit} standard", folder)
        timed("fit, standard, one thread", f"{fit} standard --jobs 1", folder)
        timed(
            "fit, thorough, --time-limit 20",
            f"{fit} limited --effort thorough --time-limit 20",
            folder,
        )
        timed("predict, 1 row", "predict quick 1.csv", folder, 5)
        timed("predict, 100,000 rows", "predict quick 100000.csv", folder)
        timed("predict, 1,000,000 rows", "predict quick 1000000.csv", folder)
        timed("evaluate", "evaluate quick table.csv", folder)
        timed("impute", "impute table.csv", folder)


if __name__ == "__main__":
    main()
