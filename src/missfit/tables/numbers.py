"""Numbers as people write them: 1,234.5 and 1.234,5, (12), $5 and 70 kg."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from missfit.arrays import Vector
from missfit.errors import MissfitError
from missfit.tables.texts import (
    FIRST_LOOK,
    Clues,
    Parsed,
    Texts,
    any_match,
    cast_all,
    matches,
    only,
    spread,
)

_EXPONENT = r"([eE][+-]?\d+)?"
_PLAIN = rf"^[+-]?((\d+[.,]?\d*|[.,]\d+){_EXPONENT}|(?i:inf|infinity))$"
_TWO_WAYS = r"^[+-]?[1-9]\d{0,2}[.,]\d{3}$"
_UNIT = r"^[+-]?[\d.,' ]*\d ?(?P<unit>%|[\pL°][\pL°/]{0,9}[23]?)$"
_CURRENCY = "[$€£¥₹]"
_SIGNS = [
    ("[−–]", "-"),
    ("’", "'"),
    (rf"^([(+-]?) ?{_CURRENCY} ?| ?{_CURRENCY}$", r"\1"),
    (r"^\((.*)\)$|^(.*\d)-$", r"-\1\2"),
]


def _grouped(decimal: str) -> str:
    """A number with thousands marks, in threes or as in India, and `decimal` as its point."""
    mark = "[, ']" if decimal == "." else "[. ']"
    return rf"^[+-]?[1-9]\d{{0,2}}({mark}\d{{3}}|(,\d\d)+{mark}\d{{3}})({mark}\d{{3}})*"


def _shows(decimal: str) -> str:
    """The numbers that can only be read with `decimal` as their point."""
    point, other = f"[{decimal}]", "," if decimal == "." else "[.]"
    return (
        rf"^[+-]?((0\d*|\d{{4,}})?{point}\d+|\d+{point}(\d\d?|\d{{4,}})){_EXPONENT}$"
        rf"|{_grouped(decimal)}{point}\d+$|^[+-]?[1-9]\d{{0,2}}({other}\d{{3}}){{2,}}$"
    )


_SHOWS = {decimal: _shows(decimal) for decimal in ".,"}


def parse_numbers(
    texts: Texts, name: str, clues: Clues, decimal: str = "", unit: str | None = None
) -> Parsed:
    """Read a column. `decimal` and `unit` are what was found at fit; None looks for a unit."""
    no_words = pa.array([], texts.type)
    if (plain := cast_all(texts, pa.float64())) is not None:
        values = plain.to_numpy(zero_copy_only=False)
        if clues.separator == "," and clues.options.decimal != ",":
            return Parsed(values, no_words, "." if _has_fractions(values) else "")
        values, decimal = _settle(values, texts, ".", name, clues, decimal)
        return Parsed(values, no_words, decimal)
    if cast_all(_with_points(texts[:FIRST_LOOK]), pa.float64()) is not None and (
        plain := cast_all(_with_points(texts), pa.float64())
    ):
        values = plain.to_numpy(zero_copy_only=False)
        marks = ".," if pc.match_substring(texts, ".").true_count else ","
        values, decimal = _settle(values, texts, marks, name, clues, decimal)
        return Parsed(values, no_words, decimal)

    encoded = texts.dictionary_encode()
    bare, unit = _strip(encoded.dictionary, unit)
    ungrouped = bare
    for point, marks in ((".", "[, ']"), (",", "[. ']")):
        grouped = matches(bare, rf"{_grouped(point)}([{point}]\d*)?$") & ~matches(bare, _TWO_WAYS)
        if grouped.any():
            ungrouped = pc.if_else(grouped, pc.replace_substring_regex(bare, marks, ""), ungrouped)
    readable = matches(ungrouped, _PLAIN)
    values = _with_points(only(ungrouped, readable)).cast(pa.float64())
    values = values.to_numpy(zero_copy_only=False)
    if readable.mean() >= 0.5 or decimal:  # among words, a cell such as 1,234 is only a level
        values, decimal = _settle(values, bare, ".,", name, clues, decimal)
    elif matches(bare, _TWO_WAYS).any():
        values = np.where(matches(bare, _TWO_WAYS), np.nan, values)
    values = spread(values, encoded)
    return Parsed(values, texts.filter(np.isnan(values)).drop_null(), decimal, unit)


def format_number(value: float, decimal: str, unit: str) -> str:
    text = f"{value + 0.0:.15g}".replace(".", decimal or ".")
    return text + (unit if unit in ("", "%") else f" {unit}")


def _has_fractions(values: Vector) -> bool:
    return bool((values > np.floor(values)).any())


def _with_points(texts: Texts) -> Texts:
    return pc.replace_substring(texts, ",", ".")


def _strip(texts: Texts, unit: str | None) -> tuple[Texts, str]:
    """Plain signs and digits, without a currency or the unit that the whole column is in."""
    texts = pc.utf8_normalize(texts, "NFKC")
    for pattern, replacement in _SIGNS:
        texts = pc.replace_substring_regex(texts, pattern, replacement)
    if unit is None:
        found = pc.extract_regex(texts, _UNIT).drop_null().field("unit")
        # 1, 1a, 2, 2a are levels, so nearly every cell must have the one unit.
        shared = len(found.unique()) == 1 and len(found) >= 0.8 * len(texts)
        unit = found[0].as_py() if shared else ""
    if unit:
        has_unit = pc.ends_with(texts, unit)
        cut = pc.utf8_rtrim_whitespace(pc.utf8_slice_codeunits(texts, 0, -len(unit)))
        texts = pc.if_else(has_unit, cut, texts)
    return texts, unit


def _decimals_shown(texts: Texts, marks: str = ".,") -> set[str]:
    return {decimal for decimal in marks if any_match(texts, _SHOWS[decimal])}


def _settle(
    values: Vector, texts: Texts, marks: str, name: str, clues: Clues, at_fit: str
) -> tuple[Vector, str]:
    """Correct `values`, which took the mark in cells such as 1,234 for a decimal point.

    `marks` are those that may occur. Returns the column's decimal mark too, if it has one.
    """
    told = clues.options.decimal
    shown = {told} if told else _decimals_shown(texts, marks)
    if shown == set(marks) and len(shown) == 1:
        return values, marks
    two_ways = matches(texts, _TWO_WAYS)
    if not two_ways.any():
        return values, min(shown, default=at_fit)
    doubtful = texts.filter(two_ways)
    has_comma = matches(doubtful, ",")
    shown = shown or clues.styles(_decimals_shown)
    if len(shown) == 1:
        (decimal,) = shown
    elif not has_comma.any() and clues.separator == ",":
        decimal = "."
    elif at_fit and (has_comma == (at_fit == ",")).all():
        decimal = at_fit
    elif not has_comma.any() and clues.separator != ";" and at_fit != ",":
        decimal = "."
    elif at_fit and not shown and (clues.separator == ";") == (at_fit == ","):
        decimal = at_fit  # thousands, in a file that is laid out as that style's files are
    else:
        example = doubtful[int(has_comma.argmax())].as_py()
        raise MissfitError(
            f"Column {name!r} has {example!r}, whose mark may be a decimal point or a thousands "
            "mark. Give the decimal mark: --decimal . or --decimal , (decimal= in Python)."
        )
    thousands = np.flatnonzero(two_ways)[has_comma != (decimal == ",")]
    values = values.copy()
    values[thousands] = np.round(values[thousands] * 1000)
    return values, decimal
