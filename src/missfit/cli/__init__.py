"""The `missfit` command. Its modules import nothing heavy until a command runs."""

import atexit
import gc
import sys
import warnings
from collections.abc import Sequence

import typer

from missfit.cli import analyze, evaluate, fit, flags, impute, pipeline, predict, study
from missfit.cli.startup import check_address_space, check_installed
from missfit.errors import MissfitError
from missfit.light import install_advice

BAD_INPUT = 2


def build_app() -> typer.Typer:
    app = typer.Typer(
        help="AutoML for tables with missing values, and a verdict on imputation.",
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,  # these would print local variables, such as users' rows
        rich_markup_mode=None,
    )

    @app.callback()
    def before_any_command(context: typer.Context) -> None:
        check_address_space(context.invoked_subcommand)
        check_installed(context.invoked_subcommand)

    for commands in (fit, predict, evaluate, impute, pipeline, study, analyze):
        commands.register(app)
    return app


def main(arguments: Sequence[str] | None = None) -> None:
    """Run one command and exit. Bad input and file faults print one message and give code 2."""
    atexit.register(gc.freeze)  # sweeping the libraries' objects would delay the exit by a second
    try:
        with warnings.catch_warnings():
            warnings.showwarning = flags.warn  # type: ignore[assignment]
            build_app()(args=arguments, prog_name="missfit")
    except (MissfitError, OSError) as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(BAD_INPUT)
    except ModuleNotFoundError as error:
        print(f"Error: {install_advice('This command', error)}", file=sys.stderr)
        sys.exit(BAD_INPUT)
    except MemoryError:
        print("Error: Out of memory. Allow more, or use fewer rows or columns.", file=sys.stderr)
        sys.exit(BAD_INPUT)
