"""`AutoImputer` against full-depth missForest, miceforest and HyperImpute, on the long tables.

A fifth of the cells are hidden in 4,000 rows of each table, completely at random and at random,
and each system fills the table that it was fitted on. A peer's run is stopped at a cap of CPU
seconds, and each peer is compared on the cases that it finished. Peers' results are kept in
`outputs/fills`, so a second run repeats only ours. Choose defaults on `--roles tuning` alone.
"""

import argparse
import resource
import sys
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.stats import gmean

from benchmarks.peers import run_peer
from benchmarks.tables import long_splits
from missfit.arrays import Integers, Matrix
from missfit.impute import AutoImputer
from missfit.impute.quality import imputation_quality
from missfit.missingness import mar, mcar
from missfit.tables import Schema

ROWS, SHARE = 4000, 0.2
MECHANISMS = {"mcar": mcar, "mar": mar}
MOST_SECONDS = {"missforest": 150, "miceforest": 40, "hyperimpute": 100}


@dataclass(frozen=True)
class Case:
    name: str
    role: str
    truth: Matrix
    holed: Matrix
    levels: Integers


def cases(roles: list[str]) -> Iterator[Case]:
    for role in roles:
        for split in long_splits(role):
            table = pd.concat([split.train, split.test]).drop(columns="target")[:ROWS]
            schema = Schema.infer(table)
            truth = schema.encode(table)
            for name, mechanism in MECHANISMS.items():
                holed = np.where(mechanism(table, SHARE, random_state=0), np.nan, truth)
                yield Case(f"{split.name}-{name}", role, truth, holed, schema.levels)


def _result(peer: str, case: Case, cache: Path) -> Path:
    return cache / f"{case.name}-{peer}.npz"


def fill(system: str, case: Case, cache: Path) -> tuple[Matrix | None, float]:
    """The filled matrix, or None if the time ran out, and the CPU seconds."""
    if system == "auto":
        started = time.process_time()
        filled = AutoImputer().fit_filling(case.holed, case.levels).fill(case.holed)
        return filled, time.process_time() - started
    problem, result = cache / f"{case.name}.npz", _result(system, case, cache)
    if not result.exists():
        np.savez(problem, X=case.holed, levels=case.levels)
        run_peer("run_imputer.py", system, problem, result, MOST_SECONDS[system])
    with np.load(problem) as arrays:
        if not np.array_equal(arrays["X"], case.holed, equal_nan=True):
            sys.exit(f"The results in {cache} are of other tables or masks. Remove that folder.")
    with np.load(result) as arrays:
        return arrays.get("filled"), float(arrays["seconds"])


def score(system: str, case: Case, cache: Path) -> dict[str, object]:
    filled, seconds = fill(system, case, cache)
    row = {"role": case.role, "case": case.name, "system": system, "seconds": seconds}
    if filled is None:
        return row
    return row | imputation_quality(case.truth, filled, np.isnan(case.holed), case.levels)


def comparison(own: pd.DataFrame, peer: pd.DataFrame) -> dict[str, float]:
    """Means over the cases that the peer finished."""
    done = peer[np.isfinite(peer.seconds)]
    own = own.loc[done.index]
    return {
        "tried": len(peer),
        "finished": len(done),
        "our R²": own.r2.mean(),
        "its R²": done.r2.mean(),
        "we lead in": (own.r2 > done.r2).sum(),
        "of": done.r2.count(),
        "our accuracy": own.accuracy.mean(),
        "its accuracy": done.accuracy.mean(),
        "times as fast": gmean(done.seconds / own.seconds),
    }


def against_peers(roles: list[str], cache: Path, *, kept_only: bool) -> None:
    cache.mkdir(parents=True, exist_ok=True)
    rows = [
        score(system, case, cache)
        for case in cases(roles)
        for system in ("auto", *MOST_SECONDS)
        if system == "auto" or not kept_only or _result(system, case, cache).exists()
    ]
    scores = pd.DataFrame(rows).set_index(["system", "role", "case"]).sort_index()
    print(scores.unstack("system").round(3).to_string())
    for chosen in [roles, *([role] for role in roles if len(roles) > 1)]:
        part = scores[scores.index.isin(chosen, "role")]
        peers = part.index.unique("system").drop("auto")
        table = pd.DataFrame({peer: comparison(part.loc["auto"], part.loc[peer]) for peer in peers})
        print(f"\n{' and '.join(chosen)}", table.T.round(3).to_string(), sep="\n")


def long_table() -> None:
    """Fit and fill 100,000 rows of 40 numbers and 10 categories that share 8 causes."""
    random = np.random.default_rng(0)
    truth = np.tanh(random.normal(size=(100_000, 8))) @ random.normal(size=(8, 50))
    truth += random.normal(size=truth.shape)
    truth[:, 40:] = np.digitize(truth[:, 40:], [-2, -0.5, 0.5, 2])
    levels, hidden = np.r_[[0] * 40, [5] * 10], random.random(truth.shape) < SHARE
    case = Case("long", "", truth, np.where(hidden, np.nan, truth), levels)
    row = score("auto", case, Path())
    gigabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
    print(f"100,000 x 50: {row['seconds']:.0f} CPU s, {gigabytes:.2f} GB, R² {row['r2']:.3f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--roles", nargs="*", default=["tuning", "untuned"])
    parser.add_argument("--cache", type=Path, default=Path("outputs/fills"))
    parser.add_argument("--kept-only", action="store_true", help="run no peer anew")
    parser.add_argument("--no-long-table", action="store_true")
    options = parser.parse_args()
    warm_up = np.where(np.eye(60, 3), np.nan, np.random.default_rng(0).random((60, 3)))
    AutoImputer().fit_transform(warm_up)  # loads the compiled kernels
    if not options.no_long_table:
        long_table()  # first, so that the peak of memory is its own
    if options.roles:
        against_peers(options.roles, options.cache, kept_only=options.kept_only)


if __name__ == "__main__":
    main()
