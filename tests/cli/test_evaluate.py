import json
import re
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

from examples.make_patients import make_patients
from missfit import load, read_table, tables
from missfit.cli.evaluate import evaluated
from missfit.model.model import Model

pytestmark = pytest.mark.filterwarnings("ignore::missfit.MissfitWarning")


@pytest.fixture
def evaluate(missfit, fitted, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def of(table, *flags):
        table.to_csv("new.csv", index=False)
        return missfit("evaluate", fitted.model, "new.csv", *flags)

    return of


@pytest.fixture
def auc(fitted):
    rows = read_table(fitted.test)
    chances = load(fitted.model).predict_proba(rows)[:, 1]

    def of(chosen, weights=None):
        return roc_auc_score(
            rows.readmitted[chosen] == "yes", chances[chosen], sample_weight=weights
        )

    return of


def test_the_labelled_rows_are_scored(evaluate, patients, auc):
    table = patients[300:].rename(columns={"readmitted": "outcome"})
    table.iloc[:20, -1] = ""
    ran = evaluate(table, "--target", "Outcome")
    assert "280 rows (20 without a target" in ran.out
    assert f"{auc(np.arange(300) >= 20):.4f}" in ran.out.splitlines()[1]
    assert "At fit: Expected AUC" in ran.out


def test_weights_and_subgroups_agree_with_scikit_learn_in_any_chunks(
    evaluate, patients, auc, monkeypatch
):
    weights = np.arange(300) % 4
    table = patients[300:].assign(w=weights)
    flags = ["--weight", "w", "--by", "sex", "--by", "bmi"]
    ran = evaluate(table, *flags, "--out", "out")
    found = json.loads(Path("out/metrics.json").read_text())
    assert found["test_auc"] == pytest.approx(auc(weights >= 0, weights))
    assert found["scored_rows"] == 225
    bmi = pd.to_numeric(table.bmi).to_numpy()
    top = float(re.search(r"over ([\d.]+)  ", ran.out)[1])
    groups = {"male": (table.sex == "male").to_numpy(), r"\(missing\)": np.isnan(bmi)}
    for name, rows in (groups | {f"over {top:g}": bmi > top}).items():
        count, score = np.count_nonzero(weights[rows]), auc(rows, weights[rows])
        assert re.search(rf"\n  {name} +{count} rows  AUC {score:.3f} \(0", ran.out)
    monkeypatch.setattr(tables, "read_chunks", partial(tables.read_chunks, most_cells=1000))
    assert ran.out.startswith(evaluate(table, *flags).out)


def test_a_score_outside_the_estimates_interval_is_named(evaluate, fitted, patients):
    table = patients[300:]
    shuffled = table.assign(readmitted=table.readmitted[::-1].array)
    assert "and worse by more than chance" in evaluate(shuffled).out
    assert "was for rows that have 'bmi'" in evaluate(shuffled, "--absent", "bmi").out
    flattered = table.assign(readmitted=load(fitted.model).predict(table))
    assert "better by more than chance. Has the model seen" in evaluate(flattered).out


def test_without_a_target_the_drifted_columns_and_no_others_are_reported(evaluate):
    table = make_patients(1000, seed=5).drop(columns="readmitted")
    table["bmi"] += 3  # well inside its training range
    table.loc[:500, "sex"] = "male"
    table.loc[:500, "glucose"] = np.nan
    table["admitted"] += pd.Timedelta(days=730)
    ran = evaluate(table, "--out", "out")
    assert "only drift is reported" in ran.out
    assert re.findall(r"Column '(\w+)' (\w+ \S+)", ran.err.replace("'female'", "'male'")) == [
        ("sex", "is 'male'"),
        ("bmi", "is above"),
        ("glucose", "has gaps"),
    ]
    assert json.loads(Path("out/metrics.json").read_text()) == {"drifted_columns": 3}
    assert "drifted; importance" in Path("out/report.html").read_text()


def test_rows_like_the_training_rows_seldom_drift(fitted):
    model = Model.load(fitted.model)
    batches = (make_patients(30 * 2 ** (seed % 8), seed).iloc[:, :-1] for seed in range(1, 41))
    found = [
        evaluated(model, [rows], None, None, (), model.absent_inputs(None)) for rows in batches
    ]
    assert sum(bool(each.drifted) for each in found) <= 2


def test_a_subjects_rows_are_resampled_together(fitted):
    model, rows = Model.load(fitted.model), read_table(fitted.test)
    screening = model.findings.screening
    columns = (replace(screening.columns[0], role="subject id"), *screening.columns[1:])
    findings = replace(model.findings, screening=replace(screening, columns=columns))
    model = replace(model, findings=findings)
    once, four_times = (
        evaluated(model, [rows] * n, None, None, (), model.absent_inputs(None)).scored.scores["auc"]
        for n in (1, 4)
    )
    assert (four_times.low, four_times.high) == pytest.approx((once.low, once.high))


@pytest.mark.parametrize("n_rows", [1, 2, 12])
def test_a_few_rows_of_one_class_still_get_a_report(evaluate, patients, n_rows):
    ran = evaluate(patients[patients.readmitted == "no"][:n_rows], "--out", "out")
    assert (ran.code, ran.err) == (0, "")
    assert "AUC needs rows whose targets differ" in ran.out
    assert "test_auc" not in json.loads(Path("out/metrics.json").read_text())


def test_mistakes_get_one_message_and_lose_no_file(evaluate, fitted, patients):
    Path("mine").mkdir()
    Path("mine/metrics.json").write_text("mine")
    for ran, message in [
        (evaluate(patients, "--target", "readmited"), "Did you mean 'readmitted'?"),
        (evaluate(patients, "--by", "sexx"), "Did you mean 'sex'?"),
        (evaluate(patients, "--by", "patient_id"), "no subgroup"),
        (evaluate(patients[:12], "--by", "smoking"), "no subgroup"),
        (evaluate(patients.iloc[:, :-1], "--by", "sex"), "Unknown target"),
        (evaluate(patients, "--weight", "sex"), "must be numbers"),
        (evaluate(patients[:0]), "no rows"),
        (evaluate(patients, "--out", "mine"), "--overwrite"),
        (evaluate(patients, "--out", fitted.model, "--overwrite"), "holds a model"),
    ]:
        assert (ran.code, ran.out, len(ran.err.splitlines())) == (2, "", 1)
        assert message in ran.err
    assert Path("mine/metrics.json").read_text() == "mine"
