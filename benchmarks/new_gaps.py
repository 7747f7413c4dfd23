"""What gaps that training lacked cost, at 3,000 training rows.

Each error is divided by that of our model that was prepared for the gaps: trained with a quarter of
the cells hidden, or without the most needed column. `ensemble` is our model without its fallback.
"""

import argparse
import copy
import time
import warnings
from dataclasses import replace
from unittest.mock import patch

import lightgbm
import pandas as pd

from benchmarks.systems import add_work_option, error, fitted, geometric_mean, peer, predictions
from benchmarks.tables import Split, long_splits, with_gaps
from missfit.auto import fitting
from missfit.missingness import mcar

TRAINING_ROWS, MOST_TEST_ROWS = 3000, 5000


def most_needed(split: Split) -> str:
    """By the gain in a plain LightGBM, so that the choice owes nothing to the systems on trial."""
    X = split.train.drop(columns="target")
    kind = lightgbm.LGBMRegressor if split.task == "regression" else lightgbm.LGBMClassifier
    model = kind(n_estimators=50, importance_type="gain", verbose=-1, n_jobs=1)
    model.fit(X.set_axis(range(X.shape[1]), axis=1), split.train.target)
    return X.columns[model.feature_importances_.argmax()]


def fitted_with_share(split: Split, effort: str) -> tuple:
    """Our model, and how much longer the fallback made its fit."""
    spent = []

    def timed(step):
        def run(*arguments):
            started = time.process_time()
            result = step(*arguments)
            spent.append(time.process_time() - started)
            return result

        return run

    steps = {name: timed(getattr(fitting, name)) for name in ("fit_fallback", "with_stand_in")}
    with patch.multiple(fitting, **steps):
        model, seconds = fitted(split.task, split.train, effort)
    return model, seconds / (seconds - sum(spent))


def ratios(split: Split, options: argparse.Namespace) -> dict[str, float]:
    column, hidden = most_needed(split), with_gaps(split, mcar, 0.25)
    blank = split.test.assign(**{column: split.test[column].mask(split.test.index.notna())})
    prepared = {
        name: error(split, predictions(fitted(split.task, train, options.effort)[0], test))
        for name, train, test in (
            ("hidden", hidden.train, hidden.test),
            ("absent", split.train.drop(columns=column), split.test),
        )
    }
    model, longer = fitted_with_share(split, options.effort)
    ensemble = copy.copy(model)
    ensemble.model_ = replace(model.model_, fallback=None)
    found = {
        ("hidden", "missfit"): predictions(model, hidden.test),
        ("hidden", "ensemble"): predictions(ensemble, hidden.test),
        ("absent", "missfit"): predictions(model, split.test.drop(columns=column), absent=[column]),
        ("absent", "undeclared"): predictions(model, blank),
        ("absent", "ensemble"): predictions(ensemble, blank),
    }
    if options.peer:
        more = {"test_hidden": hidden.test, "test_absent": blank}
        theirs = peer("autogluon", split, options.work, more_tests=more)
        found |= {(name, "autogluon"): theirs[f"test_{name}"] for name in prepared}
    clean = [error(split, predictions(each, split.test)) for each in (model, ensemble)]
    return {key: error(split, value) / prepared[key[0]] for key, value in sorted(found.items())} | {
        ("clean", "missfit"): clean[0] / clean[1],
        ("fit time", "missfit"): longer,
    }


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--roles", nargs="+", default=["tuning", "untuned"])
    parser.add_argument("--effort", default="standard")
    parser.add_argument("--peer", action=argparse.BooleanOptionalAction, default=True)
    add_work_option(parser)
    options = parser.parse_args(arguments)
    warnings.simplefilter("ignore")
    rows = {
        (role, split.name): ratios(replace(split, test=split.test[:MOST_TEST_ROWS]), options)
        for role in options.roles
        for split in long_splits(role, most_rows=TRAINING_ROWS)
    }
    table = pd.DataFrame(rows).T
    means = {role: geometric_mean(table.loc[role]) for role in options.roles}
    print(table.round(3).to_string())
    print(pd.DataFrame(means | {"all": geometric_mean(table)}).round(4).to_string())


if __name__ == "__main__":
    main()
