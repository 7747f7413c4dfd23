"""Our efforts against AutoGluon: hold-out score and CPU seconds, on one thread."""

import argparse
import warnings
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from sklearn.metrics import r2_score, roc_auc_score

from benchmarks.systems import add_work_option, results
from benchmarks.tables import PUBLIC, Split, paper_splits, public_splits

METRICS = {"binary": "roc_auc", "multiclass": "roc_auc_ovr_macro", "regression": "r2"}
# The authors' halves share subjects, so their ids give the target away, as does the number of a row
# where rows are sorted by subject. No system gets them.
LEAKING_IDS = {"schizo": ["ID"], "cjs": ["TREE", "N"], "pbcseq": ["case_number"]}


def score(split: Split, predictions: np.ndarray) -> float:
    y = split.test.target
    if split.task == "regression":
        return r2_score(y, predictions)
    if split.task == "binary":
        return roc_auc_score(y, predictions[:, 1])
    return roc_auc_score(y, predictions / predictions.sum(axis=1, keepdims=True), multi_class="ovr")


def without_ids(split: Split) -> Split:
    unwanted = LEAKING_IDS.get(split.name, [])
    return replace(
        split, train=split.train.drop(columns=unwanted), test=split.test.drop(columns=unwanted)
    )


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
    parser.add_argument("--systems", nargs="+", default=["quick", "standard", "autogluon"])
    add_work_option(parser)
    parser.add_argument("--plot", type=Path, help="draw both efforts against AutoGluon here")
    options = parser.parse_args(arguments)
    warnings.simplefilter("ignore")
    rows = []
    for group in options.tables:
        splits = map(without_ids, paper_splits() if group == "paper" else public_splits(group))
        for split in splits:
            if split.name in (options.only or [split.name]):
                for system, found in results(options.systems, split, options.work, METRICS).items():
                    merit = score(split, np.array(found.pop("test")))
                    rows.append(
                        dict(found, group=group, table=split.name, system=system, score=merit)
                    )
    table = pd.DataFrame(rows)
    print(table.pivot(index=["group", "table"], columns="system").round(4).to_string())
    summary = {"score": "mean", "seconds": "median", "row_seconds": "median"}
    print(table.groupby(["group", "system"]).agg(summary).round(4).to_string())
    if options.plot:
        plot(table, options.plot)


if __name__ == "__main__":
    main()
