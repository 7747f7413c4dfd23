"""The light install, as a process that can import only its packages."""

import re
import subprocess
import sys
import tomllib
import zipfile
from importlib.metadata import packages_distributions, requires, version
from pathlib import Path

import numpy as np
import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from missfit import light, load, read_table
from missfit.cli import main
from missfit.tracking.requirements import pip_requirements

ROOT = Path(__file__).parents[2]
FULL = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]["dependencies"]


def with_dependencies(names):
    for name in names:
        yield canonicalize_name(name)
        needs = map(Requirement, requires(name) or ())
        yield from with_dependencies(
            need.name for need in needs if not need.marker or need.marker.evaluate({"extra": ""})
        )


@pytest.fixture(scope="module")
def run_light(fitted):
    allowed = {"missfit", *with_dependencies(light.light_packages())}
    hidden = [
        module
        for module, homes in packages_distributions().items()
        if allowed.isdisjoint(map(canonicalize_name, homes))
        and module not in sys.stdlib_module_names
    ]
    assert {"sklearn", "scipy", "torch", "mlflow", "hydra", "dvc", "openml"} <= set(hidden)

    def run(code):
        hide = f"import sys; sys.modules.update(dict.fromkeys({hidden!r}))\n"
        command = [sys.executable, "-c", hide + code]
        return subprocess.run(command, cwd=fitted.home, capture_output=True, text=True)

    return run


def test_the_light_requirements_are_among_the_full_ones():
    lines = re.findall(r"^\w.*", light.REQUIREMENTS.read_text("utf-8"), re.MULTILINE)
    assert lines
    assert set(lines) <= set(FULL)


@pytest.mark.parametrize("command", ["predict", "evaluate"])
def test_a_command_that_predicts_gives_the_same(run_light, missfit, fitted, command):
    arguments = [command, str(fitted.model), str(fitted.test)]
    done = run_light(f"from missfit.cli import main; main({arguments!r})")
    assert done.returncode == 0, done.stderr
    assert done.stdout.splitlines() == missfit(*arguments).out.splitlines()


@pytest.mark.filterwarnings("ignore::missfit.MissfitWarning")
def test_a_loaded_model_gives_the_same(run_light, fitted, tmp_path):
    done = run_light(
        "import missfit, numpy\n"
        "model, rows = missfit.load('model'), missfit.read_table('test.csv')\n"
        f"numpy.savez({str(tmp_path / 'out')!r}, model.predict(rows), model.predict_proba(rows),"
        " model.classes_, model.required_features_)\n"
        "print(type(model).__name__)"
    )
    assert done.stdout.split() == ["PredictOnly"], done.stderr
    model, rows = load(fitted.model), read_table(fitted.test)
    whole = model.predict(rows), model.predict_proba(rows), model.classes_, model.required_features_
    with np.load(tmp_path / "out.npz", allow_pickle=True) as found:
        for ours, theirs in zip(found.values(), whole, strict=True):
            np.testing.assert_array_equal(ours, theirs)


def test_a_command_that_needs_more_stops_with_one_message(run_light, fitted):
    arguments = ["fit", "train.csv", "--target", "readmitted", "--out", "unwritten"]
    done = run_light(f"from missfit.cli import main; main({arguments!r})")
    (message,) = done.stderr.splitlines()
    assert done.returncode == 2
    assert "is not installed" in message
    assert not (fitted.home / "unwritten").exists()


def test_the_message_names_the_absent_packages_and_the_command(monkeypatch, capsys, tmp_path):
    monkeypatch.chdir(tmp_path)
    declared = ["numpy>=2", "not-here>=1", "nor-this; extra == 'dask'"]
    monkeypatch.setattr("importlib.metadata.requires", lambda name: declared)
    monkeypatch.setitem(sys.modules, "dvc", None)
    with pytest.raises(SystemExit):
        main(["init"])
    assert "`pip install .` in missfit's source folder, which adds not-here." in (
        capsys.readouterr().err
    )


def test_a_logged_model_requires_the_light_packages_and_its_own(fitted):
    (file,) = fitted.home.glob("mlruns/**/artifacts/requirements.txt")
    *pins, nested = file.read_text().splitlines()
    assert {Requirement(pin).name for pin in pins} == {"mlflow", *light.light_packages()}
    assert f"numba=={version('numba')}" in pins
    assert (file.parent / nested.removeprefix("--requirement=")).is_file()
    assert "catboost==1.2.8" in pip_requirements(["catboost==1.2.8"])


def test_the_wheel_in_a_logged_model_is_small_and_predicts_by_itself(run_light, fitted, tmp_path):
    (wheel,) = fitted.home.glob("mlruns/**/*.whl")
    assert wheel.stat().st_size < 400_000  # a study logs hundreds
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(tmp_path)
    done = run_light(
        f"sys.path.insert(0, {str(tmp_path)!r})\n"
        "import missfit.tracking.pyfunc\n"
        "predicted = missfit.load('model').predict(missfit.read_table('test.csv'))\n"
        "print(missfit.__file__, len(predicted))"
    )
    assert done.stdout.split() == [str(tmp_path / "missfit" / "__init__.py"), "300"], done.stderr
