"""`missfit fit`: from a table to a saved model, its report and an MLflow run."""

import os
import time
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from missfit.cli import flags
from missfit.cli.startup import lasting
from missfit.errors import MissfitError, MissfitWarning

REPORT_PAGE = "report.html"
# What a time limit keeps back for saving, drawing the report and logging the run.
CLOSING_SECONDS = 1.5
LEAST_SEARCH_SHARE = 0.25

Drop: Any = flags.repeatable("--drop", "COLUMN", "Leave this column out.")
Feature: Any = flags.repeatable(
    "--feature", "COLUMN", "Keep a column that looks like an id or text."
)
Always: Any = flags.repeatable("--always", "COLUMN", "Keep this column under --max-features.")
Text: Any = flags.repeatable("--text", "COLUMN", "Read this column as text.")
Imputer: Any = flags.repeatable(
    "--imputer", "NAME", "Use this imputer whatever the verdict; with several, the best of them."
)


def _column(help: str) -> Any:
    return typer.Option(metavar="COLUMN", help=help)


def fit(
    table: flags.Table,
    target: Annotated[str, _column("The column to predict.")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="A folder for the model and report.")],
    test: Annotated[
        Path | None, typer.Option(metavar="TABLE", help="Labelled rows to score the model on.")
    ] = None,
    effort: Annotated[
        Literal["quick", "standard", "thorough"], typer.Option(help="How widely to search.")
    ] = "standard",
    task: Annotated[
        Literal["classification", "binary", "multiclass", "regression"] | None,
        typer.Option(metavar="T", help="classification, binary, multiclass or regression."),
    ] = None,
    metric: Annotated[
        str | None,
        typer.Option(
            metavar="M",
            help="auc (the default), average_precision, accuracy, balanced_accuracy, f1, log_loss "
            "or brier; for regression r2 (the default), rmse or mae.",
        ),
    ] = None,
    drop: Drop = None,
    feature: Feature = None,
    always: Always = None,
    text: Text = None,
    weight: flags.Weight = None,
    imputer: Imputer = None,
    threshold: flags.Threshold = None,
    costs: Annotated[
        str | None,
        typer.Option(metavar="fn=5,fp=1", help="Set the threshold by the costs of the two errors."),
    ] = None,
    group: Annotated[str | None, _column("Keep each subject's rows in one fold.")] = None,
    time_column: Annotated[
        str | None,
        typer.Option("--time", metavar="COLUMN", help="Train on earlier rows, validate on later."),
    ] = None,
    positive: Annotated[
        str | None, typer.Option(metavar="LABEL", help="A binary target's positive class.")
    ] = None,
    max_features: Annotated[
        int | None, typer.Option(metavar="K", min=1, help="The most columns the model may need.")
    ] = None,
    margin: Annotated[
        float | None,
        typer.Option(metavar="GAIN", min=0, help="The least gain that matters. Default: 0.01 AUC."),
    ] = None,
    time_limit: Annotated[
        float | None, typer.Option(metavar="SECONDS", help="Stop with the best model so far.")
    ] = None,
    seed: flags.Seed = 0,
    jobs: flags.Jobs = -1,
    overwrite: Annotated[
        bool, typer.Option("--overwrite", help="Replace a model and report that are at --out.")
    ] = False,
    *,
    options: Any,
) -> None:
    """Find the best model for a table, and whether imputation was worth it."""
    started = time.time()
    if time_limit is not None and not time_limit > 0:
        raise MissfitError(f"--time-limit must be above 0 seconds, not {time_limit:g}.")
    _check_destination(out, overwrite)
    from missfit.evaluate.metrics import metrics_of
    from missfit.tables import Target

    X, y = _read_labelled(table, target, options, whole=True)
    weights = None
    if weight:
        weights = X.pop(flags.column_named(weight, X.columns, "--weight column"))
    inferred = Target.infer(y, task, positive, options)
    if not task and metric in [each.name for each in metrics_of("regression")]:
        with suppress(MissfitError):  # for words, the message on the metric says more
            inferred = Target.infer(y, "regression", positive, options)
    deciding = {"threshold": threshold, "costs": costs and _parsed_costs(costs)}
    if (threshold is not None or costs) and inferred.n_classes != 2:
        raise MissfitError(
            f"--threshold and --costs need a binary target, not a {inferred.task} one."
        )
    test_rows = test and _read_labelled(test, target, options, whole=False)
    if test_rows:
        inferred.encode(test_rows[1])  # a label that can't be scored should not cost a search

    with lasting():
        from missfit.auto.estimators import AutoClassifier, AutoRegressor
        from missfit.report.model import write_model_report
        from missfit.report.model_text import summary_lines
        from missfit.tracking import log_fit, prepare_tracking

    def named(names: list[str] | None, role: str) -> list[Any]:
        return [flags.column_named(name, X.columns, role) for name in names or ()]

    settings = {
        "effort": effort,
        "metric": metric,
        "max_features": max_features,
        "margin": margin,
        "time_limit": time_limit,
        "imputers": imputer,
        "drop": named(drop, "--drop column"),
        "features": named(feature, "--feature"),
        "always": named(always, "--always column"),
        "text": named(text, "--text column"),
        "group": group and flags.column_named(group, X.columns, "--group column"),
        "time": time_column and flags.column_named(time_column, X.columns, "--time column"),
        "n_jobs": jobs,
        "random_state": seed,
    }
    estimator: Any = AutoRegressor()
    if inferred.n_classes:
        estimator = AutoClassifier(positive=positive).set_params(**deciding)
    estimator.set_params(**settings, read_options=options)
    if time_limit:
        prepare_tracking()  # like the imports above, paid first so that its time is known
        left = time_limit - (time.time() - started) - CLOSING_SECONDS
        estimator.time_limit = max(left, LEAST_SEARCH_SHARE * time_limit)
    with _progress_bar() as estimator.progress, warnings.catch_warnings():
        warnings.simplefilter("ignore", MissfitWarning)  # the summary has them
        model = estimator.fit(X, y, weights).model_

    model.save(out, overwrite=overwrite)
    if overwrite:
        (out / REPORT_PAGE).unlink(missing_ok=True)  # it describes the model that was replaced
    scores, doubts = _score_test(model, *test_rows, weight) if test_rows else (None, [])
    report = write_model_report(model, out / REPORT_PAGE, test_scores=scores, warnings=doubts)
    for sentence in doubts:
        flags.warn(sentence)
    typer.echo("\n".join(summary_lines(model, scores)))
    typer.echo(f"Saved to {out}. Report: {report}")
    given = {"table": table.name, "target": target, "positive": positive, "weight": weight}
    given |= deciding | options.given()
    with lasting():
        log_fit(model, out, settings | given, scores, [report])


