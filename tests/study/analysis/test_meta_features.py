import numpy as np
import pytest
from sklearn.datasets import make_blobs
from sklearn.decomposition import PCA
from sklearn.preprocessing import scale

from missfit.study.analysis.meta_features import meta_features


def test_counts_and_shares_of_a_small_table():
    X = np.array([[1, 0, 5], [np.nan, 1, 5], [np.nan, np.nan, 5], [4, 1, 5]])
    found = meta_features(X, np.array([0, 2, 0]), np.array([0, 0, 0, 1]))
    assert len(found) == 16
    expected = {
        "inst_to_attr": 4 / 3,
        "nr_attr": 3,
        "nr_inst": 4,
        "Minority Class %": 0.25,
        "Missingness percentage": 25,
        "Percentage_features_with_missing_values": 200 / 3,
        "Percentage_samples_with_missing_values": 50,
        "Percentage_of_missing_values_per_feature_with_missing>1%": 37.5,
        "n_num": 2,
        "n_cat": 1,
    }
    assert {name: found[name] for name in expected} == pytest.approx(expected)
    assert np.isnan(found["silhouette score k=4"])


def test_components_equal_scikit_learns_and_the_silhouette_peaks_at_the_true_clusters():
    X, y = make_blobs(150, 12, centers=3, cluster_std=4, random_state=0)
    found = meta_features(X, np.zeros(12, int), y, n_classes=0)
    for percent in (50, 70, 90):
        assert found[f"comp {percent}%var"] == PCA(percent / 100).fit(scale(X)).n_components_
    assert max((2, 3, 4), key=lambda k: found[f"silhouette score k={k}"]) == 3
    assert np.isnan(found["Minority Class %"])
