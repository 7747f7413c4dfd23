"""Runs in the peers' environment: fit AutoGluon on each folder's train.parquet, on one thread.

Writes the test predictions and the CPU seconds beside it. Arguments: bagging folds, then folders.
"""

import json
import sys
import tempfile
import time
from pathlib import Path

import pandas as pd
from autogluon.tabular import TabularPredictor


def run(folder: Path, bag_folds: int) -> None:
    train, test = (pd.read_parquet(folder / f"{half}.parquet") for half in ("train", "test"))
    task = (folder / "task").read_text()
    metric = {"binary": "roc_auc", "multiclass": "roc_auc_ovr_macro", "regression": "r2"}[task]
    bagging = {
        "num_bag_folds": bag_folds,
        "ag_args_ensemble": {"fold_fitting_strategy": "sequential_local"},
    }
    with tempfile.TemporaryDirectory() as models:
        started = time.process_time()
        predictor = TabularPredictor("target", task, metric, path=models, verbosity=0)
        predictor.fit(train, num_cpus=1, **(bagging if bag_folds else {}))
        seconds = time.process_time() - started
        predictor.persist()
        predict = predictor.predict if task == "regression" else predictor.predict_proba
        predictions = pd.DataFrame(predict(test)).sort_index(axis=1)
        started = time.process_time()
        for row in range(10):
            predict(test.iloc[[row]])
        row_seconds = (time.process_time() - started) / 10
    result = {
        "seconds": seconds,
        "row_seconds": row_seconds,
        "predictions": predictions.to_numpy().tolist(),
    }
    (folder / f"autogluon-{bag_folds}.json").write_text(json.dumps(result))


if __name__ == "__main__":
    for name in sys.argv[2:]:
        run(Path(name), int(sys.argv[1]))
