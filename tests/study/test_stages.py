import errno
import json
import os
import re
import shutil
from collections import Counter
from pathlib import Path
from zipfile import ZipFile

import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

from missfit.errors import MissfitError
from missfit.model.model import Model
from missfit.study.config.study import compose_study
from missfit.study.generated import clinic
from missfit.study.run import compute, fingerprints
from missfit.study.run.datasets import fetch_dataset
from missfit.study.run.jobs import build_jobs
from missfit.study.run.results import CACHE, CELLS, RECORD, read_result
from missfit.tracking.database import open_client
from tests.generated import predicted

pytestmark = pytest.mark.usefixtures("project")
FIXTURE = Path(__file__).with_name("result_v1.zip")
OWN_IMPUTER = {
    "conf/imputer/quantile.py": """
import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin

class Quantile(TransformerMixin, BaseEstimator):
    def __init__(self, q=0.5):
        self.q = q

    def fit(self, X, y=None):
        self.fills_ = np.nan_to_num(np.nanquantile(X, self.q, axis=0))
        return self

    def transform(self, X):
        return np.where(np.isnan(X), self.fills_, X)
""",
    "conf/imputer/quantile.yaml": """
label: QUANT
estimator: {_target_: conf.imputer.quantile.Quantile}
grid: {q: [0.25, 0.5]}
""",
}


def table(name):
    return pd.read_csv(f"results/{name}.csv")


def forget_code():
    """As in a new process."""
    fingerprints._plug_in_digest.cache_clear()


def edit(path, old, new):
    Path(path).write_text(Path(path).read_text().replace(old, new))


def test_the_stages_write_the_published_columns_and_log_each_cell_once(missfit, runs):
    missfit("stage fetch mask automl quality")
    scores = table("scores")
    published = "dataset,mechanism,percentage,imputer,indicators,selection,auc,accuracy,f1"
    assert ",".join(scores).startswith(published)
    assert scores.groupby(["dataset", "mechanism", "percentage", "imputer"]).size().to_dict() == {
        (*condition, imputer): 6
        for condition in [("clinic_small", "native", 0), ("iris_binary", "mar", 25)]
        for imputer in ("MM", "SOFT")
    }
    assert scores.groupby("imputer").n_configurations.max().to_dict() == {"MM": 2, "SOFT": 6}
    assert table("complete_scores").selection.tolist() == ["none", "enforced", "overall"]
    times = table("imputer_times")
    assert len(times) == 8
    assert (times.cell_seconds > times.fit_seconds).all()
    assert table("meta_features")[["dataset", "nr_inst"]].values.tolist() == [["clinic_small", 60]]
    r2 = table("imputation_quality").set_index(["imputer", "half", "metric"]).value
    assert r2["MM", "test", "r2"] == 0
    assert 0.2 < r2["SOFT", "test", "r2"] < 1
    assert list(json.loads(Path("results/metrics.json").read_text())) == ["MM", "SOFT"]

    logged = runs()
    assert [run.info.status for run in logged] == ["FINISHED"] * 5
    for row in table("whole_search_scores").itertuples():
        rivals = [run.data for run in logged if f"{row.dataset}_" in run.info.run_name]
        best = max(run.metrics["cv_auc"] for run in rivals if run.tags["mechanism"] != "complete")
        assert row.cv_score == pytest.approx(best)
    run = logged[4].data
    assert run.tags["mlflow.runName"] == "soft_impute_iris_binary_mar-25_seed-42"
    names = {
        "dataset": "iris_binary",
        "imputer": "soft_impute",
        "mechanism": "mar",
        "percentage": "25",
    }
    assert names.items() <= run.params.items()
    assert names.items() <= run.tags.items()
    assert {"seed", "data_digest", "mask_digest", "missingness.mask.n_drivers"} <= set(run.params)
    assert run.metrics["indicators/overall/auc"] == pytest.approx(scores.auc.iloc[-1])
    assert set(run.metrics) >= {
        *("auc", "accuracy", "f1", "cv_auc", "estimate_auc"),
        *("imputation_seconds", "selection_seconds", "learning_seconds", "total_seconds"),
        *("imputer_size_bytes", "model_size_bytes"),
    }
    (study,) = runs("study")
    assert (study.info.run_name, study.info.status) == ("study_tiny", "FINISHED")
    assert study.data.params["imputer"] == "mean_mode, soft_impute"
    assert study.data.metrics["MM/score"] == pytest.approx(table("summary").score[0], abs=1e-4)
    assert {run.data.tags["mlflow.parentRunId"] for run in logged} == {study.info.run_id}
    (used,) = logged[4].inputs.dataset_inputs
    assert (used.dataset.name, json.loads(used.dataset.profile)["num_rows"]) == ("iris_binary", 150)
    assert scores.groupby("dataset").generated.all().tolist() == [True, False]
    assert set(scores.search) == {"tiny"}

    # A Hydra run of the same cell draws the same mask, so it finds the stage's result.
    same = missfit("run dataset=iris_binary imputer=soft_impute missingness=mar search=tiny")
    assert "0 of 1 cells to compute" in same.err
    assert "0 of 5 cells to compute" in missfit("stage automl").err
    assert "Added 0 runs" in missfit("log").out
    assert len(runs()) == 5


