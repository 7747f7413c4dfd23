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
POSIX_FIRST_YEAR = 1969  # of the hundred years that two digits stand for
LATEST_MIDDLE_YEAR = 2040  # expiry dates reach past it, but most of a column lies before it
# A column is read year first only on request, but doubted where that is this much more compact.
SUSPECT_SPAN_RATIO = 4

_MONTHS = (
    "january february march april may june july august september october november december",
    "januar februar märz april mai juni juli august september oktober november dezember",
    "janvier février mars avril mai juin juillet août septembre octobre novembre décembre",
    "enero febrero marzo abril mayo junio julio agosto septiembre octubre noviembre diciembre",
    "gennaio febbraio marzo aprile maggio giugno luglio agosto settembre ottobre novembre dicembre",
    "janeiro fevereiro março abril maio junho julho agosto setembro outubro novembro dezembro",
    "januari februari maart april mei juni juli augustus september oktober november december",
)
_MONTH_OF = {"mrz": 3, "mrt": 3} | {
    name[:length]: number
    for language in _MONTHS
    for number, name in enumerate(language.split(), 1)
    for length in (3, 4, 5, None)
    if name[:length] != "jui"  # French for June and for July
}
_TIME = (
    r"(?:(?:T|,? +)(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d(?:[.,]\d+)?))?"
    r" ?(?P<half>[AP]M)? ?(?:Z|UTC|GMT)?(?:(?P<zone>[+-]\d\d):?(?P<zone_minute>\d\d)?)?)?"
)
_YEAR = r"(?P<year>\d{4}|\d\d)"
_MONTH = r"(?P<month>[a-zà-ÿ]{3,10})"
_FORMS = [
    re.compile(form + _TIME, re.IGNORECASE | re.ASCII)
    for form in (
        r"(?P<year>\d{4})[-/.](?P<month>\d\d?)[-/.](?P<day>\d\d?)",
        rf"(?P<first>\d\d?)[-/.] ?(?P<then>\d\d?)[-/.] ?{_YEAR}",
        rf"(?P<day>\d\d?)(?:st|nd|rd|th|\.)?[- /]?{_MONTH}[.,]?[- /]?{_YEAR}",
        rf"{_MONTH}\.? (?P<day>\d\d?)(?:st|nd|rd|th)?,? (?P<year>\d{{4}})",
        r"(?P<year>\d{4})(?P<month>\d\d)(?P<day>\d\d)(?:\.0)?",
        # A month, a quarter or a week stands for its first day.
        r"(?P<year>(?:1[5-9]|2[01])\d\d)(?:[-/]| ?M)(?P<month>\d\d)",
        r"(?P<month>\d\d?)/(?P<year>(?:1[5-9]|2[01])\d\d)",
        rf"(?P<year>\d{{4}})[- ]{_MONTH}",
        rf"{_MONTH}\.?[- ](?P<year>\d{{4}})",
        r"(?P<year>\d{4})[- ]?(?:Q(?P<quarter>[1-4])|W(?P<week>[0-5]\d))",
    )
]
_LIKE_A_DATE = r"^(\d+[-/.] ?\d+[-/.] ?\d\d|\d+.{0,3}\pL{3,10}.{0,2}\d\d|[\pL.]{3,9} \d.*\d{4})"
_LIKE_A_DATE += r"|^(\d{4}([-/]\d\d|[- ]?[MQW]\d+|[- ]\pL{3,10})|(\d\d?/|[\pL.]{3,10}[- ])\d{4})$"
# Which field each group of the all-numeric form holds.
_ORDERS = {
    "dmy": {"first": "day", "then": "month"},
    "mdy": {"first": "month", "then": "day"},
    "ymd": {"first": "year", "then": "month", "year": "day"},
}
_PAST_12 = r"(1[3-9]|2\d|3[01])"
_SHOWS = {
    "dmy": rf"^{_PAST_12}[-/.] ?(0?[1-9]|1[012])[-/.] ?(\d\d){{1,2}}\b",
    "mdy": rf"^(0?[1-9]|1[012])[-/.] ?{_PAST_12}[-/.] ?(\d\d){{1,2}}\b",
    "ymd": r"^(3[2-9]|[4-9]\d|00)[-/.](0?[1-9]|1[012])[-/.]([012]\d|3[01])\b",
}


def look_like_dates(distinct: Texts) -> bool:
    return bool(matches(distinct, _LIKE_A_DATE).mean() >= 0.5)


