"""What a search does about an error: one configuration's is recorded, the machine's ends it.

Going on without a library, or without what didn't fit in memory, would give a weaker model that
looks like any other, and a study would keep it.
"""

import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from missfit.errors import MissfitError

FAILED = "failed: "  # starts the status of a configuration that failed; the cause follows
# torch and LightGBM raise errors of their own when an allocation fails, and Python a RuntimeError
# when there is no room for a thread's stack.
NO_MEMORY = (
    "out of memory",
    "allocate memory",
    "not enough memory",
    "bad_alloc",
    "bad allocation",
    "can't start new thread",
)


def machine_fault(error: BaseException | None) -> str | None:
    """What to tell the user, if `error` or an error that caused it is no configuration's fault."""
    if error is None:
        return None
    cause = f"{type(error).__name__}: {error}".rstrip(": .")
    if isinstance(error, MemoryError) or any(sign in cause.lower() for sign in NO_MEMORY):
        return (
            f"The search ran out of memory ({cause}). Give it more, or use fewer jobs, a lower "
            "effort or fewer rows."
        )
    # Fitting reads no file but its libraries', and a shared library that won't load is an OSError.
    if isinstance(error, ImportError | OSError):
        return (
            f"A library that the search needs can't be loaded ({cause}). Repair or reinstall it, "
            "then run again."
        )
    return machine_fault(error.__cause__)


@contextmanager
def explaining_machine_faults() -> Iterator[None]:
    try:
        yield
    except Exception as error:
        if not isinstance(error, MissfitError) and (message := machine_fault(error)):
            raise MissfitError(message) from error
        raise


def warn_of_failures(names: Sequence[object], statuses: Sequence[str]) -> None:
    """One warning for a whole search, if any of its configurations failed."""
    failed = [pair for pair in zip(names, statuses, strict=True) if pair[1].startswith(FAILED)]
    if failed:
        name, status = failed[0]
        warnings.warn(
            f"{len(failed):,} of {len(names):,} configurations failed, and the model was chosen "
            f"from the others. The first, {name}, {status}",
            stacklevel=2,
        )
