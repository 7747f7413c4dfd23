"""Our efforts against AutoGluon: hold-out score and CPU seconds, on one thread."""

import argparse
import json
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from sklearn.metrics import r2_score, roc_auc_score

from benchmarks.peers import run_peer
from benchmarks.tables import PUBLIC, Split, paper_splits, public_splits
from missfit import AutoClassifier, AutoRegressor

BAG_FOLDS = {"autogluon": 0, "autogluon_bagged": 8}


def score(split: Split, predictions: np.ndarray) -> float:
    y = split.test.target
    if split.task == "regression":
        return r2_score(y, predictions)
    if split.task == "binary":
        return roc_auc_score(y, predictions[:, 1])
    return roc_auc_score(y, predictions / predictions.sum(axis=1, keepdims=True), multi_class="ovr")


def ours(split: Split, effort: str) -> dict:
    model = (AutoRegressor if split.task == "regression" else AutoClassifier)(effort, n_jobs=1)
    train, test = (half.drop(columns="target") for half in (split.train, split.test))
    started = time.process_time()
    model.fit(train, split.train.target)
    seconds = time.process_time() - started
    predict = model.predict if split.task == "regression" else model.predict_proba
    predictions = predict(test)
    started = time.process_time()
    for row in range(10):
        predict(test.iloc[[row]])
    row_seconds = (time.process_time() - started) / 10
    return {"seconds": seconds, "row_seconds": row_seconds, "predictions": predictions}


def autogluon(splits: list[Split], bag_folds: int, work: Path) -> list[dict]:
    results = [work / s.name.replace("/", "-") / f"autogluon-{bag_folds}.json" for s in splits]
    wanted = []
    for split, result in zip(splits, results, strict=True):
        if not result.exists():
            result.parent.mkdir(parents=True, exist_ok=True)
            split.train.to_parquet(result.with_name("train.parquet"), index=False)
            split.test.to_parquet(result.with_name("test.parquet"), index=False)
            result.with_name("task").write_text(split.task)
            wanted.append(result.parent)
    if wanted:
        run_peer("run_autogluon.py", bag_folds, *wanted)
    return [json.loads(result.read_text()) for result in results]


def plot(table: pd.DataFrame, path: Path) -> None:
    """Each table's gain in score against our speed, relative to AutoGluon's defaults."""
    wide = table.pivot(index="table", columns="system")
    axes = Figure(figsize=(7, 4), layout="constrained").subplots(subplot_kw={"xscale": "log"})
    for effort, marker, color in (("quick", "o", "#0072B2"), ("standard", "^", "#D55E00")):
        faster = wide.seconds.autogluon / wide.seconds[effort]
        axes.plot(faster, wide.score[effort] - wide.score.autogluon, marker, c=color, label=effort)
    axes.axhline(0, color="grey", linewidth=1)
    axes.axvline(1, color="grey", linewidth=1)
    axes.xaxis.set_major_formatter("{x:g}×")
    axes.set(xlabel="AutoGluon's CPU time ÷ ours", ylabel="our hold-out score − AutoGluon's")
    axes.legend(title="effort")
    axes.figure.savefig(path, dpi=110)


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tables", nargs="+", default=["paper", *PUBLIC])
    parser.add_argument("--only", nargs="+", help="names of tables")
    parser.add_argument("--systems", nargs="+", default=["quick", "standard", *BAG_FOLDS])
    parser.add_argument("--work", type=Path, help="keep AutoGluon's results here, and reuse them")
    parser.add_argument("--plot", type=Path, help="draw both efforts against AutoGluon here")
    options = parser.parse_args(arguments)
    rows = []
    with tempfile.TemporaryDirectory() as scratch:
        for group in options.tables:
            splits = list(paper_splits() if group == "paper" else public_splits(group))
            splits = [split for split in splits if split.name in (options.only or [split.name])]
            for system in options.systems:
                if system in BAG_FOLDS:
                    results = autogluon(splits, BAG_FOLDS[system], options.work or Path(scratch))
                else:
                    results = [ours(split, system) for split in splits]
                for split, result in zip(splits, results, strict=True):
                    merit = score(split, np.array(result.pop("predictions")))
                    rows.append(
                        dict(result, group=group, table=split.name, system=system, score=merit)
                    )
    table = pd.DataFrame(rows)
    print(table.pivot(index=["group", "table"], columns="system").round(4).to_string())
    summary = {"score": "mean", "seconds": "median", "row_seconds": "median"}
    print(table.groupby(["group", "system"]).agg(summary).round(4).to_string())
    if options.plot:
        plot(table, options.plot)


if __name__ == "__main__":
    main()
