"""A neural learner: the mean of a few small dense networks, trained together in one loop."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import ClassVar, Self

import numpy as np

from missfit.learn.base import Learner
from missfit.learn.design import Design
from missfit.model.features import Encoding
from missfit.model.predictors import Networks
from missfit.networks.members import Supervision


@dataclass(frozen=True)
class Network(Learner, Supervision):
    """It reads numbers as ramps between their quantiles, and each gap's indicator as an input."""

    name: ClassVar[str] = "network"

    encoding: Encoding = "neural"

    def taught(self, lessons: Sequence[float]) -> Self:
        return replace(self, members=self.finer * self.members)

    def fit(self, design: Design) -> Networks:
        from missfit.networks.supervised import train  # torch takes seconds to import

        members = train(self, design.as_sample(), design.seed)
        return Networks(tuple(map(np.stack, zip(*members, strict=True))))
