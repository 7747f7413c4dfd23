"""`missfit fit`: from a table to a saved model, its report and an MLflow run."""

import time
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from missfit.cli import flags
from missfit.cli.evaluate import evaluated
from missfit.cli.startup import lasting
from missfit.errors import MissfitError, MissfitWarning

# What a time limit keeps back for saving, drawing the report and logging the run.
CLOSING_SECONDS = 1.5
LEAST_SEARCH_SHARE = 0.25

Always: Any = flags.repeatable("--always", "COLUMN", "Keep this column under --max-features.")
Text: Any = flags.repeatable("--text", "COLUMN", "Read this column as text.")
Imputer: Any = flags.repeatable(
    "--imputer", "NAME", "Use this imputer whatever the verdict; with several, the best of them."
)


def fit(
    table: flags.Table,
    target: flags.Target,
    out: Annotated[Path, typer.Option(metavar="DIR", help="A folder for the model and report.")],
    test: Annotated[
        Path | None, typer.Option(metavar="TABLE", help="Labelled rows to score the model on.")
    ] = None,
    effort: Annotated[
        Literal["quick", "standard", "thorough"], typer.Option(help="How widely to search.")
    ] = "standard",
    task: flags.Task = None,
    metric: Annotated[
        str | None,
        typer.Option(
            metavar="M",
            help="auc (the default), average_precision, accuracy, balanced_accuracy, f1, log_loss "
            "or brier; for regression r2 (the default), rmse or mae.",
        ),
    ] = None,
    drop: flags.Drop = None,
    feature: flags.Feature = None,
    always: Always = None,
    text: Text = None,
    weight: flags.Weight = None,
    imputer: Imputer = None,
    threshold: flags.Threshold = None,
    costs: Annotated[
        str | None,
        typer.Option(metavar="fn=5,fp=1", help="Set the threshold by the costs of the two errors."),
    ] = None,
    group: Annotated[str | None, flags.column("Keep each subject's rows in one fold.")] = None,
    time_column: Annotated[
        str | None, flags.column("Train on earlier rows, validate on later.", "--time")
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
    overwrite: flags.Overwrite = False,
    experiment: flags.Experiment = None,
    no_tracking: Annotated[bool, typer.Option("--no-tracking", help="Log no MLflow run.")] = False,
    *,
    options: Any,
) -> None:
    """Find the best model for a table, and whether imputation was worth it."""
    started = time.time()
    if time_limit is not None and not time_limit > 0:
        raise MissfitError(f"--time-limit must be above 0 seconds, not {time_limit:g}.")
    if experiment is not None and no_tracking:
        raise MissfitError("Give --experiment or --no-tracking, but not both.")
    deciding = {"threshold": threshold, "costs": None if costs is None else _parsed_costs(costs)}
    import numpy as np

    from missfit import tracking
    from missfit.evaluate.metrics import metrics_of
    from missfit.model.folder import holds_model
    from missfit.tables import Target
    from missfit.tables.target import row_weights

    experiment = None if no_tracking else tracking.experiment_name(experiment)
    if holds_model(out) and not overwrite:
        raise MissfitError(
            f"{out} already holds a model. Choose another --out, or add --overwrite."
        )
    flags.check_folder(out, flags.REPORT_FILES, overwrite)
    X, y = _read_labelled(table, target, options, whole=True)
    dataset = None if no_tracking else tracking.Dataset.of(table, len(X), X.shape[1] + 1)
    weights = None
    if weight:
        weights = X.pop(flags.column_named(weight, X.columns, "--weight column"))
    inferred = Target.infer(y, task, positive, options)
    if not task and metric in [each.name for each in metrics_of("regression")]:
        with suppress(MissfitError):  # for words, the message on the metric says more
            inferred = Target.infer(y, "regression", positive, options)
    if (threshold is not None or costs) and inferred.n_classes != 2:
        raise MissfitError(
            f"--threshold and --costs need a binary target, not a {inferred.task} one."
        )
    test_rows = None
    if test:  # a label or a weight that can't be used should not cost a search
        test_rows, labels = _read_labelled(test, target, options, whole=False)
        labelled = ~np.isnan(inferred.encode(labels))
        if not labelled.any():
            raise MissfitError(f"No row of {test.name} has a value of the target {target!r}.")
        if weight:
            role = f"--weight column in {test.name}:"
            row_weights(test_rows[flags.column_named(weight, test_rows.columns, role)], len(labels))
        test_rows[labels.name] = labels
        test_rows = test_rows[labelled]  # as in training, or those rows would look like drift

    with lasting():
        from missfit.auto.estimators import AutoClassifier, AutoRegressor
        from missfit.report.evaluation_text import tested_sentence
        from missfit.report.metrics import estimate_metrics, evaluation_metrics, write_metrics
        from missfit.report.model import write_model_report
        from missfit.report.model_text import summary_lines

    def named(names: list[str] | None, role: str) -> list[Any]:
        return list(flags.columns_named(names, X.columns, role))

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
        if experiment:  # like the imports above, paid first so that its time is known
            tracking.prepare_tracking()
        left = time_limit - (time.time() - started) - CLOSING_SECONDS
        estimator.time_limit = max(left, LEAST_SEARCH_SHARE * time_limit)
    with _progress_bar() as estimator.progress, warnings.catch_warnings():
        warnings.simplefilter("ignore", MissfitWarning)  # the summary has them
        model = estimator.fit(X, y, weights).model_

    model.save(out, overwrite=overwrite)
    page, metrics_file = (out / name for name in flags.REPORT_FILES)
    for earlier in (page, metrics_file):
        earlier.unlink(missing_ok=True)  # it describes the model that was replaced
    evaluation, doubts = _tested(model, test_rows, target, weight)
    scored = evaluation and evaluation.scored
    metrics = estimate_metrics(model) | (evaluation_metrics(model, evaluation) if scored else {})
    write_metrics(metrics, metrics_file)
    write_model_report(model, page, tested=scored, warnings=doubts)
    for sentence in doubts:
        flags.warn(sentence)
    typer.echo("\n".join(summary_lines(model, scored and tested_sentence(model, scored))))
    typer.echo(f"Saved to {out}. Report: {page}")
    if experiment:
        given = {"table": table.name, "target": target, "positive": positive, "weight": weight}
        params = settings | given | deciding | options.given()
        with lasting():
            run = tracking.fit_run(model, out, params, metrics, [page, metrics_file], dataset)
            tracking.Tracker(experiment).log(run)


def _parsed_costs(given: str) -> dict[str, float]:
    try:
        pairs = (pair.split("=") for pair in given.split(","))
        return {name.strip().lower(): float(cost) for name, cost in pairs}
    except ValueError as error:
        raise MissfitError(f"Write --costs as in fn=5,fp=1, not {given!r}.") from error


def _read_labelled(path: Path, target: str, options: Any, *, whole: bool) -> tuple[Any, Any]:
    """A file's features and target. A `whole` one must have every column that `options` name."""
    from missfit.tables import read_cells
    from missfit.tables.schema import check_named_columns

    cells = read_cells(path, options)
    label = flags.column_named(target, cells.columns, f"target in {path.name}:")
    if whole:
        check_named_columns(options, cells.columns)
    return cells.drop(columns=label), cells[label]


def _tested(model: Any, rows: Any, target: str, weight: str | None) -> tuple[Any, list[str]]:
    """An evaluation and warnings. A table that can't be scored doesn't cost the fit its report."""
    from missfit.report import evaluation_text

    if rows is None:
        return None, []
    try:
        found = evaluated(model, [rows], target, weight, (), model.absent_inputs(None))
    except MissfitError as error:
        return None, [f"The test table was not scored. {error}"]
    if found.scored is None:
        return None, ["The test table was not scored. Its rows with a target all weigh 0."]
    return found, [f"In the test table: {each}" for each in evaluation_text.warnings(model, found)]


@contextmanager
def _progress_bar() -> Iterator[Callable[[float], Any]]:
    from tqdm import tqdm

    layout = "Fitting {percentage:3.0f}% |{bar}| {elapsed} so far, about {remaining} left"
    with tqdm(total=100, bar_format=layout, leave=False, disable=None, smoothing=0) as bar:
        yield lambda done: bar.update(int(100 * done) - bar.n)


def register(app: typer.Typer) -> None:
    app.command()(flags.with_reading_flags(fit))
