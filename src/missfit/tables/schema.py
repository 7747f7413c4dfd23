"""How a table becomes the numeric matrix: decided at fit, and never guessed again."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from missfit.arrays import Integers, Matrix, Vector
from missfit.errors import MissfitError, unknown_choice
from missfit.tables.column import CALENDAR, CODE, TEXT, Column, without_gaps_by_value
from missfit.tables.filling import fill_column
from missfit.tables.frames import as_frame, distinct_names, listing, native
from missfit.tables.inference import infer_column
from missfit.tables.levels import by_loose_key
from missfit.tables.limits import MOST_COLUMNS, check_limit
from missfit.tables.options import ReadOptions, origin
from missfit.tables.texts import Clues

FEW_ROWS = 8  # up to here, a loop over cells beats the fixed cost of a pandas call a column


@dataclass(frozen=True)
class Schema:
    """The columns of the matrix, each with the source column that it is read from."""

    columns: tuple[Column, ...]
    width: int  # of the table at fit
    by_position: bool = False  # fitted on an array

    @classmethod
    def infer(cls, table: Any, options: ReadOptions | None = None) -> Self:
        """Decide each column's kind, levels and number or date form. Dtypes are respected."""
        return cls.read(table, options)[0]

    @classmethod
    def read(
        cls, table: Any, options: ReadOptions | None = None, unread: Collection[Any] = ()
    ) -> tuple[Self, Matrix]:
        """`infer` and `encode` at once, without the columns that are labelled in `unread`."""
        frame = as_frame(table)
        for size, what in zip(frame.shape, ("sample", "feature"), strict=True):
            if not size:
                raise MissfitError(
                    f"The table has 0 {what}(s) (shape={frame.shape}) while a minimum of 1 is "
                    "required."
                )
        found = list(infer_columns(frame, options, unread))
        if not found:
            raise MissfitError("No column is left to learn from.")
        columns, values = zip(*found, strict=True)
        return cls(columns, frame.shape[1], _is_unnamed(frame.columns.tolist())), np.array(values).T

    def check(self) -> None:
        if not all(isinstance(c, Column) and c.position < self.width for c in self.columns):
            raise ValueError("a column lies outside the table")

    @cached_property
    def levels(self) -> Integers:
        return np.array([len(column.levels) for column in self.columns], dtype=np.int64)

    @cached_property
    def labels(self) -> tuple[Any, ...]:
        """The distinct source columns that are read."""
        return tuple(dict.fromkeys(column.label for column in self.columns))

    @cached_property
    def inputs(self) -> Integers:
        """For each column, the place of its source among `labels`."""
        place = {label: number for number, label in enumerate(self.labels)}
        return np.array([place[column.label] for column in self.columns])

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(column.name for column in self.columns)

    def place(self, label: Any, what: str) -> int:
        """The first matrix column that is read from the source column `label`."""
        labels = [column.label for column in self.columns]
        if label not in labels:
            raise unknown_choice(what, label, self.labels)
        return labels.index(label)

    def subset(self, indices: Iterable[int]) -> Self:
        return replace(self, columns=tuple(self.columns[index] for index in indices))

    def with_calendar(self) -> Self:
        """Append a month, a weekday and, where there are times, an hour for each date."""
        added = [
            replace(column, name=f"{column.name} ({part})", kind="number", notes=(), part=part)
            for column in self.columns
            if column.kind == "date" and not column.part
            for part in CALENDAR[: 2 + column.has_time]
        ]
        return self._extended(added)

    def with_code_marks(self, indices: Iterable[int]) -> Self:
        """Append, for some columns, a number that says which code for a gap a cell held."""
        columns = (self.columns[index] for index in indices)
        return self._extended([replace(c, name=f"{c.name} (code)", part=CODE) for c in columns])

    def with_text_places(self, indices: Iterable[int], count: int) -> Self:
        """Append, for some categories, places for the components of their text."""
        columns = (
            replace(self.columns[index], levels=(), notes=(), part=TEXT) for index in indices
        )
        return self._extended(
            [
                replace(column, name=f"{column.name} (text {place + 1})", component=place)
                for column in columns
                for place in range(count)
            ]
        )

    def cells(self, frame: pd.DataFrame, label: Any) -> pd.Series:
        """The source column `label` in a table, found as `encode` finds it."""
        return frame.iloc[:, self._locate(frame.columns.tolist())[self.place(label, "column")]]

    def with_levels(self, levels_by_index: Mapping[int, tuple[int, ...]]) -> Self:
        """Append some columns of whole numbers again, as categories with these levels."""
        added = []
        for index, levels in levels_by_index.items():
            column = self.columns[index]
            name = f"{column.name} (level)"
            gaps = (*column.gaps, *(f"{code:.15g}" for code in column.gap_codes))
            added.append(
                replace(column, name=name, kind="category", levels=levels, gaps=gaps, gap_codes=())
            )
        return self._extended(added)

    def _extended(self, added: list[Column]) -> Self:
        columns = (*self.columns, *added)
        names = distinct_names(column.name for column in columns)
        named = (replace(column, name=name) for column, name in zip(columns, names, strict=True))
        return replace(self, columns=tuple(named))

    def encode(self, table: Any) -> Matrix:
        """The float64 matrix (rows, columns) of `missfit.arrays`. Dates are days since 1970."""
        is_array = type(table) is np.ndarray and table.ndim == 2 and table.dtype.kind in "fiu"
        if is_array and self._all_plain_numbers:
            positions = self._locate(list(range(table.shape[1])))
            return without_gaps_by_value(table.take(positions, 1).astype(float, copy=False), ())
        frame = as_frame(table)
        positions = self._locate(frame.columns.tolist())
        clues = Clues.of(frame)
        few = frame.to_numpy(object).T.tolist() if len(frame) <= FEW_ROWS else None
        matrix = np.empty((len(self.columns), len(frame)))
        read: dict[tuple[int, bool], Any] = {}
        for row, column, position in zip(matrix, self.columns, positions, strict=True):
            reading = position, column.kind == "category"
            if reading not in read:
                quick = few and not clues.options.gaps and column.read_few(few[position])
                read[reading] = quick or column.read(frame.iloc[:, position], clues)
            row[:] = read[reading]
            if column.part or column.gap_codes:
                row[:] = column.derived(row)
        return np.ascontiguousarray(matrix.T)

    def fill_gaps(self, table: Any, filled: Matrix) -> pd.DataFrame:
        """A copy of `table` whose gaps hold the cells of `filled`, a matrix like `encode`'s."""
        frame = as_frame(table)
        clues, result = Clues.of(frame), frame.copy()
        positions = self._locate(frame.columns.tolist())
        for column, position, fills in zip(self.columns, positions, filled.T, strict=True):
            cells = frame.iloc[:, position]
            if not column.part and (new := fill_column(column, cells, fills, clues)) is not cells:
                result.isetitem(position, new)
        return result

    @cached_property
    def _all_plain_numbers(self) -> bool:
        return all(column.is_plain and not column.gap_codes for column in self.columns)

    def _locate(self, labels: list[Any]) -> list[int]:
        """For each column, the position of its source among a table's `labels`."""
        unnamed = _is_unnamed(labels)
        if not (unnamed and self.by_position):
            found = _find_labels(self.labels, labels)
            if len(found) == len(self.labels):
                return [found[column.label] for column in self.columns]
            if not unnamed and not (self.by_position and len(labels) == self.width):
                missing = [label for label in self.labels if label not in found]
                raise MissfitError(
                    f"The table lacks {len(missing)} required column(s): {listing(missing, 30)}. "
                    f"Its columns are: {listing(labels, 30)}."
                )
        if len(labels) == self.width:
            return [column.position for column in self.columns]
        raise MissfitError(
            f"X has {len(labels)} features, but missfit is expecting {self.width} features as "
            "input. Columns without names are read by position."
        )


