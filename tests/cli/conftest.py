import io
from contextlib import chdir, redirect_stderr, redirect_stdout
from dataclasses import dataclass
from pathlib import Path

import pandas as pd
import pytest

from missfit.cli import main

PATIENTS = Path(__file__).parents[2] / "examples" / "patients.csv"


@dataclass
class Ran:
    code: int
    out: str
    err: str

    @property
    def table(self):
        return pd.read_csv(io.StringIO(self.out), dtype=str, keep_default_na=False)


def run_in_process(*arguments):
    out, err = io.TextIOWrapper(io.BytesIO(), "utf-8", write_through=True), io.StringIO()
    with redirect_stdout(out), redirect_stderr(err), pytest.raises(SystemExit) as stop:
        main([str(argument) for argument in arguments])
    return Ran(stop.value.code, out.buffer.getvalue().decode(), err.getvalue())


@pytest.fixture(scope="session")
def missfit():
    return run_in_process


@pytest.fixture(scope="session")
def patients():
    """The sample table's cells, as text."""
    return pd.read_csv(PATIENTS, dtype=str, keep_default_na=False)


@dataclass
class Fitted:
    home: Path
    ran: Ran

    def __post_init__(self):
        self.model, self.train, self.test = (
            self.home / n for n in ("model", "train.csv", "test.csv")
        )


@pytest.fixture(scope="session")
def fitted(tmp_path_factory, patients):
    """One whole `missfit fit`, tracking included, on half of the sample table."""
    home = tmp_path_factory.mktemp("fitted")
    patients[:300].to_csv(home / "train.csv", index=False)
    patients[300:].to_csv(home / "test.csv", index=False)
    command = (
        "fit train.csv --target readmitted --out model --test test.csv --effort quick --jobs 1"
    )
    with chdir(home):
        ran = run_in_process(*command.split())
    assert ran.code == 0, ran.err
    return Fitted(home, ran)


@pytest.fixture
def untracked(tmp_path, monkeypatch):
    """Work in an empty folder, without the seconds that a new MLflow database takes."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("missfit.tracking.Tracker.log", lambda *arguments: None)
    monkeypatch.setattr("missfit.tracking.prepare_tracking", lambda: None)


@pytest.fixture
def quick_fit(missfit, untracked):
    """Fits a DataFrame through a CSV file, into the folder `model`."""

    def fit(table, target, *flags):
        table.to_csv("table.csv", index=False)
        quick = ["--out", "model", "--effort", "quick", "--jobs", "1"]
        return missfit("fit", "table.csv", "--target", target, *quick, *flags)

    return fit