def _parsed_costs(given: str) -> dict[str, float]:
    try:
        pairs = (pair.split("=") for pair in given.split(","))
        return {name.strip().lower(): float(cost) for name, cost in pairs}
    except ValueError as error:
        raise MissfitError(f"Write --costs as in fn=5,fp=1, not {given!r}.") from error


def _check_destination(out: Path, overwrite: bool) -> None:
    """Refuse before the search what would be refused after it."""
    from missfit.model.folder import holds_model

    nearest = next(path for path in (out, *out.absolute().parents) if path.exists())
    if not nearest.is_dir() or not os.access(nearest, os.W_OK):
        raise MissfitError(f"Cannot save to {out}: {nearest} is not a folder that can be written.")
    found = "a model" if holds_model(out) else REPORT_PAGE if (out / REPORT_PAGE).exists() else None
    if found and not overwrite:
        raise MissfitError(
            f"{out} already holds {found}. Choose another --out, or add --overwrite."
        )


def _read_labelled(path: Path, target: str, options: Any, *, whole: bool) -> tuple[Any, Any]:
    """A file's features and target. A `whole` one must have every column that `options` name."""
    from missfit.tables import read_cells
    from missfit.tables.schema import check_named_columns

    cells = read_cells(path, options)
    label = flags.column_named(target, cells.columns, f"target in {path.name}:")
    if whole:
        check_named_columns(options, cells.columns)
    return cells.drop(columns=label), cells[label]


def _score_test(
    model: Any, X: Any, y: Any, weight: str | None
) -> tuple[dict[str, float] | None, list[str]]:
    """Scores and warnings. A test table that can't be scored doesn't cost the fit its report."""
    from missfit.evaluate.metrics import scores_of
    from missfit.tables.target import row_weights

    try:
        matrix, weights = model.encode(X), None
        if weight:
            weights = row_weights(X[flags.column_named(weight, X.columns, "--weight")], len(X))
        sentences = model.watch().add(matrix).sentences()
        scores = scores_of(model, model.outputs_of_matrix(matrix), y, weights)
        return scores, [f"In the test table: {sentence}" for sentence in sentences]
    except MissfitError as error:
        return None, [f"The test table was not scored. {error}"]


@contextmanager
def _progress_bar() -> Iterator[Callable[[float], Any]]:
    from tqdm import tqdm

    layout = "Fitting {percentage:3.0f}% |{bar}| {elapsed} so far, about {remaining} left"
    with tqdm(total=100, bar_format=layout, leave=False, disable=None, smoothing=0) as bar:
        yield lambda done: bar.update(int(100 * done) - bar.n)


def register(app: typer.Typer) -> None:
    app.command()(flags.with_reading_flags(fit))
