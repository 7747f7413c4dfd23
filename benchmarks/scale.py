"""CPU seconds and memory on long generated tables, beside a LightGBM that stops early."""

import argparse
import resource
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score

COLUMNS, GAP_SHARE, TEST_ROWS = 50, 0.2, 50_000


def generated(n_rows: int, seed: int) -> tuple[pd.DataFrame, np.ndarray]:
    """Noisy views of eight factors. The label depends on sums, bends and products of some."""
    shape, random = np.random.default_rng(0), np.random.default_rng(seed)
    X = random.normal(size=(n_rows, 8)) @ shape.normal(size=(8, COLUMNS)) / 4
    for column in X.T:
        column += 0.7 * random.normal(size=n_rows)
    signal = X[:, :10] @ shape.normal(size=10) / 2 + X[:, 10] * X[:, 11] + np.sin(2 * X[:, 12])
    y = (signal + np.abs(X[:, 13]) - 0.8 + random.logistic(size=n_rows) > 0).astype(int)
    for column in X.T:
        column[random.random(n_rows) < GAP_SHARE] = np.nan
    return pd.DataFrame(X, columns=[f"x{j}" for j in range(COLUMNS)], copy=False), y


def measure(system: str, n_rows: int, n_jobs: int) -> dict[str, float]:
    import lightgbm

    from missfit import AutoClassifier

    X, y = generated(n_rows, 1)
    cpu, wall = time.process_time(), time.perf_counter()
    if system == "lightgbm":
        held = n_rows // 10
        model = lightgbm.LGBMClassifier(n_estimators=10_000, n_jobs=n_jobs, verbose=-1)
        stop = lightgbm.early_stopping(50, verbose=False)
        model.fit(X[held:], y[held:], eval_set=[(X[:held], y[:held])], callbacks=[stop])
    else:
        model = AutoClassifier(system, n_jobs=n_jobs).fit(X, y)
    found = {"CPU s": time.process_time() - cpu, "wall s": time.perf_counter() - wall}
    found["peak GB"] = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
    X, y = generated(TEST_ROWS, 2)
    return found | {"error": 1 - roc_auc_score(y, model.predict_proba(X)[:, 1])}


def main(arguments: list[str] | None = None) -> None:
    usual = ["quick:100000:1", "quick:100000:2", "standard:100000:1", "lightgbm:100000:1"]
    usual += [f"{effort}:10000:{threads}" for effort in ("quick", "standard") for threads in (1, 2)]
    usual += ["quick:1000000:1", "lightgbm:1000000:1"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", default=usual, help="SYSTEM:ROWS:THREADS")
    for case in parser.parse_args(arguments).cases:
        system, rows, n_jobs = case.split(":")
        with ProcessPoolExecutor(1, get_context("spawn")) as own:  # so that its peak is its own
            found = own.submit(measure, system, int(rows), int(n_jobs)).result()
        print(case, {name: round(value, 4) for name, value in found.items()}, flush=True)


if __name__ == "__main__":
    main()
