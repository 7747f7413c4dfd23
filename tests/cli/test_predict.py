import json
import subprocess
import sys
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from benchmarks import mutated_models
from missfit import load, read_table, tables


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def predict(missfit, fitted):
    def of(table, *flags):
        table.to_csv("new.csv", index=False)
        return missfit("predict", fitted.model, "new.csv", *flags)

    return of


def chances(table):
    return table.probability_yes.astype(float).to_numpy()


def test_the_command_agrees_with_python_for_many_rows_and_for_one(predict, fitted, patients):
    model, table = load(fitted.model), read_table(fitted.test)
    ran = predict(patients[300:])
    assert list(ran.table) == ["prediction", "probability_no", "probability_yes"]
    assert ran.table.prediction.tolist() == model.predict(table).tolist()
    np.testing.assert_array_equal(chances(ran.table), model.predict_proba(table)[:, 1])
    assert ran.err == ""
    for row in range(3):
        alone = predict(patients[300 + row :][:1]).table
        assert chances(alone) == pytest.approx(chances(ran.table)[row], abs=1e-9)


def test_order_of_columns_extra_ones_and_chunks_change_nothing(predict, patients, monkeypatch):
    whole = predict(patients).table
    monkeypatch.setattr(tables, "read_chunks", partial(tables.read_chunks, most_cells=1000))
    parts = predict(patients.iloc[:, ::-1].assign(extra="x"), "--keep", "patient_id").table
    assert parts.patient_id.tolist() == patients.patient_id.tolist()  # with their leading zeros
    np.testing.assert_allclose(chances(parts), chances(whole), atol=1e-9)


def test_rows_that_are_all_gaps_keep_their_places(predict, patients):
    table = patients[:5].copy()
    table.iloc[[0, 2, 4]] = ""
    found = chances(predict(table).table)
    assert found[[1, 3]] == pytest.approx(chances(predict(patients[:5]).table)[[1, 3]])
    assert found[[2, 4]] == pytest.approx([found[0]] * 2)
    assert predict(patients[:0]).out == "prediction,probability_no,probability_yes\n"


def test_drift_is_reported_beside_the_table(predict, fitted, patients):
    column = next(name for name in load(fitted.model).required_features_ if name != "admitted")
    ran = predict(patients.assign(**{column: ""}))
    assert f"Warning: Column '{column}' has gaps in 100% of these rows" in ran.err
    assert len(ran.table) == len(patients)


def test_another_unit_is_refused_before_anything_is_written(
    predict, missfit, fitted, patients, monkeypatch
):
    monkeypatch.setattr(tables, "read_chunks", partial(tables.read_chunks, most_cells=1000))
    table = patients.assign(glucose=pd.to_numeric(patients.glucose) / 18)
    for flags in ([], ["--out", "out.csv"]):
        ran = predict(table, *flags)
        assert (ran.code, ran.out, Path("out.csv").exists()) == (2, "", False)
        assert "'glucose'" in ran.err
        assert "--allow-shift" in ran.err
    assert "'glucose' lies far" in missfit("evaluate", fitted.model, "new.csv").err
    for rows, flags in ((table, ["--allow-shift"]), (table[:19], [])):
        ran = predict(rows, *flags)
        assert (len(ran.table), "Warning: Column 'glucose' lies" in ran.err) == (len(rows), True)


def test_mistakes_get_one_message_and_lose_no_file(predict, fitted, patients):
    required = load(fitted.model).required_features_[0]
    Path("earlier.csv").write_text("mine")
    for ran, message in [
        (predict(patients.drop(columns=required), "--out", "earlier.csv"), repr(required)),
        (predict(patients, "--keep", "patent_id"), "Did you mean 'patient_id'?"),
        (predict(patients.assign(prediction=1), "--keep", "prediction"), "Cannot keep"),
        (predict(patients, "--out", "new.csv"), "would be lost"),
    ]:
        assert (ran.code, ran.out, len(ran.err.splitlines())) == (2, "", 1)
        assert message in ran.err
    assert Path("earlier.csv").read_text() == "mine"


WATCHED = """
import json, socket, sys
from missfit.cli import main

reached = []
sys.addaudithook(
    lambda event, details: event in ("socket.connect", "socket.sendto", "socket.getaddrinfo",
    "socket.gethostbyname") and reached.append(event)
)
try:
    main(sys.argv[1:])
except SystemExit as stop:
    seen = {"code": stop.code, "reached": list(reached), "modules": list(sys.modules)}
with socket.create_server(("127.0.0.1", 0)) as own, socket.socket() as client:
    client.connect(own.getsockname())
assert len(reached) > len(seen["reached"]), "the hook sees no connection"
print(json.dumps(seen))
"""


def watched(*arguments):
    """Run a command in a new process, and note its imports and its uses of the network."""
    command = [sys.executable, "-c", WATCHED, *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    return json.loads(done.stdout.splitlines()[-1])


def test_a_new_process_predicts_the_same_offline_and_without_heavy_imports(missfit, fitted):
    seen = watched("predict", fitted.model, fitted.test, "--out", "out.csv")
    assert (seen["code"], seen["reached"]) == (0, [])
    assert not {"torch", "mlflow", "sklearn", "matplotlib"} & set(seen["modules"])
    here = missfit("predict", fitted.model, fitted.test).table
    np.testing.assert_allclose(chances(pd.read_csv("out.csv")), chances(here), atol=1e-12)


@pytest.mark.parametrize("flags", ["", "--no-tracking --time-limit 600"])
def test_fit_opens_no_connection_and_imports_mlflow_only_to_track(patients, flags):
    patients[["age", "bmi", "readmitted"]][:40].to_csv("small.csv", index=False)
    command = f"fit small.csv --target readmitted --out model --effort quick --jobs 1 {flags}"
    seen = watched(*command.split())
    assert (seen["code"], seen["reached"]) == (0, [])
    assert Path("mlflow.db").exists() == ("mlflow" in seen["modules"]) == (not flags)


def test_help_imports_nothing_heavy():
    assert not {"numpy", "pandas"} & set(watched("fit", "--help")["modules"])


def test_mutated_models_give_a_result_or_a_clear_error(fitted, tmp_path):
    results = mutated_models.run([fitted.model], 30, tmp_path)
    assert {result for result, _ in results} == mutated_models.ACCEPTABLE, results
