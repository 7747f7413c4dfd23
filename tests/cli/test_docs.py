import re
import shlex
import shutil
from pathlib import Path

import pytest
import typer

from missfit.cli import build_app
from missfit.study.analysis.results import read_results

ROOT = Path(__file__).parents[2]


def test_the_guides_examples_run(missfit, untracked):
    shutil.copytree(ROOT / "examples", "examples")
    guide = (ROOT / "docs" / "your-table.md").read_text("utf-8")
    for language, code in re.findall(r"```(sh|python)\n(.*?)```", guide, re.DOTALL):
        if language == "python":
            exec(code, {})
            continue
        for line in code.splitlines():
            ran = missfit(*shlex.split(line)[1:])
            assert ran.code == 0, ran.err
    for written in ("predictions.csv", "filled.csv"):
        assert len(Path(written).read_text().splitlines()) == 601


def test_the_readmes_example_runs(untracked, capsys):
    shutil.copytree(ROOT / "examples", "examples")
    (code,) = re.findall(r"```python\n(.*?)```", (ROOT / "README.md").read_text("utf-8"), re.DOTALL)
    exec(code, {})
    assert "indicators" in capsys.readouterr().out
    assert Path("patients-model/manifest.json").exists()


def test_the_kept_results_are_whole():
    folder = ROOT / "reproduction" / "paper"
    results = read_results(folder / "scores.csv", absent=folder / "absent.csv")
    cells = results.scores.drop_duplicates(["dataset", "mechanism", "percentage", "imputer"])
    assert (len(cells), len(results.unfinished)) == (144 + 330, 30)


def test_links_in_the_manual_lead_somewhere():
    for page in (ROOT / "README.md", *(ROOT / "docs").glob("*.md")):
        for link in re.findall(r"\]\((?!http)([^)#]+)", page.read_text("utf-8")):
            assert (page.parent / link).exists(), f"{page.name}: {link}"


@pytest.mark.parametrize("command", ["fit", "predict", "evaluate", "impute"])
def test_the_reference_has_every_flag(command):
    reference = (ROOT / "docs" / "commands.md").read_text("utf-8")
    own = reference.partition(f"## `missfit {command}")[2].partition("\n## ")[0]
    described = set(re.findall(r"--[a-z-]+", own + reference.partition("## Flags for reading")[2]))
    parameters = typer.main.get_command(build_app()).commands[command].params
    assert {flag for each in parameters for flag in each.opts if flag.startswith("--")} <= described
