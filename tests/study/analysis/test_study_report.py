import html
import re
import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest

from missfit import MissfitError
from missfit.cli import main
from missfit.report.study import write_study_report
from missfit.study.report.figures import rank_groups
from missfit.study.report.latex import latex_table
from missfit.study.report.overview import verdicts
from missfit.study.report.questions import QUESTIONS
from missfit.study.report.view import View
from tests.study.analysis.studies import LEADS, analysed, made_up, plain_scores, saved, swept

AWKWARD = r"=<b>$\x$ {} 体"


def written(folder, study, **arguments):
    page = write_study_report(out=folder / "out", **saved(folder, study), **arguments)
    return page.read_text(encoding="utf-8")


def text_of(page):
    return " ".join(html.unescape(re.sub("(?s)<style.*?</style>|<[^>]*>", "", page)).split())


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    folder = tmp_path_factory.mktemp("whole")
    study = made_up(leads=LEADS | {AWKWARD: -0.02})
    return written(folder, study, excluded=["stress"]), folder / "out" / "tables"


def test_a_whole_study_answers_every_question_with_a_figure(whole):
    page, _ = whole
    sections, titles = page.split("<h2>")[1:], [q.title for q in QUESTIONS[1:]]  # nothing is swept
    assert [section.split("</h2>")[0] for section in sections] == titles
    for section in sections:
        assert section.index('class="answer"') < section.index("<svg") < section.index("<table")
    assert not re.search(r"\bnan\b", text_of(page))
    assert not re.search(r'(src|href)="(?!#|data:|figures/)', page)


def test_every_figure_is_also_a_pdf_and_every_table_latex(whole):
    page, tables = whole
    files = re.findall('href="(figures/[^"]*)"', page)
    assert len(set(files)) == page.count("<figure") == len(list(tables.parent.glob("figures/*")))
    for pdf in ((tables.parent / file).read_bytes() for file in files):
        assert pdf.startswith(b"%PDF")
        assert b"/Type3" not in pdf
    for path in tables.glob("*.csv"):
        text = path.with_suffix(".tex").read_text("utf-8")
        assert text.count("\\\\\n") - text.count(r"\multicolumn") == len(pd.read_csv(path)) + 1


