"""Deciding, once, what a column holds."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from missfit.arrays import Vector
from missfit.tables.column import (
    FEW_WORDS,
    Column,
    held_kind,
    typed_numbers,
    unreadable,
    without_days,
    without_gaps_by_value,
    words_note,
)
from missfit.tables.dates import (
    are_compact_dates,
    days_of,
    first_year_around,
    look_like_dates,
    parse_dates,
)
from missfit.tables.frames import listing
from missfit.tables.gaps import GAPS, GAPS_AMONG_NUMBERS
from missfit.tables.levels import Distinct, key, observed_levels
from missfit.tables.limits import LARGEST_NUMBER
from missfit.tables.numbers import BOUND, FEW_LEVELS, has_unit, parse_numbers
from missfit.tables.options import spellings_for
from missfit.tables.texts import (
    FIRST_LOOK,
    Clues,
    Parsed,
    Texts,
    as_texts,
    cleaned,
    matches,
    may_hold,
)

_LIKE_A_NUMBER = r"^[^\pL]*\pN|^[+-]?(?i:inf)|^\pL{1,3}[$. ]{1,2}\pN"
_LIKE_A_CODE = r"^[A-Z]{1,2}\d[\d.]*$"  # V12 and E700, beside the diagnoses 250.1 and 507
_VERSION = re.compile(r"\d+\.(0|[1-9]\d*)")


def infer_column(column: Column, cells: pd.Series, clues: Clues) -> tuple[Column, Vector]:
    """Complete `column`, which has its label, name and position, and read `cells` by it."""
    options = clues.options
    gaps = spellings_for(column.label, options.gaps)
    blank = replace(column, gaps=gaps, separator=clues.separator, reads_bounds=True)
    column, values = _by_kind(blank, cells, clues)
    if column.kind == "number" and not column.lenient and are_compact_dates(values):
        parsed = parse_dates(cleaned(as_texts(cells), gaps), column.name, clues)
        column, values = _date(_noting(blank, parsed, "date"), parsed.values)
    decimal = {".": ".,", ",": ",."}.get(options.decimal or "")
    told = {"number": decimal, "date": options.date_order}.get(column.kind)
    if told and told.startswith(column.style):
        column = replace(column, style=told, told=True)
    return column, values


def _by_kind(column: Column, cells: pd.Series, clues: Clues) -> tuple[Column, Vector]:
    options = clues.options
    held = held_kind(cells, column.name)
    if str(column.label) in options.numbers:
        column = replace(column, lenient=True)
        held = "text" if held == "category" and cells.dtype.kind != "b" else held
    if str(column.label) in options.categories or (held == "category" and not column.lenient):
        return _category(column, cells, clues)
    if held == "date":
        return _date(column, days_of(cells))
    if held != "text":
        return _number(column, typed_numbers(cells))

    written = as_texts(cells)
    if not column.lenient and not may_hold(written, b"0123456789"):
        return _category(column, cells, clues)
    texts = cleaned(written, column.gaps)
    if texts.null_count == len(texts):
        return _category(column, cells, clues)
    if not column.lenient and not _starts_with_numbers(texts):
        distinct = texts.unique().drop_null()
        if look_like_dates(distinct):
            parsed = parse_dates(texts, column.name, clues)
            if len(parsed.words) <= 0.2 * (len(texts) - texts.null_count):
                return _date(_noting(column, parsed, "date"), parsed.values)
        if matches(distinct, _LIKE_A_NUMBER).mean() < 0.5:
            return _category(column, cells, clues)

    parsed = parse_numbers(texts, column.name, clues)
    reason = "" if column.lenient else _reason_for_levels(texts, parsed)
    if not reason:
        # Only now, since the bounds of a few ranges, such as <20 and >60, are levels.
        n_bounds = matches(parsed.words, BOUND).sum() if len(parsed.words) else 0
        if n_bounds:
            parsed = parse_numbers(texts, column.name, clues, bounds=True)
        column = _noting(column, parsed, "number")
        if n_bounds:
            note = f"Read at their bounds: {n_bounds:,} cell(s) that start with < or >."
            column = replace(column, notes=(*column.notes, note))
        if may_hold(written, b"oO"):  # None and Unknown are gaps here, and levels elsewhere
            spelled = set(written.filter(texts.is_null()).unique().drop_null().to_pylist()) - GAPS
            notes = (
                f"Among numbers, {word!r} is a gap." for word in sorted(spelled) if word.strip()
            )
            column = replace(column, notes=(*column.notes, *notes))
        return _number(column, parsed.values)
    if not np.isnan(parsed.values).all():
        column = replace(column, notes=(f"A category, since {reason}; --number overrides that.",))
    return _category(column, cells, clues)


def _starts_with_numbers(texts: Texts) -> bool:
    """A short cut for the usual column, which spares it the search for its distinct cells."""
    first = texts[:FIRST_LOOK].drop_null().to_pylist()
    return len(first) > 5 and all(
        text.lstrip("-").replace(",", ".").replace(".", "", 1).isdigit() for text in first
    )


def _reason_for_levels(texts: Texts, parsed: Parsed) -> str:
    """Why cells that look like numbers are a category after all, if they are."""
    if len(parsed.words) and not _words_are_strays(parsed):
        return (
            f"some cells are not numbers ({listing(sorted(parsed.words.unique().to_pylist()), 3)})"
        )
    if _are_codes(texts, parsed.values):
        return "leading zeros or more than 15 digits mark its cells as codes"
    if _are_versions(texts):
        return "closing zeros tell its cells apart, as in the versions 1.1 and 1.10"
    return ""


def _are_codes(texts: Texts, values: Vector) -> bool:
    """Whether whole numbers would lose something as floats: 007, or an id's last digits."""
    whole = values == np.floor(values)
    if 2 * whole.sum() < np.count_nonzero(~np.isnan(values)):
        return False
    lengths = pc.binary_length(texts).fill_null(0).to_numpy()
    zero_first = pc.starts_with(texts, "0").fill_null(False).to_numpy(zero_copy_only=False)
    suspect = whole & ((zero_first & (lengths > 1)) | (values >= 1e15))
    if not suspect.any():
        return False
    suspect[suspect] = matches(texts.filter(suspect), r"^\d+$")
    # Where most short numbers go without, a leading zero is a slip.
    unpadded = whole & (values > 0) & (lengths < lengths[suspect].max(initial=0))
    return suspect.any() and bool(
        suspect.sum() >= unpadded.sum() or (values[suspect] >= 1e15).any()
    )


