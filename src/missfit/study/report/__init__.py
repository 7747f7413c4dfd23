"""The study report: every finding as a CSV table, and one page that answers in sentences."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from missfit.errors import MissfitError
from missfit.report.page import write_page
from missfit.study.analysis.results import read_results
from missfit.study.analysis.setting import Options
from missfit.study.analysis.statistics import ALPHA, LEAST_DATASETS
from missfit.study.analysis.summary import Analysis, analyze
from missfit.study.report.answers import listed, top_ranked
from missfit.study.report.questions import QUESTIONS, Question
from missfit.study.report.view import View, mechanism_title
from missfit.tables import write_table

FULL_NAMES = {
    "MM": "mean/mode",
    "MF": "MissForest",
    "SOFT": "SoftImpute",
    "PPCA": "probabilistic PCA",
    "DAE": "denoising autoencoder",
    "GAIN": "adversarial network",
    "KNN": "nearest neighbours",
    "ITER": "iterative regression",
    "NATIVE": "no imputation",
}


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
    """Analyse result files into `out/report.html` and `out/tables/`, and return the page's path.

    `excluded` names the datasets that the study left out on purpose, and the file `absent` lists
    the cells that it planned and did not finish.
    """
    inputs = (scores, complete, times, quality, meta_features, whole_search, absent)
    analysis = analyze(read_results(*inputs), options or Options())
    _write_tables(analysis, Path(out) / "tables", [Path(path) for path in inputs if path])
    views = [View.of(analysis, metric) for metric in analysis.metrics]
    return write_page(
        Path(__file__).with_name("study.html"),
        Path(out) / "report.html",
        title="Was imputation worth it?",
        analysis=analysis,
        alpha=ALPHA,
        least_datasets=LEAST_DATASETS,
        # AUC speaks for classification, R² for regression.
        overviews=[_overview(view) for view in views if view is views[0] or view.metric == "r2"],
        sections=[(question, _parts(question, views)) for question in QUESTIONS],
        absent_cells=_absent_cells(analysis),
        excluded=excluded,
        full_names=FULL_NAMES,
        listed=listed,
    )


def _write_tables(analysis: Analysis, folder: Path, inputs: list[Path]) -> None:
    """Replace an earlier report's tables, also those that this one lacks, and nothing else."""
    names = ["absent", *(name for question in QUESTIONS for name in question.tables)]
    ours = [folder / f"{name}{suffix}.csv" for name in names for suffix in ("", "_points")]
    for path in inputs:
        if any(table.exists() and table.samefile(path) for table in ours):
            raise MissfitError(f"The report would overwrite {path}. Choose another folder for it.")
    folder.mkdir(parents=True, exist_ok=True)
    for path in ours:
        path.unlink(missing_ok=True)
    for name, table in analysis.tables.items():
        # A spreadsheet would run a name such as =cmd as a formula.
        write_table(table.replace(r"^(?=[=+\-@])", "'", regex=True), folder / f"{name}.csv")


def _parts(question: Question, views: list[View]) -> list[dict[str, Any]]:
    """The question's answers, figures and tables for each metric that has any."""
    return [
        {
            "label": view.label,
            "answers": [
                (title, question.answer(part))
                for title, part in view.having(question.tables[0]).items()
            ],
            "figures": list(question.figures(view)),
            "tables": {name: _shown(view[name]) for name in question.tables if len(view[name])},
        }
        for view in (views if question.by_metric else views[:1])
        if len(view[question.tables[0]])
    ]


def _shown(table: pd.DataFrame) -> pd.DataFrame:
    titled = table.assign(mechanism=table["mechanism"].map(mechanism_title))
    shown = titled.drop(columns="metric", errors="ignore").dropna(axis=1, how="all")
    return shown.rename(columns=lambda name: name.replace("_", " "))


def _overview(view: View) -> dict[str, Any]:
    """Whether the main conclusion holds from one mechanism to the next."""
    rows, beaten, unbeaten, untested = [], [], [], []
    for title, part in view.having("baseline").items():
        tests = part["baseline"]
        better, gaps = _found(tests, "better"), title.replace("Real gaps", "real gaps")
        if better == "–":
            untested.append(gaps)
        elif better == "none":
            unbeaten.append(gaps)
        else:
            beaten.append(f"{gaps} (by {better})")
        rows.append(
            {
                "gaps": title,
                "datasets": tests["datasets"].max(),
                "best rank": ", ".join(top_ranked(part["ranks"])) if len(part["ranks"]) else "–",
                f"better than {view.baseline}": better,
                "equivalent to it": _found(tests, "equivalent"),
                "worse": _found(tests, "worse"),
                "indicators help": _found(part["indicators"], "better"),
            }
        )
    groups = {"beaten": beaten, "unbeaten": unbeaten, "untested": untested}
    return {"view": view, "table": pd.DataFrame(rows), **groups}


def _found(tests: pd.DataFrame, finding: str) -> str:
    if tests.empty or tests["p_value"].isna().all():
        return "–"
    return ", ".join(tests.loc[tests["finding"] == finding, "imputer"]) or "none"


def _absent_cells(analysis: Analysis) -> pd.DataFrame:
    """The absent cells, a row for each mechanism and imputer."""
    if "absent" not in analysis.tables:
        return pd.DataFrame()
    groups = analysis.tables["absent"].groupby(["mechanism", "imputer", "has"], sort=False)
    counts = groups["dataset"].agg(cells="size", datasets=lambda names: ", ".join(names.unique()))
    return _shown(counts.reset_index())
