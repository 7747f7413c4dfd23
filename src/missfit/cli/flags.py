"""The arguments and flags that several commands share."""

import inspect
from collections.abc import Callable, Sequence
from functools import wraps
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from missfit.errors import MissfitError, unknown_choice

Table = Annotated[Path, typer.Argument(help="A table: CSV, Excel, Parquet, JSON, Stata, ...")]
Folder = Annotated[Path, typer.Argument(metavar="DIR", help="The folder that `fit` wrote.")]
Output = Annotated[
    Path | None,
    typer.Option(metavar="FILE", help="A CSV, TSV, xlsx or Parquet file. Default: CSV on stdout."),
]
Seed = Annotated[
    int, typer.Option(metavar="N", min=0, max=2**32 - 1, help="The seed of every random choice.")
]
Jobs = Annotated[int, typer.Option(metavar="N", help="Cores to use; -1 for all.")]


def repeatable(flag: str, metavar: str, help: str) -> Any:
    option = typer.Option(flag, metavar=metavar, help=f"{help} Repeatable.")
    return Annotated[list[str] | None, option]


Absent: Any = repeatable("--absent", "COLUMN", "This column has stopped arriving.")
Trust: Any = repeatable("--trust", "TYPE", "Let the model load this type of another package.")
Threshold = Annotated[
    float | None,
    typer.Option(metavar="P", help="Predict the positive class above this probability."),
]
Weight = Annotated[
    str | None, typer.Option(metavar="COLUMN", help="How much each row counts. It is no feature.")
]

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


def column_named(name: str, labels: Sequence[Any], role: str) -> Any:
    """The label that a name typed on the command line stands for, in any case or spacing."""
    from missfit.tables.levels import by_loose_key, loose_key

    names = [str(label) for label in labels]
    place = names.index(name) if name in names else by_loose_key(names).get(loose_key(name))
    if place is None:
        raise unknown_choice(role, name, names)
    return labels[place]


def warn(sentence: object, *_: object) -> None:
    """Print to stderr, so that a table on stdout stays clean. Fits `warnings.showwarning`."""
    typer.echo(f"Warning: {sentence}", err=True)
