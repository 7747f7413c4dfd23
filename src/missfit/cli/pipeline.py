"""`missfit split`, and `missfit pipeline`, which runs a stage of a table's DVC pipeline."""

from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from missfit.cli import flags
from missfit.errors import MissfitError, unknown_choice


def split(
    table: flags.Table,
    target: flags.Target,
    out: Annotated[Path, typer.Option(metavar="DIR", help="A folder for the two tables.")],
    test_share: Annotated[
        float, typer.Option(metavar="SHARE", min=0.05, max=0.5, help="Of the rows.")
    ] = 0.25,
    task: flags.Task = None,
    drop: flags.Drop = None,
    feature: flags.Feature = None,
    weight: flags.Weight = None,
    group: Annotated[str | None, flags.column("Keep each subject's rows on one side.")] = None,
    time_column: Annotated[str | None, flags.column("Test on the latest rows.", "--time")] = None,
    seed: flags.Seed = 0,
    overwrite: flags.Overwrite = False,
    *,
    options: Any,
) -> None:
    """Part a table into train and test rows, keeping subjects and copied records together."""
    from missfit.tables import Target, read_cells
    from missfit.tables.schema import check_named_columns

    cells = read_cells(table, options)
    check_named_columns(options, cells.columns)
    label = flags.column_named(target, cells.columns, "target")
    X, y = cells.drop(columns=label), cells[label]
    if weight:
        X = X.drop(columns=flags.column_named(weight, X.columns, "--weight column"))
    from missfit.auto.problem import Problem
    from missfit.screening import Overrules
    from missfit.study.run.splitting import held_out_rows, part_names, write_parts

    overrules = Overrules(
        drop=flags.columns_named(drop, X.columns, "--drop column"),
        features=flags.columns_named(feature, X.columns, "--feature"),
        group=group and flags.column_named(group, X.columns, "--group column"),
        time=time_column and flags.column_named(time_column, X.columns, "--time column"),
    )
    paths = [out / name for name in part_names(cells)]
    for path in paths:
        flags.check_not_the_input(path, table)
    flags.check_folder(out, [path.name for path in paths], overwrite)
    problem = Problem.of(X, y, Target.infer(y, task, None, options), overrules, options)
    rows = held_out_rows(problem, test_share, seed)
    write_parts(cells, rows, paths, options)
    screening = problem.screening
    subject = group or screening.grouped_by
    remarks = [
        f"Wrote {len(cells) - len(rows):,} rows to {paths[0]} and {len(rows):,} to {paths[1]}.",
        f"The test rows are the latest by {time_column!r}." * bool(time_column),
        f"All rows of one {subject!r} are on one side." * bool(subject),
        "Each copied row is with its original." * bool(screening.copied_rows),
        "Rows without a target are not tested on." * bool(screening.rows_without_target),
    ]
    typer.echo(" ".join(filter(None, remarks)))
    for name in screening.subject_ids:
        flags.warn(f"Subjects may repeat in {name!r}. --group would keep each on one side.")


def pipeline(
    context: typer.Context,
    stage: Annotated[Literal["split", "fit", "evaluate"], typer.Argument()],
) -> None:
    """Run a stage of the pipeline from `init --table`, with the settings in params.yaml."""
    from missfit.study.config import table_pipeline as layout

    root: Any = context.find_root().command
    known = {name: _by_key(root.commands[name]) for name in layout.STAGES}
    settings = layout.read_settings()
    table = settings["table"].pop("path", None)
    # Every stage's settings are checked at each stage, so that a slip costs no work.
    for section, given in settings.items():
        keys = known["fit" if section == "table" else section]
        for key in given.keys() - keys.keys():
            raise unknown_choice(f"setting under {section} in params.yaml:", key, keys)
    if not isinstance(table, str):
        raise MissfitError("params.yaml needs the table's file as path, under table.")
    places = {
        "split": [Path(table).absolute(), "--out", layout.SPLIT],
        "fit": [layout.part("train"), "--out", layout.MODEL],
        "evaluate": [layout.MODEL, layout.part("test"), "--out", layout.EVALUATION],
    }
    contexts = {}
    for name, keys in known.items():
        shared = settings["table"]
        if name != "split":  # the parts hold only records, and a workbook's have one sheet
            shared = shared | {"keep_rows": "true", "sheet": None}
        given = {key: value for key, value in shared.items() if key in keys} | settings[name]
        words = [word for key, value in given.items() for word in _words(key, keys[key], value)]
        arguments = [*map(str, places[name]), "--overwrite", *words]
        try:
            contexts[name] = root.commands[name].make_context(name, arguments, context.parent)
        except typer.BadParameter as error:
            raise MissfitError(f"In params.yaml, for {name}: {error.format_message()}") from None
    root.commands[stage].invoke(contexts[stage])


def _by_key(command: Any) -> dict[str, Any]:
    """A command's flags by their keys in params.yaml: `time_limit` for --time-limit."""
    return {
        option.opts[0].removeprefix("--").replace("-", "_"): option
        for option in command.params
        if option.opts[0].startswith("--") and option.name not in ("out", "overwrite")
    }


def _words(key: str, option: Any, value: list[str] | str | None) -> list[str]:
    if value is None:
        return []
    if option.is_flag:
        if str(value).lower() not in ("true", "false"):
            raise MissfitError(f"{key} in params.yaml must be true or false, not {value!r}.")
        return (option.opts if str(value).lower() == "true" else option.secondary_opts)[:1]
    if isinstance(value, list) and not option.multiple:
        raise MissfitError(f"{key} in params.yaml takes one value, not a list.")
    return [f"{option.opts[0]}={each}" for each in (value if isinstance(value, list) else [value])]


def register(app: typer.Typer) -> None:
    app.command()(flags.with_reading_flags(split))
    app.command()(pipeline)
