"""Do reasons, the column to measure next, intervals and weighted estimates tell the truth?"""

import argparse
import time
import warnings
from itertools import product
from math import comb

import numpy as np
import pandas as pd
from sklearn.metrics import log_loss, roc_auc_score

from benchmarks.systems import fitted, predictions
from benchmarks.tables import long_splits, public_splits, with_gaps
from missfit import AutoClassifier
from missfit.missingness import mcar

NARROW = {
    "MASS/Pima.tr2": "binary",
    "carData/Chile": "multiclass",
    "modeldata/concrete": "regression",
}
EXPLAINED_ROWS, BACKGROUND_ROWS = 20, 100


def exact_shapley(predict, rows: np.ndarray, background: np.ndarray, inputs: np.ndarray):
    """Over every coalition, with the other inputs taken from real training rows."""
    n_inputs = inputs.max() + 1
    coalitions = np.array(list(product([False, True], repeat=n_inputs)))
    values = np.array(
        [
            predict(np.where(known[inputs], rows[:, None], background).reshape(-1, len(inputs)))
            .reshape(len(rows), len(background), -1)
            .mean(axis=1)
            for known in coalitions
        ]
    )
    found = []
    for place in range(n_inputs):
        has = coalitions[:, place]
        weights = [1 / (size * comb(n_inputs, size)) for size in coalitions[has].sum(axis=1)]
        found.append(np.tensordot(weights, values[has] - values[~has], 1))
    return np.stack(found, axis=1)


def exactness(options: argparse.Namespace) -> None:
    for group in dict.fromkeys(NARROW.values()):
        for split in (each for each in public_splits(group) if each.name in NARROW):
            model = fitted(split.task, split.train, options.effort)[0].model_
            rows, absent = model.checked(split.test[:EXPLAINED_ROWS])
            background = model.encode(split.train[:BACKGROUND_ROWS])
            exact = exact_shapley(model.outputs_of_matrix, rows, background, model.schema.inputs)
            explainer = model.explainer(absent)
            ours = explainer.contributions(rows)
            off = ours.sum(axis=1) + explainer.baseline - model.outputs_of_matrix(rows)
            correlation = np.corrcoef(ours.ravel(), exact.ravel())[0, 1]
            print(
                f"{split.name}, {len(absent)} columns: correlation with exact values "
                f"{correlation:.4f}; sums off by {abs(off).max():.0e}"
            )


def speed(options: argparse.Namespace) -> None:
    """Both against a long run of shap, which has 100 training rows for its background."""
    import shap
    from sklearn.datasets import load_breast_cancer

    X, y = load_breast_cancer(return_X_y=True, as_frame=True)
    model = AutoClassifier(options.effort, n_jobs=1).fit(X, y)
    started = time.process_time()
    ours = model.explain(X.sample(1000, replace=True, random_state=0))
    seconds = time.process_time() - started
    rows, background = X.loc[ours.index[:6]].to_numpy(), X.sample(100, random_state=0).to_numpy()

    def by_shap(n_background: int, n_orders: int) -> tuple[np.ndarray, float]:
        def predict(cells: np.ndarray) -> np.ndarray:
            return model.model_.outputs_of_matrix(cells[:, model.model_.positions])[:, 0]

        explainer = shap.PermutationExplainer(predict, background[:n_background], seed=n_orders)
        explainer(rows[:1], max_evals=61, silent=True)  # compiles
        started = time.process_time()
        values = explainer(rows, max_evals=61 * n_orders, silent=True).values
        return values, 1000 * (time.process_time() - started) / len(rows)

    reference = by_shap(100, 40)[0]

    def error(values: np.ndarray) -> float:
        return np.linalg.norm(values - reference) / np.linalg.norm(reference)

    print(
        f"ours: 1,000 rows in {seconds:.1f} s, relative error {error(ours.to_numpy()[:6, :-1]):.3f}"
    )
    for n_background, n_orders in ((25, 1), (100, 1), (25, 4), (100, 4), (100, 12)):
        values, theirs = by_shap(n_background, n_orders)
        print(f"shap, {n_background} × {n_orders}: {theirs:.0f} s, error {error(values):.3f}")


