"""Notices when new rows have far more, or fewer, gaps or unseen levels than training had."""

import math

import numpy as np

from missfit.arrays import Matrix
from missfit.auto.screening.summary import Screening
from missfit.tables import Schema

LEAST_DIFFERENCE = 0.1
LEAST_EVIDENCE = 15  # a G statistic that chance reaches about once in 10,000 columns


class DriftWatch:
    """Counts gaps and unseen levels over any number of chunks that `schema` has encoded."""

    def __init__(self, screening: Screening, schema: Schema) -> None:
        self.screening = screening
        self.schema = schema
        self.n_rows = 0
        self.gaps = np.zeros(len(schema.columns))
        self.unseen = np.zeros(len(schema.columns))

    def add(self, X: Matrix) -> None:
        self.n_rows += len(X)
        self.gaps += np.isnan(X).sum(axis=0)
        self.unseen += np.equal(X, self.schema.levels).sum(axis=0) * (self.schema.levels > 0)

    def sentences(self) -> list[str]:
        trained = {column.name: column for column in self.screening.columns}
        shares = np.array([self.gaps, self.unseen]).T / max(self.n_rows, 1)
        sentences = []
        for column, (gaps, unseen) in zip(self.schema.columns, shares, strict=True):
            # A date's calendar columns are summarised once, under the date's own label.
            before = trained.pop(column.name, None) or trained.pop(str(column.label), None)
            if before is None:
                continue
            if self._far(gaps, before.gap_share):
                sentences.append(
                    f"Column {before.name!r} has gaps in {gaps:.0%} of these rows, against "
                    f"{before.gap_share:.0%} in training."
                )
            if unseen > before.unseen_share and self._far(unseen, before.unseen_share):
                sentences.append(
                    f"Column {before.name!r} has levels unseen in training in {unseen:.0%} of "
                    f"these rows, where about {before.unseen_share:.0%} was to be expected."
                )
        return sentences

    def _far(self, now: float, before: float) -> bool:
        """Whether two shares differ by enough to matter, and by more than chance."""
        if abs(now - before) < LEAST_DIFFERENCE:
            return False
        sizes = self.n_rows, self.screening.n_rows
        pooled = (now * sizes[0] + before * sizes[1]) / sum(sizes)
        evidence = sum(
            2 * size * share * math.log(share / expected)
            for size, observed in zip(sizes, (now, before), strict=True)
            for share, expected in ((observed, pooled), (1 - observed, 1 - pooled))
            if share > 0 and expected > 0
        )
        return evidence >= LEAST_EVIDENCE


def drift(screening: Screening, schema: Schema, X: Matrix) -> list[str]:
    """One sentence for each column of `X` whose gaps or unseen levels are far from training's."""
    watch = DriftWatch(screening, schema)
    watch.add(X)
    return watch.sentences()
