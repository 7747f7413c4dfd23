"""Gaps as people spell them."""

from collections.abc import Collection

import numpy as np

from missfit.arrays import Vector

_EXCEL_ERRORS = (
    "#N/A #DIV/0! #VALUE! #REF! #NAME? #NUM! #NULL! #SPILL! #CALC! #GETTING_DATA #NV #WERT! #ZAHL!"
)
# Case counts here: Na is sodium, and Nan a name.
GAPS = frozenset(
    ["", *rf"NA N/A n/a #NA <NA> NaN nan NaT NULL null \N ? . {_EXCEL_ERRORS}".split()]
)

_WORDS = "na n/a n.a. nan null none nil missing unknown - -- --- – — .. ..."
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
    *("UK", "EU", "OC", "AN", "AP", "EMEA", "APAC", "LATAM")
}

_SENTINELS = {sign * (10**digits - 1) for sign in (1, -1) for digits in range(2, 9)} | {-9, -1}


def gaps_among_levels(levels: Collection[object]) -> frozenset[str]:
    """The spellings that are gaps in a category: NA is Namibia or North America among places."""
    if "NA" not in levels:
        return GAPS
    others = set(levels) - GAPS
    among_places = len(others) > 1 and len(others & _PLACES) >= 0.9 * len(others)
    return GAPS - {"NA"} if among_places else GAPS


def likely_sentinels(values: Vector) -> list[int]:
    """Codes such as -999 that lie at an end of `values`, which has no gaps, far from the rest."""
    found = []
    for end in {values.min(), values.max()} & _SENTINELS if len(values) else ():
        rest = values[values != end]
        if len(rest) and (spread := np.ptp(rest)):
            lone_negative = end < 0 <= rest.min() and (end < -1 or spread > 10)
            if lone_negative or np.abs(rest - end).min() > 2 * spread:
                found.append(int(end))
    return sorted(found)