def are_compact_dates(numbers: Vector) -> bool:
    """Whether nearly all of a column's numbers are dates written as 20210314."""
    if not 19e6 < np.fmax.reduce(numbers, initial=0) < 1e8:
        return False
    distinct = np.unique(numbers[~np.isnan(numbers)])
    year, month, day = distinct // 10_000, distinct // 100 % 100, distinct % 100
    valid = (abs(year - 2000) <= 100) | (year == 9999)
    valid &= np.isin(month, range(1, 13)) & np.isin(day, range(1, 32))
    return valid.sum() > 2 and bool(valid.mean() >= 0.9)


def first_year_around(days: Vector) -> int:
    """The first of the hundred years that a column's dates lie in the middle of."""
    years = 1970 + days[~np.isnan(days)] / 365.25
    if not len(years):
        return POSIX_FIRST_YEAR
    middle = (years.min() + years.max()) / 2 if np.ptp(years) < 99 else np.median(years)
    return int(np.clip(middle - 49.5, 1, 9900))


def days_of(stamps: Any) -> Vector:
    """Typed dates, with or without a time zone, as days."""
    if isinstance(stamps.dtype, pd.DatetimeTZDtype):
        stamps = stamps.dt.tz_convert(None)
    elif isinstance(stamps.dtype, pd.ArrowDtype):
        stamps = pa.array(stamps).cast(pa.timestamp("us"), safe=False).to_numpy(False)
    # Left to choose, pandas 2 would count in nanoseconds, which end in the year 2262.
    utc = pd.DatetimeIndex(stamps, dtype="datetime64[us, UTC]").tz_localize(None)
    return (utc.to_numpy() - np.datetime64(0, "us")) / np.timedelta64(1, "D")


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


def parse_dates(texts: Texts, name: str, clues: Clues, first_year: int | None = None) -> Parsed:
    """Read a column. Two-digit years count from `first_year`; None lets the cells decide."""
    for kind in (pa.timestamp("us"), pa.timestamp("us", "UTC")):
        if (stamps := cast_all(texts, kind)) is not None:
            days = days_of(stamps.to_numpy(zero_copy_only=False))
            return Parsed(days, texts[:0])
    encoded = texts.dictionary_encode()
    distinct = encoded.dictionary.to_pylist()
    fields = [found.groupdict("") if (found := _match(text)) else {} for text in distinct]
    doubtful = [
        text
        for text, found in zip(distinct, fields, strict=True)
        if "first" in found and found["first"].lstrip("0") != found["then"].lstrip("0")
    ]
    order = "ymd" if "ymd" in (clues.options.date_order, clues.at_fit) else ""
    if doubtful and not (order and _may_be_year_first(fields)):
        order = _settle(pa.array(doubtful), name, clues)
    days = _all_days(fields, order, first_year)
    if order in ("dmy", "mdy") and not (clues.options.date_order or clues.at_fit):
        _refuse_if_likelier_year_first(fields, days, name, doubtful[0])
    days = spread(days, encoded)
    return Parsed(days, texts.filter(np.isnan(days)).drop_null(), order)


def format_dates(days: Vector, order: str, examples: list[str]) -> list[str]:
    """Write dates in the form, language and time zone of `examples`, their column's other cells."""
    matched = [found for text in examples if (found := _match(text))]
    if not matched:
        return [str(stamp).removesuffix(" 00:00:00") for stamp in stamps_of(days).tolist()]
    # The longest shows whether the column has times, and the shortest whether it pads with zeros.
    example = max(matched, key=lambda found: (found["hour"] is not None, -len(found[0])))
    fields, roles = example.groupdict(""), _roles(example.groupdict(""), order)
    names = [found["month"] for found in matched if found.re is example.re and "month" in fields]
    month_names = {_MONTH_OF.get(name.lower()): name for name in names}
    texts = []
    for stamp in stamps_of(days + _offset_minutes(fields) / 1440).tolist():
        text = example[0]
        for group in sorted(filter(fields.get, fields), key=example.start, reverse=True):
            new, role = fields[group], roles.get(group, group)
            if role == "half":
                new = "AM" if stamp.hour < 12 else "PM"
            elif role == "month" and not new.isdigit():
                english = _MONTHS[0].split()[stamp.month - 1].title()
                new = month_names.get(stamp.month, english[: 3 if len(new) < 5 else None])
            elif not role.startswith("zone"):
                value = getattr(pd.Timestamp(stamp), role)
                value = (value - 1) % 12 + 1 if role == "hour" and fields["half"] else value
                width = 2 if role == "second" else len(new)
                new = f"{value % 10**width if role == 'year' else value:0{width}}"
            text = text[: example.start(group)] + new + text[example.end(group) :]
        texts.append(text)
    return texts


