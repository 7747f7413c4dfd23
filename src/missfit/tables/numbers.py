"""Numbers as people write them: 1,234.5 and 1.234,5, (12), $5 and 70 kg."""

import re
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from missfit.arrays import Mask, Vector
from missfit.errors import MissfitError
from missfit.tables.texts import (
    Clues,
    Parsed,
    Texts,
    any_match,
    cast_all,
    matches,
    may_hold,
    only,
    spread,
)

FEW_LEVELS = 12

_EXPONENT = r"([eE][+-]?\d+)?"
_PLAIN = rf"^[+-]?((\d+[.,]?\d*|[.,]\d+){_EXPONENT}|(?i:inf|infinity))$"
_TWO_WAYS = r"^[+-]?[1-9]\d{0,2}[.,]\d{3}$"
_UNIT = r"^[+-]?[\d.,' ]*\d ?(?P<unit>%|[\pL°][\pL°/]{0,9}[23]?)$"
_CURRENCY = "(?:[A-Z]{0,2}[$]|[€£¥₹₩₽₺])"
# Other words before a number, as in "Ward 12" or "ICD 250", make it a code.
_MONEY = (
    "AED AUD BRL CAD CHF CNY CZK DKK EUR GBP HKD HUF IDR ILS INR JPY KRW MXN MYR NGN NOK NZD PHP "
    "PLN RMB RON RUB SAR SEK SGD THB TRY TWD UAH USD ZAR Fr SFr kr Rs Rp zł"
)
_MONEY_FIRST = rf"^({_MONEY.replace(' ', '|')})[.]? ?([+-]?\d.*)$"
_THOUSANDS_OF_DOLLARS = r"^[(+-]?[$£¥₹] ?[1-9]\d{0,2},\d{3}"
CLOCK = "h:mm"  # the unit of times of day and durations, which count in their first field's
_CLOCK = r"^(?P<first>\d{1,3}):(?P<then>[0-5]\d)(?::(?P<last>[0-5]\d(?:\.\d+)?))?$"
BOUND = "^([<>]=?|[≤≥]) ?"
_SIGNS = [
    ("[−–]", "-"),
    ("’", "'"),
    (_MONEY_FIRST, r"\2 \1"),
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
    texts: Texts, name: str, clues: Clues, unit: str | None = None, bounds: bool = False
) -> Parsed:
    """Read a column. `unit` is the one that it had at fit; None looks for one.

    With `bounds`, a cell such as <5 is the number 5, and otherwise a word.
    """
    marks = "".join(mark for mark in ".," if may_hold(texts, mark.encode()))
    if (
        plain := cast_all(_with_points(texts) if "," in marks else texts, pa.float64())
    ) is not None:
        values, style = _settle(plain.to_numpy(zero_copy_only=False), texts, marks, name, clues)
        return Parsed(values, texts[:0], style)

    encoded = texts.dictionary_encode()
    distinct = encoded.dictionary
    # A few times of day, such as shifts' starts, are levels.
    is_clock = (
        unit is None and len(distinct) > FEW_LEVELS and matches(distinct, _CLOCK).mean() > 0.8
    )
    if is_clock or unit == CLOCK:
        values = spread(np.array([_clock_value(text) for text in distinct.to_pylist()]), encoded)
        return Parsed(values, texts.filter(np.isnan(values)).drop_null(), unit=CLOCK)
    if not clues.options.decimal and matches(distinct, _THOUSANDS_OF_DOLLARS).any():
        clues = replace(clues, at_fit=".,", told_at_fit=True)  # money has no third decimal
    bare, unit = _strip(
        pc.replace_substring_regex(distinct, BOUND, "") if bounds else distinct, unit
    )
    ungrouped = bare
    for point, marks in ((".", "[, ']"), (",", "[. ']")):
        grouped = matches(bare, rf"{_grouped(point)}([{point}]\d*)?$") & ~matches(bare, _TWO_WAYS)
        if grouped.any():
            ungrouped = pc.if_else(grouped, pc.replace_substring_regex(bare, marks, ""), ungrouped)
    readable = matches(ungrouped, _PLAIN)
    values = _with_points(only(ungrouped, readable)).cast(pa.float64())
    values = values.to_numpy(zero_copy_only=False)
    style = ""
    if readable.mean() >= 0.5 or clues.at_fit:
        values, style = _settle(values, bare, ".,", name, clues)
    else:  # among words, a cell such as 1,234 is no reason to stop and ask
        values = np.where(matches(bare, _TWO_WAYS), np.nan, values)
    values = spread(values, encoded)
    return Parsed(values, texts.filter(np.isnan(values)).drop_null(), style, unit)


