"""CSV, TSV and whitespace-separated files, as text cells.

Arrow reads the rows, fast. It cannot say on which line a fault lies, and takes a quote that is
never closed for one long cell, so at the first sign of either the `csv` module takes over.
"""

import csv
import re
from collections import Counter
from collections.abc import Generator, Iterable, Iterator
from contextlib import closing, suppress
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv as arrow_csv

from missfit.errors import MissfitError
from missfit.tables.files.layout import (
    HEAD_ROWS,
    Row,
    find_header,
    is_value,
    labelled,
    read_header,
)
from missfit.tables.files.source import open_text, survey, utf8_blocks
from missfit.tables.frames import from_arrow
from missfit.tables.gaps import GAPS_AMONG_NUMBERS
from missfit.tables.limits import MOST_CELL_CHARACTERS
from missfit.tables.options import ReadOptions
from missfit.tables.texts import may_hold

SEPARATORS = "\t;|,"  # a tie goes to the one that is least likely to occur inside cells
NO_SEPARATOR = "\x1f"
HEAD_BYTES = 2**15
BLOCK_BYTES = 2**20
BLOCK_CELLS = 200_000
FOOTER_LINES = 50  # more lines of another width are a second table, or damage


@dataclass(frozen=True)
class Dialect:
    encoding: str
    separator: str
    spaced: bool  # a space stands between separator and quote
    header: list[str]
    header_lines: int  # up to and including the header
    line_bytes: int  # of the longest among the first lines
    first_rows: list[Row]
    header_rows: list[Row]
    line_end: str
    footer: list[str] = field(default_factory=list)  # the notes that end the file, once it is read


def read_delimited(
    path: Path, options: ReadOptions, most_cells: int | None, typed: bool
) -> Iterator[pd.DataFrame]:
    """The rows in frames of about `most_cells` cells, or in one frame. There is at least one.

    With `typed`, columns of plain measurements may come as floats, which is faster.
    """
    dialect = _find_dialect(path, options)
    schema = pa.schema((str(at), pa.large_string()) for at in range(len(dialect.header)))
    separator = None if dialect.separator == NO_SEPARATOR else dialect.separator
    noted: dict[str, Any] = {"separator": separator, "encoding": dialect.encoding}
    noted["line_end"] = dialect.line_end
    if len(dialect.header_rows) != 1:
        noted["header_rows"] = dialect.header_rows

    def as_frame(batches: list[pa.RecordBatch]) -> pd.DataFrame:
        table = pa.Table.from_batches(batches, None if batches else schema)
        frame = from_arrow(table, use_threads=False)
        return labelled(frame, dialect.header, footer=list(dialect.footer), **noted)

    if typed and (batches := _typed_batches(path, dialect, schema)):
        yield as_frame(batches)
        return
    held: list[pa.RecordBatch] = []
    n_cells = 0
    for batch in _batches(path, dialect, schema):
        if most_cells and n_cells >= most_cells and not dialect.footer:
            yield as_frame(held)
            held, n_cells = [], 0
        held.append(batch)
        n_cells += batch.num_rows * batch.num_columns
    yield as_frame(held)


def _find_dialect(path: Path, options: ReadOptions) -> Dialect:
    encoding = survey(path, options.encoding)
    with open_text(path, encoding) as file:
        lines = file.readlines(HEAD_BYTES)
        if len(lines) < 20:  # a wide table
            lines += file.readlines(BLOCK_BYTES)
    lines = lines[:HEAD_ROWS]
    head = "".join(lines)
    if "\0" * 4 in head or head.lstrip().startswith(("<?xml", "<!", "<html", "%PDF")):
        raise MissfitError("It is not a CSV file, nor a table in another format that is known.")
    if "\0" in head[:2]:
        raise MissfitError(
            "It seems to be UTF-16 without a byte order mark. Give --encoding utf-16-le."
        )
    if is_stated := head[:4].lower() == "sep=" and len(lines[0].rstrip("\r\n")) == 5:  # Excel's
        lines[0] = "\n"
    separator = head[4] if is_stated and head[4] in SEPARATORS else _find_separator(lines)
    try:
        rows, ends = _records(lines, separator)
    except csv.Error:
        raise _long_cell("near its start") from None
    names, header_rows, end = read_header(rows, options.header)
    below: list[Row] = [row for row in rows[end:] if len(row) > 1]
    return Dialect(
        encoding,
        separator,
        spaced=separator == " " or f'{separator} "' in head,
        header=_fit_header(names, below, '"' in head),
        header_lines=ends[end - 1] if end else 0,
        line_bytes=max(map(len, lines)),
        first_rows=below,
        header_rows=header_rows,
        line_end="\r\n" if lines[0].endswith("\r\n") else "\n",
    )


def _reader(lines: Iterable[str], separator: str, **settings: Any) -> Any:
    if separator == " ":
        lines = (line.replace("\t", " ").strip() + "\n" for line in lines)
    return csv.reader(lines, delimiter=separator, **settings)


