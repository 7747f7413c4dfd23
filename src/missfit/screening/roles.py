"""Each column's role, decided in one way for `fit`, `impute` and the estimators."""

import re
from collections import Counter
from dataclasses import dataclass, replace
from typing import Any, Literal, Self

import numpy as np
import pandas as pd

from missfit.arrays import Integers, Matrix, Vector
from missfit.errors import MissfitError, unknown_choice
from missfit.screening.copies import Cells, record_units
from missfit.tables import Column, ReadOptions, Schema
from missfit.tables.column import with_gap_codes
from missfit.tables.texts import Clues

# A code is a whole number that names something, and a counter one that keeps rising, as years do.
Role = Literal[
    "measurement", "counter", "code", "category", "date", "row id", "subject id", "free text"
]


def _names(pattern: str) -> re.Pattern[str]:
    """A pattern for whole names as `_words` gives them, with commas between its alternatives."""
    return re.compile(pattern.replace(", ", "|"))


_NUMBERED = "(id, no, nr, num, number, code, key, index)"
_SUBJECT = (
    "(patient, pat, pt, subject, subj, usubj, participant, person, individual, respondent, user, "
    "customer, cust, client, member, employee, student, pupil, child, infant, donor, borrower, "
    "applicant, passenger, case, animal, mouse, rat, dog, cow, pig, bird, chick, tree, plant)"
)
SUBJECT_NAME = _names(f"{_SUBJECT}( ?{_NUMBERED}, ( name))?, id ?{_SUBJECT}, [pu]?id, nr, mrn")
ID_NAME = _names(
    f"{SUBJECT_NAME.pattern}, (.* )?(id, uid, uuid, guid, mrn, identifier, key)( no,  nr,  num,  "
    rf"number,  \d+)?, id .*, (row, record, serial, sample, account) ?{_NUMBERED}?, "
    "order ?(id, no, number), index, idx, no, unnamed 0"
)
CONTACT_NAME = _names("(.* )?(e ?mail, phone, telephone, mobile, ssn, iban, surname, name)( .*)?")
CODE_NAME = _names(r"(.* )?(zip, zipcode, postcode, postal, plz, fips, icd\d*, sku, code)( .*)?")
# Rows belong to these without being observations of them, and new rows will have the same ones.
PLACE_NAME = _names(
    "(.* )?(store, shop, branch, outlet, site, centre, center, clinic, hospital, ward, school, "
    "town, city, suburb, county, district, region, state, country, area, location, station, "
    "manager, mgr, dept, department, product, item, brand, model, type, category)(id)?( .*)?"
)
TIME_NAME = _names(
    "(.* )?(year, yr, quarter, month, week, day, date, hour, time, timestamp, period, wave, step, "
    "epoch, cycle, seq, sequence, counter, t)( .*)?"
)
# Whole numbers that can run without a repeat or a hole and still mean something.
MEASURE_NAME = _names(
    "(.* )?(year, month, week, day, hour, time, period, age, rank, dose, price, score, count, "
    "size, length, weight, height, depth)s?( .*)?, t, n .*"
)
YEARS = (1500, 2200)
LEAST_ROWS = 10  # fewer may all differ by chance
MOSTLY = 0.95  # allows for a few mistyped ids
# So many draws from one narrow range would have collided, were they measurements.
LEAST_COLLISIONS_MISSED = 12
LEAST_FIRST_ID = 100  # ids start at 1, or at 101 or 1001; a short run from 18 is a scale of ages
LEAST_DENSITY = 0.25  # what a random quarter of a numbered table has
MOST_COPIES = 3.5  # rows a record; beyond that, they repeat because they describe one thing
LEAST_WORDS = 3  # a cell, on average: more than names and titles have
LEAST_SUBJECTS = 10  # two for each of five folds
LEAST_UNNAMED_SUBJECTS = 20
LARGEST_SUBJECT = 0.2  # share of the rows. Counts, such as a column "child", heap up on one value.
LEAST_EVIDENCE = 20  # minus the log of the chance that a target is constant within all subjects
LEAST_UNTIDY_LEVELS = 40  # fewer have rows enough to be learned one by one
MOST_COMPARED = 200  # pairs of rows, and columns


