"""What a selector returns, and the limit on rows that both selectors share."""

from dataclasses import dataclass, field

import numpy as np

from missfit.arrays import Integers, Sample


@dataclass(frozen=True)
class Selection:
    """The columns that `lasso_select` or `ses_select` keeps.

    Attributes
    ----------
    columns : ndarray of int
        Their positions, strongest first. There is at least one.
    equivalents : dict
        For a kept column, the positions of the dropped ones that could stand in for it.

    Examples
    --------
    >>> Selection(np.array([2, 0]), {2: (1,)}).equivalents[2]
    (1,)
    """

    columns: Integers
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