def format_numbers(values: Vector, style: str, examples: list[str]) -> list[str]:
    """Write numbers with the currency or unit of most of `examples`, their column's cells."""
    if clocks := [found for text in examples if (found := re.match(_CLOCK, text))]:
        width, seconds = len(clocks[0]["first"]), (np.round(values * 3600)).astype(int)
        layout = "{:0{}}:{:02}:{:02}" if clocks[0]["last"] else "{:0{}}:{:02}"
        return [layout.format(s // 3600, width, s // 60 % 60, s % 60) for s in seconds]
    parts = (re.fullmatch(r"([^\d<>≤≥(+−–.,-]*)[\d.,' ]*\d(\D*)", text) for text in examples)
    affixes = [each.groups() for each in parts if each and not each[2].endswith(("-", ".", ","))]
    before, after = max(affixes, key=affixes.count, default=("", ""))
    texts = (f"{value + 0.0:.15g}".replace(".", style[:1] or ".") for value in values)
    return [before + text + after for text in texts]


def has_unit(texts: Texts) -> Mask:
    """Cells such as 160 lb and 81kg, but not the level 1a."""
    return matches(texts, _UNIT) & ~matches(texts, r"\d\pL$")


def _clock_value(text: str) -> float:
    if found := re.match(_CLOCK, text):
        return int(found["first"]) + int(found["then"]) / 60 + float(found["last"] or 0) / 3600
    return float(text) if re.fullmatch(r"\d+(\.\d+)?", text) else np.nan


def _with_points(texts: Texts) -> Texts:
    return pc.replace_substring(texts, ",", ".")


def _strip(texts: Texts, unit: str | None) -> tuple[Texts, str]:
    """Plain signs and digits, without a currency or the unit that the whole column is in."""
    texts = pc.utf8_normalize(texts, "NFKC")
    for pattern, replacement in _SIGNS:
        texts = pc.replace_substring_regex(texts, pattern, replacement)
    if unit is None:
        found = pc.extract_regex(texts, _UNIT).drop_null().field("unit").to_pylist()
        unit = max(sorted(set(found)), key=found.count, default="") if len(set(found)) < 9 else ""
        # 1, 1a, 2, 2a are levels, and so are a few cells such as 3G, 4G and 5G.
        shared = len(set(found)) == 1 and len(found) >= 0.8 * len(texts)
        measured = len(texts) > FEW_LEVELS or any_match(texts, "[ %]")
        typed_now_and_then = (
            len(texts) > FEW_LEVELS
            and 2 * found.count(unit) > len(found)
            and has_unit(texts).sum() == len(found)
        )
        unit = unit if (shared and measured) or typed_now_and_then else ""
    if unit:
        cut = pc.utf8_rtrim_whitespace(pc.utf8_slice_codeunits(texts, 0, -len(unit)))
        texts = pc.if_else(pc.ends_with(texts, unit), cut, texts)
    return texts, unit


def decimals_shown(texts: Texts, marks: str = ".,") -> set[str]:
    return {decimal for decimal in marks if any_match(texts, _SHOWS[decimal])}


def _run_on_as_thousands(values: Vector, two_ways: Mask, texts: Texts) -> bool:
    """Whether cells such as 1.137 lie far below the bare ones, such as 500, as fractions."""
    bare = np.unique(values[matches(texts, r"^\d{1,3}$")])
    return bool((bare > 10 * np.median(values[two_ways])).sum() > 1)  # one may be a code


def _settle(
    values: Vector, texts: Texts, marks: str, name: str, clues: Clues
) -> tuple[Vector, str]:
    """Correct `values`, which took the mark in cells such as 1,234 for a decimal point.

    `marks` are those that may occur in `texts`. Returns the column's style too.
    """
    own = decimals_shown(texts, marks)
    if own == set(marks) and len(own) < 2:
        return values, marks
    two_ways = matches(texts, _TWO_WAYS)
    if not two_ways.any():
        return values, min(own, default="")
    doubtful = texts.filter(two_ways)
    has_comma = matches(doubtful, ",")
    used = {"," if comma else "." for comma in np.unique(has_comma)}
    at_fit = clues.at_fit[:1] if used <= set(clues.at_fit) else ""
    decimal = clues.choose(own, clues.options.decimal, at_fit, decimals_shown)
    if used == {"."} and not (own or clues.options.decimal or clues.at_fit):
        others = clues.elsewhere(decimals_shown)
        if clues.separator == ",":  # where other columns' commas may well be lists, such as 1,2
            decimal = "" if others == {","} else "."
        elif clues.separator != ";" and not others:
            decimal = "."
        if decimal == "." and _run_on_as_thousands(values, two_ways, texts):
            decimal = ""
    if not decimal:
        raise MissfitError(
            f"Column {name!r} has {doubtful[int(has_comma.argmax())].as_py()!r}, whose mark may "
            "be a decimal point or a thousands mark. Give the decimal mark with --decimal . or "
            "--decimal , (decimal= in Python)."
        )
    thousands = np.flatnonzero(two_ways)[has_comma != (decimal == ",")]
    values = values.copy()
    values[thousands] = np.round(values[thousands] * 1000)
    return values, decimal + "".join(used - {decimal})