@dataclass(frozen=True)
class Overrules:
    """The columns whose role the user has given, by their labels."""

    drop: tuple[Any, ...] = ()
    features: tuple[Any, ...] = ()
    group: Any = None
    time: Any = None
    always: tuple[Any, ...] = ()
    text: tuple[Any, ...] = ()

    def check(self, labels: list[Any]) -> None:
        named = {"column to drop": self.drop, "feature": self.features}
        named |= {"column to keep always": self.always, "text column": self.text}
        named |= {"group column": (self.group,), "time column": (self.time,)}
        for what, given in named.items():
            for label in given:
                if label is not None and label not in labels:
                    raise unknown_choice(what, label, labels)
        for label in set(self.drop) & {*self.features, *self.always, *self.text}:
            raise MissfitError(f"Column {label!r} can't be both dropped and kept as a feature.")


@dataclass(frozen=True)
class Roles:
    """A table as a matrix, a column for each of its own, with codes for gaps read as gaps."""

    schema: Schema
    raw: Matrix  # with the codes still in it
    X: Matrix
    cells: Cells
    roles: tuple[Role, ...]
    subject: int | None  # the column whose values keep rows together
    doubtful: int | None  # one that may be a subject's id, and stays a feature

    @classmethod
    def of(
        cls,
        table: pd.DataFrame,
        options: ReadOptions | None,
        y: Vector | None = None,
        overrules: Overrules | None = None,
    ) -> Self:
        overrules = overrules or Overrules()
        overrules.check(table.columns.tolist())
        unread = set(overrules.drop) - {overrules.group, overrules.time}
        options = Clues.of(table, options).options
        options = replace(options, categories=(*options.categories, *map(str, overrules.text)))
        schema, raw = Schema.read(table, options, unread)
        columns = [
            with_gap_codes(column, values, options.not_gaps)
            for column, values in zip(schema.columns, raw.T, strict=True)
        ]
        X = raw
        if any(column.gap_codes for column in columns):
            X = np.column_stack([c.derived(raw[:, j]) for j, c in enumerate(columns)])
        cells, y = Cells.of(X), np.zeros(len(X)) if y is None else y
        # A record that was copied along with its id must not make the id look like a subject's.
        records = np.unique(record_units(cells, y), return_index=True)[1]
        if MOST_COPIES * len(records) < len(X):
            records = np.arange(len(X))
        codes = cells.codes[records]
        told = {*options.numbers, *options.categories}
        roles = [
            _plain_role(column, values) if str(column.label) in told else _role(column, values, n)
            for column, values, n in zip(columns, X[records].T, cells.distinct, strict=True)
        ]
        target = np.unique(y[records], return_inverse=True)[1]
        evidence = {
            j: found
            for j, column in enumerate(columns)
            if overrules.group is None and str(column.label) not in options.numbers
            if (found := _as_subject(column, roles[j], X[records, j], codes, target))
        }
        # Of nested ids, such as a visit's and a patient's, the coarser keeps both together.
        ranked = sorted(evidence, key=lambda j: (-evidence[j], cells.distinct[j]))
        subject = doubtful = None
        if overrules.group is not None:
            subject = schema.place(overrules.group, "group column")
        elif ranked:
            best = columns[ranked[0]].label
            if (
                evidence[ranked[0]] >= _SURE
                and best not in overrules.features
                and str(best) not in told
            ):
                subject = ranked[0]
            else:
                doubtful = ranked[0]
        if subject is not None:
            for j, role in enumerate(roles):
                names_it = role in ("category", "code") and str(columns[j].label) not in told
                if j == subject or (names_it and _one_to_one(cells, j, subject)):
                    roles[j] = "subject id"
        for j, column in enumerate(columns):
            if column.label in overrules.text and roles[j] != "subject id":
                roles[j] = "free text"
            if column.label == overrules.time and column.kind == "number":
                roles[j] = "counter"
        if doubtful is not None and columns[doubtful].kind == "number":
            roles[doubtful] = "code"
        schema = replace(schema, columns=tuple(columns))
        return cls(schema, raw, X, cells, tuple(roles), subject, doubtful)


