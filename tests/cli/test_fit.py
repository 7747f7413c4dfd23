import itertools
import json
import multiprocessing
import os
import resource
import shutil
import signal
import sqlite3
import sys
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import pytest
from sklearn.metrics import roc_auc_score

from missfit import AutoClassifier, load, read_table
from missfit.cli.fit import CLOSING_SECONDS
from missfit.model.model import Model


def test_the_summary_takes_ten_lines_and_says_what_matters(fitted):
    summary, estimate = fitted.ran.out, load(fitted.model).estimate_
    assert len(summary.splitlines()) <= 10
    for part in ("binary, positive class 'yes'", "--task", "'patient_id'", "Indicators of gaps"):
        assert part in summary
    assert f"AUC on new rows: {estimate.value:.3f}" in summary
    assert "On the test table: AUC 0." in summary
    assert "the estimate's interval" in summary
    assert fitted.ran.err == ""


def test_metrics_json_names_each_score_and_agrees_with_the_model(fitted):
    found = json.loads((fitted.model / "metrics.json").read_text())
    model, rows = load(fitted.model), read_table(fitted.test)
    assert (found["estimate_auc"], found["threshold"]) == (model.estimate_.value, 0.5)
    auc = roc_auc_score(rows.readmitted == "yes", model.predict_proba(rows)[:, 1])
    assert found["test_auc_low"] < found["test_auc"] == pytest.approx(auc)


def test_the_fit_is_one_finished_mlflow_run(fitted):
    with closing(sqlite3.connect(fitted.home / "mlflow.db")) as database:
        assert database.execute("select status from runs").fetchall() == [("FINISHED",)]
    assert list(fitted.home.glob("mlruns/**/report.html"))


@pytest.mark.parametrize(
    ("target", "flags", "message"),
    [
        ("readmited", [], "Did you mean 'readmitted'?"),
        ("readmitted", ["--task", "regression"], "Regression needs numbers"),
        ("smoking", ["--task", "binary"], "3 classes"),
        ("readmitted", ["--metric", "rmse"], "rmse"),
        ("readmitted", ["--positive", "maybe"], "positive class"),
        ("readmitted", ["--group", "patient"], "Did you mean 'patient_id'?"),
        ("readmitted", ["--category", "agee"], "Did you mean 'age'?"),
        ("readmitted", ["--time", "sex"], "neither dates nor numbers"),
        ("readmitted", ["--time-limit", "0"], "above 0"),
        ("readmitted", ["--test", "absent.csv"], "absent.csv"),
        ("readmitted", ["--out", "table.csv/model"], "not a folder"),
        ("readmitted", ["--costs", "5,1"], "fn=5,fp=1"),
        ("readmitted", ["--costs", "fn=5"], "must give fn and fp"),
        ("readmitted", ["--threshold", "1.5"], "between 0 and 1"),
        ("smoking", ["--threshold", "0.5"], "binary target"),
        ("readmitted", ["--imputer", "pca"], "Did you mean 'ppca'?"),
        ("readmitted", ["--weight", "bmi"], "missing or negative"),
        ("readmitted", ["--experiment", " "], "experiment's name"),
        ("readmitted", ["--experiment", "a", "--no-tracking"], "not both"),
    ],
)
def test_a_mistake_gets_one_message_and_writes_nothing(quick_fit, patients, target, flags, message):
    ran = quick_fit(patients[:60], target, *flags)
    assert (ran.code, ran.out, len(ran.err.splitlines())) == (2, "", 1)
    assert message in ran.err
    assert not Path("model").exists()


def test_one_class_and_too_few_rows_are_refused(quick_fit, patients):
    assert "only one class" in quick_fit(patients.assign(readmitted="no"), "readmitted").err
    ran = quick_fit(patients[1:3], "readmitted")
    assert (ran.code, len(ran.err.splitlines())) == (2, 1)


def test_five_features_predict_from_a_file_of_five_columns(quick_fit, missfit, patients):
    assert quick_fit(patients[:120], "readmitted", "--max-features", 5).code == 0
    required = load("model").required_features_
    assert len(required) <= 5
    patients[required].to_csv("few.csv", index=False)
    assert len(missfit("predict", "model", "few.csv").table) == len(patients)


def test_reading_flags_are_frozen_into_the_model(quick_fit, missfit, patients):
    table = patients[["age", "glucose", "hba1c"]][:80]
    ran = quick_fit(table.replace("", "-999"), "hba1c", "--gap", "-999")
    assert "regression" in ran.out
    assert f"no target: {(table.hba1c == '').sum()}." in ran.out
    table.to_csv("plain.csv", index=False)
    assert (
        missfit("predict", "model", "table.csv").out == missfit("predict", "model", "plain.csv").out
    )


def test_a_regressions_metric_makes_ratings_a_regression(quick_fit, patients):
    table = patients[["age"]][:60].assign(stars=[1, 2, 3, 4, 5] * 12)
    assert "regression" in quick_fit(table, "stars", "--metric", "rmse").out


