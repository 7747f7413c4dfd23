"""Turns fitted steps into JSON values and one run of bytes, and back, checking each one.

`objects` lists each dataclass once, after all that it refers to, and ends with the root. `arrays`
gives the type and shape of each array; their bytes follow one another in that order.
"""

import math
from collections.abc import Callable, Collection
from dataclasses import fields
from datetime import date, datetime
from functools import cache
from types import UnionType
from typing import Any, Literal, Protocol, TypeVar, Union, get_args, get_origin, get_type_hints

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from missfit.errors import MissfitError
from missfit.model.foreign import Foreign

T = TypeVar("T", bound=type)

CLASS_OF_KIND: dict[str, type] = {}
KIND_OF_CLASS: dict[type, str] = {}

ALIGNMENT = 16
DTYPES = frozenset(
    np.dtype(code).newbyteorder("<").str
    for code in ("?", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f2", "f4", "f8")
)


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


def pack(root: object) -> tuple[dict[str, Any], bytes]:
    """Return the content of a manifest, and the bytes of the arrays that it describes."""
    content: dict[str, list[Any]] = {"arrays": [], "objects": []}
    chunks: list[bytes] = []
    references: dict[int, dict[str, int]] = {}

    def add_array(array: np.ndarray) -> dict[str, int]:
        dtype = array.dtype.newbyteorder("<")
        # The layout is kept because it decides the order of a matrix product's roundings.
        order: Any = "F" if np.isfortran(array) else "C"
        content["arrays"].append({"dtype": dtype.str, "shape": list(array.shape), "order": order})
        chunks.append(array.astype(dtype, copy=False).tobytes(order))
        chunks.append(bytes(-array.nbytes % ALIGNMENT))
        return {"array": len(content["arrays"]) - 1}

    def add_object(obj: Any) -> dict[str, int]:
        kind = KIND_OF_CLASS[type(obj)]
        names = field_types(obj.__class__)
        values = {name: encode(getattr(obj, name), f"{kind}.{name}") for name in names}
        verify(obj)  # what would be refused on loading must not pass for saved
        content["objects"].append({"kind": kind, "fields": values})
        return {"object": len(content["objects"]) - 1}

    def encode(value: Any, where: str) -> Any:
        if isinstance(value, np.bool_ | np.number):
            value = value.item()
        if isinstance(value, float) and not math.isfinite(value):
            return {"float": str(value)}
        if value is None or isinstance(value, bool | int | float | str):
            return value
        if isinstance(value, date):  # a pivoted table's column label
            return {"timestamp" if isinstance(value, datetime) else "date": value.isoformat()}
        if isinstance(value, Foreign):
            return {"skops": encode(value.content, where)}
        if isinstance(value, tuple):
            return [encode(item, where) for item in value]
        if isinstance(value, dict) and all(isinstance(key, str) for key in value):
            return {"dict": {key: encode(item, where) for key, item in value.items()}}
        is_array = isinstance(value, np.ndarray) and value.dtype.newbyteorder("<").str in DTYPES
        if not is_array and type(value) not in KIND_OF_CLASS:
            raise _not_storable(value, where)
        if id(value) not in references:
            references[id(value)] = add_array(value) if is_array else add_object(value)
        return references[id(value)]

    if type(root) not in KIND_OF_CLASS:
        raise _not_storable(root, "the object")
    add_object(root)
    return content, b"".join(chunks)


def _not_storable(value: object, where: str) -> MissfitError:
    return MissfitError(
        f"Cannot save {where}: this {type(value).__name__} has no array form. A saved model holds "
        "only numeric arrays, plain values, tuples, dicts with string keys and missfit's own steps."
    )


def unpack(
    content: dict[str, Any], payload: np.ndarray, trusted: Collection[str] | None = ()
) -> Any:
    """Rebuild and verify what `pack` was given. The arrays are views of the bytes in `payload`.

    With `trusted=None`, foreign estimators stay closed and no step is tried out.
    """
    arrays: list[np.ndarray] = []
    start = 0
    for spec in content["arrays"]:
        if spec["dtype"] not in DTYPES or any(type(n) is not int or n < 0 for n in spec["shape"]):
            raise ValueError(f"array {len(arrays)} has a type or shape that is not allowed")
        size = math.prod(spec["shape"]) * np.dtype(spec["dtype"]).itemsize
        flat = payload[start : start + size].view(spec["dtype"])
        arrays.append(flat.reshape(spec["shape"], order=spec["order"]))
        start += size + -size % ALIGNMENT
    if start != len(payload):
        raise ValueError(f"its arrays take {len(payload)} bytes, not {start}")

    objects: list[Any] = []

    def decode(value: Any) -> Any:
        match value:
            case list():
                return tuple(map(decode, value))
            case {"dict": dict(items)}:
                return {key: decode(item) for key, item in items.items()}
            case {"array": int(index)} if index >= 0:
                return arrays[index]
            case {"object": int(index)} if index >= 0:
                return objects[index]
            case {"skops": reference}:
                return Foreign.opened(decode(reference), trusted)
            case {"float": "nan" | "inf" | "-inf" as text}:
                return float(text)
            case {"timestamp": str(text)}:
                return pd.Timestamp(text)
            case {"date": str(text)}:
                return date.fromisoformat(text)
            case dict():
                raise ValueError("a value has an unknown form")
        return value

    for entry in content["objects"]:
        if entry["kind"] not in CLASS_OF_KIND:
            raise ValueError(f"this release has no step of kind {entry['kind']!r}")
        values = {name: decode(value) for name, value in entry["fields"].items()}
        if entry["kind"] == "findings":  # version 1 wrote null for the parts that a study lacks
            values = {name: value for name, value in values.items() if value is not None}
        objects.append(CLASS_OF_KIND[entry["kind"]](**values))
        verify(objects[-1], run_check=trusted is not None)
    return objects[-1]


@cache
def field_types(cls: Any) -> dict[str, Any]:
    """The annotation of each field that the constructor takes."""
    hints = get_type_hints(cls)
    return {field.name: hints[field.name] for field in fields(cls) if field.init}


def verify(obj: Any, *, run_check: bool = True) -> None:
    """Raise `ValueError` unless every field has its declared type and `obj.check()` passes."""
    for name, hint in field_types(obj.__class__).items():
        if not conforms(getattr(obj, name), hint):
            raise ValueError(f"{KIND_OF_CLASS[type(obj)]}.{name} is not of type {hint}")
    if run_check and hasattr(obj, "check"):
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
