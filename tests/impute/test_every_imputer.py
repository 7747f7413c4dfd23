import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from hydra.utils import instantiate
from omegaconf import OmegaConf
from sklearn.base import clone
from sklearn.impute import SimpleImputer
from sklearn.model_selection import ParameterGrid
from sklearn.utils.estimator_checks import check_estimator

from missfit.impute import IMPUTERS, ExternalImputer, FitJob, check_imputer
from missfit.impute.mice_forest import MiceForest
from missfit.impute.quality import imputation_quality
from missfit.long_work import OutOfTime, until
from missfit.model import folder as store

CONF = Path(__file__).parents[2] / "conf" / "imputer"
QUICK = {"n_estimators": 5, "max_steps": 20, "steps": 20, "max_iter": 2, "effort": "quick"}
ENOUGH = {"n_estimators": 20, "max_steps": 300, "steps": 600}


def variants(settings):
    """Every imputer by name, with those of `settings` that it has."""
    found = {name: cls() for name, cls in IMPUTERS.items()}
    found |= {
        f"{name}-published": IMPUTERS[name](objective="published")
        for name in ("ppca", "dae", "gain")
    }
    for imputer in found.values():
        imputer.set_params(**{k: v for k, v in settings.items() if k in imputer.get_params()})
    return found


OURS = variants(QUICK)
ALL = OURS | {"external": ExternalImputer(SimpleImputer())}


def fit(imputer, X, levels):
    return imputer.fit_fillers([FitJob(imputer, X, levels)])[0]


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
@pytest.mark.parametrize("name", [*IMPUTERS, "external"])
def test_scikit_learn_checks(name):
    check_estimator(ALL[name])


@pytest.mark.parametrize("name", ALL)
def test_contract(name):
    check_imputer(ALL[name])


def awkward_matrices():
    random = np.random.default_rng(0)

    def gaps(X):
        return np.where(random.random(X.shape) < 0.3, np.nan, X)

    numbers = random.normal(size=(40, 3))
    return {
        "one row": (numbers[:1], [0, 0, 0]),
        "two rows": (numbers[:2], [0, 0, 0]),
        "one number": (gaps(numbers[:, :1]), [0]),
        "one category": (gaps(random.integers(3, size=(40, 1))), [3]),
        "all gaps": (np.full((5, 2), np.nan), [0, 3]),
        "empty and constant": (
            np.c_[gaps(numbers), [[np.nan, np.nan, 0, 1]] * 40],
            [0] * 4 + [2, 0, 2],
        ),
        "400 levels": (gaps(np.c_[numbers, random.permutation(400)[:40]]), [0, 0, 0, 400]),
        "wide": (gaps(random.normal(size=(4, 12))), [0] * 12),
        "copies": (gaps(numbers[:, [0, 0, 0]]), [0, 0, 0]),
        "never seen together": (np.where(np.eye(3)[np.arange(40) % 3], numbers, np.nan), [0] * 3),
    }


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", ALL)
def test_awkward_matrices_get_valid_fills(name):
    for case, (X, levels) in awkward_matrices().items():
        levels = np.array(levels)
        unseen = np.where(levels > 0, levels, 1e6)
        rows = np.vstack([X, np.full(len(levels), np.nan), np.r_[np.nan, unseen[1:]]])
        filled = fit(ALL[name], X, levels).fill(rows)
        gaps = np.isnan(rows)
        assert np.isfinite(filled).all(), case
        np.testing.assert_array_equal(filled[~gaps], rows[~gaps], case)
        for column in np.flatnonzero(levels):
            assert set(filled[gaps[:, column], column]) <= set(range(levels[column])), case


@pytest.mark.parametrize("name", [name for name in IMPUTERS if name != "mean_mode"])
def test_new_rows_are_filled_far_better_than_by_mean_and_mode(name, mixed):
    X, levels, truth = mixed(400)
    filled = fit(variants(ENOUGH)[name], X[:200], levels).fill(X[200:])
    quality = imputation_quality(truth[200:], filled, np.isnan(X[200:]), levels)
    assert quality["r2"] > 0.55  # the mean scores 0
    assert quality["accuracy"] > 0.55  # the mode scores about 0.4


@pytest.mark.parametrize("name", OURS)
def test_saved_filler_fills_the_same(name, mixed, tmp_path):
    X, levels, _ = mixed(40)
    filler = fit(OURS[name], X, levels)
    store.save(filler, tmp_path / "saved")
    np.testing.assert_array_equal(store.load(tmp_path / "saved").fill(X), filler.fill(X))


@pytest.mark.parametrize("name", [name for name in IMPUTERS if name != "mean_mode"])
def test_time_limit_stops_the_work(name, mixed):
    X, levels, _ = mixed(40)
    with until(0), pytest.raises(OutOfTime):
        fit(OURS[name], X, levels).fill(X)


@pytest.mark.parametrize("path", sorted(CONF.glob("*.yaml")), ids=lambda path: path.stem)
def test_config_names_its_imputer_and_a_valid_grid(path):
    config = OmegaConf.load(path)
    if path.stem == "native":
        assert config.estimator is None
        return
    imputer = instantiate(config.estimator)
    assert type(imputer) is (IMPUTERS | {"miceforest": MiceForest})[path.stem]
    for setting in ParameterGrid(OmegaConf.to_container(config.grid)):
        FitJob(clone(imputer).set_params(**setting), np.zeros((1, 1)), np.zeros(1, int))


def test_fillers_load_no_training_library_and_imputers_no_torch():
    script = """
import sys
import missfit.model.model
assert not {"sklearn", "scipy.linalg", "torch"} & set(sys.modules)
from missfit.impute import IMPUTERS
assert "torch" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", script], check=True)
