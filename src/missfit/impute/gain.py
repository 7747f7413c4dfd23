"""Generative adversarial imputation nets."""

from collections.abc import Sequence

from missfit.impute.base import FitJob
from missfit.impute.embedding import Embedding
from missfit.impute.network_filler import NetworkFiller
from missfit.impute.networks.imputer import NetworkImputer
from missfit.impute.networks.member import Member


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
        from missfit.impute.networks.gain import train  # loads torch

        return train(members)
