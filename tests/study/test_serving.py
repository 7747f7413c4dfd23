"""A logged model behind the function that answers for `mlflow models serve`."""

import json
import os
import signal
import subprocess
import sys
from pathlib import Path
from urllib.error import HTTPError
from urllib.request import Request, urlopen

import numpy as np
import pandas as pd
import pytest

from missfit import AutoClassifier, AutoRegressor, read_table
from missfit.tables import read_cells
from missfit.tracking import Tracker, fit_run
from missfit.tracking.pyfunc import wrap_as_pyfunc
from tests.generated import make_table, predicted

LEVELS = {
    "country": ["NA", "DE", "FR"],
    "smoking": ["None", "Light", "Heavy"],
    "ward": ["007", "012", "030"],
    "bed": ["01", "1", "A"],
}
ROWS = [
    {"country": "NA", "smoking": "None", "ward": "007", "bed": "01", "age": 80},
    {"country": None, "smoking": "Heavy", "ward": None, "bed": "1", "age": None},
    {"country": "FR", "smoking": None, "ward": "030", "bed": None, "age": 31.5},
]
PAYLOADS = {
    "records": lambda rows: {"dataframe_records": rows},
    "split": lambda rows: {
        "dataframe_split": {"columns": list(rows[0]), "data": [list(r.values()) for r in rows]}
    },
    "instances": lambda rows: {"instances": rows},
    "input rows": lambda rows: {"inputs": rows},
    "input columns": lambda rows: {"inputs": {key: [r[key] for r in rows] for key in rows[0]}},
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("served")


@pytest.fixture(scope="module")
def model(folder):
    rng = np.random.default_rng(0)
    codes = rng.integers(3, size=(len(LEVELS), 300))
    table = pd.DataFrame({n: np.take(LEVELS[n], c) for n, c in zip(LEVELS, codes, strict=True)})
    table = table.assign(age=rng.integers(20, 90, 300), constant=1)
    y = (codes == 0).sum(axis=0) + table.age / 30 + rng.normal(0, 0.3, 300) > 3
    table.to_csv(folder / "train.csv", index=False)
    fitted = AutoClassifier(effort="quick").fit(read_table(folder / "train.csv"), y).model_
    fitted.save(folder / "model")
    wrap_as_pyfunc(folder / "model")
    return fitted


@pytest.fixture(scope="module")
def logged(folder, model):
    from mlflow.pyfunc import load_model

    return load_model(str(folder / "model"))


@pytest.fixture
def post(logged):
    """The reply's rows. What the server would send as an error is raised."""
    from mlflow.pyfunc.scoring_server import invocations

    def send(body):
        kind = "text/csv" if isinstance(body, str) else "application/json"
        text = body if isinstance(body, str) else json.dumps(body)
        reply = invocations(text.encode(), kind, logged, logged.metadata.get_input_schema())
        return pd.DataFrame(json.loads(reply.response)["predictions"])

    return send


def assert_same(reply, expected):
    pd.testing.assert_frame_equal(reply[expected.columns], expected)


def refusal(post, body):
    from mlflow.exceptions import MlflowException

    with pytest.raises(MlflowException) as caught:
        post(body)
    assert caught.value.get_http_status_code() == 400
    return json.loads(caught.value.serialize_as_json())["message"]


def test_the_signature_names_the_required_columns_and_no_example_is_kept(logged, folder, post):
    assert logged.metadata.get_input_schema().required_input_names() == [*LEVELS, "age"]
    assert logged.metadata.get_output_schema().input_names() == list(post({"inputs": ROWS}))
    assert logged.input_example is None
    assert not list(folder.glob("model/*example*"))


@pytest.mark.parametrize("payload", PAYLOADS.values(), ids=PAYLOADS)
@pytest.mark.parametrize(
    "rows", [ROWS, ROWS[:1], [dict.fromkeys(ROWS[0])], [ROWS[0] | {"age": "80"}] * 2]
)
def test_every_json_payload_gives_the_models_predictions(post, model, payload, rows):
    assert_same(post(payload(rows)), predicted(model, rows))


@pytest.mark.parametrize("payload", PAYLOADS.values(), ids=PAYLOADS)
def test_a_missing_column_is_named(post, payload):
    rows = [{name: cell for name, cell in row.items() if name != "ward"} for row in ROWS]
    assert "missing inputs ['ward']" in refusal(post, payload(rows))


def test_csv_gives_what_the_file_gives_or_an_error(post, model, tmp_path):
    header = "id,country,smoking,ward,bed,age\n"
    text = header + "1,DE,Light,007,01,80\n2,FR,Heavy,,1,\n3,FR,Heavy,030,,NA\n"
    (tmp_path / "new.csv").write_text(text)
    assert_same(post(text), predicted(model, read_cells(tmp_path / "new.csv")))
    assert "'country' has the level 'NA'" in refusal(post, header + "1,NA,Light,007,1,80\n")
    assert "'smoking' has the level 'None'" in refusal(post, header + "1,DE,None,007,1,80\n")


def test_a_reply_flags_the_doubtful_rows_and_no_other(post):
    changes = [{}, {"ward": "999"}, {"age": 9000}, {"bed": None}]
    ordinary, *doubtful = post({"inputs": [ROWS[0] | each for each in changes]}).warning
    assert ordinary == ""
    for warning, (column,) in zip(doubtful, changes[1:], strict=True):
        assert column in warning


def test_the_models_own_message_reaches_the_reply(post):
    assert "'age' held numbers" in refusal(post, {"inputs": [ROWS[0] | {"age": "4x4y"}]})


def test_params_move_the_threshold(post, model):
    highest = post({"inputs": ROWS}).probability_True.max()
    for threshold, classes in ((1e-9, {True}), ((1 + highest) / 2, {False})):
        assert set(post({"inputs": ROWS, "params": {"threshold": threshold}}).prediction) == classes
    assert "regression" in refusal(post, {"inputs": ROWS, "params": {"interval": 0.9}})


@pytest.mark.skipif(os.name != "posix", reason="needs process groups")
def test_a_real_server_takes_params(project, free_port, until):
    table, y = make_table("regression")
    fitted = AutoRegressor("quick", n_jobs=1).fit(table, y)
    run_id = Tracker("missfit", strict=True).log(fit_run(fitted.model_, Path(), {}, {}, [], None))
    rows, address = table.head(8), f"http://127.0.0.1:{free_port}"

    def ask(rows, **params):
        body = {"dataframe_records": json.loads(rows.to_json(orient="records")), "params": params}
        headers = {"Content-Type": "application/json"}
        with urlopen(
            Request(f"{address}/invocations", json.dumps(body).encode(), headers)
        ) as reply:
            return pd.DataFrame(json.load(reply)["predictions"])

    command = f"mlflow models serve -m runs:/{run_id}/model --env-manager local --port {free_port}"
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    server = subprocess.Popen(
        [*command.split(), "--host", "127.0.0.1"],
        env=os.environ | {"PATH": path},
        start_new_session=True,
    )
    try:
        until(lambda: server.poll() is not None or urlopen(f"{address}/ping").status == 200)
        assert list(ask(rows)) == ["prediction", "warning"]
        reply = ask(rows, interval=0.8, reasons=2)
        np.testing.assert_allclose(reply[["low", "high"]], fitted.predict_interval(rows, level=0.8))
        largest = fitted.explain(rows).drop(columns="baseline").abs().max(axis=1)
        np.testing.assert_allclose(reply.effect_1.abs(), largest, atol=1e-6)
        assert (
            reply.measure_next.fillna("").tolist() == fitted.measure_next(rows).fillna("").tolist()
        )
        without = ask(rows.assign(a=None), absent=["a"]).prediction
        np.testing.assert_allclose(without, fitted.predict(rows, absent=["a"]))
        for params, message in (({"threshold": 0.3}, "binary"), ({"absent": ["z"]}, "Unknown")):
            with pytest.raises(HTTPError, match="400") as refused:
                ask(rows, **params)
            assert message in refused.value.read().decode()
    finally:
        os.killpg(server.pid, signal.SIGKILL)
        server.wait()


def test_a_model_that_was_logged_without_a_signature_still_predicts(model, tmp_path):
    from mlflow.pyfunc import load_model, save_model

    model.save(tmp_path / "model")
    loader = "missfit.tracking.pyfunc"
    save_model(tmp_path / "logged", loader, str(tmp_path / "model"), pip_requirements=[])
    assert_same(load_model(str(tmp_path / "logged")).predict(ROWS), predicted(model, ROWS))
