"""The paper's Table 4: sixteen numbers that describe a table."""

import numpy as np
from sklearn.cluster import KMeans
from sklearn.metrics import silhouette_score

from missfit.arrays import Integers, Matrix, Vector
from missfit.model.fillers import standardised_and_filled
from missfit.model.scaling import OneHot

MOST_ROWS_CLUSTERED = 2_000  # a silhouette compares every pair of rows


def meta_features(X: Matrix, levels: Integers, y: Vector, n_classes: int = 2) -> dict[str, float]:
    """Describe a table with gaps, under the published file's names and in its units.

    Components and silhouettes are found after mean/mode imputation, on standardised numbers and
    one-hot categories. A regression (`n_classes=0`) has no minority class.
    """
    n_rows, n_columns = X.shape
    gaps = np.isnan(X)
    by_column = 100 * gaps.mean(axis=0)
    gappy = by_column[by_column > 1]  # the published file counts only these as having gaps
    minority = np.unique(y, return_counts=True)[1].min() / n_rows if n_classes else np.nan
    rows = np.random.default_rng(0).permutation(n_rows)[:MOST_ROWS_CLUSTERED]
    design = _design(X[rows], levels)
    variances = np.linalg.svd(design - design.mean(axis=0), compute_uv=False) ** 2
    unexplained = variances[::-1].cumsum()  # with all components but the last 1, 2, ... kept
    return {
        "inst_to_attr": n_rows / n_columns,
        "nr_attr": n_columns,
        "nr_inst": n_rows,
        "Minority Class %": float(minority),
        "Missingness percentage": float(by_column.mean()),
        "Percentage_features_with_missing_values": 100 * len(gappy) / n_columns,
        "Percentage_samples_with_missing_values": float(100 * gaps.any(axis=1).mean()),
        "Percentage_of_missing_values_per_feature_with_missing>1%": (
            float(gappy.mean()) if len(gappy) else 0.0
        ),
        **{
            f"comp {percent}%var": int(np.sum(unexplained > variances.sum() * (1 - percent / 100)))
            for percent in (50, 70, 90)
        },
        **{f"silhouette score k={k}": _silhouette(design, k) for k in (2, 3, 4)},
        "n_num": int(np.sum(levels == 0)),
        "n_cat": int(np.sum(levels > 0)),
    }


def _design(X: Matrix, levels: Integers) -> Matrix:
    X = standardised_and_filled(X, levels)
    return OneHot.fit(X, levels).apply(X)


def _silhouette(design: Matrix, k: int) -> float:
    if len(np.unique(design, axis=0)) <= k:
        return np.nan
    return float(silhouette_score(design, KMeans(k, n_init=3, random_state=0).fit_predict(design)))