def test_an_added_imputer_computes_only_its_cells_and_reaches_the_report(missfit, runs, write):
    missfit("stage fetch mask automl quality")
    before = table("scores")
    write(OWN_IMPUTER)
    edit("conf/study/tiny.yaml", "[mean_mode, soft_impute]", "[mean_mode, soft_impute, quantile]")
    edit("conf/search/tiny.yaml", "plan:", "imputer_grids: {quantile: {q: [0.1, 0.5]}}\nplan:")
    output = missfit("stage automl quality analyze")
    assert "search: 2 of 7 cells" in output.err
    assert "quality: 1 of 3 cells" in output.err
    after = table("scores")
    assert after[after.imputer != "QUANT"].reset_index(drop=True).equals(before)
    assert "QUANT" in Path(output.out.partition("The report is ")[2].strip()).read_text()
    own = [run.data for run in runs() if run.data.tags.get("imputer") == "quantile"]
    assert ["model_size_bytes" in run.metrics for run in own] == [True] * 2
    assert all(run.metrics["imputer_size_bytes"] > 0 for run in own)
    first, second = sorted(runs("study"), key=lambda run: run.info.start_time)
    parents = [run.data.tags["mlflow.parentRunId"] for run in runs("cell") + runs("report")]
    assert Counter(parents) == {first.info.run_id: 5, second.info.run_id: 2 + 1}
    (shown,) = re.findall("`(.*)`", second.data.tags["mlflow.note.content"])
    members = open_client().search_runs([second.info.experiment_id], shown)
    assert Counter(run.data.tags["kind"] for run in members) == {"cell": 7, "report": 1}


def test_a_change_to_ones_own_imputer_is_computed_again_but_a_comment_is_not(missfit, write):
    write(OWN_IMPUTER | {"conf/imputer/other.py": "A = 1", "own_limits.py": "LOW = 1"})
    write({"conf/shared/__init__.py": "def f():\n    from own_limits import LOW"})
    edit("conf/imputer/quantile.py", "import numpy", "from .. import shared\nimport numpy")
    line = "run dataset=clinic_small imputer=quantile search=tiny"
    forget_code()
    missfit(line)
    for file, old, new, count in [
        ("conf/imputer/quantile.py", "= q\n", "= q  # why\n", 0),
        ("conf/imputer/other.py", "1", "2", 0),
        ("conf/imputer/quantile.py", "0.5", "0.4", 1),
        ("own_limits.py", "1", "2", 1),
    ]:
        edit(file, old, new)
        forget_code()
        assert f"{count} of 1 cells to compute" in missfit(line).err, file


def test_a_cells_key_covers_every_folder_but_those_that_present_results(write, monkeypatch):
    counted = ["arrays.py", "learn/trees.py", "new/folder/file.py", "study/run/compute.py"]
    others = ["cli/fit.py", "report/page.py", "study/analysis/a.py", "study/run/sweep.py"]
    write({f"engine/{name}": "A = 1" for name in counted + others})
    monkeypatch.setattr(fingerprints, "PACKAGE", Path("engine"))
    for name in counted + others:
        before = fingerprints._engine_digest.__wrapped__()
        edit(f"engine/{name}", "1", "2")
        assert (fingerprints._engine_digest.__wrapped__() != before) == (name in counted), name


def test_a_cells_key_covers_the_device_that_auto_chooses(monkeypatch):
    study = compose_study(["study.imputers=[mean_mode,dae]"])

    def keys(has_gpu):
        monkeypatch.setattr("torch.cuda.is_available", lambda: has_gpu)
        jobs = build_jobs(study.cells[:2], lambda each: fetch_dataset(each, study.settings.data))
        return {job.cell.imputer.name: job.key for job in jobs}

    cpu, gpu = keys(False), keys(True)
    assert cpu["dae_masked"] != gpu["dae_masked"]
    assert cpu["mean_mode"] == gpu["mean_mode"]


def test_resume_false_computes_and_logs_again(missfit, runs):
    missfit("run dataset=clinic_small search=tiny")
    assert "1 of 1" in missfit("run dataset=clinic_small search=tiny resume=false").err
    first, second = runs()
    assert first.data.metrics["auc"] == second.data.metrics["auc"]


def test_multiclass_and_regression_get_their_own_metrics(missfit):
    missfit("run -m dataset=iris,diabetes missingness=mnar search=tiny n_jobs=1")
    (path,) = Path("outputs").glob("*/scores.csv")
    known = pd.read_csv(path).groupby("task")[["auc", "r2"]].count().to_dict("index")
    assert known == {"multiclass": {"auc": 6, "r2": 0}, "regression": {"auc": 0, "r2": 6}}


def test_native_is_compared_with_imputers_on_the_same_learners(missfit):
    line = "run -m dataset=clinic_small imputer=mean_mode,native search.plan.folds=2 n_jobs=1"
    assert "search=trees" in missfit(line).err
    assert "search=trees" not in missfit(f"{line} search=trees").err
    scores = pd.read_csv(max(Path("outputs").glob("*/scores.csv")))
    counts = scores.groupby("imputer").n_configurations.max()
    assert counts["NATIVE"] == counts["MM"]


