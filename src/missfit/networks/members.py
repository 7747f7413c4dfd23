"""One network to train, and how networks are sorted into stacks. Nothing here loads torch."""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from missfit.arrays import Matrix
from missfit.model.embedded_fillers import Embedding

# A stack is large enough to hide the cost of a torch call, and small enough to stay in the cache.
STACK_BYTES = 4 << 20
# Members' rows are copied into the stack, which must not multiply a large table many times over.
STACK_DATA_BYTES = 256 << 20
FASTEST = 0.015  # learning rate; above it, short trainings of GAIN fell apart


def padded(width: int) -> int:
    """Room for `width` units and the constant one.

    It depends on a member's own width alone, so no other member's data can change its rounding.
    """
    return width // 4 * 4 + 4


@dataclass(frozen=True)
class Member:
    """A network with its settings (those of `imputer`) and its training rows."""

    imputer: Any
    X: Matrix
    embedding: Embedding
    widths: tuple[int, ...]  # of every layer that it trains
    steps: int

    @property
    def shape(self) -> Hashable:
        """What the members of a stack have in common."""
        shared = ("objective", "batch_size", "learning_rate", "device")
        settings = (getattr(self.imputer, name) for name in shared)
        return (self.steps, *map(padded, self.widths), *settings)

    @property
    def most_in_stack(self) -> int:
        working_bytes = sum(
            16 * n * (n + self.imputer.batch_size) for n in map(padded, self.widths)
        )
        data_bytes = 4 * len(self.X) * self.embedding.width
        return max(1, min(STACK_BYTES // working_bytes, STACK_DATA_BYTES // data_bytes))

    def learning_rates(self, *, published: float, masked: float) -> list[float]:
        """The rate of each step: the `published` one throughout, or else one that falls to zero.

        That one starts at `masked / sqrt(width × steps)`, so that wide networks stay stable and
        short trainings still get there.
        """
        given = self.imputer.learning_rate
        if self.imputer.objective == "published":
            return [given or published] * self.steps
        suited = masked / np.sqrt(padded(self.embedding.width) * self.steps)
        return np.linspace(given or min(suited, FASTEST), 0, self.steps, endpoint=False).tolist()


def stacks(members: dict[int, Member]) -> Iterator[Sequence[int]]:
    """Sort members' keys into stacks of one shape and of even sizes."""
    by_shape = defaultdict(list)
    for key, member in members.items():
        by_shape[member.shape].append(key)
    for keys in by_shape.values():
        most = min(members[key].most_in_stack for key in keys)
        yield from (part.tolist() for part in np.array_split(keys, -(-len(keys) // most)))


@dataclass(frozen=True)
class Supervision:
    """The shape and training of networks that predict a target."""

    members: int = 2
    width: int = 127  # with the constant unit, a size that matrix products are fastest at
    depth: int = 3
    epochs: float = 16
    least_steps: int = 100
    most_steps: int = 20_000
    batch_rows: int = 128
    rate: float = 0.004
    dropout: float = 0.15
    decay: float = 0.2
    device: str = "cpu"  # a study's results must not depend on the machine

    def steps(self, n_rows: int) -> int:
        wanted = int(np.ceil(self.epochs * n_rows / self.batch_rows))
        return min(max(wanted, self.least_steps), self.most_steps)