def _are_versions(texts: Texts) -> bool:
    if len(texts[: 8 * FEW_LEVELS].unique()) > 3 * FEW_LEVELS or not may_hold(texts, b"."):
        return False
    counted = texts.drop_null().value_counts()
    cells, counts = counted.field("values").to_pylist(), counted.field("counts").to_pylist()
    if len(cells) > 3 * FEW_LEVELS or not all(map(_VERSION.fullmatch, cells)):
        return False
    repeated = {cell for cell, count in zip(cells, counts, strict=True) if count > 1}
    return any(f"{cell}0" in repeated for cell in repeated)


def _words_are_strays(parsed: Parsed) -> bool:
    """Tell a measurement with a few remarks from levels such as 1, 2, 3, more."""
    numbers = parsed.values[~np.isnan(parsed.values)]
    distinct = np.unique(numbers)
    words: pa.Array = parsed.words.unique()
    n_words = np.count_nonzero(~matches(words, BOUND))
    if 4 * has_unit(parsed.words).sum() <= len(numbers):  # a few cells in another unit
        n_words -= np.count_nonzero(has_unit(words))
    if unreadable(parsed) or n_words > max(FEW_WORDS, 0.05 * len(distinct)):
        return False
    if 20 * matches(parsed.words, _LIKE_A_CODE).sum() > max(len(numbers), 20):
        return False
    measured = (distinct > np.floor(distinct)).any() or 2 * len(distinct) > len(numbers)
    return len(distinct) > FEW_LEVELS or (measured and 3 * len(parsed.words) <= len(numbers))


def _noting(column: Column, parsed: Parsed, kind: str) -> Column:
    styles = {
        ",": "The comma is its decimal mark.",
        ",.": "The comma is its decimal mark, and points mark thousands.",
        ".,": "Commas mark thousands.",
        "dmy": "The day comes before the month.",
        "mdy": "The month comes before the day.",
        "ymd": "The year comes first.",
    }
    notes = [
        styles.get(parsed.style),
        parsed.unit and f"In units of {parsed.unit!r}.",
        len(parsed.words) and words_note(parsed, kind),
    ]
    kept = tuple(note for note in notes if isinstance(note, str) and note)
    return replace(column, style=parsed.style, unit=parsed.unit, notes=kept)


def _number(column: Column, raw: Vector) -> tuple[Column, Vector]:
    values = without_gaps_by_value(raw, column.gaps)
    observed = values[~np.isnan(values)]
    notes = []
    if huge := np.count_nonzero(np.abs(raw) > LARGEST_NUMBER):
        notes.append(f"Read as gaps: {huge:,} infinite or beyond ±{LARGEST_NUMBER:g}.")
    if not len(observed):
        notes.append("It is empty.")
    lenient = column.lenient or not len(observed)
    return replace(column, notes=(*column.notes, *notes), lenient=lenient), values


def _date(column: Column, days: Vector) -> tuple[Column, Vector]:
    days = without_days(days, column.gaps)
    has_time = bool((days > np.floor(days)).any())
    return replace(column, kind="date", has_time=has_time, first_year=first_year_around(days)), days


def _category(column: Column, cells: pd.Series, clues: Clues) -> tuple[Column, Vector]:
    not_gaps = spellings_for(column.label, clues.options.not_gaps)
    distinct = Distinct.of(cells)
    levels = observed_levels(distinct, column.gaps, not_gaps)
    if not levels:
        return _number(column, np.full(len(cells), np.nan))
    notes = tuple(
        f"{level!r} is a level here; --gap={key(level)} makes it a gap, and "
        f"--not-gap={key(level)} keeps it."
        for level in levels
        if key(level) in GAPS_AMONG_NUMBERS
    )
    column = replace(column, kind="category", levels=levels, notes=column.notes + notes)
    return column, column.codes.of_all(distinct)
