from collections import Counter
from pathlib import Path

import pytest

from missfit import SHIPPED, MissfitError
from missfit.study.config.composition import compose_plain, frozen_conf
from missfit.study.config.options import Cell, DataOption
from missfit.study.config.overrides import override
from missfit.study.config.study import compose_options, compose_study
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
        options = compose_options(conf, [], **{group: shipped(group) for group in groups})
    offline = {
        name: fetch_dataset(option, DataOption(None, 1))
        for (group, name), option in options.items()
        if group == "dataset" and option.loader and "sha256" not in option.loader
    }
    assert len(shipped("dataset")) - len(offline) == 35 + 12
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


def test_params_replace_a_studys_lists_but_keep_its_whole_tables():
    params = {
        "study": "paper",
        "dataset": ["zoo", "colic"],
        "imputer": ["knn", "dae"],
        "missingness": "mnar",
        "percentage": [5, 12.5],
        "search": "trees",
        "overrides": ["search.plan.folds=3"],
    }
    cells = compose_study(params=params).cells
    gaps = ("colic_none", "zoo_mnar-5", "zoo_mnar-12.5")
    names = [f"{imputer}_{each}_seed-42" for each in gaps for imputer in ("knn", "dae")]
    assert [cell.name for cell in cells] == [*names, "mean_mode_zoo_none_seed-42"]
    assert {(cell.search.name, cell.search.plan["folds"]) for cell in cells} == {("trees", 3)}
    assert {cell.percentage for cell in compose_study(["percentage=50"]).cells} == {0, 50}
    with pytest.raises(MissfitError, match="Did you mean 'percentage'"):
        compose_study(params=params | {"percentages": [50]})


@pytest.mark.parametrize(
    ("overrides", "ran"),
    [
        ("", [5, 15]),
        ("+imputer.estimator.n_neighbors=1", [1]),
        ("+search.imputer_settings.n_neighbors=2", [2]),
        ("+search.imputer_grids.knn={n_neighbors:[3,4]}", [3, 4]),
        ("+search.imputer_grids.knn={n_neighbors:[3,4]} +imputer.estimator.n_neighbors=1", [1]),
        ("+search.imputer_settings.n_neighbors=2 imputer.grid.n_neighbors=[6,7]", [6, 7]),
    ],
)
def test_a_cells_config_names_the_imputers_that_run_and_no_other(overrides, ran):
    option = settle_imputer(
        compose_study(["imputer=knn", "dataset=clinic_small", *overrides.split()]).cells[0]
    ).imputer
    assert [each.n_neighbors for each in build_imputers(option)] == ran
    fixed = [value for name, value in option.estimator.items() if name == "n_neighbors"]
    assert fixed + option.grid.get("n_neighbors", []) == ran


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
        ("run imputer=knn imputer.estimator.n_neighbors=1", ["+imputer.estimator.n_neighbors="]),
        ("run +imputer.estimator.n_neighbors=1", ["mean_mode", "search.imputer_settings"]),
        ("run -m n_jobs=1,2", ["n_jobs", "single value"]),
        ("run -m +search.imputer_settings.theta=5,7", ["theta would change nothing"]),
        ("run +search.imputer_settings.n_estimater=5", ["Did you mean 'n_estimators'"]),
        ("run +search.imputer_grids.kn={n_neighbors:[1]}", ["Did you mean 'knn'"]),
        ("run +imputer.estimator.add_indicator=true", ["with and without"]),
        ("run imputer=dae +imputer.grid.objective=[masked]", ["imputer.estimator.objective"]),
        ("run imputer=native +imputer.grid.rank=[1]", ["no estimator"]),
        ("run missingness=mcar +missingness.mask.random_state=1", ["cell's seed"]),
        ("run +missingness.test_percentage=10", ["no mask"]),
        ("run +dataset.read.decimal=x", ["`read` would change nothing"]),
        (
            "run imputer=knn +imputer.estimator.n_neighbors=1 imputer.grid.n_neighbors=[2]",
            ["Keep one"],
        ),
        ("stage check dataset=clinic_small percentage=50", ["no cell of tiny has simulated gaps"]),
        ("stage check dataset=iris", ["clinic_small, iris_binary"]),
        ("stage check imputer=[]", ["empty list"]),
        ("stage check percentage=[10,120]", ["from 0 to 100"]),
        ("stage check missingness=mcr", ["Did you mean 'mcar'"]),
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
