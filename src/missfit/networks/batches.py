"""Minibatches and random bits for a stack, from one compiled pass a step.

Random bits are a hash of a member's seed, the step and the cell. They cost a fraction of a
generator's, and don't depend on the rest of the stack.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch

from missfit.arrays import Integers, Matrix
from missfit.kernels import compiled
from missfit.networks.members import Member, padded
from missfit.networks.training import choose_device

BYTE = 256  # a probability is rounded to a multiple of 1 / BYTE


class Rows(NamedTuple):
    """All members' training rows: member m has those from `starts[m]` to `starts[m + 1]`."""

    features: Matrix
    starts: Integers
    order: Integers  # the rows in this epoch's order
    widths: Integers
    draws: Integers  # (members, features); features with the same entry share their random bits
    seeds: Integers


class Batches:
    """Buffers of (members, planes × padded width, rows) for a kernel to write and torch to read."""

    def __init__(
        self,
        members: Sequence[Member],
        generators: Sequence[np.random.Generator],
        n_planes: int,
        dtype: type,
    ) -> None:
        settings = members[0].imputer
        widths = np.array([member.embedding.width for member in members])
        self.width = padded(int(widths[0]))
        starts = np.cumsum([0, *(len(member.X) for member in members)])
        features = np.zeros((starts[-1], self.width), dtype)
        draws = np.tile(np.arange(self.width), (len(members), 1))
        for m, member in enumerate(members):
            features[starts[m] : starts[m + 1], : widths[m]] = member.embedding.encode(member.X)
            if settings.objective == "masked":  # a category is hidden whole, as in a real gap
                draws[m, : widths[m]] = member.embedding.one_hot.source
        seeds = np.array([generator.integers(1 << 62) for generator in generators])
        self.rows = Rows(features, starts, np.arange(starts[-1]), widths, draws, seeds)
        shape = (len(members), n_planes, self.width * settings.batch_size)
        self._host = torch.from_numpy(np.zeros(shape, dtype)).clone()  # torch aligns its own memory
        self.host = self._host.numpy()
        self._device = self._host.to(choose_device(settings.device))

    def planes(self, first: int, count: int = 1) -> torch.Tensor:
        """(members, count × padded width, rows) on the device."""
        chosen = self._device[:, first : first + count]
        return chosen.view(len(chosen), count * self.width, -1)

    def send(self) -> None:
        """Bring what a kernel wrote in `host` to the device."""
        if self._device is not self._host:
            self._device.copy_(self._host)


@compiled
def _hash64(key: int | np.int64) -> np.uint64:
    """SplitMix64."""
    bits = np.uint64(key) * np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))


@compiled
def _hash32(key: np.uint32) -> np.uint32:
    """MurmurHash3's finaliser, whose 32-bit products vectorise."""
    bits = np.uint32((key ^ (key >> np.uint32(16))) * np.uint32(0x85EBCA6B))
    bits = np.uint32((bits ^ (bits >> np.uint32(13))) * np.uint32(0xC2B2AE35))
    return np.uint32(bits ^ (bits >> np.uint32(16)))


@compiled(error_model="numpy")
def draw(rows: Rows, member: int, step: int, values: Matrix, bits: Integers) -> int:
    """Write a member's next rows and a random word a cell, feature by feature; count the cells.

    Rows come in shuffled epochs, one after another, so every batch is full.
    """
    size = len(values) // rows.features.shape[1]
    order = rows.order[rows.starts[member] : rows.starts[member + 1]]
    key = np.int64(_hash64(rows.seeds[member] + step) >> np.uint64(2))
    width = rows.widths[member]
    by_feature = values.reshape(-1, size)
    position = step * size % len(order)
    for row in range(size):  # one step of a Fisher-Yates shuffle
        chance = np.int64(_hash64(key - 1 - row) >> np.uint64(32))
        other = position + (chance * (len(order) - position) >> 32)
        order[position], order[other] = order[other], order[position]
        features = rows.features[order[position]]
        for feature in range(width):
            by_feature[feature, row] = features[feature]
        position = position + 1 if position + 1 < len(order) else 0
    for feature in range(width):
        first = np.uint32(_hash64(key + rows.draws[member, feature]))
        words = bits[feature * size : (feature + 1) * size]
        for row in range(size):
            words[row] = _hash32(np.uint32(first + np.uint32(row)))
    return width * size
