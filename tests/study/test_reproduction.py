"""The pipeline of reproduction/, on a tiny study."""

import json
import sys
from pathlib import Path

import pandas as pd
import pytest
import yaml

from missfit import SHIPPED
from missfit.study.config.study import compose_study
from missfit.study.run.fingerprints import PACKAGE, engine_files
from reproduction import check, make

PARTS = """
parts:
  once: {study: tiny}
  twice: {study: tiny, dataset: clinic_small, overrides: [+study.repeats=2]}
workers: {n_jobs: 1}
"""


def test_a_part_depends_on_all_code_that_can_change_a_score_and_on_no_page_or_command():
    stage = yaml.safe_load((SHIPPED / "reproduction/dvc.yaml").read_text())["stages"]["part"]["do"]
    deps = [SHIPPED / name for name in stage["deps"] if "$" not in name]
    assert all(path.exists() for path in deps)

    def counts(name):
        return any(map((PACKAGE / name).is_relative_to, deps))

    assert [file for file in engine_files() if not counts(file)] == []
    assert not any(map(counts, ["cli/study.py", "report/page.py", "study/report/__init__.py"]))


def test_seeds_starts_with_the_cells_of_paper_and_extended_has_its_own(monkeypatch):
    monkeypatch.chdir(SHIPPED)
    monkeypatch.setattr(sys, "path", list(sys.path))
    parts = make.read_params()["parts"]
    paper, seeds = (
        compose_study(["dataset=colic", "imputer=dae"], parts[name]).cells
        for name in ("paper", "seeds")
    )
    assert (seeds[:1], len(seeds)) == (paper, 5)
    assert len(compose_study(["dataset=clinic_complete"], parts["extended"]).cells) == 3 * 16


@pytest.mark.usefixtures("project")
def test_parts_share_cells_and_the_check_notices_a_changed_score(write, monkeypatch, capsys):
    def run(script, line):
        monkeypatch.setattr(sys, "argv", ["script", *line.split()])
        script.main()

    write({"reproduction/params.yaml": PARTS, "params.yaml": "seed: 1"})
    run(make, "once")
    run(make, "twice")
    assert "search: 2 of 4 cells to compute" in capsys.readouterr().err
    scores = Path("reproduction/twice/scores.csv")
    assert set(pd.read_csv(scores).seed) == {42, 43}
    assert len(pd.read_csv("reproduction/once/imputation_quality.csv"))
    assert len(json.loads(Path("reproduction/once/study.json").read_text())["cells"]) == 5

    with pytest.raises(SystemExit, match="0"):
        run(check, "5 --part once")
    assert capsys.readouterr().err.count("1 of 1 cells to compute") == 5
    table = pd.read_csv(scores, dtype=str)
    table.loc[3, "auc"] = str(float(table.auc[3]) + 1e-6)
    table[:-6].to_csv(scores, index=False)
    with pytest.raises(SystemExit, match="1"):
        run(check, "4 --part twice")
    shown = capsys.readouterr().out
    assert "mean_mode_clinic_small_none_seed-42: differs by 1e-06" in shown
    assert "soft_impute_clinic_small_none_seed-43: not stored" in shown
    assert "2 of 4 cells" in shown

    run(make, "twice --finished")
    assert len(pd.read_csv(scores)) == len(table)
