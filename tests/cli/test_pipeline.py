"""`missfit split`, and the DVC pipeline of `missfit init --table`."""

import json
import os
import re
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from missfit import load
from missfit.study.config.table_pipeline import pipeline_files

ROOT = Path(__file__).parents[2]
pytestmark = pytest.mark.usefixtures("untracked")


@pytest.fixture
def split(missfit):
    def of(table, *flags):
        table.to_csv("table.csv", index=False)
        ran = missfit("split", "table.csv", "--target", "readmitted", "--out", "parts", *flags)
        assert ran.code == 0, ran.err
        files = ("parts/train.csv", "parts/test.csv")
        return [pd.read_csv(file, dtype=str, keep_default_na=False) for file in files]

    return of


def test_the_test_rows_have_the_asked_share_of_each_class(split, patients):
    _, test = split(patients, "--test-share", 0.3)
    expected = 0.3 * patients.readmitted.value_counts()
    assert (test.readmitted.value_counts() - expected).abs().max() <= 1


def test_copies_and_subjects_stay_on_one_side(split, patients):
    train, test = split(pd.concat([patients[:200].iloc[:, 1:]] * 2))
    assert len(test) == 100
    assert train.merge(test).empty
    visits = patients.assign(patient_id=[f"p{row % 150}" for row in range(600)])
    train, test = split(visits, "--overwrite")
    assert len(test) == pytest.approx(150, abs=12)
    assert not set(train.patient_id) & set(test.patient_id)


def test_by_time_the_latest_rows_are_tested(split, patients):
    train, test = split(patients, "--time", "admitted")
    assert train.admitted.max() < test.admitted.min()
    assert (len(train) + len(test), len(test)) == (600, pytest.approx(150, abs=3))


@pytest.mark.parametrize(
    ("name", "layout"),
    [
        ("t.csv", {"sep": ";", "encoding": "cp1252", "lineterminator": "\r\n"}),
        ("t.tsv", {"sep": "\t"}),
        ("t.csv", {"header": False}),
    ],
)
def test_every_line_of_a_text_file_is_on_one_side_unchanged(missfit, patients, name, layout):
    table = patients[:120].assign(note=["café", "a;b", " NA", "1.50", "=1+1", ""] * 20)
    table.loc[::9, "readmitted"] = ""
    table.to_csv(name, index=False, **layout)
    flags = ["column_12", "--no-header"] if "header" in layout else ["readmitted"]
    assert missfit("split", name, "--out", "parts", "--target", *flags).code == 0
    whole, test, train = (
        file.read_bytes().splitlines(True)
        for file in [Path(name), *sorted(Path("parts").iterdir())]
    )
    start = int("header" not in layout)
    assert whole[:start] == train[:start] == test[:start]
    assert sorted(whole[start:]) == sorted(train[start:] + test[start:])


@pytest.mark.parametrize("ending", ["parquet", "xlsx"])
def test_a_typed_file_keeps_its_types(missfit, patients, ending):
    from missfit.tables import read_cells, write_table

    table = patients[["patient_id", "sex", "readmitted"]][:80].assign(
        dose=np.where(np.arange(80) % 5, np.sqrt(np.arange(80)), np.nan),
        seen=pd.date_range("2024-01-01", periods=80),
    )
    write_table(table, f"t.{ending}")
    assert missfit("split", f"t.{ending}", "--target", "readmitted", "--out", "parts").code == 0
    joined = pd.concat(map(read_cells, Path("parts").iterdir()))
    joined = joined.sort_values("patient_id", ignore_index=True)
    pd.testing.assert_frame_equal(joined, read_cells(f"t.{ending}"))


@pytest.fixture
def settings(patients):
    """Writes the pipeline's params.yaml, with one line changed."""
    patients[:100].to_csv("-a table.csv", index=False, sep=";")
    text = pipeline_files({"path": "-a table.csv", "target": "readmitted"})[Path("params.yaml")]
    return lambda old, new: Path("params.yaml").write_text(text.replace(old, new))


def test_settings_reach_the_stages_as_they_are_written(missfit, settings):
    settings("effort: standard", "effort: quick\n  drop: [age, bmi]")
    params = Path("params.yaml")
    changed = params.read_text().replace("positive: null", "positive: no")
    params.write_text(changed.replace("costs: null", "costs: {fn: 3, fp: 1}"))
    for stage in ("split", "fit", "evaluate"):
        ran = missfit("pipeline", stage)
        assert ran.code == 0, ran.err
    model = load("model")
    assert (model.positive, model.threshold_) == ("no", 0.25)
    assert not {"age", "bmi"} & set(model.required_features_)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("effort:", "efort:", "Did you mean 'effort'?"),
        ("effort: standard", "effort: fast", "'fast' is not one of"),
        ("metric: null", "metric: [auc, f1]", "one value"),
        ("metric: null", "no_tracking: maybe", "true or false"),
        ("evaluate:", "evalute:", "Did you mean 'evaluate'?"),
        ("path:", "# path:", "path"),
        ("by: []", "by: [", "Cannot read params.yaml"),
    ],
)
def test_a_slip_in_any_stages_settings_stops_the_first(missfit, settings, old, new, message):
    settings(old, new)
    ran = missfit("pipeline", "split")
    assert (ran.code, len(ran.err.splitlines())) == (2, 1)
    assert message in ran.err
    assert not Path("split").exists()


def test_init_refuses_before_it_writes(missfit, patients):
    patients.to_csv("t.csv", index=False)
    Path("model").mkdir()
    for flags, message in [
        ([], "both --table and --target"),
        (["--target", "readmited"], "Did you mean"),
        (["--target", "readmitted"], "would replace model"),
    ]:
        ran = missfit("init", "--table", "t.csv", *flags)
        assert (ran.code, message in ran.err) == (2, True)
    assert sorted(path.name for path in Path().iterdir()) == ["model", "t.csv"]


@pytest.mark.skipif(os.name != "posix", reason="the guide's lines are for a POSIX shell")
def test_the_guides_pipeline_runs_through_dvc_and_commits_no_row(tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", "examples")
    blocks = re.findall(r"```sh\n(.*?)```", (ROOT / "docs/decisions.md").read_text(), re.DOTALL)
    (script,) = (block for block in blocks if "git init" in block)
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    monkeypatch.setenv("DVC_SITE_CACHE_DIR", str(tmp_path / "site"))
    monkeypatch.delenv("MLFLOW_TRACKING_URI", raising=False)
    for role in ("AUTHOR", "COMMITTER"):
        monkeypatch.setenv(f"GIT_{role}_NAME", "test")
        monkeypatch.setenv(f"GIT_{role}_EMAIL", "test@localhost")

    def shell(lines):
        done = subprocess.run(["sh", "-ec", lines], capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    shown = shell(script)
    monkeypatch.chdir("readmissions")
    assert shown.count("Running stage 'split'") == 1
    assert shown.count("Running stage 'fit'") == 2
    assert load("model").threshold_ == 0.3
    metrics = json.loads(Path("evaluation/metrics.json").read_text())
    assert f" {metrics['test_f1']:.5g} " in shown.rpartition("Ran experiment")[2]
    assert "0003,2025" not in shell("git log --all --patch")
    with closing(sqlite3.connect("mlflow.db")) as database:
        digests = database.execute("select distinct digest from datasets").fetchall()
        tags = database.execute("select value from tags where key = 'dvc_experiment'").fetchall()
    assert (len(digests), len(tags)) == (1, 2)
