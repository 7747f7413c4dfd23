"""MissForest against `IterativeImputer` with the same forests, and against miceforest.

Each fits a train half of the paper's complete tables (all but image) at MCAR 25 %, and fills the
test half. All of them take categories as their codes, as the paper's implementation does.
"""

import argparse
import pickle
import tempfile
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.stats import gmean
from sklearn.ensemble import RandomForestRegressor
from sklearn.experimental import enable_iterative_imputer  # noqa: F401
from sklearn.impute import IterativeImputer

from benchmarks.peers import run_peer
from benchmarks.tables import paper_splits
from missfit.impute import MissForestImputer
from missfit.impute.quality import imputation_quality
from missfit.missingness import mcar
from missfit.model.folder import size_bytes
from missfit.tables import Schema

FOREST = {"n_estimators": 250, "max_depth": 20, "max_leaf_nodes": 30, "max_features": "sqrt"}
LIGHT = {"n_estimators": 30, "max_leaf_nodes": 64, "max_iter": 3}
PAIRS = {"iterative": "missforest", "miceforest": "missforest_light"}


def fill(system: str, train: np.ndarray, test: np.ndarray) -> tuple[np.ndarray, float, float]:
    """The filled test half, the CPU seconds and the fitted imputer's megabytes."""
    if system == "miceforest":
        with tempfile.TemporaryDirectory() as name:
            np.save(Path(name, "train"), train)
            np.save(Path(name, "test"), test)
            run_peer("run_miceforest.py", name)
            with np.load(Path(name, "miceforest.npz")) as result:
                return result["filled"], float(result["seconds"]), np.nan
    imputer = {
        "iterative": IterativeImputer(RandomForestRegressor(**FOREST, random_state=0), max_iter=10),
        "missforest": MissForestImputer(**FOREST, max_iter=10),
        "missforest_light": MissForestImputer(**LIGHT),
    }[system]
    started = time.process_time()
    with warnings.catch_warnings(action="ignore"):  # IterativeImputer never converges
        filled = imputer.fit(train).transform(test)
    seconds = time.process_time() - started
    size = len(pickle.dumps(imputer)) if system == "iterative" else size_bytes(imputer.filler_)
    return filled, seconds, size / 1e6


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peers", nargs="+", choices=PAIRS, default=list(PAIRS))
    peers = parser.parse_args(arguments).peers
    MissForestImputer().fit([[0, 1], [1, np.nan], [2, 3]])  # loads the compiled kernels
    rows = []
    for split in paper_splits("complete"):
        if split.name == "image":
            continue
        schema = Schema.infer(split.train.drop(columns="target"))
        train, test = schema.encode(split.train), schema.encode(split.test)
        masks = mcar(train, 0.25, random_state=0), mcar(test, 0.25, random_state=1)
        hidden = [np.where(mask, np.nan, X) for mask, X in zip(masks, (train, test), strict=True)]
        for system in (name for peer in peers for name in (peer, PAIRS[peer])):
            filled, seconds, megabytes = fill(system, *hidden)
            r2 = imputation_quality(test, filled, masks[1], schema.levels)["r2"]
            rows.append((split.name, system, seconds, megabytes, r2))
            print(*rows[-1], flush=True)
    table = pd.DataFrame(rows, columns=["table", "system", "seconds", "megabytes", "r2"])
    table = table.pivot(index="table", columns="system")
    for peer in peers:
        faster, smaller = (
            table[what, peer] / table[what, PAIRS[peer]] for what in ("seconds", "megabytes")
        )
        size = f" and {gmean(smaller):.0f}x smaller" if smaller.notna().all() else ""
        print(
            f"{peer}: we are {gmean(faster):.1f}x faster (least {faster.min():.1f}x){size}; "
            f"R² {table.r2[PAIRS[peer]].mean():.3f} against {table.r2[peer].mean():.3f}"
        )


if __name__ == "__main__":
    main()
