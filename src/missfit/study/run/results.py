"""A study's results on disk: a file for each cell.

A cell's file is one zip archive with `result.json` and, for a search, its leaderboard and model. It
can be written atomically and sent between machines, and its checksums reveal damage.
"""

import io
import json
import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from zipfile import ZIP_DEFLATED, BadZipFile, ZipFile

from missfit.errors import MissfitError
from missfit.tracking.database import WORK

FORMAT = "missfit-result"
FORMAT_VERSION = 1
RECORD = "result.json"
CACHE = WORK / "cache"
RESULTS = Path("results")
CELLS = RESULTS / "cells"
REPORT = RESULTS / "report"


@dataclass(frozen=True)
class Result:
    path: Path
    record: dict[str, Any]

    def extract(self, folder: Path) -> None:
        with ZipFile(self.path) as archive:
            archive.extractall(folder)


def pack_result(record: dict[str, Any], folder: Path | None = None) -> bytes:
    """The bytes of a result file that holds `record` and the files in `folder`."""
    record = {"format": FORMAT, "format_version": FORMAT_VERSION, **record}
    buffer = io.BytesIO()
    with ZipFile(buffer, "w", ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr(RECORD, json.dumps(record, indent=1, default=lambda value: value.item()))
        if folder:
            for file in sorted(folder.rglob("*")):
                archive.write(file, file.relative_to(folder))
    return buffer.getvalue()


def read_result(path: Path) -> Result:
    try:
        with ZipFile(path) as archive:
            if damaged := archive.testzip():
                raise ValueError(f"{damaged} fails its checksum")
            record = json.loads(archive.read(RECORD))
        if record["format"] != FORMAT:
            raise ValueError(f"its format is {record['format']!r}")
        version = record["format_version"]
    except (BadZipFile, zlib.error, EOFError, OSError, RuntimeError, KeyError, ValueError) as error:
        raise MissfitError(f"{path} is not a study result, or is damaged: {error}.") from error
    if version != FORMAT_VERSION:
        raise MissfitError(
            f"{path} is in format version {version}, and this release reads version "
            f"{FORMAT_VERSION}. A result from a newer missfit needs that release or a later one."
        )
    return Result(path, record)