@pytest.mark.parametrize(
    "sentence",
    [
        "Does any imputer beat MM? MCAR: yes (MF",
        "At best, MF gives +0.030",
        "AUC for 1,000 times the time (10 s a fit; MM takes 0.01 s).",
        "“MCAR” means missing completely at random",
        "Scores are AUC on the test rows of 6 classification datasets",
        "Between seeds, a dataset's difference has a standard deviation of 0.00",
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
    assert f"DAE and {AWKWARD} scored significantly lower" in text_of(page)
    assert f">{html.escape(AWKWARD)}</text>" in page
    baseline = pd.read_csv(tables / "baseline.csv").set_index("imputer")
    assert baseline.loc[f"'{AWKWARD}", "mean"] == pytest.approx(-0.02, abs=1e-3)


def test_three_datasets_get_no_p_value_however_often_they_are_repeated(tmp_path):
    text = text_of(written(tmp_path, made_up(3, seeds=range(3))))
    assert "Does any imputer beat MM? MCAR: can't tell from 3 datasets." in text
    assert "Can't tell: a test takes 5 datasets, and this has 3." in text
    assert not re.search(r"[pq] [=<] 0|[pq] value|friedman p", text)
    for path in (tmp_path / "out" / "tables").glob("*.csv"):
        assert pd.read_csv(path).filter(regex="^[pq]_|_p$").isna().all(axis=None)


def test_the_command_reports_on_one_row_lists_the_rest_and_logs(tmp_path, capsys, monkeypatch):
    logged = []
    monkeypatch.setattr("missfit.tracking.log_report", lambda folder, *_: logged.append(folder))
    scores = made_up()["scores"][:1]
    planned = scores.iloc[:, :5].assign(dataset="unstarted", mechanism="mnar")
    paths = saved(tmp_path, {"scores": scores, "absent": planned})
    mine = ["tables/mine.csv", "figures/ranks.pdf"]
    earlier = ["tables/tradeoff.csv", "tables/ranks_below_ceiling.tex", "figures/ranks_f1_1.pdf"]
    for name in mine + earlier:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    with pytest.raises(SystemExit, match="0"):
        main(["analyze", f"{paths['scores']}", f"--out={tmp_path}", f"--absent={paths['absent']}"])
    assert str(tmp_path / "report.html") in capsys.readouterr().out
    assert logged == [tmp_path]
    text = text_of((tmp_path / "report.html").read_text(encoding="utf-8"))
    assert "Not answered: Does native handling beat imputing?" in text
    assert "unstarted" in text
    assert [name for name in mine + earlier if (tmp_path / name).exists()] == mine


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


@pytest.mark.parametrize(
    ("gains", "word"),
    [
        ([0.001, -0.001] * 3, "no effect"),
        ([0.05, -0.05] * 3, "can't tell"),
        ([0.0, -0.05] * 3, "no"),
        ([0.05, 0.06] * 3, "yes"),
    ],
)
def test_the_summary_tells_no_effect_from_cant_tell(tmp_path, gains, word):
    scores = plain_scores(MM=0.7, MF=0.7 + np.array(gains))
    view = View.of(analysed(tmp_path, {"scores": scores}), "auc")
    [[verdict]] = verdicts(view).values()
    assert verdict.word == word


def test_a_mixed_study_answers_by_auc_and_r2_apart_and_names_its_limits(tmp_path):
    wobble = np.tile([0.02, -0.02], 3)
    classified = plain_scores(MM=[0.99] * 30 + [0.7] * 6, dae_masked=[0.99] * 30 + [*0.7 + wobble])
    regressed = plain_scores(MM=[0.3, 0.4], dae_masked=[0.5, 0.6]).rename(columns={"auc": "r2"})
    regressed = regressed.assign(dataset=regressed["dataset"].map("ab".__getitem__), generated=True)
    text = text_of(written(tmp_path, {"scores": pd.concat([classified, regressed])}))
    by_auc, by_r2 = text.split("Is any imputer better")[0].split("The answers by R²")
    assert "2 of 38 datasets (a and b) are generated" in by_auc
    assert "dae_masked (our variant, not the paper's DAE)" in by_auc
    assert "Real gaps: no effect. dae_masked gives +0.0000 AUC." in by_auc
    assert "Without the 30 datasets at the ceiling: can't tell." in by_auc
    assert "can't tell from 2 datasets. dae_masked gives +0.2000 R²." in by_r2
    assert "quick" not in text


def test_the_command_compares_the_picked_values_of_a_tiny_sweep(tmp_path, monkeypatch):
    monkeypatch.setattr("missfit.tracking.log_report", lambda *_: None)
    study = {"scores": plain_scores(KNN=[0.7]).assign(search="quick", generated=False)}
    scores = saved(tmp_path, swept(study, "a.k", {1: 0, 5: 0.02, 50: 0.05}))["scores"]
    with pytest.raises(SystemExit, match="0"):
        main(["analyze", f"{scores}", f"--out={tmp_path}", "--setting=a.k=5", "--setting=a.k=50"])
    text = text_of((tmp_path / "report.html").read_text(encoding="utf-8"))
    assert "beat a.k=5? Real gaps: can't tell from 1 dataset. KNN with 50 gets +0.0300 AUC" in text
    assert "The search 'quick'" in text
    assert "k=1" not in text
    assert "generated" not in text


def test_a_sweep_on_a_table_without_gaps_is_reported_from_its_complete_scores(tmp_path):
    complete = pd.DataFrame({"dataset": "iris", "auc": [0.9, 0.8], "search": ["quick", "trees"]})
    text = text_of(written(tmp_path, {"scores": plain_scores(MM=[0.7])[:0], "complete": complete}))
    assert "No gaps: can't tell from 1 dataset. trees gets -0.1000 AUC." in text


NAMES = [r"\input{x} & 5% $a_b^c$ #1 ~", "[3] *a--b <c|d>", "two\n\nlines"]


def test_latex_escapes_text_and_sets_numbers_apart():
    lines = latex_table(pd.DataFrame({"a_b": NAMES, "gain": [-0.5, np.nan, 2]})).splitlines()
    assert lines[0].endswith(r"\begin{tabular}{lr}")
    assert lines[1:3] == [r"\hline", r"a\_b & gain \\"]
    assert lines[4].startswith(r"\textbackslash{}input\{x\} \& 5\% \$a\_b\textasciicircum{}c\$ \#1")
    assert lines[4].endswith(r" & $-$0.5 \\")
    assert lines[5].startswith(r"{[}3] {*}a-{}-b \textless{}c\textbar{}d")
    assert lines[6] == r"two lines & 2 \\"


def test_latex_sets_shared_values_once_above_their_rows():
    table = pd.DataFrame({"metric": ["a&b", "a&b", "c"], "mean score": [1, 2, 3]})
    lines = latex_table(table, ["metric"]).splitlines()
    assert r"mean\\score" in lines[2]
    headings = [rf"\multicolumn{{1}}{{l}}{{\itshape {name}}} \\" for name in (r"a\&b", "c")]
    assert lines[4:9] == [headings[0], r"1 \\", r"2 \\", headings[1], r"3 \\"]


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="pdflatex is not on PATH")
def test_latex_compiles_short_and_long_tables(tmp_path):
    frames = [pd.DataFrame({"R²": NAMES * n, NAMES[1]: np.nan, "c": NAMES * n}) for n in (1, 30)]
    tables = "".join(latex_table(frame, ["c"]) for frame in frames)
    start = r"\documentclass{article}\usepackage{longtable}\begin{document}"
    (tmp_path / "a.tex").write_text(start + tables + r"\end{document}", "utf-8")
    command = ["pdflatex", "-halt-on-error", "-interaction=batchmode", "-draftmode", "a.tex"]
    assert subprocess.run(command, cwd=tmp_path, check=False).returncode == 0
