"""What every learner is given, and what it must provide."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np

from missfit.arrays import Integers, Matrix, Sample
from missfit.model.features import Encoding, Features
from missfit.model.predictors import Predictor
from missfit.trees.binning import Bins


class Design:
    """Training rows in one encoding, with what several learners would each compute from them."""

    def __init__(self, sample: Sample, encoding: Encoding, seed: int) -> None:
        self.features, self.X = Features.fit(sample, encoding, seed)
        self.y, self.targets, self.task = sample.y, sample.targets(), sample.task
        self.seed = seed
        self._unencoded = sample.X

    @cached_property
    def shuffled(self) -> Integers:
        return np.random.default_rng(self.seed).permutation(len(self.y))

    def distinct(self, rows: Integers) -> Integers:
        """`rows` without copies. In `X`, copies may differ by their cross-fitted level means."""
        encoded = (
            self.features.apply(self._unencoded[rows]) if self.features.means else self.X[rows]
        )
        return rows[list({row.tobytes(): place for place, row in enumerate(encoded)}.values())]

    @cached_property
    def bins(self) -> Bins:
        return Bins.of(self.X, np.zeros(self.X.shape[1], int))

    @cached_property
    def gram(self) -> Matrix:
        return self.X @ self.X.T

    @cached_property
    def principal_axes(self) -> tuple[Matrix, Matrix]:
        """Orthonormal axes that span the centred rows, and the rows' coordinates on them."""
        centred = self.X - self.X.mean(axis=0)
        wide = centred.shape[1] > len(centred)
        squares, vectors = np.linalg.eigh(centred @ centred.T if wide else centred.T @ centred)
        real = squares > 1e-10 * max(squares.max(initial=0.0), 1.0)
        axes = centred.T @ (vectors[:, real] / np.sqrt(squares[real])) if wide else vectors[:, real]
        return axes, centred @ axes


@dataclass(frozen=True)
class Learner:
    """One setting of a learning algorithm."""

    name: ClassVar[str]
    takes_gaps: ClassVar[bool] = False

    encoding: Encoding = "standard"

    def fit(self, design: Design) -> Predictor:
        raise NotImplementedError

    @classmethod
    def validate(cls, settings: Sequence[Self], design: Design, X: Matrix) -> list[Matrix]:
        """Each setting's scores for the encoded rows `X`: the same as if each were fitted alone."""
        return [setting.fit(design).scores(X) for setting in settings]

    @property
    def kin(self) -> object:
        """Equal for the settings that are best validated together, since they share work."""
        return self.name

    def settings(self) -> dict[str, Any]:
        """The fields that tell this setting from the default one."""
        values = {field: getattr(self, field.name) for field in fields(self)}
        return {field.name: value for field, value in values.items() if value != field.default}
