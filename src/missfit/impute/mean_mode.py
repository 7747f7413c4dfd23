"""Mean/mode imputation, the baseline."""

from missfit.arrays import Integers, Matrix
from missfit.impute.base import BaseImputer
from missfit.impute.constant_filler import ConstantFiller


class MeanModeImputer(BaseImputer):
    """Fill a number with its column's mean, and a category with its commonest level.

    >>> MeanModeImputer(add_indicator=True).fit_transform([[1.0], [None], [3.0]]).tolist()
    [[1.0, 0.0], [2.0, 1.0], [3.0, 0.0]]
    """

    def __init__(self, *, add_indicator: bool = False) -> None:
        self.add_indicator = add_indicator

    def _fit_filler(self, X: Matrix, levels: Integers) -> ConstantFiller:
        return ConstantFiller.fit(X, levels)
