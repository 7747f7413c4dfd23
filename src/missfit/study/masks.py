"""A cell's halves and simulated gaps. Both depend on the table and the seed, not on the imputer."""

from inspect import signature

import numpy as np
from hydra.utils import instantiate
from sklearn.model_selection import train_test_split

from missfit.arrays import Integers, Mask
from missfit.errors import MissfitError
from missfit.study.datasets import Dataset
from missfit.study.options import Cell


def split(dataset: Dataset, seed: int) -> tuple[Integers, Integers]:
    """The rows of the train half and of the test half. Seed 42 gives the paper's."""
    classes = None if dataset.task == "regression" else dataset.y
    rows = np.arange(len(dataset.y))
    train, test = train_test_split(rows, test_size=0.5, stratify=classes, random_state=seed)
    return train, test


def draw_mask(cell: Cell, dataset: Dataset) -> Mask:
    """Which of the features' cells the cell's mechanism hides."""
    if not cell.masked:
        return np.zeros(dataset.X.shape, dtype=bool)

    def draw(percentage: float) -> Mask:
        try:
            mechanism = instantiate(cell.missingness.mask, _partial_=True, _convert_="all")
            label = {"y": dataset.y} if "y" in signature(mechanism).parameters else {}
            return np.array(mechanism(dataset.X, percentage / 100, random_state=cell.seed, **label))
        except Exception as error:  # the mechanism and its arguments may be the user's own
            raise MissfitError(f"Could not draw the mask {cell.mask_name}: {error}") from error

    mask = draw(cell.percentage)
    if cell.missingness.test_percentage is not None:
        _, test = split(dataset, cell.seed)
        mask[test] = draw(cell.missingness.test_percentage)[test]
    return mask
