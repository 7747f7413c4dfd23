import gzip
import hashlib
import io
import os
from dataclasses import replace
from pathlib import Path
from zipfile import ZipFile

import numpy as np
import pandas as pd
import pytest

from missfit.errors import MissfitError
from missfit.study.config.options import DataOption, DatasetOption
from missfit.study.config.study import compose_study
from missfit.study.run import supplied
from missfit.study.run.compute import has_fills_to_score, search_cell
from missfit.study.run.datasets import fetch_dataset, split
from missfit.study.run.jobs import build_jobs
from missfit.study.run.stages import write_fills

TABLES = os.environ.get("MISSFIT_TABLES") and Path(os.environ["MISSFIT_TABLES"]).resolve()
TEXT = b"dose,ward,target\n" + b"".join(
    b"%s,%s,%d\n" % (b"%d" % n if n % 7 else b"", [b"None", b"NA", b""][n % 3], n > 60)
    for n in range(120)
)
pytestmark = pytest.mark.usefixtures("project")


def fetched(folder="."):
    loader = {"_target_": "missfit.study.run.supplied.supplied_table", "name": "mine"}
    loader["sha256"] = hashlib.sha256(TEXT).hexdigest()
    return fetch_dataset(DatasetOption("mine", loader=loader), DataOption(folder, 1))


def test_a_supplied_table_is_the_same_packed_or_not_and_only_empty_cells_are_gaps():
    Path("mine.csv.gz").write_bytes(gzip.compress(TEXT))
    packed = fetched()
    Path("mine.csv.gz").unlink()
    Path("mine.csv").write_bytes(TEXT)
    assert fetched().digest == packed.digest
    assert packed.X.ward.value_counts().to_dict() == {"NA": 40, "None": 40}
    assert packed.X.isna().sum().tolist() == [18, 40]


def test_a_long_table_is_cut_to_the_same_rows_each_time(monkeypatch):
    monkeypatch.setattr(supplied, "MOST_ROWS", 50)
    Path("mine.csv").write_bytes(TEXT)
    first = fetched()
    assert (len(first.y), first.digest) == (50, fetched().digest)
    assert first.X.dose.max() > 100


@pytest.mark.parametrize(
    ("name", "content", "folder", "message"),
    [
        ("mine.csv", TEXT + b"1,NA,0\n", ".", "not the table that the study was made with"),
        ("mine.csv", TEXT, None, "data.folder is not set"),
        ("other.csv", TEXT, ".", "there is no file mine.csv"),
        ("mine.csv.gz", gzip.compress(TEXT, mtime=0)[:-20], ".", "could not read"),
    ],
    ids=["changed", "no folder", "no file", "cut off"],
)
def test_a_wrong_or_absent_file_is_named(name, content, folder, message):
    Path(name).write_bytes(content)
    with pytest.raises(MissfitError, match=f"^Dataset mine: .*{message}"):
        fetched(folder)


def test_cells_search_both_learners_and_score_fills_on_values_hidden_for_that(capsys):
    Path("mine.csv").write_bytes(TEXT)
    overrides = ["study.imputers=[mean_mode,native]", "study.designs.own_gaps.datasets=[hmeq]"]
    study = compose_study(["study=large", "n_jobs=1", *overrides])
    filling, native = build_jobs(study.cells, lambda option: fetched())
    assert "can't run without imputation" not in capsys.readouterr().err
    for job in (filling, native):
        with ZipFile(io.BytesIO(search_cell(job))) as result:
            assert all(name in result.read("leaderboard.csv") for name in (b"boosting", b"network"))
    write_fills([filling, native], study.settings, Path("out"))
    distances = pd.read_csv("out/imputation_quality.csv").query("metric == 'energy_distance'").value
    assert len(distances) == 2
    assert min(distances) > 0
    assert not np.any(filling.mask)

    plan = filling.cell.search.plan | {"hidden_percentage": 0}
    unasked = replace(filling.cell, search=replace(filling.cell.search, plan=plan))
    jobs = filling, native, replace(filling, cell=unasked)
    assert list(map(has_fills_to_score, jobs)) == [True, False, False]


@pytest.mark.skipif(not TABLES, reason="MISSFIT_TABLES does not name the long tables' folder")
def test_every_table_has_its_checksum_gaps_and_at_most_10000_training_rows():
    options = {cell.dataset.name: cell.dataset for cell in compose_study(["study=large"]).cells}
    assert len(options) == 12
    for name, option in options.items():
        dataset = fetch_dataset(option, DataOption(str(TABLES), 1))
        assert dataset.X.isna().any(axis=None), name
        assert 2900 < len(split(dataset, 42)[0]) <= 10_000, name
