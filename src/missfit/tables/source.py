"""A file's bytes and text, whether or not it is gzipped."""

import gzip
import io
from pathlib import Path
from typing import IO, cast

from missfit.errors import MissfitError
from missfit.tables.limits import MOST_LINE_BYTES, MOST_UNPACKED_BYTES, check_limit

ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "cp1252"]
SAMPLE_BYTES = 2**16


def first_bytes(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(4)


def open_bytes(path: Path) -> IO[bytes]:
    is_gzip = first_bytes(path).startswith(b"\x1f\x8b")
    return cast(IO[bytes], gzip.open(path)) if is_gzip else path.open("rb")


def open_text(path: Path, encoding: str) -> IO[str]:
    return io.TextIOWrapper(open_bytes(path), encoding.replace("utf_8", "utf_8_sig"), newline="")


def survey(path: Path) -> str:
    """Check a text file against the limits in bounded memory, and return its encoding."""
    sample, size, line = b"", 0, 0
    with open_bytes(path) as file:
        is_gzip = isinstance(file, gzip.GzipFile)
        if is_gzip:  # its last bytes give the size, which spares the unpacking of a huge one
            with path.open("rb") as packed:
                packed.seek(max(path.stat().st_size - 4, 0))
                stated = int.from_bytes(packed.read(), "little")
            # In a file that was cut short they are noise, usually past what deflate can reach.
            if stated < 1032 * path.stat().st_size:
                check_limit(stated, MOST_UNPACKED_BYTES, "bytes when unpacked (or it is damaged)")
        while block := file.read(SAMPLE_BYTES):
            size += len(block)
            check_limit(size * is_gzip, MOST_UNPACKED_BYTES, "bytes when unpacked")
            line = 0 if b"\n" in block or b"\r" in block else line + len(block)
            check_limit(line, MOST_LINE_BYTES, "bytes in a line")
            if not sample and (not block.isascii() or b"\0" in block):
                sample = block
    return _encoding_of(sample) if sample else "utf_8"


def _encoding_of(sample: bytes) -> str:
    from charset_normalizer import from_bytes  # most files are ASCII, and need not pay for it

    if len(sample) == SAMPLE_BYTES and b"\0" not in sample:  # don't end within a character
        sample = sample[: sample.rfind(b"\n") + 1] or sample
    wide = b"\0" in sample
    candidates = [name for name in ENCODINGS if name.startswith("utf_16") == wide]
    found = from_bytes(sample, cp_isolation=candidates, threshold=10).best()
    if found is None:
        raise MissfitError("It is not text in UTF-8, UTF-16 or Windows-1252. Save it as UTF-8.")
    return "utf_8" if found.encoding == "ascii" else found.encoding
