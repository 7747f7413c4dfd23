"""From the user's table and target to the arrays that the search works on."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from missfit.arrays import Integers, Sample, Vector, n_outputs_for
from missfit.errors import MissfitError
from missfit.learn.text import TextColumns, n_components
from missfit.model.text import Grams
from missfit.screening import Overrules, Roles, Screening, summary
from missfit.screening.copies import record_units
from missfit.screening.leaks import find_leaks
from missfit.screening.roles import is_untidy
from missfit.tables import Column, ReadOptions, Schema, Target
from missfit.tables.frames import native
from missfit.tables.gaps import impossible_codes
from missfit.tables.numbers import FEW_LEVELS
from missfit.tables.texts import Clues

LEAST_TELLING_GAPS = 0.25  # share of an id's or a text's cells, for being empty to say something
LEAST_TEXTS = 30  # fewer have too few words in common to learn from
LEFT_OUT = {
    "row id": summary.NAMES_ROWS,
    "subject id": summary.NAMES_SUBJECTS,
    "free text": summary.IS_TEXT,
}


@dataclass(frozen=True)
class Problem:
    sample: Sample
    schema: Schema
    screening: Screening
    units: Integers  # rows that stay together in folds and resamples share a number
    time: Vector | None
    doubtful_units: Integers | None  # what they would be, were the doubtful column a subject's id
    texts: TextColumns | None
    always: tuple[int, ...]  # places among `schema.labels`
    labels: tuple[Any, ...]  # of all the table's columns
    rows: Integers  # of the table, that are in the sample

    @classmethod
    def of(
        cls,
        table: pd.DataFrame,
        y: Any,
        target: Target,
        overrules: Overrules,
        options: ReadOptions | None,
        weights: Vector | None = None,
    ) -> Self:
        codes = target.encode(y)
        if len(codes) != len(table):
            raise MissfitError(
                f"The table has {len(table)} rows and the target {len(codes)}: inconsistent "
                "numbers of samples."
            )
        labelled = ~np.isnan(codes)
        used = labelled if weights is None else labelled & (weights > 0)
        if not used.all():
            table, codes = table[used], codes[used]
        if len(np.unique(codes)) < 2:
            raise MissfitError("The rows with a weight above zero have only one class or value.")
        if weights is not None:  # equal weights are none
            weights = weights[used] / weights[used].mean() if np.ptp(weights[used]) else None
        overrules = replace(overrules, features=(*overrules.features, *overrules.always))
        read = Roles.of(table, options, codes, overrules)
        columns, reasons = read.schema.columns, _reasons_to_leave_out(read, overrules)
        kept = np.flatnonzero([not reason for reason in reasons])
        only_filled = [
            j
            for j in kept.tolist()
            if read.roles[j] in LEFT_OUT and columns[j].label not in overrules.features
        ]
        schema = _feature_schema(read, kept, only_filled, overrules)
        told = Clues.of(table, options).options.categories
        as_text = [j for j in kept.tolist() if _is_text(read, j, told, overrules)]
        n_outputs = n_outputs_for(target.n_classes)
        schema = schema.with_text_places(np.searchsorted(kept, as_text), n_components(n_outputs))
        sample = Sample(schema.encode(table), schema.levels, codes, target.n_classes, weights)

        units = copies = record_units(
            read.cells.columns(np.union1d(np.setdiff1d(kept, only_filled), as_text).astype(int)),
            codes,
        )
        records = np.unique(copies, return_index=True)[1]
        moments = None
        if overrules.time is not None:
            place = read.schema.place(overrules.time, "time column")
            moments = _moments(columns[place], read.raw[:, place])
        grouped_by, doubtful = "", read.doubtful
        if read.subject is not None:
            subjects = _subjects(read.X[:, read.subject])
            if overrules.group is not None or moments is None or _come_and_go(subjects, moments):
                units = _joined(copies, subjects)
                grouped_by = columns[read.subject].name if overrules.group is None else ""
            else:
                doubtful = read.subject
        summaries = [summary.ColumnSummary.of(read, j, why) for j, why in enumerate(reasons)]
        for j in only_filled:
            summaries[j] = replace(summaries[j], unseen_share=0.0)
        for j in as_text:
            summaries[j] = replace(summaries[j], read_as_text=True)
        leaks = find_leaks(sample.columns(np.arange(len(kept))), records)
        screening = Screening(
            n_rows=len(units),
            rows_without_target=int((~labelled).sum()),
            copied_rows=len(units) - len(records),
            columns=tuple(summaries),
            subject_ids=() if doubtful is None else (columns[doubtful].name,),
            leaks=tuple(summary.Leak(columns[kept[j]].name, via, share) for j, via, share in leaks),
            grouped_by=grouped_by,
            ordered_by="" if moments is None else columns[place].name,
            target_codes=summary.spelled_codes(replace(target.column, kind="number")),
            weighted=weights is not None,
            rows_without_weight=int((labelled & ~used).sum()),
            **summary.gap_patterns(read.cells.codes == 0),
        )
        doubtful_units = None
        if doubtful is not None and moments is None:
            doubtful_units = _joined(copies, _subjects(read.X[:, doubtful]))
        if len(np.unique(units)) < len(units):
            sample = replace(sample, groups=units)
        texts = None
        if as_text:
            labels = (columns[j].label for j in as_text)
            texts = TextColumns(
                sample, schema, {c: Grams.of(schema.cells(table, c)) for c in labels}
            )
        return cls(
            texts.sample if texts else sample,
            schema,
            screening,
            units,
            moments,
            doubtful_units,
            texts,
            always=tuple(map(schema.labels.index, overrules.always)),
            labels=tuple(map(native, table.columns)),
            rows=np.flatnonzero(used),
        )


def _is_text(read: Roles, j: int, categories: tuple[str, ...], overrules: Overrules) -> bool:
    column, role = read.schema.columns[j], read.roles[j]
    if column.label in overrules.text or str(column.label) in categories:
        return column.label in overrules.text
    if role == "free text":
        return int(np.count_nonzero(read.cells.codes[:, j])) >= LEAST_TEXTS
    return role == "category" and is_untidy(column, read.cells.codes[:, j])


def _reasons_to_leave_out(read: Roles, overrules: Overrules) -> list[str]:
    columns, reasons = read.schema.columns, []
    gap_shares = np.isnan(read.X).mean(axis=0)
    for j, (column, role) in enumerate(zip(columns, read.roles, strict=True)):
        telling = role != "subject id" and gap_shares[j] >= LEAST_TELLING_GAPS
        if column.label in overrules.drop:
            reasons.append(summary.WAS_DROPPED)
        elif column.label in overrules.features:
            reasons.append("")
        elif role in LEFT_OUT and not telling and not _is_text(read, j, (), overrules):
            reasons.append(LEFT_OUT[role])
        else:
            varies = read.cells.distinct[j] + (gap_shares[j] > 0) > 1
            reasons.append("" if varies else summary.NEVER_VARIES)
    if not all(reasons):
        return reasons
    # A bare array is taken at its word, as any scikit-learn estimator would take it.
    named = any(isinstance(column.label, str) for column in columns)
    if not named and overrules.group is None and not overrules.drop:
        return [""] * len(columns)
    causes = [f"{column.name} {reason}" for column, reason in zip(columns, reasons, strict=True)]
    raise MissfitError(
        f"No column is left to learn from: {'; '.join(causes[: summary.MOST_NAMED])}. "
        "--feature keeps a column (features= in Python)."
    )


def _feature_schema(
    read: Roles, kept: Integers, only_filled: list[int], overrules: Overrules
) -> Schema:
    """The kept columns as the model stores them, then those that are derived from them."""
    columns, numbered, marked = [], {}, []
    for place, j in enumerate(kept.tolist()):
        column, values = read.schema.columns[j], read.X[:, j]
        distinct, counts = np.unique(values[~np.isnan(values)], return_counts=True)
        # Among many levels, one that a single row has teaches nothing, and may identify that row.
        if len(distinct) > FEW_LEVELS and column.label not in overrules.features:
            distinct = distinct[counts > 1]
        if j in only_filled:
            column = replace(column, kind="category", levels=(), notes=(), gap_codes=())
        elif column.kind == "category":
            column = replace(column, levels=tuple(column.levels[int(code)] for code in distinct))
        elif read.roles[j] in ("code", "subject id") and len(distinct) > 2:
            numbered[place] = tuple(map(int, distinct))  # its size may or may not say something
        # The indicator of a gap says all that there is to say about a lone impossible code.
        codes = column.gap_codes
        plain = len(codes) == 1 and impossible_codes(codes, values)
        if codes and not (plain and not np.isnan(read.raw[:, j]).any()):
            marked.append(place)
        columns.append(column)
    schema = replace(read.schema, columns=tuple(columns))
    return schema.with_calendar().with_code_marks(marked).with_levels(numbered)


def _subjects(ids: Vector) -> Integers:
    """A row without a subject is a subject of its own."""
    return np.unique(ids, return_inverse=True, equal_nan=False)[1]


def _come_and_go(subjects: Integers, moments: Vector) -> bool:
    """Whether most early rows are of subjects who don't return, so that later ones can be new."""
    early = moments < np.median(moments)
    return bool(early.any() and np.isin(subjects[early], subjects[~early]).mean() < 0.5)


def _joined(first: Integers, second: Integers) -> Integers:
    """The coarser grouping in which rows that share either number are together."""
    shifted = second + first.max() + 1
    links = coo_array((np.ones(len(first)), (first, shifted)), shape=(shifted.max() + 1,) * 2)
    return connected_components(links, directed=False)[1][first]


def _moments(column: Column, values: Vector) -> Vector:
    if column.kind == "category":
        raise MissfitError(f"The time column {column.name!r} holds neither dates nor numbers.")
    if n_gaps := int(np.isnan(values).sum()):
        raise MissfitError(
            f"The time column {column.name!r} has {n_gaps} gaps, and a row without a time can't "
            "be placed before or after the others. Fill them in or remove those rows."
        )
    return values
