"""From the user's table and target to the arrays that the search works on."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from missfit.arrays import Integers, Sample, Vector
from missfit.auto.screening import Screening, screen
from missfit.errors import MissfitError, unknown_choice
from missfit.tables import Column, ReadOptions, Schema, Target


@dataclass(frozen=True)
class Problem:
    sample: Sample
    schema: Schema
    screening: Screening
    units: Integers  # rows that stay together in folds and resamples share a number
    time: Vector | None

    @classmethod
    def of(
        cls,
        table: pd.DataFrame,
        y: Any,
        target: Target,
        *,
        group: Any,
        time: Any,
        options: ReadOptions | None,
    ) -> Self:
        codes = target.encode(y)
        if len(codes) != len(table):
            raise MissfitError(
                f"The table has {len(table)} rows and the target {len(codes)}: inconsistent "
                "numbers of samples."
            )
        labelled = ~np.isnan(codes)
        if not labelled.all():
            table, codes = table[labelled], codes[labelled]
        schema = Schema.infer(table, options).with_calendar()
        sample = Sample(schema.encode(table), schema.levels, codes, target.n_classes)
        subjects = moments = None
        if time is not None:
            place = _place(schema, time, "time")
            moments = _moments(schema.columns[place], sample.X[:, place])
        if group is not None:
            # A row without a subject is a subject of its own.
            named = sample.X[:, _place(schema, group, "group")]
            subjects = np.unique(named, return_inverse=True, equal_nan=False)[1]
            others = np.flatnonzero([column.label != group for column in schema.columns])
            if len(others) == 0:
                raise MissfitError(f"No column is left to learn from beside the group {group!r}.")
            sample, schema = sample.columns(others), schema.subset(others)
        screening, kept, units = screen(
            sample, schema, grouped=group is not None, rows_without_target=int((~labelled).sum())
        )
        if subjects is not None:
            units = _joined(units, subjects)
        sample, schema = sample.columns(kept), schema.subset(kept)
        # A subject's number says who it is; its size may or may not say something too.
        if numbered := [
            index
            for index, column in enumerate(schema.columns)
            if column.kind == "number" and column.name in screening.subject_ids
        ]:
            schema = schema.with_levels(sample.X, numbered)
            sample = replace(sample, X=schema.encode(table), levels=schema.levels)
        return cls(sample, schema, screening, units, moments)

    @property
    def source(self) -> Integers:
        """For each matrix column, the place of its input among `schema.labels`."""
        place = {label: number for number, label in enumerate(self.schema.labels)}
        return np.array([place[column.label] for column in self.schema.columns])


def _place(schema: Schema, label: Any, role: str) -> int:
    labels = [column.label for column in schema.columns]
    if label not in labels:
        raise unknown_choice(f"{role} column", label, schema.labels)
    return labels.index(label)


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
