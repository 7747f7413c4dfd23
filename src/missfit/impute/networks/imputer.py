"""The base of the imputers that train in stacks."""

from collections.abc import Sequence
from typing import ClassVar

from missfit.impute.base import BaseImputer, FitJob
from missfit.impute.filler import Filler
from missfit.impute.network_filler import NetworkFiller
from missfit.impute.networks.member import Member, stacks
from missfit.progress import part, stretches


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
