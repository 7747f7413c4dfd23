"""The denoising autoencoder."""

import math
from collections.abc import Sequence

from missfit.impute.base import FitJob
from missfit.impute.embedding import Embedding
from missfit.impute.network_filler import NetworkFiller
from missfit.impute.networks.imputer import NetworkImputer
from missfit.impute.networks.member import Member


class DAEImputer(NetworkImputer):
    """Fill gaps with an overcomplete denoising autoencoder (Gondara and Wang, 2018).

    Its layers are d + θ, d + 2θ and d + 3θ wide and back, for d features. An epoch is as many full
    batches as cover the rows; `max_steps` bounds all the batches together, for large tables.

    `objective="published"` reconstructs the mean-filled table, gaps included, by Nesterov SGD.
    The default, "masked", hides whole columns of a row and scores observed cells only, by Adam.
    `learning_rate=None` is the paper's rate or, for "masked", one suited to the width and steps.

    >>> rows = [[x, "high" if x > 4 else "low"] for x in range(10)]
    >>> DAEImputer().fit(rows).transform([[8, None], [1, None]]).tolist()
    [[8, 'high'], [1, 'low']]
    """

    def __init__(
        self,
        *,
        dropout: float = 0.5,
        theta: int = 7,
        epochs: int = 500,
        max_steps: int | None = 50_000,
        batch_size: int = 64,
        learning_rate: float | None = None,
        objective: str = "masked",
        device: str = "auto",
        random_state: int | None = 0,
        add_indicator: bool = False,
    ) -> None:
        self.dropout = dropout
        self.theta = theta
        self.epochs = epochs
        self.max_steps = max_steps
        self.batch_size = batch_size
        self.learning_rate = learning_rate
        self.objective = objective
        self.device = device
        self.random_state = random_state
        self.add_indicator = add_indicator

    def _member(self, job: FitJob) -> Member:
        embedding = Embedding.fit(job.X, job.levels)
        widths = tuple(embedding.width + self.theta * depth for depth in (1, 2, 3, 2, 1, 0))
        steps = self.epochs * math.ceil(len(job.X) / self.batch_size)
        return Member(self, job.X, embedding, widths, min(steps, self.max_steps or steps))

    @staticmethod
    def _train(members: Sequence[Member]) -> list[NetworkFiller]:
        from missfit.impute.networks.dae import train  # loads torch

        return train(members)
