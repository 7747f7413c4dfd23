"""`missfit impute`: a table with its gaps filled, and nothing else changed."""

from typing import Annotated, Any

import typer

from missfit.cli import flags
from missfit.errors import unknown_choice


def impute(
    table: flags.Table,
    imputer: Annotated[
        str,
        typer.Option(
            metavar="NAME",
            help="mean_mode, missforest, soft_impute, ppca, dae, gain, knn or iterative.",
        ),
    ] = "missforest",
    out: flags.Output = None,
    seed: flags.Seed = 0,
    jobs: flags.Jobs = -1,
    *,
    options: Any,
) -> None:
    """Fill a table's gaps with plausible values."""
    from missfit.auto.filling import fill_table
    from missfit.impute import IMPUTERS
    from missfit.tables import read_cells, write_table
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
    filled, warnings = fill_table(cells, estimator, options)
    write_table(filled, out)
    for sentence in warnings:
        flags.warn(sentence)


def register(app: typer.Typer) -> None:
    app.command()(flags.with_reading_flags(impute))
