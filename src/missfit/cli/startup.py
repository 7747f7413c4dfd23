"""Getting a command's libraries loaded: with room for them, and quickly."""

import gc
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec

from missfit.errors import MissfitError

# Kilobytes of address space, as `ulimit -v` counts. On a small table and two cores, predicting
# takes 800,000 and a fit 1,550,000, mostly for the libraries' code and their threads.
LEAST_ADDRESS_SPACE = {
    **dict.fromkeys(("predict", "evaluate"), 900_000),
    **dict.fromkeys(("fit", "impute", "split", "pipeline", "run", "stage"), 2_000_000),
}
# What a command runs in another process, where a failed import would not reach our message.
RUN_APART = {"init": "dvc", "ui": "mlflow"}


def check_installed(command: str | None) -> None:
    if (module := RUN_APART.get(command or "")) and not find_spec(module):
        raise ModuleNotFoundError(name=module)


def check_address_space(command: str | None) -> None:
    """Stop now under a limit that is too low. Later, a library would hang or abort unexplained."""
    if sys.platform == "win32":
        return
    import resource

    limit, _ = resource.getrlimit(resource.RLIMIT_AS)
    if limit == resource.RLIM_INFINITY:
        return
    # Arrow's own allocator would reserve a gigabyte of the limit before its first byte.
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
    if limit // 1024 < (least := LEAST_ADDRESS_SPACE.get(command or "", 0)):
        raise MissfitError(
            f"`missfit {command}` needs {least:,} kB of virtual memory or more, but this process "
            f"is limited to {limit // 1024:,} kB. Raise the limit, as with `ulimit -v {least}`."
        )


@contextmanager
def lasting() -> Iterator[None]:
    """For a block whose objects last to the end, among which the collector would find nothing."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()
