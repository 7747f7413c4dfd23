"""The arguments and flags that several commands share."""

import inspect
import os
from collections.abc import Callable, Iterable, Sequence
from functools import wraps
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from missfit.errors import MissfitError, unknown_choice

REPORT_PAGE, METRICS_FILE = REPORT_FILES = "report.html", "metrics.json"

Table = Annotated[Path, typer.Argument(help="A table: CSV, Excel, Parquet, JSON, Stata, ...")]
Folder = Annotated[Path, typer.Argument(metavar="DIR", help="The folder that `fit` wrote.")]
Output = Annotated[
    Path | None,
    typer.Option(metavar="FILE", help="A CSV, TSV, xlsx or Parquet file. Default: CSV on stdout."),
]
Seed = Annotated[
    int, typer.Option(metavar="N", min=0, max=2**32 - 1, help="The seed of every random choice.")
]


def _cores(jobs: int) -> int:
    if jobs == 0:
        raise MissfitError("--jobs must be a number of cores, or -1 for all, not 0.")
    return jobs


Jobs = Annotated[int, typer.Option(metavar="N", help="Cores to use; -1 for all.", callback=_cores)]


def repeatable(flag: str, metavar: str, help: str) -> Any:
    option = typer.Option(flag, metavar=metavar, help=f"{help} Repeatable.")
    return Annotated[list[str] | None, option]


def column(help: str, *flag: str) -> Any:
    return typer.Option(*flag, metavar="COLUMN", help=help)


Target = Annotated[str, column("The column to predict.")]
Task = Annotated[
    Literal["classification", "binary", "multiclass", "regression"] | None,
    typer.Option(metavar="T", help="classification, binary, multiclass or regression."),
]
Drop: Any = repeatable("--drop", "COLUMN", "Leave this column out.")
Feature: Any = repeatable("--feature", "COLUMN", "Keep a column that looks like an id or text.")
Overwrite = Annotated[
    bool, typer.Option("--overwrite", help="Replace what an earlier run wrote at --out.")
]
Experiment = Annotated[
    str | None,
    typer.Option(
        metavar="NAME", help="The MLflow experiment. Default: MLFLOW_EXPERIMENT_NAME, or missfit."
    ),
]
Absent: Any = repeatable("--absent", "COLUMN", "This column has stopped arriving.")
Trust: Any = repeatable("--trust", "TYPE", "Let the model load this type of another package.")
Threshold = Annotated[
    float | None,
    typer.Option(metavar="P", help="Predict the positive class above this probability."),
]
Weight = Annotated[str | None, column("How much each row counts. It is no feature.")]

# One for each field of `ReadOptions`.
READING_FLAGS: dict[str, Any] = {
    "sheet": Annotated[
        str | None, typer.Option(metavar="NAME", help="A workbook's sheet, by name or number.")
    ],
    "encoding": Annotated[
        str | None, typer.Option(metavar="NAME", help="A text file's encoding, such as gbk.")
    ],
    "header": Annotated[
        bool | None,
        typer.Option("--header/--no-header", help="Whether the first row names the columns."),
    ],
    "keep_rows": Annotated[
        bool | None,
        typer.Option("--keep-rows", help="Read sums, label rows and footers as records."),
    ],
    "decimal": Annotated[
        Literal[".", ","] | None, typer.Option(help="The decimal mark, for cells such as 1,234.")
    ],
    "date_order": Annotated[
        Literal["dmy", "mdy", "ymd"] | None, typer.Option(help="For cells such as 01/02/2020.")
    ],
    "gaps": repeatable("--gap", "[COLUMN=]VALUE", "Read this as a gap, such as -999."),
    "not_gaps": repeatable(
        "--not-gap", "[COLUMN=]VALUE", "Read this as a value: NA, or a code such as 999."
    ),
    "categories": repeatable("--category", "COLUMN", "Read this column as a category."),
    "numbers": repeatable("--number", "COLUMN", "Read this column as numbers."),
}
# The fields whose flag has another name, which is also their key in params.yaml.
READING_KEYS = {"gaps": "gap", "not_gaps": "not_gap", "categories": "category", "numbers": "number"}


def with_reading_flags(command: Callable[..., None]) -> Callable[..., None]:
    """Show a command's `options` parameter to Typer as the flags that make up `ReadOptions`."""

    @wraps(command)
    def run(**arguments: Any) -> None:
        from missfit.tables import ReadOptions

        options = ReadOptions(**{name: arguments.pop(name) for name in READING_FLAGS})
        command(**arguments, options=options)

    own = [p for p in inspect.signature(command).parameters.values() if p.name != "options"]
    flags = [
        inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=flag)
        for name, flag in READING_FLAGS.items()
    ]
    run.__signature__ = inspect.Signature(own + flags)  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in own + flags}
    return run


def check_not_the_input(out: Path | None, table: Path) -> None:
    if out and out.exists() and table.exists() and out.samefile(table):
        raise MissfitError(f"--out names the input, {table}, which would be lost. Choose another.")


def check_folder(out: Path, names: Iterable[str], overwrite: bool) -> None:
    """Refuse before any work a folder in which these files can't or mustn't be written."""
    nearest = next(path for path in (out, *out.absolute().parents) if path.exists())
    if not nearest.is_dir() or not os.access(nearest, os.W_OK):
        raise MissfitError(f"Cannot save to {out}: {nearest} is not a folder that can be written.")
    for name in names:
        if (out / name).is_dir():
            raise MissfitError(f"Cannot save to {out}: its {name} is a folder.")
        if (out / name).exists() and not overwrite:
            raise MissfitError(
                f"{out} already holds {name}. Choose another --out, or add --overwrite."
            )


def find_column(name: str, labels: Sequence[Any]) -> Any:
    """The label that a typed name stands for, in any case or spacing; None if there is none."""
    from missfit.tables.levels import by_loose_key, loose_key

    names = [str(label) for label in labels]
    place = names.index(name) if name in names else by_loose_key(names).get(loose_key(name))
    return None if place is None else labels[place]


def column_named(name: str, labels: Sequence[Any], role: str) -> Any:
    if (label := find_column(name, labels)) is None:
        raise unknown_choice(role, name, labels)
    return label


def columns_named(names: list[str] | None, labels: Sequence[Any], role: str) -> tuple[Any, ...]:
    return tuple(column_named(name, labels, role) for name in names or ())


def warn(sentence: object, *_: object) -> None:
    """Print to stderr, so that a table on stdout stays clean. Fits `warnings.showwarning`."""
    typer.echo(f"Warning: {sentence}", err=True)
