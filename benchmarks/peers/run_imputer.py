"""Runs in the peers' environment: PEER HOLED.npz FILLED.npz MOST_CPU_SECONDS.

The result holds the filled matrix and the CPU seconds, or only `seconds=inf` if time ran out.
"""

import os
import signal
import sys
import time
import warnings

import numpy as np
import pandas as pd

TREES, SWEEPS = (int(word) for word in os.environ.get("MISSFOREST", "50 3").split())
TREES_AT_ONCE = 10  # a tree of full depth for 2,000 levels takes 60 MB


def missforest():
    from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor

    def predict(inputs, target, new, is_category):
        if not is_category:
            forest = RandomForestRegressor(TREES, max_features="sqrt", random_state=0)
            return forest.fit(inputs, target).predict(new)
        votes = sum(
            RandomForestClassifier(TREES_AT_ONCE, random_state=seed)
            .fit(inputs, target)
            .predict_proba(new)
            for seed in range(TREES // TREES_AT_ONCE)
        )
        return np.unique(target)[votes.argmax(axis=1)]

    def fill(X, levels):
        gaps, frame = np.isnan(X), pd.DataFrame(X)
        filled = np.where(gaps, np.where(levels > 0, frame.mode().iloc[0], frame.mean()), X)
        order = [j for j in np.argsort(gaps.sum(axis=0)) if gaps[:, j].any()]
        for j in order * SWEEPS:
            rows, others = gaps[:, j], np.delete(filled, j, axis=1)
            filled[rows, j] = predict(others[~rows], X[~rows, j], others[rows], levels[j] > 0)
        return filled

    return fill


def miceforest():
    from miceforest import ImputationKernel

    def fill(X, levels):
        frame = pd.DataFrame(X).astype(dict.fromkeys(np.flatnonzero(levels), "category"))
        # Mean matching draws a donor's value, which suits multiple imputation but costs R².
        kernel = ImputationKernel(frame.add_prefix("x"), mean_match_candidates=0, random_state=0)
        kernel.mice(3, num_threads=1)
        return kernel.complete_data().to_numpy(float)

    return fill


def hyperimpute():
    os.environ["JOBLIB_MULTIPROCESSING"] = "0"  # workers' CPU time would go uncounted
    from sklearn import linear_model

    # It passes an argument that scikit-learn has dropped, with the value that is now the only way.
    logistic = linear_model.LogisticRegression
    linear_model.LogisticRegression = lambda multi_class, **rest: logistic(**rest)
    from hyperimpute.plugins.imputers import Imputers

    imputer = Imputers().get("hyperimpute")

    def fill(X, levels):
        filled = imputer.fit_transform(pd.DataFrame(X)).to_numpy(float)
        return np.where(levels > 0, filled.round(), filled)  # it reads many levels as a number

    return fill


def give_up(*_):
    np.savez(result, seconds=np.inf)
    os._exit(0)  # HyperImpute would catch an exception


peer, problem, result, most_seconds = sys.argv[1:]
warnings.simplefilter("ignore")
fill = {"missforest": missforest, "miceforest": miceforest, "hyperimpute": hyperimpute}[peer]()
signal.signal(signal.SIGPROF, give_up)
signal.setitimer(signal.ITIMER_PROF, float(most_seconds))
with np.load(problem) as arrays:
    started = time.process_time()
    filled = fill(arrays["X"], arrays["levels"])
np.savez(result, seconds=time.process_time() - started, filled=filled)
