import json
import re
import shlex
import shutil
from pathlib import Path

import pandas as pd
import pytest
import typer

from missfit import load
from missfit.cli import build_app
from missfit.study.analysis.results import CELL_KEYS, read_results

ROOT = Path(__file__).parents[2]


def follow(guide, missfit):
    """Run a page's examples, but for those that need Git and DVC, which test_pipeline.py runs."""
    shutil.copytree(ROOT / "examples", "examples")
    page = (ROOT / "docs" / guide).read_text("utf-8")
    for language, code in re.findall(r"```(sh|python)\n(.*?)```", page, re.DOTALL):
        if language == "python":
            exec(code, {})
        elif "git init" not in code:
            for line in code.replace("\\\n", "").splitlines():
                ran = missfit(*shlex.split(line)[1:])
                assert ran.code == 0, ran.err


def test_the_guide_to_decisions_runs(missfit, untracked):
    follow("decisions.md", missfit)
    assert {"reason_2", "effect_2", "measure_next"} <= set(pd.read_csv("reasons.csv"))
    assert {"low", "high"} <= set(pd.read_csv("ranges.csv"))
    assert load("model").threshold_ == 0.25
    assert json.loads(Path("evaluation/metrics.json").read_text())["scored_rows"] == 150


def test_the_guides_examples_run(missfit, untracked):
    follow("your-table.md", missfit)
    for written in ("predictions.csv", "filled.csv"):
        assert len(Path(written).read_text().splitlines()) == 601


def test_the_readmes_example_runs(untracked, capsys):
    shutil.copytree(ROOT / "examples", "examples")
    (code,) = re.findall(r"```python\n(.*?)```", (ROOT / "README.md").read_text("utf-8"), re.DOTALL)
    exec(code, {})
    assert "indicators" in capsys.readouterr().out
    assert Path("patients-model/manifest.json").exists()


@pytest.mark.parametrize(("part", "n_cells"), [("paper", 514), ("extended", 384), ("large", 84)])
def test_the_kept_results_are_whole(part, n_cells):
    folder = ROOT / "reproduction" / part
    scores = [pd.read_csv(folder / f"{name}.csv") for name in ("scores", "complete_scores")]
    cells = [table.drop_duplicates([key for key in CELL_KEYS if key in table]) for table in scores]
    assert sum(map(len, cells)) == n_cells
    assert read_results(folder / "scores.csv", absent=folder / "absent.csv").unfinished.empty


def test_links_in_the_manual_lead_somewhere():
    for page in (ROOT / "README.md", *(ROOT / "docs").glob("*.md")):
        for link in re.findall(r"\]\((?!http)([^)#]+)", page.read_text("utf-8")):
            assert (page.parent / link).exists(), f"{page.name}: {link}"


@pytest.mark.parametrize("command", ["fit", "predict", "evaluate", "impute", "split", "init"])
def test_the_reference_has_every_flag(command):
    reference = (ROOT / "docs" / "commands.md").read_text("utf-8")
    own = reference.partition(f"## `missfit {command}")[2].partition("\n## ")[0]
    described = set(re.findall(r"--[a-z-]+", own + reference.partition("## Flags for reading")[2]))
    parameters = typer.main.get_command(build_app()).commands[command].params
    assert {flag for each in parameters for flag in each.opts if flag.startswith("--")} <= described
