"""`missfit impute`: a table with its gaps filled, and nothing else changed."""

from typing import Annotated, Any

import typer

from missfit.cli import flags
from missfit.errors import unknown_choice

Only: Any = flags.repeatable(
    "--only", "COLUMN", "Fill this column, whatever it holds, and no other."
)
Skip: Any = flags.repeatable("--skip", "COLUMN", "Leave this column's gaps.")


def impute(
    table: flags.Table,
    imputer: Annotated[
        str,
        typer.Option(
            metavar="NAME",
            help="mean_mode, missforest, soft_impute, ppca, dae, gain, knn or iterative.",
        ),
    ] = "missforest",
    only: Only = None,
    skip: Skip = None,
    out: flags.Output = None,
    seed: flags.Seed = 0,
    jobs: flags.Jobs = -1,
    *,
    options: Any,
) -> None:
    """Fill a table's gaps with plausible values."""
    from missfit.impute import IMPUTERS
    from missfit.screening.fillable import Fillable
    from missfit.tables import read_cells, write_filled
    from missfit.tables.schema import check_named_columns

    flags.check_not_the_input(out, table)
    if imputer not in IMPUTERS:
        raise unknown_choice("imputer", imputer, IMPUTERS)
    cells = read_cells(table, options)
    check_named_columns(options, cells.columns)
    estimator = IMPUTERS[imputer]()
    settings = {"random_state": seed, "n_jobs": jobs}
    estimator.set_params(
        **{name: settings[name] for name in settings.keys() & estimator.get_params()}
    )
    plan = Fillable.of(
        cells,
        options,
        [flags.column_named(name, cells.columns, "--only column") for name in only or ()],
        [flags.column_named(name, cells.columns, "--skip column") for name in skip or ()],
    )
    filled = cells
    if plan.wanted.any():
        filled = plan.completed(estimator.fit_filling(plan.X, plan.levels).fill(plan.X))
    write_filled(cells, filled, out)
    for sentence in plan.warnings:
        flags.warn(sentence)
    typer.echo("\n".join(plan.sentences) or "The table has no gaps.", err=True)


def register(app: typer.Typer) -> None:
    app.command()(flags.with_reading_flags(impute))
