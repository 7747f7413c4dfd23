"""`missfit impute`: a table with its gaps filled, and nothing else changed."""

from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from missfit.cli import flags
from missfit.errors import MissfitError, unknown_choice

if TYPE_CHECKING:
    import pandas as pd

    from missfit.arrays import Matrix
    from missfit.screening.fillable import Fillable

Only: Any = flags.repeatable(
    "--only", "COLUMN", "Fill this column, whatever it holds, and no other."
)
Skip: Any = flags.repeatable("--skip", "COLUMN", "Leave this column's gaps.")

ABOUT_ERRORS = (
    "Errors are measured on known cells, hidden in rows that the imputer hadn't seen. A number's "
    "is the root mean square, in its own unit."
)
ABOUT_GUESSES = (
    "Fills are best guesses, which vary less than real values do. For standard errors, tests or "
    "correlations, use --draws 20."
)
ABOUT_DRAWS = (
    "Wrote the table with its gaps (.imp = 0) and {} completed draw(s) of it. Analyse each draw "
    "and pool the results, with mice::as.mids in R or missfit.impute.pool in Python."
)


def impute(
    table: flags.Table,
    imputer: Annotated[
        str,
        typer.Option(
            metavar="NAME",
            help="auto, mean_mode, missforest, soft_impute, ppca, dae, gain, knn or iterative.",
        ),
    ] = "auto",
    only: Only = None,
    skip: Skip = None,
    mark: Annotated[
        bool, typer.Option("--mark", help="Add a 0/1 column NAME_filled for each filled column.")
    ] = False,
    draws: Annotated[
        int | None,
        typer.Option(
            metavar="M",
            min=1,
            help="For statistics: write M random completions, one below another.",
        ),
    ] = None,
    report: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Write an HTML page on how good the fills are."),
    ] = None,
    out: flags.Output = None,
    seed: flags.Seed = 0,
    jobs: flags.Jobs = -1,
    *,
    options: Any,
) -> None:
    """Fill a table's gaps, and say how good the fills are."""
    from joblib import effective_n_jobs

    from missfit.impute import IMPUTERS
    from missfit.impute.draws import draw_matrices
    from missfit.screening.fillable import Fillable
    from missfit.tables import read_cells, write_filled
    from missfit.tables.files.writing import check_writable, write_draws
    from missfit.tables.schema import check_named_columns

    flags.check_not_the_input(out, table)
    check_writable(out)
    _check_report(report, table, out)
    if imputer not in IMPUTERS:
        raise unknown_choice("imputer", imputer, IMPUTERS)
    if draws and imputer != "auto":
        raise MissfitError(f"{imputer} gives one best guess. Leave --imputer out to use --draws.")
    cells = read_cells(table, options)
    check_named_columns(options, cells.columns)
    plan = Fillable.of(
        cells,
        options,
        [flags.column_named(name, cells.columns, "--only column") for name in only or ()],
        [flags.column_named(name, cells.columns, "--skip column") for name in skip or ()],
    )
    for sentence in plan.warnings:
        flags.warn(sentence)

    filled, quality = plan.X, None
    if plan.wanted.any() and (report or not draws):
        filled, quality = _best_guesses(plan, imputer, seed, jobs)
    marks = plan.marks() if mark else None
    if draws:
        drawn = draw_matrices(
            plan.X, plan.levels, draws, seed=seed, n_threads=effective_n_jobs(jobs)
        )
        filled = next(drawn)  # the report shows the first
        tables = map(plan.completed, chain([filled], drawn))
        write_draws(plan.emptied(), tables, out, marks)
    else:
        write_filled(cells, plan.completed(filled), out, marks)
    lines = _summary(plan, None if draws else quality)
    if draws:
        lines.append(ABOUT_DRAWS.format(draws))
    if report:
        from missfit.report.filling import write_filling_report

        write_filling_report(report, table.name, imputer, plan, filled, quality, drawn=bool(draws))
        lines.append(f"Report: {report}")
    typer.echo("\n".join(lines), err=True)


def _check_report(report: Path | None, table: Path, out: Path | None) -> None:
    if report is None:
        return
    if report.resolve() in {path.resolve() for path in (table, out) if path}:
        raise MissfitError(f"--report names {report}, a table that would be lost. Choose another.")
    if report.is_dir() or any(folder.is_file() for folder in report.parents):
        raise MissfitError(f"Cannot write {report}. --report takes a file, such as fills.html.")


def _best_guesses(
    plan: "Fillable", name: str, seed: int, jobs: int
) -> tuple["Matrix", "pd.DataFrame"]:
    """The filled matrix, and the held-out errors of the columns that are to be filled."""
    from missfit.impute import IMPUTERS
    from missfit.impute.quality import held_out_errors, quality_table
    from missfit.model.blend_filler import BlendFiller

    imputer = IMPUTERS[name]()
    settings = {"random_state": seed, "n_jobs": jobs, "skip_complete": True}
    imputer.set_params(**{key: settings[key] for key in settings.keys() & imputer.get_params()})
    filling = imputer.fit_filling(plan.X, plan.levels)
    if isinstance(filling.filler, BlendFiller):
        errors = filling.filler.errors
    else:
        scaled = filling.scaler.apply(plan.X)
        errors = held_out_errors(imputer, scaled, plan.levels, plan.filled_columns, seed)
    quality = quality_table(errors, plan.levels, filling.scaler.scale, plan.schema.names)
    return filling.fill(plan.X), quality.iloc[plan.filled_columns]


def _summary(plan: "Fillable", quality: "pd.DataFrame | None") -> list[str]:
    from missfit.impute.quality import error_sentence

    lines = dict(plan.sentences)
    if quality is None:
        return list(lines.values()) or ["The table has no gaps."]
    for j, (name, row) in zip(plan.filled_columns, quality.iterrows(), strict=True):
        lines[str(name)] += f" {error_sentence(row, plan.schema.columns[j])}"
    return [*lines.values(), *[ABOUT_ERRORS] * bool(quality.error.notna().any()), ABOUT_GUESSES]


def register(app: typer.Typer) -> None:
    app.command()(flags.with_reading_flags(impute))
