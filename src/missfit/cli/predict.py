"""`missfit predict` and `missfit evaluate`: a saved model on new rows."""

import shutil
import sys
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, Any

import typer

from missfit.cli import flags
from missfit.cli.startup import lasting
from missfit.errors import MissfitError


def predict(
    folder: flags.Folder,
    table: flags.Table,
    keep: Annotated[
        list[str] | None,
        typer.Option(metavar="COLUMN", help="Copy this column to the output. Repeatable."),
    ] = None,
    out: flags.Output = None,
    reasons: Annotated[
        int, typer.Option(metavar="K", min=0, help="Give each row's K largest contributions.")
    ] = 0,
    interval: Annotated[
        float | None,
        typer.Option(metavar="LEVEL", help="For regression, a range that holds this share: 0.9."),
    ] = None,
    threshold: flags.Threshold = None,
    absent: flags.Absent = None,
    trust: flags.Trust = None,
    allow_shift: Annotated[
        bool,
        typer.Option("--allow-shift", help="Go on when a column is far from its training range."),
    ] = False,
    *,
    options: Any,
) -> None:
    """Write a prediction, and each class's probability, for every row of a table."""
    flags.check_not_the_input(out, table)
    model = load_model(folder, trust)
    from missfit.model.answers import Extras, prediction_table
    from missfit.tables import write_table

    model = model if threshold is None else model.with_threshold(threshold)
    extras, lacking = Extras(interval, reasons), absent_inputs(model, absent)
    extras.check(model)

    def frames() -> Iterator[Any]:
        for cells, X in chunks(model, table, options, lacking, allow_shift):
            frame = prediction_table(model, cells, X, lacking, extras)
            for place, name in enumerate(dict.fromkeys(keep or ())):
                label = flags.column_named(name, cells.columns, "--keep column")
                if name in frame:
                    raise MissfitError(f"Cannot keep {name!r}: the output has its own such column.")
                frame.insert(place, name, cells[label].array)
            yield frame

    if out:
        write_table(frames(), out)
        return
    with TemporaryDirectory() as aside:  # the last chunk may yet show that the table is refused
        write_table(frames(), spool := Path(aside, "predictions.csv"))
        with spool.open("rb") as file:
            shutil.copyfileobj(file, sys.stdout.buffer)


def evaluate(
    folder: flags.Folder,
    table: flags.Table,
    target: Annotated[
        str | None,
        typer.Option(metavar="COLUMN", help="The true values. Default: the name they had at fit."),
    ] = None,
    absent: flags.Absent = None,
    trust: flags.Trust = None,
    *,
    options: Any,
) -> None:
    """Score a saved model on newly labelled rows."""
    model = load_model(folder, trust)
    lacking = absent_inputs(model, absent)
    import numpy as np
    import pandas as pd

    from missfit.evaluate.metrics import scores_of
    from missfit.report import model_text as text

    predicted, truths = [], []
    for cells, X in chunks(model, table, options, lacking, allow_shift=True):
        label = flags.column_named(target or model.target.name, cells.columns, "target")
        predicted.append(model.outputs_of_matrix(X, lacking))
        truths.append(cells[label])
    y = pd.concat(truths)
    scores = scores_of(model, np.concatenate(predicted), y)
    unlabelled = int(np.isnan(model.target.encode(y)).sum())
    aside = f"; {unlabelled:,} without a target were set aside" if unlabelled else ""
    typer.echo(f"Scores on {len(y) - unlabelled:,} rows{aside}:")
    for metric, value in scores.items():
        typer.echo(
            f"  {metric:<18} {'undefined on these rows' if np.isnan(value) else f'{value:.4f}'}"
        )
    typer.echo(f"At fit: {text.estimate_sentence(model.findings)}")


def load_model(folder: Path, trust: list[str] | None) -> Any:
    with lasting():
        from missfit.model.model import Model

        return Model.load(folder, trust or ())


def absent_inputs(model: Any, names: list[str] | None) -> Any:
    labels = model.findings.labels or model.required_features
    return model.absent_inputs([flags.column_named(n, labels, "--absent") for n in names or ()])


def chunks(
    model: Any, table: Path, options: Any, absent: Any, allow_shift: bool
) -> Iterator[tuple[Any, Any]]:
    """Each chunk of a file with the model's matrix for it, and at the end what is unfamiliar."""
    from missfit.tables import read_chunks

    watch = model.watch(absent)
    for cells in read_chunks(table, options):
        X = model.encode(cells, absent)
        watch.add(X)
        yield cells, X
    if not allow_shift and (reasons := watch.reasons_to_refuse()):
        raise MissfitError(
            f"{' '.join(reasons[:5])} Nothing was written; --allow-shift predicts all the same."
        )
    for sentence in watch.sentences():
        flags.warn(sentence)


def register(app: typer.Typer) -> None:
    for command in (predict, evaluate):
        app.command()(flags.with_reading_flags(command))
