"""Finds columns that identify rows or subjects instead of measuring anything."""

import re

import numpy as np

from missfit.arrays import Integers, Vector
from missfit.tables import Column

ID_NAME = re.compile(
    r"(.* )?(id|uid|uuid|guid|mrn|identifier|key)( no| nr| num| number| \d+)?|id .*"
    r"|((row|record|case|serial|sample|patient|subject|participant|customer|account) ?)"
    r"(id|no|nr|num|number|code|index)?|(user|person|passenger|order) ?(id|no|number)"
    r"|index|idx|no|nr|unnamed 0"
)
# Whole numbers that can run without a repeat or a hole and still mean something.
MEASURE_NAME = re.compile(r"\b(year|month|week|day|hour|time|age|rank|dose|price)s?\b")
YEARS = (1500, 2200)
LEAST_ROWS = 10
MOSTLY = 0.95
# So many draws from one narrow range would have collided, were they measurements.
LEAST_COLLISIONS_MISSED = 12
LEAST_DENSITY = 0.25
LEAST_SUBJECTS = 10
MOST_COMPARED = 100


def identifies_rows(column: Column, values: Vector, distinct: int) -> bool:
    """Whether a column only numbers or names the records, given its value in each of them."""
    seen = values[~np.isnan(values)]
    # Where many cells are empty, the gaps may say something even if the values don't.
    if len(seen) < LEAST_ROWS or distinct < MOSTLY * len(values):
        return False
    if column.kind == "category":
        return True
    if not _could_be_codes(column, seen):
        return False
    name = _words(column.name)
    if ID_NAME.fullmatch(name):
        return True
    low, high = seen.min(), seen.max()
    if distinct < len(seen) or MEASURE_NAME.search(name) or YEARS[0] <= low <= high <= YEARS[1]:
        return False
    density = distinct / (high - low + 1)
    collisions = density * (distinct - 1) / 2
    return density == 1 or (density >= LEAST_DENSITY and collisions >= LEAST_COLLISIONS_MISSED)


def identifies_subjects(column: Column, values: Vector, distinct: int, others: Integers) -> bool:
    """Whether a column looks like an id that several rows share.

    `others` holds the codes of the target and then of the columns, one row a record.
    """
    rows = np.flatnonzero(~np.isnan(values))
    if not (LEAST_SUBJECTS / 2 <= distinct < len(rows) and _could_be_codes(column, values[rows])):
        return False
    name = _words(column.name)
    if ID_NAME.fullmatch(name):
        return True
    if distinct < LEAST_SUBJECTS or len(rows) < 1.5 * distinct or MEASURE_NAME.search(name):
        return False
    # A subject's sex, birth year or outcome is the same in all its rows, yet jumps about from one
    # id to the next; what is merely computed from a measurement moves in step with it.
    rows = rows[np.argsort(values[rows], kind="stable")]
    same = np.diff(values[rows]) == 0
    within, between = (
        others[rows[pairs + 1], :MOST_COMPARED] - others[rows[pairs], :MOST_COMPARED]
        for pairs in (_spread(np.flatnonzero(same)), _spread(np.flatnonzero(~same)))
    )
    jumps = np.minimum((between > 0).mean(axis=0), (between < 0).mean(axis=0))
    fixed = (within == 0).all(axis=0) & (jumps >= 0.1)
    return len(within) >= 2 * LEAST_SUBJECTS and bool(fixed[0] or fixed.sum() >= 2)


def _could_be_codes(column: Column, seen: Vector) -> bool:
    return column.kind == "category" or (column.kind == "number" and (seen == seen.round()).all())


def _spread(positions: Integers) -> Integers:
    return positions[:: 1 + len(positions) // MOST_COMPARED]


def _words(name: str) -> str:
    """`PatientID`, `patient_id` and `Patient id.` all become `patient id`."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)
    return " ".join(re.findall(r"[^\W_]+", spaced.lower()))
