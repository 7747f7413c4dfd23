"""Do the verdict and the estimate tell the truth? Generated tables, where the truth is known."""

import argparse
import warnings
from collections.abc import Callable

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score

from benchmarks.tables import Split
from benchmarks.verdict import lines_of, measured
from missfit import AutoClassifier

Random = np.random.Generator
Draw = Callable[[int], tuple[pd.DataFrame, np.ndarray]]
FRESH_ROWS = 10_000


def labelled(random: Random, X: np.ndarray, signal: np.ndarray, gaps: float) -> tuple:
    table = pd.DataFrame(X).add_prefix("x").mask(random.random(X.shape) < gaps)
    return table, (signal + random.logistic(size=len(X)) > 0).astype(int)


def independent(random: Random) -> Draw:
    """Columns that say nothing of one another, so that no imputer can beat the mean."""
    weights, gaps = random.normal(size=random.integers(4, 11)), random.uniform(0.1, 0.35)
    bend = random.choice([0, 1])

    def draw(n_rows: int) -> tuple:
        X = random.normal(size=(n_rows, len(weights)))
        return labelled(random, X, X @ weights + bend * X[:, 0] * X[:, 1], gaps)

    return draw


def low_rank(random: Random) -> Draw:
    """Twelve noisy views of three factors, which decide the label."""
    loadings, weights = random.normal(size=(3, 12)), random.normal(size=3)

    def draw(n_rows: int) -> tuple:
        factors = random.normal(size=(n_rows, 3))
        X = factors @ loadings + 0.1 * random.normal(size=(n_rows, 12))
        return labelled(random, X, 5 * factors @ weights / np.linalg.norm(weights), 0.35)

    return draw


def telling_gaps(random: Random) -> Draw:
    def draw(n_rows: int) -> tuple:
        X = random.integers(3, size=(n_rows, 5))
        table, y = labelled(random, X, 0.5 * (X[:, 0] - 1), 0)
        hidden = random.random(X.shape) < np.where(y, 0.35, 0.1)[:, None]
        return table.astype("category").mask(hidden), y

    return draw


def binary_columns(random: Random) -> Draw:
    weights = 1.3 * random.normal(size=random.integers(3, 6))

    def draw(n_rows: int) -> tuple:
        X = random.integers(2, size=(n_rows, len(weights))) * 1.0
        return labelled(random, X, (X - 0.5) @ weights, 0.03)

    return draw


def verdicts(kind: Callable[[Random], Draw], rows: tuple[int, int], seeds: range) -> None:
    found = []
    for seed in seeds:
        random = np.random.default_rng(seed)
        table, y = kind(random)(random.integers(*rows, endpoint=True))
        split = Split("", "binary", table.assign(target=y), table[:0])
        # The first stage of a standard fit, which the rest doesn't change.
        verdict = lines_of(measured(split, 0, score_sides=False))
        found.append(verdict.drop("mean_mode").assign(seed=seed))
    lines = pd.concat(found)
    worth = lines[lines.decision == "worth it"]
    by_imputer = worth.drop("indicators", errors="ignore").seed.nunique()
    print(
        f"{kind.__name__}: of {len(seeds)} tables, an imputer is worth it in {by_imputer}", end=""
    )
    print(f" and indicators in {(worth.index == 'indicators').sum()}")
    print(lines.groupby(level=0)[["gain", "low", "high"]].mean().round(3), flush=True)


def estimate_and_truth(seed: int, effort: str) -> dict:
    random = np.random.default_rng(seed)
    kind = ("independent", "low_rank", "binary_columns", "copies", "subjects")[seed % 5]
    draw = {"low_rank": low_rank, "binary_columns": binary_columns}.get(kind, independent)(random)
    n_rows = int(random.integers(150, 500))
    (table, y), (fresh, y_fresh), group = draw(n_rows), draw(FRESH_ROWS), None
    if kind in ("copies", "subjects"):
        rows = random.permutation(
            np.append(np.arange(n_rows), random.integers(n_rows, size=n_rows))
        )
        table, y = table.iloc[rows].reset_index(drop=True), y[rows]
    if kind == "subjects":
        table, fresh = (each + 0.1 * random.normal(size=each.shape) for each in (table, fresh))
        table["subject"], group = rows, "subject"
    model = AutoClassifier(effort, group=group, n_jobs=1).fit(table, y)
    truth, estimate = roc_auc_score(y_fresh, model.predict_proba(fresh)[:, 1]), model.estimate_
    return {
        "kind": kind,
        "covered": estimate.low <= truth <= estimate.high,
        "optimism": estimate.value - truth,
        "width": estimate.high - estimate.low,
    }


def estimates(seeds: range, effort: str) -> None:
    found = pd.DataFrame([estimate_and_truth(seed, effort) for seed in seeds])
    print(found.groupby("kind").mean().round(4))
    print(f"{effort}: {found.covered.sum()} of {len(found)} intervals hold the fresh sample's AUC;")
    print(f"mean optimism {found.optimism.mean():.4f} ± {found.optimism.sem():.4f}", flush=True)


def main(arguments: list[str] | None = None) -> None:
    parts = {
        "estimate": lambda: estimates(range(100), options.effort),
        "useful": lambda: verdicts(low_rank, (1000, 1000), range(20)),
        "telling": lambda: verdicts(telling_gaps, (400, 400), range(5)),
        "useless": lambda: verdicts(independent, (200, 400), range(100)),
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--parts", nargs="+", choices=parts, default=parts)
    parser.add_argument("--effort", default="quick", help="for the estimate")
    options = parser.parse_args(arguments)
    warnings.simplefilter("ignore")
    for part in options.parts:
        parts[part]()


if __name__ == "__main__":
    main()
