import importlib
import subprocess
import sys
from pathlib import Path

import numba
import pytest

import missfit
from missfit import kernels, lanes
from missfit.trees import dense_search

FILES = {
    "__init__": "",
    "sizes": "SCALE = 2\nSHIFT = 1",
    "inner": """
from missfit.kernels import compiled
from sample.sizes import SHIFT

@compiled(inline="always")
def shifted(x):
    return x + SHIFT
""",
    "outer": """
from missfit.kernels import compiled
from sample.inner import shifted
from sample.sizes import SCALE

@compiled
def scaled(x):
    return SCALE * shifted(x)
""",
}


@pytest.fixture
def sample(tmp_path, monkeypatch):
    folder = tmp_path / "sample"
    folder.mkdir()
    for name, text in FILES.items():
        (folder / f"{name}.py").write_text(text)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.setattr(numba.config, "CACHE_DIR", "")
    return folder


def run_afresh():
    """The kernel's value at 10, and whether it came from the cache."""
    try:
        scaled = importlib.import_module("sample.outer").scaled
        return scaled(10), bool(scaled.stats.cache_hits)
    finally:
        for name in [name for name in sys.modules if name.partition(".")[0] == "sample"]:
            del sys.modules[name]


def test_the_cache_is_used_until_anything_compiled_in_changes(sample):
    assert [run_afresh(), run_afresh()] == [(22, False), (22, True)]
    for name, old, new, expected in [
        ("sizes", "SCALE = 2", "SCALE = 3", 33),
        ("sizes", "SHIFT = 1", "SHIFT = 2", 36),
        ("inner", "x + SHIFT", "x - SHIFT", 24),
    ]:
        file = sample / f"{name}.py"
        file.write_text(file.read_text().replace(old, new))
        assert run_afresh() == (expected, False)


@pytest.mark.skipif(sys.platform != "linux", reason="moves the user's cache by XDG_CACHE_HOME")
def test_a_kernel_runs_where_no_cache_can_be_written(sample, monkeypatch):
    (sample / "__pycache__").touch()  # a file in a folder's place stops root too
    monkeypatch.setenv("XDG_CACHE_HOME", str(sample / "__pycache__"))
    assert [run_afresh(), run_afresh()] == [(22, False), (22, False)]


def test_a_kernel_is_compiled_again_when_the_vector_instructions_change():
    borrowed = list(kernels._borrowed(dense_search, {dense_search}))
    assert Path(lanes.__file__).read_bytes() in borrowed


def test_every_kernel_is_declared_the_one_way():
    files = Path(missfit.__file__).parent.rglob("*.py")
    assert [file.name for file in files if "njit" in file.read_text("utf-8")] == ["kernels.py"]


BOOSTING = """
import hashlib
import numpy as np
from missfit.arrays import Sample
from missfit.learn.boosting import Boosting
from missfit.learn.design import Design

random = np.random.default_rng(0)
X = random.normal(size=(8000, 20))
design = Design(Sample(X, np.zeros(20, int), X[:, 0] * X[:, 1] + X[:, 2], 0), "ordinal", 0)
fitted = Boosting(rounds=2000, leaves=16, bins=16, row_share=0.4).fit(design)
print(hashlib.sha256(fitted.scores(design.X).tobytes()).hexdigest())
"""


def test_a_first_fit_and_one_from_the_cache_agree_in_every_digit(tmp_path, monkeypatch):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))
    first = subprocess.check_output([sys.executable, "-c", BOOSTING])
    assert list(tmp_path.rglob("*.nbc"))
    assert subprocess.check_output([sys.executable, "-c", BOOSTING]) == first
