import sys
from dataclasses import dataclass, field

import pytest

from missfit import AutoClassifier, MissfitError
from missfit.impute import MeanModeImputer
from missfit.learn.ridge import Ridge
from missfit.search import space
from missfit.search.finishing import Refitter
from tests.generated import make_sample, make_table
from tests.search.test_executor import search


@dataclass(frozen=True)
class Raising(Ridge):
    error: Exception = field(default_factory=Exception)

    def fit(self, design):
        raise self.error


def beside_ridge(*errors):
    settings = space.imputations("mean_mode", [MeanModeImputer()])
    learners = [Ridge(), *(Raising(error=error) for error in errors)]
    return space.configurations(settings, [True], [None], learners)


def wrapped(cause):
    error = RuntimeError("the plug-in failed")
    error.__cause__ = cause
    return error


@pytest.mark.parametrize(
    ("error", "said"),
    [
        (ModuleNotFoundError("No module named 'torch'"), "can't be loaded.*'torch'"),
        (OSError("libcudnn.so: cannot open shared object file"), "can't be loaded.*libcudnn"),
        (wrapped(ImportError("DLL load failed")), "can't be loaded.*DLL"),
        (MemoryError(), "out of memory"),
        (RuntimeError("DefaultCPUAllocator: can't allocate memory"), "out of memory"),
        (Exception("std::bad_alloc"), "out of memory"),
    ],
)
def test_a_fault_of_the_machine_ends_the_search_and_the_refit(error, said):
    configurations = beside_ridge(error)
    for n_jobs in (1, 2):
        with pytest.raises(MissfitError, match=said):
            search(make_sample(), configurations, n_jobs=n_jobs)
    with pytest.raises(MissfitError, match=said):
        next(Refitter(make_sample(), 0).pipelines(configurations[1:2]))


def test_a_fit_stops_and_says_so_when_a_learners_library_cannot_load(monkeypatch):
    monkeypatch.setitem(sys.modules, "missfit.networks.supervised", None)
    with pytest.raises(MissfitError, match=r"can't be loaded.*supervised.*reinstall"):
        AutoClassifier("quick", n_jobs=1, learners=["ridge", "network"]).fit(*make_table())


def test_failed_configurations_are_counted_in_one_warning(recwarn):
    search(make_sample(), beside_ridge())
    assert not recwarn
    search(make_sample(), beside_ridge(ArithmeticError("no luck"), ArithmeticError("none either")))
    (warning,) = recwarn
    assert str(warning.message).startswith("2 of 3 configurations failed")
    assert str(warning.message).endswith("failed: ArithmeticError: no luck")
