"""The registry of what may be stored: dataclasses, each under a name that never changes."""

from collections.abc import Callable
from typing import TypeVar

T = TypeVar("T", bound=type)

CLASS_OF_KIND: dict[str, type] = {}
KIND_OF_CLASS: dict[type, str] = {}


def stored(kind: str) -> Callable[[T], T]:
    """Let a frozen dataclass be saved under the name `kind`.

    Its fields may hold numeric arrays, None, booleans, numbers, strings, tuples, dicts with string
    keys, and other stored dataclasses. If it has a method `check()`, loading calls it; it raises
    `ValueError` where shapes or indices don't fit together. The kind and the field names are the
    file format, so changing one takes a migration.
    """

    def register(cls: T) -> T:
        CLASS_OF_KIND[kind] = cls
        KIND_OF_CLASS[cls] = kind
        return cls

    return register
