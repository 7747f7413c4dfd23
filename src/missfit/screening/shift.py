"""Notices when new rows are unlike the training rows: in gaps, unseen levels or range."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from missfit.arrays import Integers, Mask, Matrix, Vector
from missfit.screening.summary import ColumnSummary, Screening
from missfit.tables import Schema

LEAST_DIFFERENCE = 0.1  # between two shares of rows, to be worth a warning
LEAST_G_STATISTIC = 15  # a G statistic that chance reaches about once in 10,000 columns
FAR_OUTSIDE = 0.25  # of the training range, beyond either end; new tails seldom reach further
FAR_FACTOR = 3  # below the least value of a positive column, whose range a long tail may stretch
LEAST_ROWS_TO_REFUSE = 20  # fewer may be a few unusual cases


def private_columns(screening: Screening) -> set[str]:
    """Those whose values may name a row or a subject, or are text. No page may quote them."""
    roles = ("row id", "subject id", "free text")
    named = {c.name for c in screening.columns if c.read_as_text or c.role in roles}
    return named | set(screening.subject_ids)


def shares_differ(now: float, before: float, sizes: tuple[float, float]) -> bool:
    """Whether two shares of so many rows differ by enough to matter, and by more than chance."""
    if abs(now - before) < LEAST_DIFFERENCE:
        return False
    pooled = (now * sizes[0] + before * sizes[1]) / sum(sizes)
    evidence = sum(
        2 * size * share * math.log(share / expected)
        for size, observed in zip(sizes, (now, before), strict=True)
        for share, expected in ((observed, pooled), (1 - observed, 1 - pooled))
        if share > 0 and expected > 0
    )
    return evidence >= LEAST_G_STATISTIC


@dataclass(frozen=True)
class Familiar:
    """What training held in the columns of a model's matrix that are the user's own."""

    n_rows: int
    places: Integers
    columns: tuple[ColumnSummary, ...]
    unseen_code: Vector  # NaN where there is none
    low: Vector  # values beyond these are far out
    high: Vector

    @classmethod
    def of(cls, screening: Screening, schema: Schema) -> Self:
        trained = {column.name: column for column in screening.columns}
        found = {}
        for place, column in enumerate(schema.columns):
            # A date's calendar columns are summarised once, under the date's own label.
            if column.part != "code":
                found[place] = trained.pop(column.name, None) or trained.pop(
                    str(column.label), None
                )
        columns = {place: summary for place, summary in found.items() if summary}
        places = np.array(list(columns), int)
        low, high = (
            np.array([c.span or (-np.inf, np.inf) for c in columns.values()]).reshape(-1, 2).T
        )
        reach = FAR_OUTSIDE * (high - low)
        lowest = np.where(low > 0, np.maximum(low - reach, low / FAR_FACTOR), low - reach)
        levels = schema.levels[places]
        unseen_code = np.where(levels > 0, levels, np.nan)
        return cls(
            screening.n_rows, places, tuple(columns.values()), unseen_code, lowest, high + reach
        )

    def marks(self, X: Matrix) -> Mask:
        """(3, rows, columns): the gaps, the unseen levels, and the values that are far out."""
        X = X[:, self.places]
        return np.array(
            [np.isnan(X), np.equal(X, self.unseen_code), (self.low > X) | (self.high < X)]
        )


class ShiftWatch:
    """Counts what is unfamiliar over any number of chunks of a model's matrix."""

    def __init__(self, familiar: Familiar, absent: Mask | None = None) -> None:
        """`absent` marks the columns of the matrix that are known to be empty."""
        self.familiar = familiar
        self._watched = (
            np.ones(len(familiar.places), bool) if absent is None else ~absent[familiar.places]
        )
        self.n_rows = 0
        self.counts = np.zeros((3, len(familiar.columns)))

    def add(self, X: Matrix) -> Self:
        self.n_rows += len(X)
        self.counts += self.familiar.marks(X).sum(axis=1)
        return self

    def remarks(self, X: Matrix) -> list[str]:
        """For each row, what is unfamiliar about it; empty for an ordinary row."""
        columns = self.familiar.columns
        marks = self.familiar.marks(X)
        marks[0] &= np.array([column.gap_share == 0 for column in columns], bool) & self._watched
        causes = (
            "is missing, which it never was in training",
            "has a level unseen in training",
            "is far outside its training range",
        )
        found: list[list[str]] = [[] for _ in X]
        for cause, row, place in zip(*marks.nonzero(), strict=True):
            found[row].append(f"Column {columns[place].name!r} {causes[cause]}.")
        return [" ".join(sentences) for sentences in found]

    def sentences(self) -> list[str]:
        return [each for place in range(len(self.familiar.columns)) for each in self.about(place)]

    def about(self, place: int) -> list[str]:
        """What is unfamiliar in one of `familiar.columns`."""
        column, sentences = self.familiar.columns[place], []
        gaps, unseen, far = (self.counts[:, place] / max(self.n_rows, 1)).tolist()
        if self._watched[place] and self._differ(gaps, column.gap_share):
            sentences.append(
                f"Column {column.name!r} has gaps in {gaps:.0%} of these rows, against "
                f"{column.gap_share:.0%} in training."
                + " If it has stopped arriving, say so with --absent."
                * (gaps == 1)
            )
        if unseen > column.unseen_share and self._differ(unseen, column.unseen_share):
            sentences.append(
                f"Column {column.name!r} has levels unseen in training in {unseen:.0%} of "
                f"these rows, where about {column.unseen_share:.0%} was to be expected."
            )
        if far and far >= LEAST_DIFFERENCE * (1 - gaps):
            sentences.append(self._out_of_range(place))
        return sentences

    def reasons_to_refuse(self) -> list[str]:
        """The measurements that are far out in most rows, as after a change of unit."""
        gaps, _, far = self.counts
        observed = self.n_rows - gaps
        shifted = (observed >= LEAST_ROWS_TO_REFUSE) & (2 * far > observed)
        return [self._out_of_range(place) for place in np.flatnonzero(shifted).tolist()]

    def _out_of_range(self, place: int) -> str:
        column, (gaps, _, far) = self.familiar.columns[place], self.counts[:, place]
        low, high = column.span
        return (
            f"Column {column.name!r} lies far outside its training range, about {low:g} to "
            f"{high:g}, in {far:,.0f} of its {self.n_rows - gaps:,.0f} value(s). Is it in another "
            "unit?"
        )

    def _differ(self, now: float, before: float) -> bool:
        return shares_differ(now, before, (self.n_rows, self.familiar.n_rows))
