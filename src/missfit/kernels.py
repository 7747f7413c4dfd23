"""The one way to declare a function that numba compiles."""

import hashlib
import pickle
import sys
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np
from numba import njit

CONSTANTS = (int, float, complex, str, bytes, np.generic, np.ndarray)


def compiled(function: Callable[..., Any] | None = None, /, **options: Any) -> Any:
    """Compile a function on first use, without the GIL, and keep the result on disk if possible.

    Write `@compiled`, or `@compiled(error_model="numpy")` with any option of `numba.njit`.

    A kernel that other kernels call must do without `fastmath`. Each caller holds its own copy,
    which may round differently, and which copy runs depends on what the cache already held.
    """
    if function is None:
        return partial(compiled, **options)
    # numba compiles in the constants and kernels that a function takes from other files, but
    # watches only the function's own. It files its cache by name, so the name tells them apart.
    module = sys.modules[function.__module__]
    borrowed = hashlib.sha256(b"".join(_borrowed(module, {module})))
    function.__qualname__ += f"_{borrowed.hexdigest()[:12]}"
    try:
        return njit(function, cache=True, nogil=True, **options)
    except RuntimeError:  # no cache folder can be written, so each process compiles for itself
        return njit(function, nogil=True, **options)


def _borrowed(module: ModuleType, seen: set[ModuleType]) -> Iterator[bytes]:
    """A module's constants, and the source and constants of the modules whose kernels it uses."""
    package = module.__name__.partition(".")[0]
    for name, value in list(vars(module).items()):
        if name.startswith("__"):
            continue
        if _is_constant(value):
            yield pickle.dumps((name, value))
        elif (home := _home(value)) and home not in seen and home.__name__.startswith(package):
            seen.add(home)
            yield Path(str(home.__file__)).read_bytes()
            yield from _borrowed(home, seen)


def _is_constant(value: Any) -> bool:
    if isinstance(value, tuple):
        return all(map(_is_constant, value))
    return isinstance(value, CONSTANTS)


def _home(value: Any) -> ModuleType | None:
    """The module that a kernel could reach through a global name."""
    if isinstance(value, ModuleType):
        # A package's attributes depend on what has been imported so far.
        return None if hasattr(value, "__path__") else value
    if type(value).__module__.startswith("numba.") and callable(value):
        return sys.modules.get(value.__module__)
    return None
