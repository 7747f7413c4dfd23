"""The imputers that are neural networks, DAE and GAIN. `missfit.networks` trains them."""

import math
from collections.abc import Sequence
from typing import ClassVar

from missfit.impute.base import BaseImputer, FitJob
from missfit.long_work import part, stretches
from missfit.model.embedded_fillers import Embedding, NetworkFiller
from missfit.model.fillers import Filler
from missfit.networks.members import Member, stacks


class NetworkImputer(BaseImputer):
    """Subclasses describe one member, and train a stack of them. One fit is a stack of one."""

    stacked: ClassVar[bool] = True

    def _member(self, job: FitJob) -> Member:
        raise NotImplementedError

    @staticmethod
    def _train(members: Sequence[Member]) -> list[NetworkFiller]:
        raise NotImplementedError

    @classmethod
    def fit_fillers(cls, jobs: Sequence[FitJob]) -> list[Filler]:
        members: list[Member] = [job.imputer._member(job) for job in jobs]
        fillers: list[Filler] = [member.embedding.fallback for member in members]
        trainable = {job: member for job, member in enumerate(members) if member.embedding.width}
        for stack, start, stop in stretches(list(stacks(trainable)), len):
            with part(start, stop):
                trained = cls._train([members[job] for job in stack])
            for job, filler in zip(stack, trained, strict=True):
                fillers[job] = filler
        return fillers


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
        from missfit.networks.dae import train

        return train(members)


class GAINImputer(NetworkImputer):
    """Fill gaps with a generator trained against a discriminator (Yoon et al., 2018).

    `alpha` weighs the generator's squared error against its deceiving the discriminator, which is
    told of a share `hint_rate` of the observed cells.

    `objective="published"` reads categories as numbers, scales to 0-1, and asks the generator only
    for cells that it can see. The default, "masked", works on standardised and one-hot features,
    and also hides 30 % of the observed cells for the generator to recover.
    `learning_rate=None` is the paper's rate or, for "masked", one suited to the width and steps.

    >>> rows = [[x, -x, "high" if x > 4 else "low"] for x in range(10)]
    >>> GAINImputer(steps=2000).fit(rows).transform([[8, -8, None], [1, -1, None]]).tolist()
    [[8, -8, 'high'], [1, -1, 'low']]
    """

    def __init__(
        self,
        *,
        alpha: float = 10.0,
        hint_rate: float = 0.9,
        steps: int = 10_000,
        batch_size: int = 64,
        learning_rate: float | None = None,
        objective: str = "masked",
        device: str = "auto",
        random_state: int | None = 0,
        add_indicator: bool = False,
    ) -> None:
        self.alpha = alpha
        self.hint_rate = hint_rate
        self.steps = steps
        self.batch_size = batch_size
        self.learning_rate = learning_rate
        self.objective = objective
        self.device = device
        self.random_state = random_state
        self.add_indicator = add_indicator

    def _member(self, job: FitJob) -> Member:
        fit = Embedding.fit if self.objective == "masked" else Embedding.fit_ordinal
        embedding = fit(job.X, job.levels)
        return Member(self, job.X, embedding, (embedding.width,) * 6, self.steps)

    @staticmethod
    def _train(members: Sequence[Member]) -> list[NetworkFiller]:
        from missfit.networks.gain import train

        return train(members)
