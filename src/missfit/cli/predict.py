"""`missfit predict`: a saved model's answers for new rows."""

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
    jobs: flags.Jobs = -1,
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
        for cells, X in _chunks(model, table, options, lacking, allow_shift):
            frame = prediction_table(model, cells, X, lacking, extras, jobs)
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


def load_model(folder: Path, trust: list[str] | None) -> Any:
    with lasting():
        from missfit.model.model import Model

        return Model.load(folder, trust or ())


def absent_inputs(model: Any, names: list[str] | None) -> Any:
    labels = model.findings.labels or model.required_features
    return model.absent_inputs(flags.columns_named(names, labels, "--absent column"))


def _chunks(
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
    app.command()(flags.with_reading_flags(predict))
