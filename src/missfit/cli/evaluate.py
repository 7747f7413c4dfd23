"""`missfit evaluate`: a saved model's scores on new rows, and how those rows have drifted."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Annotated, Any

import typer

from missfit.cli import flags
from missfit.cli.predict import absent_inputs, load_model
from missfit.errors import MissfitError

By: Any = flags.repeatable("--by", "COLUMN", "Also score each subgroup of this column.")


def evaluate(
    folder: flags.Folder,
    table: flags.Table,
    target: Annotated[
        str | None, flags.column("The true values. Default: the name they had at fit.")
    ] = None,
    weight: flags.Weight = None,
    by: By = None,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="A folder for a report and metrics.json.")
    ] = None,
    overwrite: flags.Overwrite = False,
    absent: flags.Absent = None,
    trust: flags.Trust = None,
    jobs: flags.Jobs = -1,
    *,
    options: Any,
) -> None:
    """Score a saved model on new rows, and say which columns have drifted."""
    from missfit.model.folder import MANIFEST
    from missfit.report import evaluation_text as text
    from missfit.tables import read_chunks

    if out:
        if (out / MANIFEST).exists():
            raise MissfitError(f"{out} holds a model, whose report would be lost. Choose another.")
        flags.check_folder(out, flags.REPORT_FILES, overwrite)
        from missfit.report.metrics import evaluation_metrics, write_metrics
        from missfit.report.model import write_evaluation_report
    model = load_model(folder, trust)
    lacking = absent_inputs(model, absent)
    found = evaluated(model, read_chunks(table, options), target, weight, by or (), lacking, jobs)
    for sentence in text.warnings(model, found):
        flags.warn(sentence)
    typer.echo("\n".join(text.summary_lines(model, found)))
    if out:
        out.mkdir(parents=True, exist_ok=True)
        write_metrics(evaluation_metrics(model, found), out / flags.METRICS_FILE)
        typer.echo(f"Report: {write_evaluation_report(model, found, out / flags.REPORT_PAGE)}")


def evaluated(
    model: Any,
    chunks: Iterable[Any],
    target: str | None,
    weight: str | None,
    by: Sequence[str],
    absent: Any,
    n_jobs: int = 1,
) -> Any:
    """An `Evaluation` of a table's chunks, of which only the named columns are kept."""
    import numpy as np
    import pandas as pd

    from missfit.evaluate.drift import DriftWatch
    from missfit.evaluate.new_rows import Evaluation, score_rows
    from missfit.tables.target import row_weights

    watch, outputs, kept, weights = DriftWatch(model, absent), [], [], []
    ids = [c.name for c in model.findings.screening.columns if c.role == "subject id"]
    n_rows = 0
    for cells in (each for each in chunks if len(each)):
        labels = cells.columns
        truth = flags.find_column(model.target.name, labels)
        if target or by:
            truth = flags.column_named(target or model.target.name, labels, "target")
        groups = [flags.column_named(name, labels, "--by column") for name in by]
        subject = flags.find_column(ids[0], labels) if ids else None
        if weight:
            given = cells[flags.column_named(weight, labels, "--weight column")]
            weights.append(row_weights(given, len(cells)))
        X = model.encode(cells, absent)
        watch.add(X, weights[-1] if weight else None)
        n_rows += len(X)
        if truth is not None:
            outputs.append(model.outputs_of_matrix(X, absent, n_jobs))
            kept.append(cells[[each for each in labels if each in (truth, subject, *groups)]])
    if n_rows == 0:
        raise MissfitError("The table has no rows.")
    scored = None
    if kept:
        named = pd.concat(kept)
        scored = score_rows(
            model,
            np.concatenate(outputs),
            model.target.encode(named[truth]),
            np.concatenate(weights) if weight else None,
            None if subject is None else named[subject],
            {str(label): named[label] for label in groups},
            absent,
        )
    return Evaluation(n_rows, bool(weight), watch.columns(), scored)


def register(app: typer.Typer) -> None:
    app.command()(flags.with_reading_flags(evaluate))
