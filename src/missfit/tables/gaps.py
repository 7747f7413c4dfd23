"""Gaps as people spell them, and the numbers and dates that they write in place of one."""

import re
from collections.abc import Collection

import numpy as np

from missfit.arrays import Integers, Vector

_EXCEL_ERRORS = (
    "#N/A #DIV/0! #VALUE! #REF! #NAME? #NUM! #NULL! #SPILL! #CALC! #GETTING_DATA #NV #WERT! #ZAHL!"
)
# Case counts here: Na is sodium, and Nan a name.
GAPS = frozenset(
    ["", *rf"NA N/A n/a #NA <NA> NaN nan NaT NULL null \N ? . {_EXCEL_ERRORS}".split()]
)

_WORDS = "na n/a n.a. nan null none nil missing unknown - -- --- – — .. ... … : * ** *** _ / ?? ???"
# Any of these may be a level of a category, but none is a number or a date.
GAPS_AMONG_NUMBERS = GAPS | {
    spell(word) for word in _WORDS.split() for spell in (str.lower, str.upper, str.title)
}

# ISO 3166 countries, by first letter, then the usual codes of continents and sales regions.
_COUNTRIES = (
    "ADEFGILMOQRSTUWXZ BABDEFGHIJLMNOQRSTVWYZ CACDFGHIKLMNORUVWXYZ DEJKMOZ ECEGHRST FIJKMOR "
    "GABDEFGHILMNPQRSTUWY HKMNRTU IDELMNOQRST JEMOP KEGHIMNPRWYZ LABCIKRSTUVY "
    "MACDEFGHKLMNOPQRSTUVWXYZ NACEFGILOPRUZ OM PAEFGHKLMNRSTWY QA REOSUW SABCDEGHIJKLMNORSTVXYZ "
    "TCDFGHJKLMNORTVWZ UAGMSYZ VACEGINU WFS XK YET ZAMW"
)
_PLACES = {group[0] + second for group in _COUNTRIES.split() for second in group[1:]} | {
    *("UK", "EU", "OC", "AN", "AP", "EMEA", "APAC", "LATAM", "ROW", "AMER", "ASIA", "ANZ")
}

# 99, 998, 999.9, 777 and 8888, with either sign; and -1 to -9 and round numbers such as -200.
_LIKE_A_CODE = re.compile(r"-?(9+[6-9]|9{2,}0*\.?9*|9\.99+|7{2,}|8{2,})|-[1-9]0*")
# The ends of years and the spreadsheet's day zero, such as 9999-12-31 and 1900-01-01.
_CODE_DAYS = ("-01-01", "-12-31", "1899-12-30", "9999-09-09")
MOST_CODES = 6  # surveys tell apart a refusal, "don't know", "not asked" and a few more
FAR = 0.75  # of the other values' range. A long tail's last two values are seldom so far apart.
LEAST_RATIO = 1.25  # to the next value, since a narrow range makes any step look far
ABSURD = 10  # ranges away: so far that a code needs no repeat
FAR_STEPS = 4  # times the spacing of the lowest values, for the only values below zero


def gaps_among_levels(levels: Collection[object]) -> frozenset[str]:
    """The spellings that are gaps in a category: NA is Namibia or North America among places."""
    if "NA" not in levels:
        return GAPS
    others = set(levels) - GAPS
    among_places = len(others) > 1 and len(others & _PLACES) >= 0.9 * len(others)
    return GAPS - {"NA"} if among_places else GAPS


def gap_codes(values: Vector, *, are_days: bool = False) -> tuple[float, ...]:
    """The repeated values at a column's ends that look like codes and lie far from all others."""
    seen = values[~np.isnan(values)]
    like_a_code = _is_code_day if are_days else _is_code_number
    if len(seen) == 0 or not (like_a_code(seen.min()) or like_a_code(seen.max())):
        return ()
    distinct, counts = np.unique(seen, return_counts=True)
    # How many values at each end could be codes, leaving two to compare them with.
    low, high = (
        next((n for n, value in enumerate(ends) if not like_a_code(value)), len(ends))
        for ends in (distinct[:-2][:MOST_CODES], distinct[2:][::-1][:MOST_CODES])
    )
    found: list[float] = []
    for n_codes, other_end, order in ((low, high, 1), (high, low, -1)):
        for n in range(n_codes, 0, -1):
            codes, rest = np.split(distinct[::order], [n])
            rest = rest[: max(len(rest) - other_end, 2)]
            if _stand_apart(codes, counts[::order][:n], rest, are_days):
                found += codes.tolist()
                break
    return tuple(sorted(found))


def impossible_codes(codes: tuple[float, ...], others: Vector) -> tuple[float, ...]:
    """The codes that can't be a value: negative where nothing else is, or absurdly so."""
    low, high = np.fmin.reduce(others), np.fmax.reduce(others)
    return tuple(c for c in codes if c < 0 and (low >= 0 or low - c > ABSURD * (high - low)))


def zero_stands_apart(values: Vector) -> bool:
    """Whether zeros lie below a measurement that never comes near them, as in a BMI of 0."""
    if np.count_nonzero(values == 0) < 2 or (values < 0).any():
        return False
    rest = values[values > 0]
    return len(np.unique(rest)) > 12 and bool(rest.min() > 0.3 * np.median(rest))


def _stand_apart(codes: Vector, counts: Integers, rest: Vector, are_days: bool) -> bool:
    """Both `codes` and `rest` are distinct, and run from one end of the column inwards."""
    distance, spread = abs(rest[0] - codes[-1]), np.ptp(rest)
    if are_days:  # 1 January is a real day too, so it takes a decade to stand apart
        return counts.max() > 1 and distance > max(FAR * spread, 3650)
    if counts.max() == 1:
        return distance > ABSURD * spread and len(rest) > 12 and abs(codes[-1]) >= 99
    if codes[-1] < 0 <= rest.min():
        return bool(distance >= FAR_STEPS * np.diff(rest[:6]).mean())
    if 0 < codes[-1] < LEAST_RATIO * rest[0]:
        return False  # the year 99 after 92 and 95
    if codes[-1] > 0 and len(rest) > 4 and np.mean(rest % 10 >= 9) > 0.3:
        return False  # 999 among prices such as 199 and 349
    # -1 to -9 are common among other negative numbers.
    return distance > (FAR if abs(codes[-1]) > 9 else ABSURD) * spread


def _is_code_number(value: float) -> bool:
    return bool(_LIKE_A_CODE.fullmatch(f"{value:.15g}"))


def _is_code_day(days: float) -> bool:
    return str(np.datetime64(int(np.floor(days)), "D")).endswith(_CODE_DAYS)
