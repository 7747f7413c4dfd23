"""What a sweep logs and tabulates is what it ran."""

import json
from pathlib import Path
from zipfile import ZipFile

import pandas as pd
import pytest

from missfit.impute import DAEImputer
from missfit.study.run import stages, sweep
from missfit.study.run.results import CACHE

pytestmark = pytest.mark.usefixtures("project")
SWEEP = "run -m dataset=clinic_small search=tiny n_jobs=1"
NEIGHBOURS = "imputer.estimator.n_neighbors"


def last(name):
    return max(Path("outputs").iterdir()) / name


def test_a_swept_parameter_runs_and_names_its_rows_and_runs(missfit, runs, monkeypatch):
    missfit(f"{SWEEP} imputer=knn +{NEIGHBOURS}=1")  # the sweep takes this cell from the cache
    monkeypatch.setattr(sweep, "write_report", stages.write_report)
    shown = missfit(f"{SWEEP} imputer=knn +{NEIGHBOURS}=1,50")
    assert "1 of 2 cells to compute" in shown.err
    assert NEIGHBOURS in shown.out.splitlines()[0]

    for path in CACHE.glob("search/*.zip"):
        with ZipFile(path) as archive:
            assert b"n_neighbors" not in archive.read("leaderboard.csv")  # nothing else was tried
    cells = runs("cell")
    names = [f"knn_clinic_small_none_seed-42_n_neighbors-{k}" for k in (1, 50)]
    assert [run.info.run_name for run in cells] == names
    assert [run.data.params[NEIGHBOURS] for run in cells] == ["1", "50"]
    assert not any("grid" in key for run in cells for key in run.data.params)
    assert cells[0].data.metrics["plain/none/auc"] != cells[1].data.metrics["plain/none/auc"]

    for name in ("scores", "imputer_times", "whole_search_scores", "summary"):
        assert pd.read_csv(last(f"{name}.csv"))[NEIGHBOURS].unique().tolist() == [1, 50]
    for path in last("").glob("*.csv"):
        assert [name for name in pd.read_csv(path) if "." in name] == [NEIGHBOURS]
    metrics = json.loads(last("metrics.json").read_text())
    assert [metrics[f"KNN {NEIGHBOURS}={k}"]["score"] for k in (1, 50)] == pytest.approx(
        [run.data.metrics["auc"] for run in cells], abs=1e-4
    )

    assert f"The report is {last('report/report.html').resolve()}" in shown.out
    (parent,) = runs("sweep")
    assert {run.data.tags["mlflow.parentRunId"] for run in runs()} == {parent.info.run_id}
    assert len(runs("report")) == 1
    assert len(list(Path("mlruns").rglob("*.pdf"))) == len(list(last("report").rglob("*.pdf"))) > 0


def test_a_cell_that_a_setting_leaves_alone_runs_once_and_has_a_row_for_each_value(missfit, runs):
    key = "search.imputer_settings.n_neighbors"
    assert "3 of 3 cells" in missfit(f"{SWEEP} imputer=mean_mode,knn +{key}=1,50").err
    assert pd.read_csv(last("summary.csv"))[["imputer", key]].values.tolist() == [
        [imputer, k] for imputer in ("MM", "KNN") for k in (1, 50)
    ]
    shared = runs()[-1]
    assert shared.info.run_name == "mean_mode_clinic_small_none_seed-42"
    assert not any("n_neighbors" in name for name in shared.data.params)


def test_searches_and_a_masks_settings_are_kept_apart(missfit, runs, write):
    write({"conf/search/other.yaml": "defaults: [tiny, _self_]\nplan: {folds: 3}"})
    key = "missingness.mask.n_drivers"
    missfit(f"run -m dataset=iris_binary n_jobs=1 search=tiny,other missingness=mar {key}=1,3")
    summary = pd.read_csv(last("summary.csv"))
    assert summary[["search", key, "cells"]].values.tolist() == [
        [search, n, 1] for search in ("tiny", "other") for n in (1, 3)
    ]
    assert runs()[0].info.run_name.endswith("seed-42_search-other_n_drivers-1")
    assert runs()[0].data.params["search.plan.folds"] == "3"
    assert len({run.data.params["mask_digest"] for run in runs()}) == 2
    assert "Added 0 runs to MLflow; it had the other 5" in missfit("log").out


def test_the_logged_repeats_are_those_that_a_table_gets(missfit, runs):
    plan = "search.plan.repeats=3 +search.plan.most_validated=130"
    missfit(f"run -m dataset=clinic_small,iris search=tiny n_jobs=1 {plan}")  # 60 and 75 rows train
    assert [run.data.params["search.plan.repeats"] for run in runs()] == ["2", "1"]


def test_a_study_can_compare_searches(missfit, write):
    write({"conf/search/other.yaml": "defaults: [tiny, _self_]\nplan: {folds: 3}"})
    missfit("stage fetch mask automl quality search=[tiny,other] imputer=mean_mode")
    assert len(list(Path("results/cells").iterdir())) == 6
    for name in ("scores", "complete_scores", "imputation_quality"):
        assert pd.read_csv(f"results/{name}.csv").search.unique().tolist() == ["tiny", "other"]


def test_a_sweep_without_gaps_says_why_it_has_no_report(missfit):
    assert "no table had gaps" in missfit("run -m dataset=iris search=tiny n_jobs=1 seed=1,2").out


@pytest.mark.parametrize(("objective", "suffix"), [(None, "_masked"), ("published", "")])
def test_a_variant_is_named_so_wherever_it_is_scored(missfit, runs, monkeypatch, objective, suffix):
    trained, member = set(), DAEImputer._member

    def noting(self, job):
        trained.add(self.objective)
        return member(self, job)

    monkeypatch.setattr(DAEImputer, "_member", noting)
    settings = "max_steps:5" + f",objective:{objective}" * bool(objective)
    missfit(
        "stage fetch mask automl quality dataset=iris_binary imputer=dae",
        f"+search.imputer_settings={{{settings}}}",
        "+search.imputer_grids={dae:{}}",
    )
    assert trained == {objective or "masked"}
    for name in ("scores", "imputer_times", "imputation_quality", "summary"):
        assert set(pd.read_csv(f"results/{name}.csv").imputer) == {f"DAE{suffix}"}
    run = runs()[0]
    assert run.info.run_name == f"dae{suffix}_iris_binary_mar-25_seed-42"
    assert run.data.tags["imputer"] == run.data.params["imputer"] == f"dae{suffix}"
    assert run.data.tags["winner"].replace(",", " ").split()[0] == f"dae{suffix}"
    assert run.data.params["imputer.estimator.objective"] == (objective or "masked")
