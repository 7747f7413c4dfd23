"""A file's bytes and text, whether or not it is gzipped."""

import codecs
import gzip
import io
import re
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import IO, cast

from missfit.tables.limits import MOST_LINE_BYTES, MOST_UNPACKED_BYTES, check_limit

SAMPLE_BYTES = 2**16
_MARKS = {
    codecs.BOM_UTF8: "utf-8-sig",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}
_NOT_IN_CP1252 = b"\x81\x8d\x8f\x90\x9d"


def first_bytes(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(8)


def open_bytes(path: Path) -> IO[bytes]:
    is_gzip = first_bytes(path).startswith(b"\x1f\x8b")
    return cast(IO[bytes], gzip.open(path)) if is_gzip else path.open("rb")


def open_text(path: Path, encoding: str) -> IO[str]:
    return io.TextIOWrapper(open_bytes(path), encoding, newline="")


def utf8_blocks(path: Path, encoding: str, size: int) -> Iterator[bytes]:
    """The text in runs of whole lines, each of about `size` bytes."""
    with open_bytes(path) as file:
        is_plain = encoding in ("utf-8", "utf-8-sig") and b"\n" in file.read(SAMPLE_BYTES)
        if is_plain:  # which spares decoding it; a lone carriage return would not end a line here
            file.seek(0)
            while block := file.read(size):
                yield block + file.readline()
            return
    with open_text(path, encoding) as text:
        while part := text.read(size):
            yield (part + text.readline()).encode()


def survey(path: Path, encoding: str | None, most_line_bytes: int = MOST_LINE_BYTES) -> str:
    """Check a text file against the limits in bounded memory, and return its encoding.

    That is its byte order mark's, else `encoding`, else UTF-8, else a Western one, with a warning.
    """
    sample, size, line, western = b"", 0, 0, "cp1252"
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
            if not size and not (encoding or "").replace("-", "").lower().startswith("utf32"):
                encoding = next((_MARKS[m] for m in _MARKS if block.startswith(m)), encoding)
            size += len(block)
            check_limit(size * is_gzip, MOST_UNPACKED_BYTES, "bytes when unpacked")
            line = 0 if b"\n" in block or b"\r" in block else line + len(block)
            check_limit(line, most_line_bytes, "bytes in a line")
            if not encoding and not block.isascii():
                sample = sample or block
                if any(byte in block for byte in _NOT_IN_CP1252):
                    western = "latin-1"  # which reads every byte, and so writes each one back
    try:
        codecs.getincrementaldecoder("utf-8")().decode(sample, final=size < SAMPLE_BYTES)
    except UnicodeDecodeError:
        if b"\0" not in sample:  # or it is no text at all, which its reader says
            word = re.findall(r"\w{0,20}[^\0-\x7f][^\0-@]{0,20}", sample.decode(western))[0]
            warnings.warn(
                f"{path.name} is not UTF-8, so it was read as {western} (Western European). If "
                f"{word!r} is garbled, name its encoding with --encoding, such as cp1250, cp1251, "
                "gbk or shift_jis (encoding= in Python).",
                stacklevel=2,
            )
        return western
    return encoding or "utf-8"