def _records(lines: list[str], separator: str) -> tuple[list[list[str]], list[int]]:
    """The records in `lines`, and the line on which each ends."""
    reader = _reader(lines, separator, skipinitialspace=True)
    numbered = [(row, reader.line_num) for row in reader]
    return [row for row, _ in numbered], [end for _, end in numbered]


def _find_separator(lines: list[str]) -> str:
    """The one that splits most rows into the same number of cells, and the header too."""
    best, best_share = NO_SEPARATOR, 0.0
    for separator in SEPARATORS:
        if not any(separator in line for line in lines):
            continue
        try:
            rows = [row for row in _records(lines, separator)[0] if "".join(row).strip()]
        except csv.Error:
            continue
        widths = Counter(len(row) for row in rows if len(row) > 1)
        if not widths:
            continue
        share = max(widths.values()) / len(rows)
        if len(rows[0]) == 1:  # a title, or the name of a lone column whose cells hold this mark
            first = next(at for at, row in enumerate(rows) if len(row) > 1)
            below = [len(row) > 1 for row in rows[first:]]
            top = rows[find_header(rows)]
            if sum(below) < 0.8 * len(below) or 2 * sum(map(is_value, top)) > len(top):
                continue
        if share > best_share:
            best, best_share = separator, share
    return " " if best_share < 0.5 and _is_spaced_out(lines) else best


def _is_spaced_out(lines: list[str]) -> bool:
    """Whether spaces part columns, rather than the words of one column's cells."""
    try:
        rows = [row for row in _records(lines, " ")[0] if row and not row[0].startswith("#")]
    except csv.Error:
        return False
    width, n = Counter(map(len, rows[1:] or [[]])).most_common(1)[0]
    if width < 2 or n < 0.8 * (len(rows) - 1):
        return False
    top, *below = (row for at, row in enumerate(rows) if len(row) == width or not at)
    has_row_names = len(top) == width - 1 > 1  # as R writes them
    if len(top) != width and not has_row_names and (len(top) < 2 or any(map(is_value, below[0]))):
        return False
    # 70 kg and John Smith are one cell each.
    columns = [set(cells) - GAPS_AMONG_NUMBERS for cells in zip(*below[-20:], strict=True)]
    n_numbers = sum(all(map(is_value, cells)) for cells in columns)
    if width == 2:
        return n_numbers == 2 or (n_numbers == 1 and min(map(len, columns)) > 1)
    return n_numbers > 0 or (len(top) == width and n == len(rows) - 1 > 4)


def _fit_header(header: list[str], rows: list[Row], quoted: bool) -> list[str]:
    """Allow for a separator that ends only the header or only the rows, and for R's row names."""
    widths = {len(row) for row in rows}
    if len(widths) != 1 or (width := widths.pop()) == len(header):
        return header
    if width < len(header):
        return header if "".join(header[width:]).strip() else header[:width]
    if not any("".join(row[len(header) :]).strip() for row in rows):
        return header + [""] * (width - len(header))
    names = {row[0] for row in rows if "." not in row[0]}
    if width == len(header) + 1 and len(names) == len(rows) and (quoted or len(rows) > 2):
        return ["", *header]
    return header