def measuring(options: argparse.Namespace) -> None:
    """A quarter of the cells is hidden. Each test row then gets one of its hidden cells back."""
    gains = {}
    for whole in (each for each in long_splits(most_rows=2000) if each.task == "binary"):
        split = with_gaps(whole, mcar, 0.25)
        model = fitted(split.task, split.train, options.effort)[0]
        rows, known = split.test[:4000], whole.test[:4000].set_axis(split.test.index[:4000])
        missing = rows[model.required_features_].isna()
        # Cells that the table itself lacks can't be measured, so only rows without them count.
        usable = missing.any(axis=1) & known[model.required_features_].notna().all(axis=1)
        rows, known, missing = rows[usable], known[usable], missing[usable]
        important = (missing * (1e-9 + model.feature_importances_[missing.columns])).idxmax(axis=1)
        loss = log_loss(rows.target, model.predict_proba(rows))
        for name, chosen in (("named", model.measure_next(rows)), ("most important", important)):
            measured = rows.mask(chosen.to_numpy()[:, None] == rows.columns.to_numpy(), known)
            gains[whole.name, name] = loss - log_loss(rows.target, model.predict_proba(measured))
    table = pd.Series(gains).unstack()
    print("Gain in log loss", table.round(4), table.mean().round(4), sep="\n")


def intervals(options: argparse.Namespace) -> None:
    """MAPIE calibrates on a third of the test rows, and both are scored on the others."""
    from mapie.regression import SplitConformalRegressor

    lines = {}
    for role in options.roles:
        for split in (each for each in long_splits(role) if each.task == "regression"):
            model = fitted(split.task, split.train, options.effort)[0]
            held = len(split.test) // 3
            X, y = split.test.drop(columns="target"), split.test.target.to_numpy()
            mapie = SplitConformalRegressor(model, 0.9).conformalize(X[:held], y[:held])
            theirs = np.ptp(mapie.predict_interval(X[held:])[1], axis=1).mean()
            ours, complete = model.predict_interval(X), X.notna().all(axis=1).to_numpy()
            hidden = model.predict_interval(with_gaps(split, mcar, 0.25).test)
            covered, also = ((ends[:, 0] <= y) & (y <= ends[:, 1]) for ends in (ours, hidden))
            lines[role, split.name] = {
                "all rows": covered.mean(),
                "complete": covered[complete].mean() if complete.any() else np.nan,
                "a quarter hidden": also.mean(),
                "width over MAPIE's": np.ptp(ours[held:], axis=1).mean() / theirs,
            }
    print(pd.DataFrame(lines).T.round(3).to_string())


def weights(options: argparse.Namespace) -> None:
    """Young and well-paid people are far likelier to be drawn, and count for less."""
    split = next(each for each in long_splits(most_rows=30_000) if each.name == "adult")
    population = pd.concat([split.train, split.test], ignore_index=True)
    population = population[["age", "education", "hours-per-week", "relationship", "sex", "target"]]
    y = pd.factorize(population.pop("target"), sort=True)[0]
    chances = np.where(population.age < 35, 4, 1) * np.where(y, 3, 1)
    chances = 500 * chances / chances.sum()
    held, errors = [], []
    for seed in range(100):
        random = np.random.default_rng(seed)
        drawn, scored = random.random(len(y)) < chances, random.permutation(len(y))[:10_000]
        model = AutoClassifier("quick", n_jobs=1).fit(
            population[drawn], y[drawn], 1 / chances[drawn]
        )
        score = roc_auc_score(y[scored], predictions(model, population.iloc[scored])[:, 1])
        held.append(model.estimate_.low <= score <= model.estimate_.high)
        errors.append(model.estimate_.value - score)
    print(f"{sum(held)} of 100 intervals hold the population's AUC; bias {np.mean(errors):+.4f}")


def main(arguments: list[str] | None = None) -> None:
    parts = {part.__name__: part for part in (exactness, speed, measuring, intervals, weights)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--parts", nargs="+", choices=parts, default=parts)
    parser.add_argument("--effort", default="quick")
    parser.add_argument("--roles", nargs="+", default=["tuning", "untuned"])
    options = parser.parse_args(arguments)
    warnings.simplefilter("ignore")
    for name in options.parts:
        parts[name](options)


if __name__ == "__main__":
    main()
