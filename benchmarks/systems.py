"""Fits one of our efforts or a peer on some splits, on one thread, and scores the predictions."""

import argparse
import json
import tempfile
import time
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.metrics import log_loss, roc_auc_score, root_mean_squared_error

from benchmarks.peers import run_peer
from benchmarks.tables import Split
from missfit import AutoClassifier, AutoRegressor
from missfit.auto.efforts import EFFORTS

ERROR_METRICS = {"binary": "roc_auc", "multiclass": "log_loss", "regression": "rmse"}
MOST_SECONDS_OF_A_PEER = 1800.0


def error(split: Split, predictions: object) -> float:
    """1 - AUC, log loss for several classes, or RMSE."""
    y, predicted = split.test.target, np.reshape(predictions, (len(split.test), -1))
    if split.task == "regression":
        return root_mean_squared_error(y, predicted)
    if split.task == "binary":
        return 1 - roc_auc_score(y, predicted[:, 1])
    return log_loss(y, predicted / predicted.sum(axis=1, keepdims=True))


def geometric_mean(ratios: pd.Series | pd.DataFrame) -> float | pd.Series:
    return np.exp(np.log(ratios).mean())


def fitted(task: str, train: pd.DataFrame, effort: str, **settings: object) -> tuple:
    """Our estimator, and the CPU seconds of its fit."""
    model = (AutoRegressor if task == "regression" else AutoClassifier)(
        effort, n_jobs=1, **settings
    )
    started = time.process_time()
    model.fit(train.drop(columns="target"), train.target)
    return model, time.process_time() - started


def predictions(model: object, rows: pd.DataFrame, **options: object) -> np.ndarray:
    return getattr(model, "predict_proba", model.predict)(rows, **options)


@cache
def _compile_kernels(task: str, effort: str) -> None:
    """A first fit compiles and imports, which is left out of a peer's time too."""
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(120, 4))).add_prefix("x")
    classes = pd.qcut(X.x0, 2 if task == "binary" else 3, labels=False)
    rows = X.mask(X > 1).assign(target=X.x0 + X.x1 if task == "regression" else classes)
    predictions(fitted(task, rows.drop(columns="x0"), effort)[0], rows)


def ours(split: Split, effort: str) -> dict:
    _compile_kernels(split.task, effort)
    model, seconds = fitted(split.task, split.train, effort)
    result = {"seconds": seconds, "test": predictions(model, split.test)}
    started = time.process_time()
    for row in range(10):
        predictions(model, split.test.iloc[[row]])
    return result | {"row_seconds": (time.process_time() - started) / 10}


def peer(
    system: str,
    split: Split,
    work: Path,
    metrics: Mapping[str, str] = ERROR_METRICS,
    more_tests: Mapping[str, pd.DataFrame] | None = None,
    seconds: float | None = None,
) -> dict:
    """`seconds`, `row_seconds`, and predictions for `test` and each of `more_tests`."""
    folder = work / f"{split.name.replace('/', '-')}-{len(split.train)}"
    if not (folder / f"{system}.json").exists():
        folder.mkdir(parents=True, exist_ok=True)
        for name, rows in {"train": split.train, "test": split.test, **(more_tests or {})}.items():
            rows.to_parquet(folder / f"{name}.parquet", index=False)
        task = {"task": split.task, "metric": metrics[split.task], "seconds": seconds}
        (folder / "task.json").write_text(json.dumps(task))
        run_peer("run_learner.py", system, folder)
    return json.loads((folder / f"{system}.json").read_text())


def results(
    systems: Sequence[str], split: Split, work: Path, metrics: Mapping[str, str] = ERROR_METRICS
) -> dict[str, dict]:
    """`autogluon_best` gets four times the seconds of the system before it."""
    found: dict[str, dict] = {}
    seconds = MOST_SECONDS_OF_A_PEER
    for system in systems:
        is_ours = system in EFFORTS
        found[system] = (
            ours(split, system) if is_ours else peer(system, split, work, metrics, seconds=seconds)
        )
        seconds = min(4 * found[system]["seconds"], MOST_SECONDS_OF_A_PEER)
    return found


def add_work_option(parser: argparse.ArgumentParser) -> None:
    parser.scratch = tempfile.TemporaryDirectory()  # lasts as long as the parser
    parser.add_argument(
        "--work",
        type=Path,
        default=Path(parser.scratch.name),
        help="keep the peers' results in this folder, and reuse them",
    )
