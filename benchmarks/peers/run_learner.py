"""Runs in the peers' environment: SYSTEM FOLDER..., on one thread.

Fits each folder's train.parquet as its task.json says. SYSTEM.json then holds the CPU seconds, and
the predictions for each test*.parquet.
"""

import json
import sys
import tempfile
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.model_selection import KFold, StratifiedKFold

BAGGING = {"num_bag_folds": 8, "ag_args_ensemble": {"fold_fitting_strategy": "sequential_local"}}


def autogluon(train, task, models, **options):
    from autogluon.tabular import TabularPredictor

    predictor = TabularPredictor("target", task["task"], task["metric"], path=models, verbosity=0)
    predictor.fit(train, num_cpus=1, **options).persist()
    predict = predictor.predict if task["task"] == "regression" else predictor.predict_proba
    return lambda rows: pd.DataFrame(predict(rows)).sort_index(axis=1)


def autogluon_bagged(train, task, models):
    return autogluon(train, task, models, **BAGGING)


def autogluon_best(train, task, models):
    # Dynamic stacking would run in a second process, whose CPU time we could not count.
    options = {"presets": "best", "time_limit": task["seconds"], "dynamic_stacking": False}
    return autogluon(train, task, models, **options, ag_args_ensemble=BAGGING["ag_args_ensemble"])


def catboost_bagged(train, task, models):
    """Eight folds, each stopped early on its own validation rows."""
    from catboost import CatBoostClassifier, CatBoostRegressor

    X, y = train.drop(columns="target"), train.target
    text = list(X.select_dtypes(exclude="number"))

    def spelt(rows):
        return rows[X.columns].astype(dict.fromkeys(text, str))

    regression = task["task"] == "regression"
    kind, folds = (
        (CatBoostRegressor, KFold) if regression else (CatBoostClassifier, StratifiedKFold)
    )
    X, bag = spelt(X), []
    for fit, stop in folds(8, shuffle=True, random_state=0).split(X, y):
        model = kind(iterations=10_000, learning_rate=0.05, thread_count=1, train_dir=models)
        watched = {"eval_set": (X.iloc[stop], y.iloc[stop]), "early_stopping_rounds": 50}
        bag.append(model.fit(X.iloc[fit], y.iloc[fit], text, verbose=False, **watched))
    method = "predict" if regression else "predict_proba"
    return lambda rows: np.mean([getattr(model, method)(spelt(rows)) for model in bag], axis=0)


def skrub(train, task, models):
    from skrub import tabular_pipeline

    regression = task["task"] == "regression"
    pipeline = tabular_pipeline("regressor" if regression else "classifier")
    pipeline.fit(train.drop(columns="target"), train.target)
    predict = pipeline.predict if regression else pipeline.predict_proba
    return lambda rows: predict(rows.drop(columns="target"))


def run(system: str, folder: Path) -> None:
    train = pd.read_parquet(folder / "train.parquet")
    tests = {path.stem: pd.read_parquet(path) for path in folder.glob("test*.parquet")}
    with tempfile.TemporaryDirectory() as models:
        started = time.process_time()
        predict = SYSTEMS[system](train, json.loads((folder / "task.json").read_text()), models)
        result = {"seconds": time.process_time() - started}
        result |= {name: np.asarray(predict(rows)).tolist() for name, rows in tests.items()}
        started = time.process_time()
        for row in range(10):
            predict(tests["test"].iloc[[row]])
        result["row_seconds"] = (time.process_time() - started) / 10
    (folder / f"{system}.json").write_text(json.dumps(result))


SYSTEMS = {
    system.__name__: system
    for system in (autogluon, autogluon_bagged, autogluon_best, catboost_bagged, skrub)
}

if __name__ == "__main__":
    warnings.simplefilter("ignore")
    for name in sys.argv[2:]:
        run(sys.argv[1], Path(name))
