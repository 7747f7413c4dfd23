"""Runs every check on a table, and keeps what they found for the report."""

from dataclasses import dataclass

import numpy as np

from missfit.arrays import Integers, Mask, Sample
from missfit.auto.screening.cells import Cells, distinct_rows
from missfit.auto.screening.copies import record_units
from missfit.auto.screening.identifiers import identifies_rows, identifies_subjects
from missfit.auto.screening.leaks import find_leaks
from missfit.errors import MissfitError
from missfit.store import stored
from missfit.tables import Column, Schema
from missfit.tables.frames import listing

MOST_PATTERNS = 10
MOST_NAMED = 5
NAMES_ROWS = "only numbers or names the rows"
NEVER_VARIES = "never varies"


@stored("column_summary")
@dataclass(frozen=True)
class ColumnSummary:
    name: str
    kind: str
    distinct: int
    gap_share: float
    unseen_share: float  # of levels to expect in new rows: the share seen only once in training
    notes: tuple[str, ...]
    left_out: str  # the reason, or empty for a feature


@stored("leak")
@dataclass(frozen=True)
class Leak:
    column: str
    through: str  # values or gaps
    explained: float  # share of the target's variance


@stored("gap_pattern")
@dataclass(frozen=True)
class GapPattern:
    columns: tuple[int, ...]  # positions in `Screening.columns` that are empty together
    n_rows: int


@stored("screening")
@dataclass(frozen=True)
class Screening:
    n_rows: int
    rows_without_target: int
    copied_rows: int  # beyond each record's first
    columns: tuple[ColumnSummary, ...]
    subject_ids: tuple[str, ...]
    leaks: tuple[Leak, ...]
    patterns: tuple[GapPattern, ...]  # the commonest, first
    n_patterns: int
    complete_rows: int

    def warnings(self) -> list[str]:
        """Sentences that change what the estimate means."""
        sentences = []
        for through in ("values", "gaps"):
            if names := [leak.column for leak in self.leaks if leak.through == through]:
                sentences.append(
                    f"The target can be predicted almost alone from the {through} of "
                    f"{listing(names)}. Remove what won't be known at the time of prediction."
                )
        if names := list(self.subject_ids):
            sentences.append(
                f"Subjects seem to repeat in {listing(names)}, so the estimate is for new rows of "
                f"known subjects. For new subjects, use --group {names[0]!r}, which also removes "
                "that column from the features."
            )
        return sentences

    def remarks(self) -> list[str]:
        """Sentences on the rows and columns that were treated specially."""
        sentences = []
        if self.rows_without_target:
            sentences.append(f"Rows set aside for having no target: {self.rows_without_target:,}.")
        if self.copied_rows:
            sentences.append(
                f"Copied rows, each kept in one fold with its original: {self.copied_rows:,}."
            )
        for reason in (NAMES_ROWS, NEVER_VARIES):
            if names := [column.name for column in self.columns if column.left_out == reason]:
                sentences.append(f"Left out because it {reason}: {listing(names)}.")
        return sentences


def screen(
    sample: Sample, schema: Schema, *, grouped: bool, rows_without_target: int
) -> tuple[Screening, Integers, Integers]:
    """Return the summary, the matrix columns to use as features, and a unit number for each row.

    Copied records share a unit, and every other row has its own.
    """
    # A date's calendar columns follow the first column with its label, and share its fate.
    first_of_label: dict[object, int] = {}
    firsts = [first_of_label.setdefault(c.label, j) for j, c in enumerate(schema.columns)]
    sources, origin = np.unique(firsts, return_inverse=True)
    columns = [schema.columns[j] for j in sources]
    table = sample if len(sources) == len(origin) else sample.columns(sources)

    cells = Cells.of(table.X)
    gaps = cells.codes == 0
    reasons = _reasons_to_leave_out(table, columns, cells, gaps)
    kept = np.flatnonzero([not reason for reason in reasons])
    units = record_units(cells.columns(kept), sample.y)
    records = np.unique(units, return_index=True)[1]
    leaks = find_leaks(table.columns(kept), records)

    first, _, counts = distinct_rows(np.packbits(gaps, axis=1))
    commonest = np.argsort(-counts, kind="stable")[:MOST_PATTERNS]
    screening = Screening(
        n_rows=len(units),
        rows_without_target=rows_without_target,
        copied_rows=len(units) - len(records),
        columns=tuple(map(_summarise, columns, cells.codes.T, reasons)),
        subject_ids=() if grouped else _subject_ids(table.rows(records), columns, cells, records),
        leaks=tuple(Leak(columns[kept[j]].name, through, share) for j, through, share in leaks),
        patterns=tuple(
            GapPattern(tuple(np.flatnonzero(gaps[first[i]]).tolist()), int(counts[i]))
            for i in commonest
        ),
        n_patterns=len(counts),
        complete_rows=int((~gaps.any(axis=1)).sum()),
    )
    return screening, np.flatnonzero(np.isin(origin, kept)), units


def _reasons_to_leave_out(
    table: Sample, columns: list[Column], cells: Cells, gaps: Mask
) -> list[str]:
    # A record that was copied along with its id must not make the id look like a subject's.
    records = table.X[distinct_rows(cells.codes)[0]]
    varies = cells.distinct + gaps.any(axis=0) > 1
    reasons = [
        NAMES_ROWS if identifies_rows(column, values, distinct) else "" if varied else NEVER_VARIES
        for column, values, distinct, varied in zip(
            columns, records.T, cells.distinct, varies, strict=True
        )
    ]
    if not all(reasons):
        return reasons
    # A bare array is taken at its word, as any scikit-learn estimator would take it.
    if not any(isinstance(column.label, str) for column in columns):
        return [""] * len(columns)
    causes = [f"{column.name} {reason}" for column, reason in zip(columns, reasons, strict=True)]
    raise MissfitError(f"No column is left to learn from: {'; '.join(causes[:MOST_NAMED])}.")


def _subject_ids(
    table: Sample, columns: list[Column], cells: Cells, records: Integers
) -> tuple[str, ...]:
    codes = np.column_stack([np.unique(table.y, return_inverse=True)[1], cells.codes[records]])
    return tuple(
        column.name
        for column, values, distinct in zip(columns, table.X.T, cells.distinct, strict=True)
        if not identifies_rows(column, values, distinct)
        and identifies_subjects(column, values, distinct, codes)
    )


def _summarise(column: Column, codes: Integers, left_out: str) -> ColumnSummary:
    counts = np.bincount(codes)
    seen_once = int((counts[1:] == 1).sum()) if column.kind == "category" else 0
    return ColumnSummary(
        name=column.name,
        kind=column.kind,
        distinct=len(counts) - 1,
        gap_share=float(counts[0] / len(codes)),
        unseen_share=seen_once / len(codes),
        notes=tuple(column.notes),
        left_out=left_out,
    )