def test_group_and_time_reach_the_search(quick_fit, patients):
    table = patients[["admitted", "age", "readmitted"]][:120]
    table = table.assign(subject_id=[f"s{row // 3}" for row in range(120)])
    assert "'subject_id' is taken for a subject's id" in quick_fit(table, "readmitted").out
    kept = quick_fit(table, "readmitted", "--feature", "Subject_ID", "--drop", "age", "--overwrite")
    assert "--group 'subject_id'" in kept.out.splitlines()[0]
    assert "For new values of 'subject_id': 0." in kept.out
    assert "age" not in load("model").required_features_
    ran = quick_fit(
        table, "readmitted", "--group", "subject_id", "--time", "admitted", "--overwrite"
    )
    assert (ran.code, "with a lower 'admitted'" in ran.out) == (0, True)
    assert "subject_id" not in load("model").required_features_


def test_the_search_gets_what_reading_and_closing_leave_of_the_time_limit(refit, monkeypatch):
    limits, search = [], AutoClassifier.fit
    monkeypatch.setattr(
        AutoClassifier,
        "fit",
        lambda self, *rows: limits.append(self.time_limit) or search(self, *rows),
    )
    refit("--overwrite", "--time-limit", 1000)
    refit("--overwrite", "--time-limit", 1)
    assert 250 < limits[0] < 1000 - CLOSING_SECONDS
    assert limits[1] == 0.25


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.is_file()}


@pytest.fixture
def refit(fitted, untracked, missfit, monkeypatch):
    """`fit` onto a copy of an earlier model. Its search returns at once, with the seed changed."""
    earlier = Model.load(fitted.model)

    def search(self, X, y, weights):
        self.model_ = replace(earlier, findings=replace(earlier.findings, seed=1))
        return self

    monkeypatch.setattr(AutoClassifier, "fit", search)
    shutil.copytree(fitted.model, "model")
    Path("model/notes.txt").write_text("mine")
    return lambda *flags: missfit(
        "fit", fitted.train, "--target", "readmitted", "--out", "model", *flags
    )


def test_a_model_is_replaced_only_on_request_and_other_files_never(refit):
    before = contents(Path("model"))
    assert "--overwrite" in refit().err
    assert contents(Path("model")) == before
    assert refit("--overwrite").code == 0
    assert Model.load("model").findings.seed == 1
    assert len(contents(Path("model"))) == len(before)
    assert Path("model/notes.txt").read_text() == "mine"


@pytest.mark.parametrize("name", ["report.html", "metrics.json"])
def test_a_users_own_file_is_not_overwritten(quick_fit, patients, name):
    Path("model").mkdir()
    Path("model", name).write_text("mine")
    assert f"already holds {name}" in quick_fit(patients, "readmitted").err


def test_a_test_score_outside_the_estimates_interval_is_named(refit, patients):
    patients.assign(readmitted=patients.readmitted[::-1].array).to_csv("odd.csv", index=False)
    said = "outside the estimate's interval"
    assert said in refit("--overwrite", "--test", "odd.csv").out
    assert said.replace("'", "&#39;") in Path("model/report.html").read_text()


def test_the_experiment_comes_from_the_flag_or_the_environment(refit, monkeypatch):
    logged = []
    monkeypatch.setattr("missfit.tracking.Tracker.log", lambda t, run: logged.append(t.experiment))
    monkeypatch.delenv("MLFLOW_EXPERIMENT_NAME", raising=False)
    refit("--overwrite")
    monkeypatch.setenv("MLFLOW_EXPERIMENT_NAME", "wards")
    for flags in ([], ["--experiment", "mine"], ["--no-tracking"]):
        assert refit("--overwrite", *flags).code == 0
    assert logged == ["missfit", "wards", "mine"]


def test_a_test_table_that_cannot_be_scored_costs_nothing_else(refit, patients):
    patients[["readmitted", "patient_id"]].to_csv("bare.csv", index=False)
    assert "was not scored" in refit("--overwrite", "--test", "bare.csv").err
    assert "was not scored" in Path("model/report.html").read_text()


def in_a_fork(work):
    process = multiprocessing.get_context("fork").Process(target=lambda: sys.exit(work()))
    process.start()
    process.join()
    return process.exitcode


def test_a_kill_before_any_step_of_saving_leaves_a_whole_model(refit, fitted):
    def die_at(step):
        steps = itertools.count()

        def hook(event, arguments):
            in_folder = str(arguments[0] if arguments else "").startswith("model/")
            if event in ("os.rename", "os.remove") and in_folder and next(steps) == step:
                os.kill(os.getpid(), signal.SIGKILL)

        sys.addaudithook(hook)
        return refit("--overwrite").code

    seeds = []
    while in_a_fork(lambda: die_at(len(seeds))) == -signal.SIGKILL:
        seeds.append(Model.load("model").findings.seed)
        assert Path("model/notes.txt").read_text() == "mine"
        for report in Path("model").glob("report.html"):
            assert report.read_text().rstrip().endswith("</html>")
        Model.load(fitted.model).save("model", overwrite=True)
    assert set(seeds) == {0, 1}
    assert Model.load("model").findings.seed == 1


def test_a_full_disk_gets_one_message_and_leaves_the_earlier_model(refit):
    before = contents(Path("model"))

    def without_room():
        resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))
        ran = refit("--overwrite")
        return ran.code if ran.err.startswith("Error: Could not save to model") else 1

    assert in_a_fork(without_room) == 2
    assert contents(Path("model")) == before
