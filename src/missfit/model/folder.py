"""A saved folder: `manifest.json`, and one file of arrays named after the manifest's checksum.

New arrays therefore never overwrite old ones, and renaming the manifest into place is the single
step that changes which model the folder holds.
"""

import hashlib
import json
import os
import re
from collections.abc import Collection
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from missfit.atomic import write_atomically
from missfit.errors import MissfitError
from missfit.model.foreign import UntrustedError
from missfit.model.packing import pack, unpack

FORMAT = "missfit"
FORMAT_VERSION = 2  # it only added fields and kinds to version 1, which so opens unchanged
MANIFEST = "manifest.json"
RECORDED_LIBRARIES = ("missfit", "numpy", "numba", "scikit-learn", "torch")


def save(obj: object, folder: str | os.PathLike[str], *, overwrite: bool = False) -> None:
    """Write a stored object to `folder`, wholly or not at all, leaving other files there alone.

    A different model in the folder is replaced only with `overwrite`.
    """
    folder = Path(folder)
    content, payload = pack(obj)
    digest = checksum(content, payload)
    earlier = _read_manifest(folder).get("checksum") if holds_model(folder) else digest
    if earlier != digest and not overwrite:
        raise MissfitError(
            f"{folder} already holds a model. Choose another folder, or pass overwrite=True."
        )
    manifest = {
        "format": FORMAT,
        "format_version": FORMAT_VERSION,
        "libraries": _library_versions(),
        "checksum": digest,
        "content": content,
    }
    try:
        folder.mkdir(parents=True, exist_ok=True)
        write_atomically(folder / arrays_name(digest), payload)
        write_atomically(folder / MANIFEST, _dump(manifest))
    except OSError as error:
        raise MissfitError(f"Could not save to {folder}: {error.strerror}.") from error
    if earlier != digest:
        with suppress(OSError, MissfitError):
            (folder / arrays_name(earlier)).unlink()


def load(folder: str | os.PathLike[str], trusted: Collection[str] | None = ()) -> Any:
    """Read what `save` wrote. The modules that define its stored classes must be imported."""
    folder = Path(folder)
    manifest = _read_manifest(folder)
    version = manifest.get("format_version")
    if version not in range(1, FORMAT_VERSION + 1):
        raise MissfitError(
            f"{folder} is in format version {version!r:.40}, and this release reads versions up "
            f"to {FORMAT_VERSION}. A model from a newer missfit needs that release or a later one."
        )
    try:
        path = _own_file(folder, arrays_name(manifest["checksum"]))
        payload = np.fromfile(path, np.uint8)
        if checksum(manifest["content"], payload.data) != manifest["checksum"]:
            raise ValueError("its files don't match their checksum")
        return unpack(manifest["content"], payload, trusted)
    except UntrustedError:
        raise
    except ModuleNotFoundError as error:
        raise MissfitError(f"The model in {folder} needs the package {error.name}.") from error
    # Malformed content can trip any step's `check()` in any way; all of them mean the same.
    except Exception as error:
        raise MissfitError(f"The model in {folder} is damaged: {error!s:.300}") from error


def size_bytes(obj: object) -> int:
    """The bytes that a stored object adds to a saved folder."""
    content, payload = pack(obj)
    return len(_dump(content)) + len(payload)


def holds_model(folder: Path) -> bool:
    """Whether `folder` holds a saved model. Raises if its manifest is some other file."""
    return (folder / MANIFEST).exists() and bool(_read_manifest(folder))


def checksum(content: dict[str, Any], payload: bytes | memoryview) -> str:
    digest = hashlib.sha256(_dump(content))
    digest.update(payload)
    return digest.hexdigest()


def arrays_name(digest: object) -> str:
    if not (isinstance(digest, str) and re.fullmatch("[0-9a-f]{64}", digest)):
        raise MissfitError("its checksum is malformed")
    return f"arrays-{digest[:16]}.bin"


def _dump(value: object) -> bytes:
    return json.dumps(value, separators=(",", ":"), allow_nan=False).encode()


def _own_file(folder: Path, name: str) -> Path:
    path = folder / name
    if path.is_symlink() or not path.is_file():
        raise MissfitError(f"{name} is missing, or is not a plain file")
    return path


def _read_manifest(folder: Path) -> dict[str, Any]:
    try:
        manifest = json.loads(_own_file(folder, MANIFEST).read_bytes())
        if not isinstance(manifest, dict) or manifest.get("format") != FORMAT:
            raise ValueError(f"its {MANIFEST} is not missfit's")
    except (OSError, ValueError, RecursionError) as error:
        raise MissfitError(f"{folder} is not a saved model, or is damaged: {error}.") from error
    return manifest


@cache
def _library_versions() -> dict[str, str]:
    from importlib.metadata import version  # slow to import, and loading does without it

    return {name: version(name) for name in RECORDED_LIBRARIES}
