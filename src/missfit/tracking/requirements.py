"""What a logged model requires: the light install's packages, and a copy of missfit itself.

No index has missfit, and its source folder would bring every dependency. So each model carries a
small wheel of the code that logged it. MLflow's `code_paths` would instead upload each source
file for each run, and would hide an installed missfit from whoever loads the model.
"""

import base64
import hashlib
import io
import zipfile
from collections.abc import Iterable
from functools import cache
from importlib.metadata import version
from pathlib import Path

from missfit.light import REQUIREMENTS, light_packages

PACKAGE = REQUIREMENTS.parent
NOT_SERVED = {"cli", "report", "study"}  # a third of the source, which no served model imports


def pip_requirements(extra: Iterable[str] = ()) -> list[str]:
    """A model's requirements, at today's versions, with any `extra` ones for its own steps.

    They refer to files that `write_wheel` puts in the model's folder.
    """
    # pip finds a nested file from any working folder, which is not so of a wheel's own path.
    # With a space in place of "=", MLflow would try to read the file before it is there.
    return [*dict.fromkeys([*_pinned(), *extra]), f"--requirement={_folder()}/requirements.txt"]


def write_wheel(model_folder: Path) -> None:
    """Add missfit to an MLflow model's folder."""
    folder = model_folder / _folder()
    folder.mkdir()
    (folder / f"missfit-{_wheel_version()}-py3-none-any.whl").write_bytes(_wheel())
    # An installed missfit of this release satisfies that, and is left as it is.
    (folder / "requirements.txt").write_text(f"--find-links .\nmissfit=={_release()}\n")


@cache
def _pinned() -> list[str]:
    return [f"{name}=={version(name)}" for name in light_packages()]


@cache
def _release() -> str:
    return version("missfit").partition("+")[0]


def _folder() -> str:
    """MLflow reuses an environment while the requirements read the same, so they name the code."""
    return f"missfit-{_digest()}"


def _wheel_version() -> str:
    """A local version outranks the plain one, so pip never prefers a namesake from an index."""
    return f"{_release()}+h{_digest()}"


@cache
def _sources() -> dict[str, bytes]:
    files = sorted([*PACKAGE.rglob("*.py"), REQUIREMENTS])
    return {
        file.relative_to(PACKAGE.parent).as_posix(): file.read_bytes()
        for file in files
        if file.relative_to(PACKAGE).parts[0] not in NOT_SERVED
    }


@cache
def _digest() -> str:
    return hashlib.sha256(repr(_sources()).encode()).hexdigest()[:12]


@cache
def _wheel() -> bytes:
    info = f"missfit-{_wheel_version()}.dist-info"
    about = {
        "METADATA": f"Metadata-Version: 2.1\nName: missfit\nVersion: {_wheel_version()}\n",
        "WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
    }
    files = _sources() | {f"{info}/{name}": text.encode() for name, text in about.items()}
    record = [f"{name},sha256={_hash(data)},{len(data)}\n" for name, data in files.items()]
    files[f"{info}/RECORD"] = "".join([*record, f"{info}/RECORD,,\n"]).encode()
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in files.items():
            with archive.open(name, "w") as member:  # undated, so that equal code gives equal bytes
                member.write(data)
    return buffer.getvalue()


def _hash(data: bytes) -> str:
    return base64.urlsafe_b64encode(hashlib.sha256(data).digest()).rstrip(b"=").decode()
