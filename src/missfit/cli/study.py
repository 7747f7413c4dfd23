"""The study's commands: init, run, stage, log and ui."""

from pathlib import Path
from typing import Annotated, Any

import typer

from missfit.cli import flags
from missfit.errors import MissfitError, unknown_choice


def run(context: typer.Context) -> None:
    """Run one cell of the study, or with -m a sweep and its report. It takes Hydra overrides.

    \b
    missfit run dataset=breast_cancer imputer=dae missingness=mar percentage=25
    missfit run -m imputer=mean_mode,missforest missingness=mcar,mar percentage=10,25,50
    missfit run dataset=hepatitis data.folder=tables search=paper
    missfit run --cfg job    (shows every key and its value)
    """
    from missfit.study.run import sweep

    sweep.run(context.args)


def stage(
    arguments: Annotated[
        list[str],
        typer.Argument(
            metavar="STAGE... [KEY=VALUE]...",
            help="check, fetch, mask, automl, quality, collect or analyze; then overrides.",
        ),
    ],
) -> None:
    """Run stages of a study, as `dvc repro` does.

    `collect` is not one of DVC's: it writes the tables of a stopped study from its finished cells.
    """
    from missfit.study.config.study import compose_study
    from missfit.study.run.stages import STAGES

    overrides = [each for each in arguments if "=" in each or each.startswith("~")]
    names = [each for each in arguments if each not in overrides]
    if not names:
        raise MissfitError(f"Name a stage: {', '.join(STAGES)}.")
    for unknown in set(names) - STAGES.keys():
        raise unknown_choice("stage", unknown, STAGES)
    study = compose_study(overrides)
    for name in names:
        STAGES[name](study)


def log(
    paths: Annotated[
        list[Path] | None,
        typer.Argument(help="Result files or folders. Default: this study's results and cache."),
    ] = None,
    experiment: flags.Experiment = None,
) -> None:
    """Fill MLflow from result files, such as after `dvc pull`. Repeating it adds nothing."""
    from missfit.study.run.logbook import log_results
    from missfit.tracking import experiment_name

    n_added, n_runs = log_results(paths or [], experiment_name(experiment))
    print(f"Added {n_added} runs to MLflow; it had the other {n_runs - n_added} already.")


def ui(port: Annotated[int, typer.Option(min=1, max=65535)] = 5000) -> None:
    """Start MLflow's UI on this machine only, with one worker and no telemetry."""
    from missfit.tracking.database import serve_ui

    serve_ui(port)


def init(
    table: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Lay out a pipeline for this table instead.")
    ] = None,
    target: Annotated[str | None, flags.column("The table's column to predict.")] = None,
    *,
    options: Any,
) -> None:
    """Lay out a DVC study, or a pipeline for your own table, here. It overwrites nothing."""
    from missfit.study.config import scaffold

    if table is None and target is None and not options.given():
        written, kept = scaffold.init_study()
        others = f", and kept {len(kept)} that were here" * bool(kept)
        print(f"Wrote {len(written)} files{others}.")
        print("`dvc repro` runs the study that params.yaml names.")
        return
    if table is None or target is None:
        raise MissfitError("A pipeline for your own table needs both --table and --target.")
    from missfit.tables import Target, read_cells
    from missfit.tables.schema import check_named_columns

    cells = read_cells(table, options)
    check_named_columns(options, cells.columns)
    label = flags.column_named(target, cells.columns, "target")
    Target.infer(cells[label], options=options)
    reading = {flags.READING_KEYS.get(name, name): value for name, value in options.given().items()}
    print("\n".join(scaffold.init_pipeline(table, {"target": str(label)} | reading)))


def register(app: typer.Typer) -> None:
    hydra_arguments = {"allow_extra_args": True, "ignore_unknown_options": True}
    app.command(context_settings=hydra_arguments)(run)
    for command in (stage, log, ui, flags.with_reading_flags(init)):
        app.command()(command)
