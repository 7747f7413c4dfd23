"""A file's bytes and text, whether or not it is gzipped."""

import codecs
import gzip
import io
from collections.abc import Iterator
from pathlib import Path
from typing import IO, cast

from missfit.tables.limits import MOST_LINE_BYTES, MOST_UNPACKED_BYTES, check_limit

SAMPLE_BYTES = 2**16


def first_bytes(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(4)


def open_bytes(path: Path) -> IO[bytes]:
    is_gzip = first_bytes(path).startswith(b"\x1f\x8b")
    return cast(IO[bytes], gzip.open(path)) if is_gzip else path.open("rb")


def open_text(path: Path, encoding: str) -> IO[str]:
    return io.TextIOWrapper(open_bytes(path), encoding.replace("utf_8", "utf_8_sig"), newline="")


def utf8_blocks(path: Path, encoding: str, size: int) -> Iterator[memoryview]:
    """The text in runs of whole lines, each of about `size` bytes."""
    with open_bytes(path) as file:
        stream = file if encoding == "utf_8" else codecs.EncodedFile(file, "utf_8", encoding)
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
            if not sample and (not block.isascii() or 0 in block[:2]):
                sample = block + file.read(3)  # so that its first such character is whole
    return _encoding_of(sample)


def _encoding_of(sample: bytes) -> str:
    """A rule, because statistical detectors take short UTF-8 text for Windows-1252."""
    if sample.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return "utf_16"
    if 0 in sample[:2] and 0 in sample[2:4]:
        return "utf_16_le" if sample[0] else "utf_16_be"
    try:
        codecs.getincrementaldecoder("utf_8")().decode(sample, len(sample) < SAMPLE_BYTES)
    except UnicodeDecodeError:
        return "cp1252"
    return "utf_8"
