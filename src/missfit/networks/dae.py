"""Trains denoising autoencoders: a stack in torch, or one at a time in compiled code."""

from collections.abc import Sequence
from functools import partial
from itertools import pairwise

import numpy as np
import torch

from missfit.arrays import Integers, Matrix
from missfit.kernels import compiled
from missfit.model.embedded_fillers import NetworkFiller
from missfit.networks import single
from missfit.networks.batches import BYTE, Batches, Rows, draw
from missfit.networks.layers import Layers, Operation, run
from missfit.networks.members import Member
from missfit.networks.single import Network, backward, forward, learn
from missfit.networks.training import Adam, Nesterov, steps_at, training_mode

ACTIVATIONS = ("tanh", "tanh", "linear", "tanh", "tanh", "linear")
INPUT, TARGET, WEIGHT = PLANES = range(3)
# The masked objective's weight on cells that the network was shown: copying them teaches little.
SHOWN_WEIGHT = 0.2


@compiled(error_model="numpy")
def next_batch(rows: Rows, step: int, dropout: Integers, masked: bool, planes: Matrix) -> None:
    """Write inputs with dropout, targets, and each cell's weight in the loss's gradient."""
    bits = np.empty(planes.shape[2], np.uint32)
    zero, number = planes.dtype.type(0), planes.dtype.type
    for member in range(len(planes)):
        inputs, targets, weights = (
            planes[member, INPUT],
            planes[member, TARGET],
            planes[member, WEIGHT],
        )
        cells = draw(rows, member, step, targets, bits)
        threshold = np.uint32(dropout[member])
        boost, weight = number(BYTE / (BYTE - threshold)), number(2 / cells)
        gap_weight = zero if masked else weight
        shown_weight = number(weight * SHOWN_WEIGHT) if masked else weight
        for cell in range(cells):
            observed = not np.isnan(targets[cell])
            value = targets[cell] if observed else zero
            kept = np.uint8(bits[cell]) >= threshold
            inputs[cell] = value * boost if kept else zero
            targets[cell] = value
            weights[cell] = (shown_weight if kept else weight) if observed else gap_weight


def initial_weights(member: Member, generator: np.random.Generator) -> list[Matrix]:
    """As `torch.nn.Linear` draws them."""
    return [
        generator.uniform(-1, 1, (outputs, inputs + 1)) / np.sqrt(inputs)
        for inputs, outputs in pairwise((member.embedding.width, *member.widths))
    ]


def train(members: Sequence[Member]) -> list[NetworkFiller]:
    trained = map(train_compiled, members) if single.suits(members[0]) else train_stack(members)
    return [
        NetworkFiller(member.embedding, tuple(weights), ACTIVATIONS, 0.0, False)
        for member, weights in zip(members, trained, strict=True)
    ]


def _prepared(
    members: Sequence[Member], dtype: type
) -> tuple[Batches, Integers, list[list[Matrix]], list[float]]:
    """The batches, each member's dropout and first weights, and the learning rates."""
    generators = [np.random.default_rng(member.imputer.random_state) for member in members]
    batches = Batches(members, generators, len(PLANES), dtype)
    batches.host[:, INPUT, -members[0].imputer.batch_size :] = 1
    dropout = np.array([min(round(m.imputer.dropout * BYTE), BYTE - 1) for m in members])
    initial = list(map(initial_weights, members, generators))
    return batches, dropout, initial, members[0].learning_rates(published=0.01, masked=0.7)


@training_mode()
def train_stack(members: Sequence[Member], dtype: type = np.float32) -> list[list[Matrix]]:
    masked = members[0].imputer.objective == "masked"
    batches, dropout, initial, rates = _prepared(members, dtype)
    network = Layers(initial, ACTIVATIONS, batches.planes(INPUT))
    optimizer = Adam(network) if masked else Nesterov(network)
    compute_gradient: list[Operation] = [
        batches.send,
        *network.forward(),
        partial(torch.sub, network.outputs, batches.planes(TARGET), out=network.delta),
        partial(network.delta.mul_, batches.planes(WEIGHT)),
        *network.backward(),
    ]
    for step, rate in steps_at(rates):
        next_batch(batches.rows, step, dropout, masked, batches.host)
        run(compute_gradient)
        optimizer.step(rate)
    return [network.weights(m) for m in range(len(members))]


@training_mode()
def train_compiled(member: Member) -> list[Matrix]:
    batches, dropout, (initial,), rates = _prepared([member], np.float32)
    network = single.network_of(initial, ACTIVATIONS)
    for first, stop in single.step_ranges(member.steps):
        _take_steps(network, batches.rows, dropout, batches.host, rates[0], first, stop)
    return single.weights_of(network, initial)


@compiled(error_model="numpy")
def _take_steps(
    network: Network,
    rows: Rows,
    dropout: Integers,
    planes: Matrix,
    rate: float,
    first: int,
    stop: int,
) -> None:
    size = planes.shape[2]
    given, targets, weights = planes[0, INPUT], planes[0, TARGET], planes[0, WEIGHT]
    inputs, outputs, delta = network.units[:size], network.units[-size:], network.deltas[-size:]
    for step in range(first, stop):
        next_batch(rows, step, dropout, False, planes)
        for cell in range(size):
            inputs[cell] = given[cell]
        forward(network)
        for cell in range(size):
            delta[cell] = (outputs[cell] - targets[cell]) * weights[cell]
        backward(network, 0)
        learn(network, rate, 0)
