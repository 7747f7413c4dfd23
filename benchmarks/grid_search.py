"""Our search against `GridSearchCV` with a caching `Pipeline`, over the same configurations.

The sample of the paper's space: mean/mode, with and without indicators, with no selection and
with the Lasso, and the paper search's 13 learners; 52 configurations on the same 10 folds. It
leaves out the slow imputers, where scikit-learn would fall further behind, and SES, which it lacks.
"""

import argparse
import tempfile
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import yaml
from scipy.stats import gmean
from sklearn.compose import ColumnTransformer
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_selection import SelectFromModel
from sklearn.impute import MissingIndicator, SimpleImputer
from sklearn.linear_model import Lasso, LogisticRegression
from sklearn.metrics import get_scorer
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

from benchmarks.tables import Split, paper_splits
from missfit.arrays import Sample
from missfit.impute import MeanModeImputer
from missfit.search import space
from missfit.search.folds import stratified_folds
from missfit.study.run.holdout import search_and_score
from missfit.tables import Schema

PLAN = yaml.safe_load((Path(__file__).parents[1] / "conf/search/paper.yaml").read_text())["plan"]
PLAN["selectors"] = [{"name": "lasso", "penalty": 0.1}]
# scikit-learn's linear models and machines get plain standardised numbers, so ours do too.
PLAN["learners"] = [{k: v for k, v in each.items() if k != "encoding"} for each in PLAN["learners"]]


def counterpart(learner):
    if learner.name == "ridge":
        return LogisticRegression(C=1 / learner.penalty)
    if learner.name == "svm":
        kernel = learner.kernel.removesuffix("nomial")
        return SVC(kernel=kernel, C=learner.cost, degree=learner.degree, coef0=1)
    tree = {"min_samples_leaf": learner.min_leaf, "max_features": learner.max_features}
    if learner.name == "tree":
        return DecisionTreeClassifier(**tree, random_state=0)
    return RandomForestClassifier(learner.trees, **tree, random_state=0)


def theirs(split: Split) -> float:
    schema = Schema.infer(split.train.drop(columns="target"))
    X, y, is_category = schema.encode(split.train), split.train.target.to_numpy(), schema.levels > 0
    one_hot = OneHotEncoder(handle_unknown="ignore", sparse_output=False, max_categories=128)
    steps = [
        ("numbers", make_pipeline(StandardScaler(), SimpleImputer()), ~is_category),
        ("levels", make_pipeline(SimpleImputer(strategy="most_frequent"), one_hot), is_category),
        ("indicators", MissingIndicator(error_on_new=False), slice(None)),
    ]
    grid = {
        "impute": [ColumnTransformer(steps[:2]), ColumnTransformer(steps)],
        "select": ["passthrough", SelectFromModel(Lasso(0.02))],
        "learn": list(map(counterpart, space.expand("learner", PLAN["learners"], space.LEARNERS))),
    }
    folds = stratified_folds(Sample(X, schema.levels, y, 2), np.arange(len(y)), 10, 1, 0)
    with tempfile.TemporaryDirectory() as cache, warnings.catch_warnings(action="ignore"):
        pipeline = Pipeline([(name, options[0]) for name, options in grid.items()], memory=cache)
        cv = [(fold.train, fold.valid) for fold in folds]
        search = GridSearchCV(pipeline, grid, scoring="roc_auc", cv=cv).fit(X, y)
        return get_scorer("roc_auc")(search, schema.encode(split.test), split.test.target)


def ours(split: Split, dropping: bool) -> float:
    halves = [part for t in (split.train, split.test) for part in (t.iloc[:, :-1], t.target)]
    plan = PLAN | {"early_dropping": dropping}
    return search_and_score(
        *halves,
        task="binary",
        imputer_name="mean_mode",
        imputers=[MeanModeImputer()],
        plan=plan,
        seed=0,
    ).best.test_scores["auc"]


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="*", default=["hepatitis", "colic", "anneal", "pbcseq"])
    names = parser.parse_args(arguments).tables
    splits = [split for split in paper_splits() if split.name in names]
    ours(splits[0], True)  # loads the compiled kernels
    systems = {
        "GridSearchCV": theirs,
        "without dropping": lambda split: ours(split, False),
        "with dropping": lambda split: ours(split, True),
    }
    rows = []
    for split in splits:
        for system, run in systems.items():
            started = time.process_time()
            rows.append((split.name, system, run(split), time.process_time() - started))
    table = pd.DataFrame(rows, columns=["table", "system", "auc", "seconds"])
    table = table.pivot(index="table", columns="system")
    print(table.round(3).to_string(), table.auc.mean().round(4).to_string(), sep="\n")
    print(
        "Times faster:",
        table.seconds.rdiv(table.seconds.GridSearchCV, axis=0).apply(gmean),
        sep="\n",
    )


if __name__ == "__main__":
    main()
