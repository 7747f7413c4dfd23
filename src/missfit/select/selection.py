"""What a selector returns."""

from dataclasses import dataclass, field

from missfit.arrays import Integers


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
    >>> import numpy as np
    >>> Selection(np.array([2, 0]), {2: (1,)}).equivalents[2]
    (1,)
    """

    columns: Integers
    equivalents: dict[int, tuple[int, ...]] = field(default_factory=dict)
