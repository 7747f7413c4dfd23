"""What a selector returns, and the limit on rows that both selectors share."""

from dataclasses import dataclass, field

import numpy as np

from missfit.arrays import Integers, Sample


@dataclass(frozen=True)
class Selection:
    columns: Integers  # strongest first, never empty
    # For a selected column, the unselected ones that could stand in for it.
    equivalents: dict[int, tuple[int, ...]] = field(default_factory=dict)


def thinned(sample: Sample, most_rows: int) -> Sample:
    """At most `most_rows` rows, the same at every call. Common classes are thinned first."""
    if len(sample.y) <= most_rows:
        return sample
    rows = np.random.default_rng(0).permutation(len(sample.y))
    if sample.n_classes:
        place_in_class = np.empty(len(rows))
        for code in range(sample.n_classes):
            members = sample.y[rows] == code
            place_in_class[members] = np.arange(members.sum())
        rows = rows[np.argsort(place_in_class, kind="stable")]
    return sample.rows(np.sort(rows[:most_rows]))
