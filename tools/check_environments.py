"""Install missfit in new environments, and check that it works in each.

Run as `make environments`, or as `python tools/check_environments.py [CHECK ...]` from a full
install. It downloads several gigabytes, and needs Pythons 3.11 and 3.13, which uv finds or fetches.
"""

import argparse
import json
import os
import shlex
import subprocess
import sys
import tomllib
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from packaging.version import Version
from uv import find_uv_bin

ROOT = Path(__file__).resolve().parents[1]
PATIENTS = ROOT / "examples" / "patients.csv"
FIT = ("fit", PATIENTS, "--target", "readmitted", "--out", "model", "--jobs", "1")
OLDEST_PYTHON, NEWEST_PYTHON = "3.11", "3.13"
MOST_LIGHT_MEGABYTES = 700
HEAVY = {"torch", "dvc", "hydra-core", "openml", "mlflow"}
SETTINGS = {
    "DVC_NO_ANALYTICS": "1",
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
}
WITHOUT_OUR_WARNINGS = """
import sys
from missfit import MissfitWarning
from missfit.cli import flags, main

def warn(text, category=MissfitWarning, *place):
    if category is not MissfitWarning:
        print(category.__name__, text, *place[:2], file=sys.stderr)

flags.warn = warn
main()
"""
BOTH_FIT = """
import sys
import missfit
from autogluon.tabular import TabularPredictor

table = missfit.read_table(sys.argv[1]).select_dtypes(exclude="datetime")
train, test = table[:400], table[400:]
X, y = train.drop(columns="readmitted"), train["readmitted"]
ours = missfit.AutoClassifier(effort="quick", n_jobs=1).fit(X, y)
theirs = TabularPredictor("readmitted", verbosity=0).fit(train, hyperparameters={"GBM": {}})
rows = test.drop(columns="readmitted")
assert len(ours.predict(rows)) == len(theirs.predict(rows)) == len(rows)
"""


class CheckFailed(Exception):
    """An environment could not be built, or missfit does not work in it."""


@dataclass(frozen=True)
class Environment:
    """A virtual environment, and the empty folder in which its commands run."""

    prefix: Path
    work: Path

    def create(self, python: str) -> None:
        self.run(find_uv_bin(), "venv", "--seed", "--clear", "--python", python, self.prefix)

    def install(self, *arguments: object) -> None:
        self.run(find_uv_bin(), "pip", "install", "--python", self.prefix, *arguments)

    def run(
        self, *command: object, code: int = 0, at: Path | None = None
    ) -> subprocess.CompletedProcess[str]:
        words = list(map(str, command))
        variables = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
        folders = (self.prefix / "bin", os.environ["PATH"], Path(find_uv_bin()).parent)
        variables |= SETTINGS | {"PATH": os.pathsep.join(map(str, folders))}
        done = subprocess.run(
            words, cwd=at or self.work, env=variables, capture_output=True, text=True
        )
        if done.returncode != code:
            raise CheckFailed(f"{shlex.join(words)}\n{done.stdout}{done.stderr}")
        return done

    def versions(self) -> dict[str, str]:
        listed = self.run(find_uv_bin(), "pip", "list", "--python", self.prefix, "--format=json")
        return {canonicalize_name(p["name"]): p["version"] for p in json.loads(listed.stdout)}

    def megabytes(self) -> int:
        files = (file for file in self.prefix.rglob("*") if not file.is_symlink())
        return round(sum(file.stat().st_size for file in files) / 1e6)

    def test(self) -> str:
        """Add the tests' tools, which changes no installed version, and run every test."""
        self.install("--editable", f"{ROOT}[test]")
        done = self.run("python", "-m", "pytest", "-q", "--tb=short", "-rs", at=ROOT)
        return done.stdout.splitlines()[-1]


def require(holds: object, otherwise: str) -> None:
    if not holds:
        raise CheckFailed(otherwise)


def fit_here(environment: Environment) -> pd.DataFrame:
    """Save and log a model with the install that runs this script; return its predictions."""
    here = (sys.executable, "-m", "missfit")
    environment.run(*here, *FIT, "--effort", "quick")
    environment.run(*here, "predict", "model", PATIENTS, "--out", "expected.csv")
    return pd.read_csv(environment.work / "expected.csv")


def require_same(predicted: pd.DataFrame, expected: pd.DataFrame) -> None:
    try:
        pd.testing.assert_frame_equal(predicted[expected.columns], expected, rtol=1e-5)
    except AssertionError as error:
        raise CheckFailed(f"The predictions are not the full install's: {error}") from None


