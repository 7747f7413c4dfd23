"""Dates as people write them, as days since 1970 in UTC."""

import re
from datetime import datetime, timedelta
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from missfit.arrays import Vector
from missfit.errors import MissfitError
from missfit.tables.texts import Clues, Parsed, Texts, any_match, cast_all, matches, spread

EPOCH = datetime(1970, 1, 1)
MICROSECONDS_A_DAY = 86_400_000_000
FIRST_DAY, LAST_DAY = (datetime.min - EPOCH).days, (datetime.max - EPOCH).days
CENTURY_PIVOT = 69  # as in POSIX: 68 is 2068 and 69 is 1969

_MONTHS = "january february march april may june july august september october november december"
_MONTH_OF = {
    name[:length]: number
    for number, name in enumerate(_MONTHS.split(), 1)
    for length in (3, 4, None)
}
_TIME = (
    r"(?:(?:T|,? +)(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d(?:[.,]\d+)?))?"
    r" ?(?P<half>[AP]M)? ?(?:Z|UTC|GMT)?(?:(?P<zone>[+-]\d\d):?(?P<zone_minute>\d\d)?)?)?"
)
_YEAR = r"(?P<year>\d{4}|\d\d)"
_FORMS = [
    re.compile(form + _TIME, re.IGNORECASE | re.ASCII)
    for form in (
        r"(?P<year>\d{4})[-/.](?P<month>\d\d?)[-/.](?P<day>\d\d?)",
        rf"(?P<first>\d\d?)[-/.] ?(?P<then>\d\d?)[-/.] ?{_YEAR}",
        rf"(?P<day>\d\d?)(?:st|nd|rd|th|\.)?[- /]?(?P<month>[a-z]{{3,9}})[.,]?[- /]?{_YEAR}",
        r"(?P<month>[a-z]{3,9})\.? (?P<day>\d\d?)(?:st|nd|rd|th)?,? (?P<year>\d{4})",
    )
]
_LIKE_A_DATE = (
    r"^(\d+[-/.] ?\d+[-/.] ?\d\d|\d+.{0,3}[A-Za-z]{3,9}.{0,2}\d\d|[A-Za-z.]{3,9} \d.*\d{4})"
)
_PAST_12 = r"(1[3-9]|2\d|3[01])"
_SHOWS = {
    "dmy": rf"^{_PAST_12}[-/.] ?(0?[1-9]|1[012])[-/.] ?(\d\d){{1,2}}\b",
    "mdy": rf"^(0?[1-9]|1[012])[-/.] ?{_PAST_12}[-/.] ?(\d\d){{1,2}}\b",
}


def look_like_dates(distinct: Texts) -> bool:
    return bool(matches(distinct, _LIKE_A_DATE).mean() >= 0.5)


def days_of(stamps: Any) -> Vector:
    """Typed dates, with or without a time zone, as days."""
    utc = pd.DatetimeIndex(pd.to_datetime(stamps, utc=True)).tz_localize(None)
    return (utc.as_unit("us").to_numpy() - np.datetime64(0, "us")) / np.timedelta64(1, "D")


def day_of(stamp: pd.Timestamp) -> float:
    return int(stamp.as_unit("us").asm8.view(np.int64)) / MICROSECONDS_A_DAY


def stamps_of(days: Vector) -> np.ndarray:
    """Days as datetimes, to the millisecond, which a float's days still hold exactly."""
    milliseconds = np.round(
        np.clip(days, FIRST_DAY, LAST_DAY + 0.99999) * (MICROSECONDS_A_DAY // 1000)
    )
    return milliseconds.astype("datetime64[ms]").astype("datetime64[us]")


def calendar_part(days: Vector, part: str) -> Vector:
    if part == "weekday":
        return (np.floor(days) + 3) % 7  # Monday is 0
    if part == "hour":
        return days % 1 * 24
    months = stamps_of(days).astype("datetime64[M]").astype(np.int64)
    return np.where(np.isnan(days), np.nan, months % 12 + 1)


def parse_dates(texts: Texts, name: str, clues: Clues) -> Parsed:
    for kind in (pa.timestamp("us"), pa.timestamp("us", "UTC")):
        if (stamps := cast_all(texts, kind)) is not None:
            days = days_of(stamps.to_numpy(zero_copy_only=False))
            return Parsed(days, texts[:0])
    encoded = texts.dictionary_encode()
    distinct = encoded.dictionary.to_pylist()
    fields = [_fields(text) for text in distinct]
    doubtful = [
        text
        for text, found in zip(distinct, fields, strict=True)
        if "first" in found and found["first"].lstrip("0") != found["then"].lstrip("0")
    ]
    order = _settle(pa.array(doubtful), name, clues) if doubtful else ""
    days = spread(np.array([_days(found, order) for found in fields]), encoded)
    return Parsed(days, texts.filter(np.isnan(days)).drop_null(), order)


def format_date(days: float, order: str, example: str) -> str:
    """Write a date with the marks of `example`, another cell of its column."""
    stamp = stamps_of(np.array(days)).item()
    mark = next((mark for mark in "/.-" if mark in example[:6]), "-")
    fields = {"dmy": "%d %m %Y", "mdy": "%m %d %Y"}.get(order, "%Y %m %d").replace(" ", mark)
    return stamp.strftime(fields + (" %H:%M:%S" if days % 1 else ""))


def _fields(text: str) -> dict[str, str]:
    found = next(filter(None, (form.fullmatch(text) for form in _FORMS)), None)
    return found.groupdict("") if found else {}


def _days(found: dict[str, str], order: str) -> float:
    if not found:
        return np.nan
    if "first" in found:
        day, month = found["first"], found["then"]
        day, month = (month, day) if order == "mdy" else (day, month)
    else:
        day, month = found["day"], found["month"]
    year, hour = int(found["year"]), int(found["hour"] or 0)
    if len(found["year"]) == 2:
        year += 1900 if year >= CENTURY_PIVOT else 2000
    if found["half"]:
        hour = hour % 12 + 12 * (found["half"].upper() == "PM")
    offset = 60 * int(found["zone"] or 0) + int(found["zone"][:1] + (found["zone_minute"] or "0"))
    try:
        number = _MONTH_OF.get(month.lower()) or int(month)
        stamp = datetime(year, number, int(day), hour, int(found["minute"] or 0))
    except ValueError:
        return np.nan
    seconds = float(found["second"].replace(",", ".") or 0)
    return (stamp - EPOCH + timedelta(minutes=-offset, seconds=seconds)) / timedelta(days=1)


def _orders_shown(texts: Texts) -> set[str]:
    return {order for order, pattern in _SHOWS.items() if any_match(texts, pattern)}


def _settle(doubtful: Texts, name: str, clues: Clues) -> str:
    """Decide whether the day or the month comes first."""
    own, told = _orders_shown(doubtful), clues.options.date_order
    if told and own and told not in own:
        example = doubtful.filter(matches(doubtful, _SHOWS[min(own)]))[0].as_py()
        raise MissfitError(f"Column {name!r} has {example!r}, against --date-order {told}.")
    if not (own or told or clues.at_fit) and matches(doubtful, r"^\d+\.").all():
        return "dmy"  # those who write dots put the day first
    if order := clues.choose(own, told, clues.at_fit, _orders_shown):
        return order
    raise MissfitError(
        f"Column {name!r} has dates such as {doubtful[0].as_py()!r} and does not show one order "
        "of day and month. Give it: --date-order dmy or --date-order mdy (date_order= in Python)."
    )
