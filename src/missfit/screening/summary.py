"""What the checks on a table found, kept with the model for its summary and report."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from missfit.arrays import Mask, Vector
from missfit.screening.copies import distinct_rows
from missfit.screening.roles import Roles
from missfit.tables import Column
from missfit.tables.column import spelled
from missfit.tables.frames import listing
from missfit.tables.gaps import zero_stands_apart

MOST_PATTERNS = 10
MOST_NAMED = 5
WILD = 3  # times the span of the middle 98 %, beyond it: a slip, which must not widen the range

FOLLOW_UP_WARNING = (
    " This is not survival analysis, and censoring is not handled: a follow-up duration gives the "
    "outcome away, so --drop it instead."
)
NAMES_ROWS = "only numbers or names the rows"
NAMES_SUBJECTS = "names the subjects"
IS_TEXT = "is free text"
NEVER_VARIES = "never varies"
WAS_DROPPED = "was dropped on request"


@dataclass(frozen=True)
class ColumnSummary:
    name: str
    kind: str
    distinct: int
    gap_share: float
    unseen_share: float  # of levels to expect in new rows: the share seen only once in training
    notes: tuple[str, ...]
    left_out: str  # the reason, or empty for a feature
    role: str = ""
    span: tuple[float, ...] = ()  # a measurement's lowest and highest value, rounded outwards
    gap_codes: tuple[str, ...] = ()
    odd_zeros: bool = False
    read_as_text: bool = False

    @classmethod
    def of(cls, table: Roles, place: int, left_out: str) -> Self:
        column, role, values = table.schema.columns[place], table.roles[place], table.X[:, place]
        counts = np.bincount(table.cells.codes[:, place])
        seen_once = int((counts[1:] == 1).sum()) if column.kind == "category" else 0
        measured = role == "measurement" and not left_out and len(counts) > 3
        return cls(
            name=column.name,
            kind=column.kind,
            distinct=len(counts) - 1,
            gap_share=float(counts[0] / len(values)),
            unseen_share=seen_once / len(values),
            # Notes quote cells, and those of an id or a text are private.
            notes=() if role in ("row id", "subject id", "free text") else column.notes,
            left_out=left_out,
            role=role,
            span=_span(values) if measured else (),
            gap_codes=() if left_out else spelled_codes(column),
            odd_zeros=measured and zero_stands_apart(values),
        )


@dataclass(frozen=True)
class Leak:
    column: str
    through: str  # values or gaps
    explained: float  # share of the target's variance


@dataclass(frozen=True)
class GapPattern:
    columns: tuple[int, ...]  # positions in `Screening.columns` that are empty together
    n_rows: int


@dataclass(frozen=True)
class Screening:
    n_rows: int = 0
    rows_without_target: int = 0
    copied_rows: int = 0  # beyond each record's first
    columns: tuple[ColumnSummary, ...] = ()
    subject_ids: tuple[str, ...] = ()  # features that may be a subject's id
    leaks: tuple[Leak, ...] = ()
    patterns: tuple[GapPattern, ...] = ()  # the commonest, first
    n_patterns: int = 0
    complete_rows: int = 0
    grouped_by: str = ""  # a subject's id that was found, not given, and groups the folds
    ordered_by: str = ""  # the time column
    target_codes: tuple[str, ...] = ()  # for gaps
    weighted: bool = False
    rows_without_weight: int = 0

    def warnings(self) -> list[str]:
        """Sentences that change what the estimate means."""
        sentences = []
        for through in ("values", "gaps"):
            if names := [leak.column for leak in self.leaks if leak.through == through]:
                sentences.append(
                    f"The target can be predicted almost alone from the {through} of "
                    f"{listing(names)}. Use --drop for what won't be known at the time of "
                    "prediction."
                )
        if names := list(self.subject_ids):
            sentences.append(
                f"Subjects may repeat in {listing(names)}, and the estimate is for new rows of "
                f"known ones. If you will predict for new subjects, use --group {names[0]!r}."
            )
        if self.ordered_by:
            is_date = any(c.name == self.ordered_by and c.kind == "date" for c in self.columns)
            sentences.append(
                f"--time made each fold train on rows with a lower {self.ordered_by!r} and "
                "validate on higher ones." + ("" if is_date else FOLLOW_UP_WARNING)
            )
        return sentences

    def decisions(self) -> list[str]:
        """Sentences on what was decided about values and subjects, with the flags that undo it."""
        sentences = []
        if self.grouped_by:
            sentences.append(
                f"{self.grouped_by!r} is taken for a subject's id: each subject's rows stay in one "
                "fold, and the estimate is for new subjects; --feature keeps it as a feature."
            )
        coded = {column.name: column.gap_codes for column in self.columns if column.gap_codes}
        places = [f"{' and '.join(codes)} in {name!r}" for name, codes in coded.items()]
        if self.target_codes:
            places.insert(0, f"{' and '.join(self.target_codes)} in the target")
        if places:
            more = len(places) - MOST_NAMED
            sentences.append(
                f"Read as codes for gaps: {'; '.join(places[:MOST_NAMED])}"
                f"{f', and more in {more} other columns' if more > 0 else ''}. "
                f"--not-gap={(self.target_codes or next(iter(coded.values())))[0]} undoes that."
            )
        if names := [column.name for column in self.columns if column.odd_zeros]:
            sentences.append(odd_zeros_sentence(names))
        return sentences

    def remarks(self) -> list[str]:
        """Sentences on the rows and columns that were left out or kept together."""
        sentences = []
        if self.rows_without_target:
            sentences.append(f"Rows set aside for having no target: {self.rows_without_target:,}.")
        if self.weighted:
            aside = f"; {self.rows_without_weight:,} of weight 0 were set aside"
            sentences.append(f"Rows are weighted{aside * bool(self.rows_without_weight)}.")
        if self.copied_rows:
            sentences.append(
                f"Copied rows, each kept in one fold with its original: {self.copied_rows:,}."
            )
        for reason in (NAMES_ROWS, NAMES_SUBJECTS, IS_TEXT, NEVER_VARIES):
            if names := [column.name for column in self.columns if column.left_out == reason]:
                sentences.append(f"Left out because it {reason}: {listing(names)}.")
        if names := [column.name for column in self.columns if column.read_as_text]:
            sentences.append(f"Read as text: {listing(names)}; --category or --drop undoes that.")
        unread = (c for c in self.columns if c.role in ("free text", "row id") and not c.left_out)
        if names := [c.name for c in unread if not c.unseen_share and not c.read_as_text]:
            sentences.append(f"Free text or ids, read only as filled or empty: {listing(names)}.")
        return sentences


def gap_patterns(gaps: Mask) -> dict[str, Any]:
    """The fields of a `Screening` that say which columns are empty together."""
    first, _, counts = distinct_rows(np.packbits(gaps, axis=1))
    patterns = tuple(
        GapPattern(tuple(np.flatnonzero(gaps[first[i]]).tolist()), int(counts[i]))
        for i in np.argsort(-counts, kind="stable")[:MOST_PATTERNS]
    )
    complete_rows = int((~gaps.any(axis=1)).sum())
    return {"patterns": patterns, "n_patterns": len(counts), "complete_rows": complete_rows}


def spelled_codes(column: Column) -> tuple[str, ...]:
    return tuple(spelled(column, code) for code in column.gap_codes)


def odd_zeros_sentence(names: list[str]) -> str:
    return (
        f"Zeros lie far below the other values of {listing(names, MOST_NAMED)}. They were read as "
        f"numbers; if they mean 'not measured', use --gap {names[0]}=0."
    )


def _span(values: Vector) -> tuple[float, float]:
    seen = values[~np.isnan(values)]
    low, high = np.quantile(seen, [0.01, 0.99], method="nearest")
    if low < high:
        seen = seen[abs(seen - np.clip(seen, low, high)) <= WILD * (high - low)]
    digits = 1 - int(np.floor(np.log10(np.ptp(seen))))
    ends = np.floor(seen.min() * 10.0**digits), np.ceil(seen.max() * 10.0**digits)
    return float(ends[0] / 10.0**digits), float(ends[1] / 10.0**digits)
