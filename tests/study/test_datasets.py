import os
from pathlib import Path

import pandas as pd
import pytest

from missfit.errors import MissfitError
from missfit.study.config.options import DataOption, DatasetOption
from missfit.study.config.study import compose_study
from missfit.study.run.datasets import fetch_dataset, split

PAPER = os.environ.get("MISSFIT_PAPER") and Path(os.environ["MISSFIT_PAPER"]).resolve()
pytestmark = pytest.mark.usefixtures("project")


def own_file(text, **option):
    Path("mine.csv").write_text(text)
    return fetch_dataset(DatasetOption("mine", file="mine.csv", **option), DataOption(None, 1))


@pytest.mark.skipif(not PAPER, reason="MISSFIT_PAPER does not name the paper's folder")
def test_seed_42_gives_the_authors_halves():
    study = compose_study(["study=paper", "exclude=[stress]"])
    options = {cell.dataset.name: cell.dataset for cell in study.cells}
    assert len(options) == 34
    for name, option in options.items():
        dataset = fetch_dataset(option, DataOption(str(PAPER / "tables"), 1))
        assert list(dataset.X.shape) == option.shape, name
        for half, rows in zip(("train", "test"), split(dataset, 42), strict=True):
            theirs = pd.read_csv(
                PAPER / "halves" / name / f"{half}.csv", dtype=str, keep_default_na=False
            )
            ours = dataset.X.iloc[rows].assign(target=dataset.y.iloc[rows]).reset_index(drop=True)
            assert ours.shape == theirs.shape, name
            for (_, mine), (_, cells) in zip(ours.items(), theirs.items(), strict=True):
                cells = cells.mask(cells == "?")
                kind = "str" if mine.dtype == "category" else float
                pd.testing.assert_series_equal(
                    mine.astype(kind), cells.astype(kind), check_names=False, obj=name
                )


def test_own_file_keeps_its_labels_and_loses_rows_without_one():
    rows = "".join(f"{n},{'yes' if n % 2 else 'no'},{n / 2},{'ab'[n % 2]}\n" for n in range(10))
    dataset = own_file(f"id,sick,dose,arm\n{rows}10,,1,a\n", target="sick", drop=["id"])
    assert list(dataset.X) == ["dose", "arm"]
    assert dataset.y.tolist() == ["no", "yes"] * 5
    assert dataset.task == "binary"


def test_a_rule_labels_rows_without_a_target_only_when_asked():
    text = "x,kind\n" + "".join(f"{n},{'abc'[n % 3]}\n" for n in range(15)) + "15,\n"
    assert len(own_file(text, target_rule="kind == 'a'").y) == 15
    kept = own_file(text, target_rule="kind == 'a'", keep_unlabelled=True)
    assert kept.y.tolist() == [1, 0, 0] * 5 + [0]


def test_the_positive_class_is_found_by_its_share_and_a_wrong_table_is_refused():
    text = "x,class\n" + "".join(f"{n},{'N' if n < 4 else 'P'}\n" for n in range(10))
    assert own_file(text, positive_share=0.4).y.tolist() == [1] * 4 + [0] * 6
    assert own_file(text, positive_share=0.6).y.tolist() == [0] * 4 + [1] * 6
    with pytest.raises(MissfitError, match="right table"):
        own_file(text, positive_share=0.3)


def test_a_class_too_rare_to_split_is_named():
    text = "x,y\n" + "".join(f"{n},{'rare' if n < 3 else 'common'}\n" for n in range(20))
    with pytest.raises(MissfitError, match="class 'rare' has 3 rows"):
        own_file(text)