def _batches(path: Path, dialect: Dialect, schema: pa.Schema) -> Iterator[pa.RecordBatch]:
    done = 0
    if len(schema) > 1 and not dialect.spaced:
        with suppress(pa.ArrowInvalid):
            for batch in _arrow_batches(path, dialect, schema):
                done += batch.num_rows
                yield batch
            return
    rows = islice(_checked_rows(path, dialect), done, None)
    while block := list(islice(rows, BLOCK_CELLS // len(schema))):
        yield pa.record_batch(list(zip(*block, strict=True)), schema=schema)


def _typed_batches(path: Path, dialect: Dialect, schema: pa.Schema) -> list[pa.RecordBatch]:
    """All rows, with floats for the columns that start with fractions; none if that fails."""
    columns = list(zip(*dialect.first_rows[:20], strict=False))[: len(schema)]
    for decimal in ".,":
        measured = [at for at, cells in enumerate(columns) if _are_measurements(cells, decimal)]
        if len(measured) > 1 and not dialect.spaced:
            # One stays text, to show the decimal mark to the columns that don't show it themselves.
            kinds = dict(zip(schema.names, schema.types, strict=True))
            kinds.update((str(at), pa.float64()) for at in measured[1:])
            with suppress(pa.ArrowInvalid):
                return list(_arrow_batches(path, dialect, pa.schema(kinds), decimal))
    return []


def _are_measurements(cells: Row, decimal: str) -> bool:
    """Whether one is a fraction that cannot be thousands, and none is a word."""
    fraction = re.compile(rf"-?(0[{decimal}]\d*|\d+[{decimal}](\d?|\d{{3,}}))[1-9]")
    return any(map(fraction.fullmatch, cells)) and all(
        cell in GAPS_AMONG_NUMBERS or is_value(cell) for cell in cells
    )


def _arrow_batches(
    path: Path, dialect: Dialect, schema: pa.Schema, decimal: str = "."
) -> Iterator[pa.RecordBatch]:
    size = min(max(BLOCK_BYTES, 2000 * dialect.line_bytes), 16 * BLOCK_BYTES)
    options = arrow_csv.ReadOptions(use_threads=False, column_names=schema.names)
    options.skip_rows = dialect.header_lines
    parse = arrow_csv.ParseOptions(delimiter=dialect.separator)
    convert = arrow_csv.ConvertOptions(
        column_types=schema, decimal_point=decimal, null_values=list(GAPS_AMONG_NUMBERS)
    )
    # Arrow's streaming reader runs far ahead on a thread of its own, so we cut the blocks.
    for block in utf8_blocks(path, dialect.encoding, size):
        options.block_size = len(block) + 1
        convert.check_utf8 = not block.isascii()
        table = arrow_csv.read_csv(pa.BufferReader(block), options, parse, convert)
        # A cell holds a line break only between quotes, and is long only in a long line.
        step = MOST_CELL_CHARACTERS // 2
        starts = range(0, len(block) - step, step)
        is_doubtful = b'"' in block or any(block.find(b"\n", at, at + step) < 0 for at in starts)
        for batch in table.to_batches():
            if is_doubtful and any(map(_needs_a_closer_look, batch.columns)):
                raise pa.ArrowInvalid("A cell is too long, or has several lines.")
            yield batch
        options.skip_rows = 0


def _needs_a_closer_look(cells: pa.Array) -> bool:
    if cells.type == pa.float64():
        return False
    if may_hold(cells, b"\n\r"):
        return True
    may_be_long = cells.buffers()[2].size > MOST_CELL_CHARACTERS
    return may_be_long and pc.max(pc.binary_length(cells)).as_py() > MOST_CELL_CHARACTERS


def _checked_rows(path: Path, dialect: Dialect) -> Iterator[list[str]]:
    """The rows, each as wide as the header. A note at the end is a row of one cell."""
    width = len(dialect.header)
    named = max(at + 1 for at, name in enumerate(dialect.header) if name.strip())
    raw: list[str] = []  # the lines since the last record
    notes: list[str] = []
    fault = None  # that of the first note, should a record follow it

    def lines() -> Generator[str]:
        with open_text(path, dialect.encoding) as file:
            for text in islice(file, dialect.header_lines, None):
                raw.append(text)
                yield text

    with closing(lines()) as texts:
        reader = _reader(texts, dialect.separator, skipinitialspace=dialect.spaced, strict=True)
        line = dialect.header_lines + 1
        try:
            for row in reader:
                if row and max(map(len, row)) > MOST_CELL_CHARACTERS:
                    raise _long_cell(f"on line {line:,}")
                fits = len(row) == width or (len(row) >= named and not "".join(row[width:]).strip())
                # With one column, a blank line is a row whose cell is a gap.
                if (fits or (width == 1 and not row)) and not fault:
                    yield row if len(row) == width else (row + [""] * width)[:width]
                    raw.clear()
                elif "".join(row).strip():
                    fault = fault or MissfitError(
                        f"Line {line:,} has {len(row)} cell(s), but the header has {width}. Mend "
                        f"that line; a cell that holds {dialect.separator!r} needs quotes."
                    )
                    is_apart = not raw[0].strip() or bool(notes)
                    if len(notes) > FOOTER_LINES or not _is_note(row, dialect, fits, is_apart):
                        raise fault
                    notes.append("".join(raw))
                    raw.clear()
                line = dialect.header_lines + reader.line_num + 1
        except csv.Error as error:
            if "field limit" in str(error):
                raise _long_cell(f"on line {line:,}") from None
            raise MissfitError(
                f"A quote on line {line:,} is not closed at the end of its cell. Inside a quoted "
                'cell, write a quote as "".'
            ) from None
    dialect.footer.extend(notes)
    yield from ([note.strip()] + [""] * (width - 1) for note in notes)


def _is_note(row: Row, dialect: Dialect, fits: bool, is_apart: bool) -> bool:
    """Whether a line is text, rather than a record that has lost or gained a cell."""
    first, *rest = (cell.strip() for cell in row)
    if dialect.separator == " ":
        return 2 * sum(map(is_value, row)) < len(row) and (is_apart or not first[-1:].isalnum())
    if is_value(first) or len(dialect.header) == 1 or (fits and any(map(is_value, rest))):
        return False
    # In prose a space follows each comma, and in a record none does.
    is_prose = all(cell.startswith(" ") for cell in row[1:] if cell)
    if is_prose and (is_apart or " " in first or not first[:1].isalnum()):
        return True
    return first.endswith(":") or (is_apart and not fits and not any(map(is_value, rest)))


def _long_cell(where: str) -> MissfitError:
    return MissfitError(
        f"A cell {where} is past the limit of {MOST_CELL_CHARACTERS:,} characters, or its quote "
        "is never closed."
    )
