"""The study report: one page that answers in sentences, with its tables and figures as files."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from missfit.errors import MissfitError
from missfit.report.page import write_page
from missfit.study.analysis.results import METRIC_LABELS, is_setting, read_results
from missfit.study.analysis.slices import CEILING, Options
from missfit.study.analysis.statistics import ALPHA, LEAST_DATASETS
from missfit.study.analysis.summary import BELOW_CEILING, Analysis, analyze
from missfit.study.report import answers, overview
from missfit.study.report.latex import latex_table
from missfit.study.report.names import scenario_title
from missfit.study.report.questions import QUESTIONS, Question
from missfit.study.report.sheet import Drawing
from missfit.study.report.view import View, by_scenario
from missfit.tables import write_table

_TABLES = "|".join(["overview", "ceiling", "absent", *(n for q in QUESTIONS for n in q.tables)])
# The files that a report may have written, by folder. No other file there is touched.
OURS = {
    "tables": rf"({_TABLES})(_points|{BELOW_CEILING})?\.(csv|tex)",
    "figures": rf"({_TABLES})(_({'|'.join(METRIC_LABELS)}))?_\d+\.pdf",
}
# A comparison's columns that would not fit on a page. Those that stay sum them up.
ONLY_IN_CSV = ["p_equivalent", "p_no_better", "seeds", "lowest_seed", "highest_seed"]
ONLY_IN_CSV += ["low_below_ceiling", "high_below_ceiling", "baseline_fit_seconds"]


@dataclass(frozen=True)
class Part:
    """What the page says to one question, by one metric."""

    view: View
    answers: dict[str, tuple[str, list[str]]]  # by scenario: the answer, and its small print
    figures: dict[str, tuple[Drawing, str]]  # by the name of the PDF, each with its caption
    tables: dict[str, pd.DataFrame]


def write_study_report(
    scores: Path | str,
    out: Path | str,
    complete: Path | str | None = None,
    times: Path | str | None = None,
    quality: Path | str | None = None,
    meta_features: Path | str | None = None,
    excluded: Sequence[str] = (),
    whole_search: Path | str | None = None,
    absent: Path | str | None = None,
    options: Options | None = None,
) -> Path:
    """Analyse result files into `report.html`, `tables/` and `figures/` in the folder `out`.

    `excluded` names the datasets that the study left out on purpose, and the file `absent` lists
    the cells that it planned and did not finish. Returns the page's path.
    """
    out, inputs = Path(out), (scores, complete, times, quality, meta_features, whole_search, absent)
    analysis = analyze(read_results(*inputs), options or Options())
    earlier = _earlier_files(out, [Path(path) for path in inputs if path])
    views = [View.of(analysis, metric) for metric in analysis.metrics]
    views.sort(key=lambda view: not view.is_headline)
    sections = [(question, _parts(question, views)) for question in QUESTIONS]
    for path in earlier:
        path.unlink()
    _write_files(out, analysis, [part for _, parts in sections for part in parts])
    return write_page(
        Path(__file__).with_name("study.html"),
        out / "report.html",
        title="Was imputation worth it?",
        analysis=analysis,
        alpha=ALPHA,
        least_datasets=LEAST_DATASETS,
        ceiling=CEILING,
        headlines=[view for view in views if view.is_headline],
        overview=overview,
        sections=sections,
        absent_cells=_absent_cells(analysis),
        excluded=excluded,
        listed=answers.listed,
    )


def _earlier_files(out: Path, inputs: list[Path]) -> list[Path]:
    earlier = [
        path
        for folder, pattern in OURS.items()
        for path in (out / folder).glob("*")
        if re.fullmatch(pattern, path.name)
    ]
    for path in inputs:
        if any(map(path.samefile, earlier)):
            raise MissfitError(f"The report would overwrite {path}. Choose another folder for it.")
    return earlier


def _write_files(out: Path, analysis: Analysis, parts: list[Part]) -> None:
    for folder in OURS:
        (out / folder).mkdir(parents=True, exist_ok=True)
    for name, table in analysis.tables.items():
        path = out / "tables" / f"{name}.csv"
        write_table(_no_formulas(table), path)
        headings = [column for column in ("metric", "mechanism") if column in table]
        path.with_suffix(".tex").write_text(latex_table(_titled(table), headings), "utf-8")
    for part in parts:
        for name, (drawing, _) in part.figures.items():
            (out / "figures" / name).write_bytes(drawing.pdf)


def _no_formulas(table: pd.DataFrame) -> pd.DataFrame:
    """A spreadsheet would run a name such as =cmd as a formula."""
    start = r"^(?=[=+\-@])"
    return table.replace(start, "'", regex=True).rename(columns=lambda n: re.sub(start, "'", n))


def _parts(question: Question, views: list[View]) -> list[Part]:
    """The question's part for each metric that can answer it."""
    first = question.tables[0]
    names = [name + suffix for name in question.tables for suffix in ("", BELOW_CEILING)]
    return [
        Part(
            view,
            {title: _answer(question, part) for title, part in view.having(first).items()},
            {
                f"{first}{f'_{view.metric}' * question.by_metric}_{number}.pdf": figure
                for number, figure in enumerate(question.figures(view), 1)
            },
            {
                name: _titled(view[name].drop(columns="metric", errors="ignore"))
                for name in names
                if len(view[name])
            },
        )
        for view in (views if question.by_metric else views[:1])
        if len(view[first])
    ]


def _answer(question: Question, view: View) -> tuple[str, list[str]]:
    name = question.tables[0]
    notes = [answers.between_seeds(view, name)]
    if question.without_ceiling:
        notes.append(answers.without_ceiling(view, name, question.answer))
    return question.answer(view), list(filter(None, notes))


def _titled(table: pd.DataFrame) -> pd.DataFrame:
    """A table in a reader's words, without its empty columns."""
    titles = {name: scenario_title(name, {}) for name in table["mechanism"].unique()}
    table = table.assign(mechanism=table["mechanism"].map(titles))
    if "finding" in table:
        table = table.drop(columns=ONLY_IN_CSV, errors="ignore")
    if "metric" in table:
        table["metric"] = table["metric"].map(METRIC_LABELS)
    table = table.loc[:, (table.notna() & (table != "")).any()]
    return table.rename(columns=lambda name: name if is_setting(name) else name.replace("_", " "))


def _absent_cells(analysis: Analysis) -> pd.DataFrame:
    """The absent cells, a row for each scenario and imputer."""
    rows = [
        (title, imputer, has, len(cells), ", ".join(cells["dataset"].unique()))
        for title, table in by_scenario(analysis.tables.get("absent", pd.DataFrame())).items()
        for (imputer, has), cells in table.groupby(["imputer", "has"], sort=False)
    ]
    return pd.DataFrame(rows, columns=["scenario", "imputer", "has", "cells", "datasets"])