def infer_columns(
    frame: pd.DataFrame, options: ReadOptions | None, unread: Collection[Any] = ()
) -> Iterator[tuple[Column, Vector]]:
    """Each column's reading and its values. A file's saved row index is not among them."""
    check_limit(frame.shape[1], MOST_COLUMNS, "columns")
    clues, index = Clues.of(frame, options), origin(frame).get("index")
    names = distinct_names(map(str, frame.columns))
    bare = pd.DataFrame(frame, copy=False)  # pandas would copy `attrs` for every column
    for position, (label, cells) in enumerate(bare.items()):
        if (index is None or label != index) and label not in unread:
            blank = Column(native(label), names[position], "number", position=position)
            yield infer_column(blank, cells, clues)


def check_named_columns(options: ReadOptions, labels: Iterable[Any]) -> None:
    """Refuse options that name a column which a whole table lacks."""
    names = [str(label) for label in labels]
    for name in (*options.categories, *options.numbers):
        if name not in names:
            raise unknown_choice("column", name, names)


def _is_unnamed(labels: list[Any]) -> bool:
    return all(type(label) is int and label == at for at, label in enumerate(labels))


def _find_labels(wanted: tuple[Any, ...], labels: list[Any]) -> dict[Any, int]:
    """Find labels as they are, or else across case, spacing and type, where that is unambiguous."""
    position_of = {label: position for position, label in enumerate(labels)}
    found = {label: position_of[label] for label in wanted if label in position_of}
    if len(found) < len(wanted):
        offered, asked = by_loose_key(labels), by_loose_key(wanted)
        for loose, at in asked.items():
            if at is not None and (position := offered.get(loose)) is not None:
                found.setdefault(wanted[at], position)
    return found
