"""Checks a stored object against its own annotations, so that its code can trust them."""

from dataclasses import fields
from functools import cache
from types import UnionType
from typing import Any, Literal, Protocol, Union, get_args, get_origin, get_type_hints

import numpy as np
from numpy.typing import NDArray

from missfit.store.kinds import KIND_OF_CLASS


@cache
def field_types(cls: Any) -> dict[str, Any]:
    """The annotation of each field that the constructor takes."""
    hints = get_type_hints(cls)
    return {field.name: hints[field.name] for field in fields(cls) if field.init}


def verify(obj: Any) -> None:
    """Raise `ValueError` unless every field has its declared type and `obj.check()` passes."""
    for name, hint in field_types(obj.__class__).items():
        if not conforms(getattr(obj, name), hint):
            raise ValueError(f"{KIND_OF_CLASS[type(obj)]}.{name} is not of type {hint}")
    if hasattr(obj, "check"):
        obj.check()


def conforms(value: Any, hint: Any) -> bool:
    origin, arguments = get_origin(hint), get_args(hint)
    if hint is Any:
        return True
    if origin in (Union, UnionType):
        return any(conforms(value, option) for option in arguments)
    if origin is Literal:
        return value in arguments
    if origin in (np.ndarray, NDArray):
        scalar = arguments[0] if origin is NDArray else get_args(arguments[1])[0]
        return isinstance(value, np.ndarray) and (
            scalar is Any or np.issubdtype(value.dtype, get_origin(scalar) or scalar)
        )
    if origin is not None:
        return isinstance(value, origin) and _items_conform(value, arguments)
    if Protocol in getattr(hint, "__bases__", ()):
        return all(hasattr(value, name) for name in dir(hint) if not name.startswith("_"))
    if isinstance(value, np.generic):
        value = value.item()
    return isinstance(value, (int, float) if hint is float else hint)


def _items_conform(items: Any, hints: tuple[Any, ...]) -> bool:
    if isinstance(items, dict):
        return all(conforms(item, hints[-1]) for item in items.values())
    if hints[-1] is Ellipsis:
        return all(conforms(item, hints[0]) for item in items)
    return len(items) == len(hints) and all(map(conforms, items, hints))
