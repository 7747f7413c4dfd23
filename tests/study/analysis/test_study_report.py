import html
import re

import numpy as np
import pandas as pd
import pytest

from missfit import MissfitError
from missfit.cli import main
from missfit.report.study import write_study_report
from missfit.study.report.figures import rank_groups
from missfit.study.report.questions import QUESTIONS
from tests.study.analysis.studies import LEADS, made_up, saved

AWKWARD = r"=<b>$\x$ {} 体"


def written(folder, study, **arguments):
    page = write_study_report(out=folder / "out", **saved(folder, study), **arguments)
    return page.read_text(encoding="utf-8")


def text_of(page):
    return " ".join(html.unescape(re.sub("<[^>]*>", "", page)).split())


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    folder = tmp_path_factory.mktemp("whole")
    study = made_up(leads=LEADS | {AWKWARD: -0.02})
    return written(folder, study, excluded=["stress"]), folder / "out" / "tables"


def test_a_whole_study_answers_every_question_with_a_figure(whole):
    page, _ = whole
    sections = page.split("<h2>")[1:]
    assert [section.split("</h2>")[0] for section in sections] == [q.title for q in QUESTIONS]
    for section in sections:
        assert section.index('class="answer"') < section.index("<svg") < section.index("<table")
    assert not re.search(r"\bnan\b", text_of(page))
    assert not re.search(r'(src|href)="(?!#|data:)', page)


@pytest.mark.parametrize(
    "sentence",
    [
        "By AUC: MM is beaten under MCAR (by MF",
        "Indicators raise the mean AUC for 5 of 5 imputers",
        "The best average rank, 1.00, belongs to MF.",
        "It scores significantly below MF.",
        "Of 24 runs, MF won 24.",
        "MM is faster and at least as good in 48 of 96 comparisons",
        "Adding MF reaches 100.00 %, for 3 times the configurations.",
        "It keeps an indicator in 50 % of runs.",
        "Better fills go with better prediction",
        "Left out of the study: stress.",
    ],
)
def test_the_sentences_follow_from_the_data(whole, sentence):
    assert sentence in text_of(whole[0])


def test_a_name_stays_text_in_sentences_figures_and_tables(whole):
    page, tables = whole
    assert "<b>" not in page
    assert f"DAE and {AWKWARD} scored significantly below it" in text_of(page)
    assert f">{html.escape(AWKWARD)}</text>" in page
    baseline = pd.read_csv(tables / "baseline.csv").set_index("imputer")
    assert baseline.loc[f"'{AWKWARD}", "mean"] == pytest.approx(-0.02, abs=1e-3)


def test_three_datasets_get_no_p_value_however_often_they_are_repeated(tmp_path):
    text = text_of(written(tmp_path, made_up(3, seeds=range(3))))
    assert "too few datasets for a test (3; it takes 5)" in text
    assert not re.search(r"[pq] [=<] 0|[pq] value|friedman p", text)
    for path in (tmp_path / "out" / "tables").iterdir():
        assert pd.read_csv(path).filter(regex="^[pq]_|_p$").isna().all(axis=None)


def test_the_command_reports_on_one_row_lists_the_rest_and_logs(tmp_path, capsys, monkeypatch):
    logged = []
    monkeypatch.setattr("missfit.tracking.log_report", lambda folder, *_: logged.append(folder))
    scores = made_up()["scores"][:1]
    planned = scores.iloc[:, :5].assign(dataset="unstarted", mechanism="mnar")
    paths = saved(tmp_path, {"scores": scores, "absent": planned})
    (tables := tmp_path / "tables").mkdir()
    for name in ("tradeoff.csv", "mine.csv"):
        (tables / name).touch()
    with pytest.raises(SystemExit, match="0"):
        main(["analyze", f"{paths['scores']}", f"--out={tmp_path}", f"--absent={paths['absent']}"])
    assert str(tmp_path / "report.html") in capsys.readouterr().out
    assert logged == [tmp_path]
    text = text_of((tmp_path / "report.html").read_text(encoding="utf-8"))
    assert "Not answered: Does native handling beat imputing?" in text
    assert "unstarted" in text
    assert ((tables / "mine.csv").exists(), (tables / "tradeoff.csv").exists()) == (True, False)


def test_the_report_never_replaces_its_own_input(tmp_path):
    (tmp_path / "tables").mkdir()
    paths = saved(tmp_path / "tables", made_up(1))
    before = paths["quality"].read_bytes()
    with pytest.raises(MissfitError, match="would overwrite"):
        write_study_report(out=tmp_path, **paths)
    assert paths["quality"].read_bytes() == before


def test_bars_join_only_the_longest_runs_within_the_critical_difference():
    assert rank_groups(np.array([1, 1.5, 2, 2.8, 5]), 1.0) == [(1, 2), (2, 2.8)]
    assert rank_groups(np.array([1, 2]), np.nan) == []
