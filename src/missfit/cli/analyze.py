"""`missfit analyze`: the report of a study's result tables."""

from pathlib import Path
from typing import Annotated, Any, Literal

import typer


def _file(help: str) -> Any:
    return typer.Option(metavar="CSV", help=help, show_default=False)


def analyze(
    scores: Annotated[Path, typer.Argument(help="Scores, a row per imputer variant and run.")],
    out: Annotated[
        Path, typer.Option(metavar="DIR", help="Folder for the page, tables and figures.")
    ],
    complete: Annotated[Path | None, _file("Scores on the tables before masking.")] = None,
    times: Annotated[Path | None, _file("Seconds for one fit of each imputer.")] = None,
    quality: Annotated[Path | None, _file("R², accuracy and energy distance of the fills.")] = None,
    meta_features: Annotated[Path | None, _file("Numbers that describe each dataset.")] = None,
    whole_search: Annotated[Path | None, _file("Scores of one search over all imputers.")] = None,
    absent: Annotated[Path | None, _file("Cells that were planned and did not finish.")] = None,
    reference: Annotated[
        list[str] | None,
        typer.Option(
            metavar="IMPUTER",
            help="Measure cost against this imputer; repeatable. The first is the baseline.",
            show_default="MM, DAE",
        ),
    ] = None,
    margin: Annotated[
        float, typer.Option(help="The largest mean difference that counts as none.")
    ] = 0.01,
    unit: Annotated[
        Literal["dataset", "run"],
        typer.Option(help="One observation in a test. The paper's is a run."),
    ] = "dataset",
    setting: Annotated[
        list[str] | None,
        typer.Option(
            metavar="KEY=VALUE",
            help="Keep this value of a swept key; repeatable. Others are compared with the first.",
            show_default="all values",
        ),
    ] = None,
) -> None:
    """Turn a study's result tables into statistics, figures and one HTML report."""
    from missfit.study.analysis.slices import Options
    from missfit.study.report import write_study_report
    from missfit.tracking import experiment_name, log_report

    experiment = experiment_name(None)
    options = Options(tuple(reference or ()), margin, unit, tuple(setting or ()))
    page = write_study_report(
        scores,
        out,
        complete,
        times,
        quality,
        meta_features,
        whole_search=whole_search,
        absent=absent,
        options=options,
    )
    typer.echo(f"The report is {page}")
    log_report(out, {"scores": scores, **vars(options)}, experiment)


def register(app: typer.Typer) -> None:
    app.command()(analyze)