def _match(text: str) -> re.Match[str] | None:
    return next(filter(None, (form.fullmatch(text) for form in _FORMS)), None)


def _roles(found: dict[str, str], order: str) -> dict[str, str]:
    return _ORDERS[order or "dmy"] if "first" in found else {}


def _offset_minutes(found: dict[str, str]) -> int:
    return 60 * int(found["zone"] or 0) + int(found["zone"][:1] + (found["zone_minute"] or "0"))


def _all_days(fields: list[dict[str, str]], order: str, first_year: int | None) -> Vector:
    fields = [{_roles(f, order).get(key, key): text for key, text in f.items()} for f in fields]
    short = [int(found["year"]) for found in fields if 0 < len(found.get("year", "")) <= 2]
    first_year = first_year or _first_year(np.unique(short))
    return np.array([_days(found, first_year) for found in fields])


def _first_year(short: np.ndarray) -> int:
    """Two-digit years span as little as they can: 45 to 93 are in one century, 98 to 03 in two."""
    if not len(short):
        return POSIX_FIRST_YEAR
    first = short[np.argmax(np.diff(short, prepend=short[-1] - 100))]
    middle = first + np.median((short - first) % 100)
    return int(first + (LATEST_MIDDLE_YEAR - middle) // 100 * 100)


def _days(found: dict[str, str], first_year: int) -> float:
    if not found:
        return np.nan
    year, hour = int(found["year"]), int(found["hour"] or 0)
    if len(found["year"]) <= 2:
        year = first_year + (year - first_year) % 100
    if found["half"]:
        hour = hour % 12 + 12 * (found["half"].upper() == "PM")
    try:
        if found.get("week"):
            return (datetime.fromisocalendar(year, int(found["week"]), 1) - EPOCH).days
        month = found.get("month") or str(3 * int(found["quarter"]) - 2)
        number = _MONTH_OF.get(month.lower()) or int(month)
        stamp = datetime(year, number, int(found.get("day", 1)), hour, int(found["minute"] or 0))
    except ValueError:
        return np.nan
    seconds = float(found["second"].replace(",", ".") or 0)
    shift = timedelta(minutes=-_offset_minutes(found), seconds=seconds)
    return (stamp - EPOCH + shift) / timedelta(days=1)


def _may_be_year_first(fields: list[dict[str, str]]) -> bool:
    numeric = (found for found in fields if "first" in found)
    return all(len(f["first"]) == len(f["year"]) == 2 and int(f["then"]) <= 12 for f in numeric)


def _refuse_if_likelier_year_first(
    fields: list[dict[str, str]], days: Vector, name: str, example: str
) -> None:
    """21/01/03 to 22/01/15 are one year, or with the day first thirty years of two days a month."""
    read = ~np.isnan(days)
    if read.sum() > 5 and _may_be_year_first(fields):
        other = _all_days(fields, "ymd", None)[read]
        if SUSPECT_SPAN_RATIO * np.ptp(other) < np.ptp(days[read]):  # never so with a NaN
            raise MissfitError(
                f"Column {name!r} has dates such as {example!r}, which may start with the year. "
                "Give the order: --date-order ymd, dmy or mdy (date_order= in Python)."
            )


def _orders_shown(texts: Texts) -> set[str]:
    return {order for order, pattern in _SHOWS.items() if any_match(texts, pattern)}


def _settle(doubtful: Texts, name: str, clues: Clues) -> str:
    """Decide whether the day or the month comes first."""
    own, told = _orders_shown(doubtful), clues.options.date_order
    told = None if told == "ymd" else told  # it says nothing of dates that end in their year
    if told and own and told not in own:
        example = doubtful.filter(matches(doubtful, _SHOWS[min(own)]))[0].as_py()
        raise MissfitError(f"Column {name!r} has {example!r}, against --date-order {told}.")
    if len(own) > 1 and not told:
        own.discard("ymd")  # one mistyped day is likelier
    if not (own or told or clues.at_fit) and matches(doubtful, r"^\d+\.").all():
        return "dmy"  # those who write dots put the day first
    if order := clues.choose(own, told, clues.at_fit, _orders_shown):
        return order
    raise MissfitError(
        f"Column {name!r} has dates such as {doubtful[0].as_py()!r} and does not show one order "
        "of day and month. Give it: --date-order dmy or --date-order mdy (date_order= in Python)."
    )
