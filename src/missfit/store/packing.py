"""Turns stored objects into JSON values and one run of bytes, and back.

`objects` lists each dataclass once, after all that it refers to, and ends with the root. `arrays`
gives the type and shape of each array; their bytes follow one another in that order.
"""

import math
from datetime import date, datetime
from typing import Any

import numpy as np
import pandas as pd

from missfit.errors import MissfitError
from missfit.store.fields import field_types, verify
from missfit.store.kinds import CLASS_OF_KIND, KIND_OF_CLASS

ALIGNMENT = 16
DTYPES = frozenset(
    np.dtype(code).newbyteorder("<").str
    for code in ("?", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f2", "f4", "f8")
)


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


def unpack(content: dict[str, Any], payload: np.ndarray) -> Any:
    """Rebuild and verify what `pack` was given. The arrays are views of the bytes in `payload`."""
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
        objects.append(CLASS_OF_KIND[entry["kind"]](**values))
        verify(objects[-1])
    return objects[-1]
