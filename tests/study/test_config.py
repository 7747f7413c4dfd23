from collections import Counter
from pathlib import Path

import pytest

from missfit.study.config.composition import (
    SHIPPED,
    _compose_options,
    compose_plain,
    compose_study,
    frozen_conf,
    override,
)
from missfit.study.config.options import Cell, DataOption
from missfit.study.run import sweep
from missfit.study.run.datasets import draw_mask, fetch_dataset, split
from missfit.study.run.jobs import build_imputers, settle_imputer
from missfit.study.run.results import CACHE

pytestmark = pytest.mark.usefixtures("project")


def shipped(group):
    return {file.stem for file in (SHIPPED / "conf" / group).glob("*.yaml")}


def test_every_shipped_option_builds():
    groups = ("dataset", "imputer", "missingness", "search")
    with frozen_conf() as conf:
        options = _compose_options(conf, [], **{group: shipped(group) for group in groups})
    offline = {
        name: fetch_dataset(option, DataOption(None, 1))
        for (group, name), option in options.items()
        if group == "dataset" and option.loader
    }
    assert len(shipped("dataset")) - len(offline) == 35
    assert all(each.shape for (g, _), each in options.items() if g == "dataset" and each.openml)
    assert {each.task for each in offline.values()} == {"binary", "multiclass", "regression"}
    assert offline["clinic"].X.isna().any(axis=None)
    assert not offline["clinic_complete"].X.isna().any(axis=None)

    def cell(imputer="mean_mode", missingness="none"):
        names = ("breast_cancer", imputer, missingness, "paper")
        return Cell(*(options[key] for key in zip(groups, names, strict=True)), 25, seed=7)

    table = offline["breast_cancer"]
    train, test = split(table, 7)
    for name in shipped("missingness") - {"none"}:
        mask = draw_mask(cell(missingness=name), table)
        assert mask[train].mean() == pytest.approx(0.25, abs=0.03), name
        assert mask[test].mean() == pytest.approx(0.5 if "shift" in name else 0.25, abs=0.03), name
    built = {
        name: build_imputers(settle_imputer(cell(name)).imputer) for name in shipped("imputer")
    }
    papers = ("mean_mode", "missforest", "soft_impute", "ppca", "dae", "gain")
    assert sum(len(built[name]) for name in papers) == 24
    assert {(each.objective, each.random_state) for each in built["dae"]} == {("published", 7)}
    assert built["native"] == []


def test_the_paper_has_all_its_cells_and_can_leave_a_table_out():
    study = compose_study(["study=paper", "exclude=[stress]"])
    counts = Counter(cell.missingness.name for cell in study.cells)
    assert counts == {"none": 24 * 6 + 10, "mcar": 10 * 3 * 6, "mar": 10 * 3 * 6}
    assert study.excluded == ["stress"]
    assert {cell.search.name for cell in study.cells} == {"paper"}


def test_repeats_count_up_from_the_seed_of_params():
    Path("params.yaml").write_text("study: extended\nseed: 5\n")
    assert {cell.seed for cell in compose_study().cells} == {5, 6, 7}


@pytest.mark.parametrize(
    "folder", ["données, (brut) [1]=#", "it's", "C:\\data\\", "a\\'b", "null", "1"]
)
def test_any_folder_name_survives_as_an_override(folder):
    with frozen_conf() as conf:
        assert compose_plain(conf, [override("data.folder", folder)])["data"]["folder"] == folder


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("run imputer=misforest", ["Did you mean 'missforest'", "mean_mode"]),
        ("run -m imputer=mean_mode,nope", ["'nope'", "soft_impute"]),
        ("run percentge=10", ["Did you mean 'percentage'"]),
        ("run -m missingness=mcar percentage=10,120", ["from 0 to 100", "120"]),
        ("run percentage=many", ["percentage", "many"]),
        ("run imputer=dae,gain", ["--multirun"]),
        ("run seed=-1", ["seed must be"]),
        ("run dataset=hepatitis data.folder=nowhere", ["nowhere/hepatitis.arff", "data.folder"]),
        ("run +dataset.target_rule='target<9'", ["breast_cancer", "only one class"]),
        ("run +dataset.target=outcome", ["'outcome'", "mean radius"]),
        ("run +dataset.tagret=x", ["Did you mean 'target'"]),
        ("run imputer=ppca +imputer.grid.rank=[1]", ["rank", "variance_explained"]),
        ("run imputer=ppca imputer.grid.variance_explained=[2]", ["at most 1"]),
        ("run imputer.estimator._target_=no.Such", ["Could not build imputer", "no.Such"]),
        ("run imputer.label=\\=cmd", ["must start with a letter"]),
        ("run imputer=native search=tiny", ["no learner"]),
        ("run ~imputer", ["must choose"]),
        ("stage fetch study.designs.whole=3", ["design whole", "datasets"]),
        ("run study=demo", ["dvc repro"]),
        ("stage fetch study=papr", ["Did you mean 'paper'"]),
        ("stage fetch exclude=[stres]", ["Did you mean 'stress'"]),
        ("stage automl", ["missfit stage fetch"]),
        ("stage train", ["automl"]),
        ("log", ["no result files"]),
    ],
)
def test_bad_input_stops_before_any_work_with_one_message(missfit, line, words):
    message = missfit(line, code=2).err
    assert all(word in message for word in words), message
    assert "Traceback" not in message
    assert not CACHE.exists()


def test_broken_yaml_is_named(missfit, write):
    write({"conf/imputer/broken.yaml": "label: [oops"})
    assert "conf/imputer/broken.yaml" in missfit("run imputer=broken", code=2).err


def test_editing_conf_during_a_sweep_changes_none_of_its_cells(missfit, runs, monkeypatch):
    search = Path("conf/search/tiny.yaml")
    original = sweep.ComposedCell.of

    def edit_then_compose(config):
        search.write_text(search.read_text().replace("folds: 2", "folds: 3"))
        return original(config)

    monkeypatch.setattr(sweep.ComposedCell, "of", edit_then_compose)
    missfit("run -m dataset=clinic_small search=tiny n_jobs=1 seed=1,2")
    assert "folds: 3" in search.read_text()
    assert [run.data.params["search.plan.folds"] for run in runs()] == ["2", "2"]
