"""How the imputers' CPU time and memory grow with rows and columns, each fit in a new process.

An exponent is the logarithm of the ratio between the two largest sizes that were run, which are a
factor of ten apart. Memory is the peak above what the process held before the table was made.
"""

import argparse
import resource
import time
from concurrent.futures import ProcessPoolExecutor

import numpy as np
import pandas as pd

from missfit.impute import IMPUTERS

SWEEPS = {
    "rows": [(1000, 20), (10_000, 20), (100_000, 20)],
    "columns": [(1000, 20), (1000, 200), (1000, 2000)],
}
# Cost is proportional to trees, sweeps and steps, so fewer of them leave the exponents as they are.
SHORTENED = {
    "missforest": {"n_estimators": 5, "max_iter": 2},
    "dae": {"max_steps": 50},
    "gain": {"steps": 50},
}


def fit(system: str, n_rows: int, n_columns: int) -> None:
    random = np.random.default_rng(0)
    factors = random.normal(size=(n_rows, 5))
    X = factors @ random.normal(size=(5, n_columns)) + random.normal(size=(n_rows, n_columns))
    X[random.random(X.shape) < 0.2] = np.nan
    IMPUTERS[system](**SHORTENED.get(system, {})).fit(X).transform(X)


def measure(system: str, n_rows: int, n_columns: int) -> dict:
    def peak() -> float:
        return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024

    fit(system, 40, 3)  # imports, and loads the compiled kernels
    before, started = peak(), time.process_time()
    fit(system, n_rows, n_columns)
    seconds = time.process_time() - started
    return {"seconds": seconds, "added_mb": max(peak() - before, 1), "peak_mb": peak()}


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--systems", nargs="+", default=list(IMPUTERS))
    parser.add_argument("--sweeps", nargs="+", choices=SWEEPS, default=list(SWEEPS))
    parser.add_argument("--most-cells", type=float, default=np.inf, help="skip larger tables")
    options = parser.parse_args(arguments)
    for system in options.systems:
        found = {}
        for sweep in options.sweeps:
            sizes = [size for size in SWEEPS[sweep] if np.prod(size) <= options.most_cells]
            for size in (size for size in sizes if size not in found):
                with ProcessPoolExecutor(1) as fresh:
                    found[size] = fresh.submit(measure, system, *size).result()
            table = pd.DataFrame([found[size] for size in sizes], index=map(str, sizes))
            if len(table) > 1:
                table.loc["exponent"] = np.log10(table.iloc[-1] / table.iloc[-2]).iloc[:2]
            print(f"{system}, {sweep}", table.round(2).to_string(), sep="\n", flush=True)


if __name__ == "__main__":
    main()
