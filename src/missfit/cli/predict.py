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
    allow_shift: Annotated[
        bool,
        typer.Option("--allow-shift", help="Go on when a column is far from its training range."),
    ] = False,
    *,
    options: Any,
) -> None:
    """Write a prediction, and each class's probability, for every row of a table."""
    flags.check_not_the_input(out, table)
    model = _load(folder)
    from missfit.tables import write_table

    def frames() -> Iterator[Any]:
        for cells, outputs in _outputs(model, table, options, allow_shift):
            frame = model.frame_of(outputs)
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
    *,
    options: Any,
) -> None:
    """Score a saved model on newly labelled rows."""
    model = _load(folder)
    import numpy as np
    import pandas as pd

    from missfit.evaluate.metrics import scores_of
    from missfit.report import model_text as text

    predicted, truths = [], []
    for cells, outputs in _outputs(model, table, options, allow_shift=True):
        label = flags.column_named(target or model.target.name, cells.columns, "target")
        predicted.append(outputs)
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


def _load(folder: Path) -> Any:
    with lasting():
        from missfit.model.model import Model

        return Model.load(folder)


def _outputs(model: Any, table: Path, options: Any, allow_shift: bool) -> Iterator[tuple[Any, Any]]:
    """Each chunk of a file with the model's outputs for it, and at the end what is unfamiliar."""
    from missfit.screening import ShiftWatch
    from missfit.tables import read_chunks

    watch = ShiftWatch(model.familiar)
    for cells in read_chunks(table, options):
        X = model.schema.encode(cells)
        watch.add(X)
        yield cells, model.outputs_of_matrix(X)
    if not allow_shift and (reasons := watch.reasons_to_refuse()):
        raise MissfitError(
            f"{' '.join(reasons[:5])} Nothing was written; --allow-shift predicts all the same."
        )
    for sentence in watch.sentences():
        flags.warn(sentence)


def register(app: typer.Typer) -> None:
    for command in (predict, evaluate):
        app.command()(flags.with_reading_flags(command))