def test_a_failed_cell_spares_the_others_and_collect_names_it(missfit, runs, monkeypatch):
    search = compute.search_and_score

    def fail_for_soft_impute(*halves, imputer_name, **rest):
        if imputer_name == "soft_impute":
            raise MemoryError("no room")
        return search(*halves, imputer_name=imputer_name, **rest)

    monkeypatch.setattr(compute, "search_and_score", fail_for_soft_impute)
    message = missfit("stage fetch mask automl", code=2).err
    assert "2 of 5 cells failed" in message
    assert "soft_impute_clinic_small_none_seed-42: MemoryError: no room" in message
    assert [run.info.status for run in runs("study")] == ["FAILED"]
    assert "3 of 5 cells" in missfit("stage collect").out
    assert set(table("scores").imputer) == {"MM"}
    assert table("absent")[["dataset", "imputer"]].values.tolist() == [
        ["clinic_small", "SOFT"],
        ["iris_binary", "SOFT"],
    ]
    monkeypatch.setattr(compute, "search_and_score", search)
    missfit("stage automl")
    assert [run.info.status for run in runs("study")] == ["FINISHED"]


def test_damaged_cache_entries_are_computed_again(missfit, runs):
    missfit("stage fetch mask automl")
    before = table("scores")
    cut, flipped, emptied = sorted(CACHE.glob("search/*.zip"))[:3]
    cut.write_bytes(cut.read_bytes()[:-100])
    content = bytearray(flipped.read_bytes())
    content[200] ^= 0xFF  # within the first member's data; a header has bytes that mean nothing
    flipped.write_bytes(content)
    emptied.write_bytes(b"")
    assert "3 of 5 cells" in missfit("stage automl").err
    assert table("scores").equals(before)
    assert len(runs()) == 5


def test_a_full_disk_keeps_what_was_finished(missfit, monkeypatch):
    missfit("stage fetch mask")
    sync = os.fsync

    def room_for_two(descriptor):
        if len(list(CACHE.glob("search/*.zip"))) == 2:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        sync(descriptor)

    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", room_for_two)
        assert "No space left" in missfit("stage automl", code=2).err
    assert len(list(CACHE.glob("search/*"))) == 2
    assert "3 of 5 cells" in missfit("stage automl").err


def test_a_moved_project_gets_its_runs_and_models_back(missfit, runs, project, monkeypatch):
    import mlflow.pyfunc

    missfit("stage fetch mask automl")
    monkeypatch.chdir(project.rename(project.with_name("moved")))
    shutil.rmtree(CACHE)
    assert "Added 6 runs" in missfit("log").out
    assert "Added 0 runs" in missfit("log").out
    (model,) = runs()[0].outputs.model_outputs
    logged = mlflow.pyfunc.load_model(
        open_client().get_logged_model(model.model_id).artifact_location
    )
    read_result(CELLS / "mean_mode_clinic_small_none_seed-42.zip").extract(Path("kept"))
    rows, _ = clinic(20)
    assert logged.predict(rows).equals(predicted(Model.load("kept/model"), rows, warnings=True))


def test_a_result_in_format_version_1_still_opens(missfit, runs):
    assert "Added 1 runs" in missfit("log", FIXTURE).out
    result = read_result(FIXTURE)
    assert runs()[0].data.metrics["auc"] == result.record["best"]["test_scores"]["auc"]
    assert runs()[0].inputs.dataset_inputs[0].dataset.name == "clinic"
    result.extract(Path("kept"))
    model, (X, y) = Model.load("kept/model"), clinic(200)
    assert roc_auc_score(model.target.encode(y), model.outputs(X)) > 0.7


def test_a_newer_format_is_refused_by_name():
    with ZipFile("newer.zip", "w") as archive:
        archive.writestr(RECORD, json.dumps(read_result(FIXTURE).record | {"format_version": 2}))
    with pytest.raises(MissfitError, match="format version 2"):
        read_result(Path("newer.zip"))


def test_another_packages_learner_and_imputer_give_a_cell_its_model(missfit, runs, write):
    entry = "{_target_: sklearn.discriminant_analysis.LinearDiscriminantAnalysis}"
    write(
        {
            "conf/search/lda.yaml": f"defaults: [tiny, _self_]\nplan:\n  learners: [{entry}]",
            "conf/imputer/median.yaml": "label: MEDIAN\n"
            "estimator: {_target_: sklearn.impute.SimpleImputer, strategy: median}",
        }
    )
    missfit("run dataset=clinic_small search=lda imputer=median")
    (run,) = runs()
    assert "LinearDiscriminantAnalysis" in run.data.tags["winner"]
    (path,) = Path(".missfit/cache/search").glob("*.zip")
    read_result(path).extract(Path("kept"))
    model, (X, y) = Model.load("kept/model", ["numpy.dtype"]), clinic(200)
    assert roc_auc_score(model.target.encode(y), model.outputs(X)) > 0.7
    assert any(package.startswith("scikit-learn==") for package in model.packages)
