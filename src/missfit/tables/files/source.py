"""A file's bytes and text, whether or not it is gzipped."""

import codecs
import gzip
import io
from collections.abc import Iterator
from pathlib import Path
from typing import IO, cast

from missfit.tables.limits import MOST_LINE_BYTES, MOST_UNPACKED_BYTES, check_limit

SAMPLE_BYTES = 2**16
_SKIPPING_MARK = {"utf-8": "utf-8-sig", "utf-16le": "utf-16", "utf-16be": "utf-16"}


def first_bytes(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(4)


def open_bytes(path: Path) -> IO[bytes]:
    is_gzip = first_bytes(path).startswith(b"\x1f\x8b")
    return cast(IO[bytes], gzip.open(path)) if is_gzip else path.open("rb")


def open_text(path: Path, encoding: str) -> IO[str]:
    return io.TextIOWrapper(open_bytes(path), _SKIPPING_MARK.get(encoding, encoding), newline="")


def utf8_blocks(path: Path, encoding: str, size: int) -> Iterator[memoryview]:
    """The text in runs of whole lines, each of about `size` bytes."""
    with open_bytes(path) as file:
        stream = file if encoding == "utf-8" else codecs.EncodedFile(file, "utf-8", encoding)
        block = stream.read(size)
        while more := stream.read(size):
            if cut := (block.rfind(b"\n") + 1 or block.rfind(b"\r") + 1):
                yield memoryview(block)[:cut]
            block = block[cut:] + more
        yield memoryview(block)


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
            if not sample and not block.isascii():
                # It must end on a whole character, as a block of UTF-16 already does.
                sample = block if 0 in block else block + file.readline(MOST_LINE_BYTES)
    if not sample:
        return "utf-8"
    from bs4 import UnicodeDammit  # only now: it is slow to import, and most files are ASCII

    # By the byte order mark, else the first that fits. Statistical detectors take some short
    # UTF-8 texts for Windows-1252.
    return UnicodeDammit(sample, user_encodings=["utf-8", "cp1252"]).original_encoding or "utf-8"