def light(environment: Environment) -> str:
    """The manual's two commands give an install that predicts, within its size."""
    expected = fit_here(environment)
    environment.create(OLDEST_PYTHON)
    # With pip, whose compiled files count towards the size.
    environment.run("pip", "install", "-r", ROOT / "src" / "missfit" / "requirements-light.txt")
    environment.run("pip", "install", "--no-deps", ROOT)
    environment.run("missfit", "predict", "model", PATIENTS, "--out", "predicted.csv")
    require_same(pd.read_csv(environment.work / "predicted.csv"), expected)
    environment.run("missfit", "evaluate", "model", PATIENTS)
    in_python = (
        "import missfit, sys; missfit.load('model').predict(missfit.read_table(sys.argv[1]))"
    )
    environment.run("python", "-c", in_python, PATIENTS)
    refusal = environment.run("missfit", *FIT, "--out", "other", code=2).stderr
    require("pip install ." in refusal and refusal.count("\n") == 1, f"`fit` said: {refusal}")
    heavy, size = HEAVY & environment.versions().keys(), environment.megabytes()
    require(not heavy, f"It has {heavy}.")
    require(size <= MOST_LIGHT_MEGABYTES, f"It takes {size} MB.")
    return f"predicts and evaluates in {size} MB"


def logged(environment: Environment) -> str:
    """MLflow builds an environment from a logged model's requirements, and predicts in it."""
    expected = fit_here(environment)
    (model,) = environment.work.glob("mlruns/**/artifacts/model")
    rows = pd.read_csv(PATIENTS, dtype=str, keep_default_na=False, na_values=[""])
    (environment.work / "rows.json").write_text(f'{{"inputs": {rows.to_json(orient="records")}}}')
    predict = ("models", "predict", "-m", model, "-i", "rows.json", "-o", "predicted.json")
    environment.run(sys.executable, "-m", "mlflow", *predict, "--env-manager", "uv")
    reply = json.loads((environment.work / "predicted.json").read_text("utf-8"))
    require_same(pd.DataFrame(reply["predictions"]), expected)
    # MLflow has deleted that environment by now.
    environment.create(OLDEST_PYTHON)
    environment.install("-r", model / "requirements.txt")
    heavy = (HEAVY - {"mlflow"}) & environment.versions().keys()
    require(not heavy, f"It has {heavy}.")
    return f"predicts in {environment.megabytes()} MB, MLflow included"


def lowest(environment: Environment) -> str:
    """The tests pass with each dependency at the very version that pyproject.toml gives."""
    environment.create(OLDEST_PYTHON)
    environment.install("--resolution", "lowest-direct", "--editable", f"{ROOT}[dask,slurm]")
    summary = environment.test()
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    extras, installed = project["optional-dependencies"], environment.versions()
    for need in map(Requirement, [*project["dependencies"], *extras["dask"], *extras["slurm"]]):
        found = Version(Version(installed[canonicalize_name(need.name)]).public)
        floors = [Version(bound.version) for bound in need.specifier if bound.operator == ">="]
        require(floors == [found], f"The floor of {need} went untested: {found} was installed.")
    return summary


def newest(environment: Environment) -> str:
    """The tests pass at the newest versions, and a fit prints no library's warning."""
    environment.create(NEWEST_PYTHON)
    environment.install("--editable", f"{ROOT}[dask,slurm]")
    commands = ("predict", "model", PATIENTS), ("impute", PATIENTS, "--out", "filled.csv")
    for command in (FIT, *commands):
        printed = environment.run("python", "-c", WITHOUT_OUR_WARNINGS, *command).stderr
        # `impute` says there what it did to each column.
        foreign = [line for line in printed.splitlines() if not line.startswith("Column '")]
        require(not foreign, f"`missfit {command[0]}` printed: {foreign}")
    return f"{environment.test()}; {environment.megabytes()} MB"


def autogluon(environment: Environment) -> str:
    """missfit and AutoGluon install together, and each fits a table in one process."""
    environment.create(OLDEST_PYTHON)
    environment.install(ROOT, "autogluon.tabular[lightgbm]>=1.6")
    environment.run("pip", "check")
    environment.run("python", "-c", BOTH_FIT, PATIENTS)
    found = environment.versions()
    return f"both fit, with AutoGluon {found['autogluon-tabular']} and pandas {found['pandas']}"


CHECKS: dict[str, Callable[[Environment], str]] = {
    check.__name__: check for check in (light, logged, lowest, newest, autogluon)
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checks", nargs="*", metavar="CHECK", help=f"of {', '.join(CHECKS)}")
    parser.add_argument("--keep", type=Path, help="leave the environments in this folder")
    arguments = parser.parse_args()
    if unknown := set(arguments.checks) - CHECKS.keys():
        parser.error(f"there is no check {min(unknown)!r}")
    failed = False
    for name in arguments.checks or CHECKS:
        with TemporaryDirectory() as aside:
            (work := Path(aside, "work")).mkdir()
            prefix = (arguments.keep or Path(aside)).resolve() / name
            try:
                print(f"{name}: {CHECKS[name](Environment(prefix, work))}", flush=True)
            except CheckFailed as error:
                print(f"{name}: FAILED\n{error}", flush=True)
                failed = True
    sys.exit(failed)


if __name__ == "__main__":
    main()