def is_identity(column: Column, codes: Integers) -> bool:
    """Whether a value says who or what a row is, so that no other row's value may stand in."""
    name = _words(column.name)
    if ID_NAME.fullmatch(name) and (codes.max() >= LEAST_SUBJECTS or name.endswith(" id")):
        return True
    if CONTACT_NAME.fullmatch(name) and not PLACE_NAME.fullmatch(name) and codes.max() > 3:
        return column.kind == "category" or "name" not in name
    if column.kind != "category":
        return False
    counts = np.bincount(codes)[1:]
    mostly_once = counts.sum() >= LEAST_ROWS and 2 * np.sum(counts == 1) > counts.sum()
    return mostly_once or _share_matching(column, r".+@.+\..+") > 0.5


def is_untidy(column: Column, codes: Integers) -> bool:
    """Whether a category has many levels that share words, as job titles do."""
    if column.kind != "category" or codes.max() < LEAST_UNTIDY_LEVELS:
        return False
    levels = column.levels[:: 1 + len(column.levels) // 2000]
    words = [set(re.findall(r"[^\W\d_]{3,}", str(level).lower())) for level in levels]
    counts = Counter(word for level in words for word in level)
    phrases = (level for level in words if len(level) > 1)
    return 2 * sum(any(counts[word] > 1 for word in level) for level in phrases) > len(words)


def _role(column: Column, values: Vector, distinct: int) -> Role:
    """The role of a column, given its value in each record."""
    seen = values[~np.isnan(values)]
    if column.kind == "category" and 2 * distinct > len(seen) > 2:
        n_words = np.mean([len(str(level).split()) for level in column.levels[:MOST_COMPARED]])
        if n_words >= LEAST_WORDS and (len(seen) >= LEAST_ROWS or distinct == len(seen)):
            return "free text"
    return "row id" if _identifies_rows(column, seen, distinct) else _plain_role(column, values)


def _plain_role(column: Column, values: Vector) -> Role:
    if column.kind != "number":
        return column.kind
    seen, name = values[~np.isnan(values)], _words(column.name)
    if not len(seen) or column.lenient:
        return "measurement"
    numbered = ID_NAME.fullmatch(name) and not _names(_SUBJECT).fullmatch(name)  # not a count
    if _are_whole(seen) and (numbered or CODE_NAME.fullmatch(name)):
        return "code"
    years = seen.min() >= 1800 and seen.max() <= 2100
    timed = TIME_NAME.fullmatch(name) and _are_whole(seen)
    rising = len(seen) >= LEAST_ROWS and (np.diff(seen) >= 0).all()
    return "counter" if years or timed or rising else "measurement"


def _identifies_rows(column: Column, seen: Vector, distinct: int) -> bool:
    if len(seen) < LEAST_ROWS or distinct < MOSTLY * len(seen):
        return False
    if column.kind != "number" or not _are_whole(seen):
        return column.kind == "category"
    name = _words(column.name)
    if ID_NAME.fullmatch(name):
        return True
    low, high = seen.min(), seen.max()
    if distinct < len(seen) or MEASURE_NAME.fullmatch(name) or YEARS[0] <= low <= high <= YEARS[1]:
        return False
    if 1 < low < LEAST_FIRST_ID and distinct == high - low + 1 < LEAST_FIRST_ID:
        return False
    density = distinct / (high - low + 1)
    collisions = density * (distinct - 1) / 2
    return density == 1 or (density >= LEAST_DENSITY and collisions >= LEAST_COLLISIONS_MISSED)


_MAY_BE, _NAMED_AS_AN_ID, _SURE, _NAMED_AS_A_SUBJECT = range(1, 5)


def _as_subject(
    column: Column, role: Role, values: Vector, codes: Integers, target: Integers
) -> int:
    """How strongly a column looks like the id of what several rows observe; 0 if not at all."""
    rows, name = np.flatnonzero(~np.isnan(values)), _words(column.name)
    if role in ("date", "free text") or not _are_whole(values[rows]):
        return 0
    distinct, sizes = np.unique(values[rows], return_counts=True)
    if not LEAST_SUBJECTS / 2 <= len(distinct) < len(rows) or sizes.max() > LARGEST_SUBJECT * len(
        rows
    ):
        return 0
    # Without digits, a "subject" may be history, and a "customer" a firm that will order again.
    numbered = column.kind == "number" or _share_matching(column, r".*\d.*") > 0.5
    if SUBJECT_NAME.fullmatch(name) and role == "row id":
        return _SURE * (len(rows) - len(distinct) >= LEAST_SUBJECTS)
    if SUBJECT_NAME.fullmatch(name) and (numbered or not _names(_SUBJECT).fullmatch(name)):
        return _NAMED_AS_A_SUBJECT if len(distinct) >= LEAST_SUBJECTS else _NAMED_AS_AN_ID
    if role == "row id" or len(distinct) < LEAST_UNNAMED_SUBJECTS:
        return 0
    if any(names.fullmatch(name) for names in (PLACE_NAME, CODE_NAME, TIME_NAME, MEASURE_NAME)):
        return 0
    named = bool(ID_NAME.fullmatch(name))
    if column.kind == "number" and not named and 2 * len(distinct) <= np.ptp(distinct):
        return 0  # a subject's income is the same in all its rows too, but ids lie close together
    # A subject's sex, birth year or outcome is the same in all its rows, yet jumps about from one
    # id to the next; what is merely computed from a measurement moves in step with it.
    rows = rows[np.argsort(values[rows], kind="stable")]
    same = np.diff(values[rows]) == 0
    steps = np.diff(target[rows])
    agreement = np.square(np.bincount(target) / len(target)).sum()
    if not steps[same].any() and -same.sum() * np.log(agreement) > LEAST_EVIDENCE:
        runs = np.count_nonzero(steps[~same])
        if column.kind == "category" or runs > 2 * len(np.unique(target)) or _jumps(steps[~same]):
            return _SURE if numbered else _NAMED_AS_AN_ID
    if named or not numbered or len(rows) < 1.5 * len(distinct):
        return _NAMED_AS_AN_ID * named
    within, between = (
        codes[rows[pairs + 1], :MOST_COMPARED] - codes[rows[pairs], :MOST_COMPARED]
        for pairs in (_some(np.flatnonzero(same)), _some(np.flatnonzero(~same)))
    )
    return _MAY_BE * bool(np.count_nonzero(~within.any(axis=0) & _jumps(between)) >= 2)


def _jumps(steps: Integers) -> Any:
    return np.minimum((steps > 0).mean(axis=0), (steps < 0).mean(axis=0)) >= 0.1


def _one_to_one(cells: Cells, first: int, second: int) -> bool:
    if cells.distinct[first] != cells.distinct[second] or cells.distinct[first] < LEAST_SUBJECTS:
        return False
    pairs = cells.codes[:, [first, second]].astype(np.int64)
    pairs = pairs[pairs.all(axis=1)]
    return len(np.unique(pairs @ [1, len(cells.codes) + 1])) == cells.distinct[first]


def _are_whole(seen: Vector) -> bool:
    return bool((seen == seen.round()).all())


def _share_matching(column: Column, pattern: str) -> float:
    levels = column.levels[:MOST_COMPARED]
    return sum(bool(re.fullmatch(pattern, str(level))) for level in levels) / max(len(levels), 1)


def _some(positions: Integers) -> Integers:
    return np.random.default_rng(0).permutation(positions)[:MOST_COMPARED]


def _words(name: str) -> str:
    """`PatientID`, `patient_id` and `Patient id.` all become `patient id`."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)
    return " ".join(re.findall(r"[^\W_]+", spaced.lower()))
