"""Trains generative adversarial imputation nets: a stack in torch, or one at a time, compiled."""

from collections.abc import Sequence
from functools import partial

import numpy as np
import torch

from missfit.arrays import Integers, Matrix, Vector
from missfit.kernels import compiled
from missfit.model.embedded_fillers import NetworkFiller
from missfit.networks import single
from missfit.networks.batches import BYTE, Batches, Rows, draw
from missfit.networks.layers import Layers, Operation, run, through_activation
from missfit.networks.members import Member, padded
from missfit.networks.single import Network, backward, forward, learn
from missfit.networks.tiles import BATCH, BLOCK
from missfit.networks.training import Adam, steps_at, training_mode

# The generator reads NOISY and SHOWN; the discriminator COMPLETED and HINT.
NOISY, SHOWN, COMPLETED, HINT, GAP, TARGET, WEIGHT = PLANES = range(7)
DISCRIMINATOR_ACTIVATIONS = ("relu", "relu", "sigmoid")
GAP_NOISE = 0.01
HIDDEN_SHARE = 0.3  # of the observed inputs, under the masked objective


@compiled(error_model="numpy")
def next_batch(
    rows: Rows, step: int, hide: int, hint: Integers, alpha: Vector, planes: Matrix
) -> None:
    """Write the planes. COMPLETED still lacks the generator's fills; WEIGHT is for the gradient."""
    bits = np.empty(planes.shape[2], np.uint32)
    number = planes.dtype.type
    zero, one, noise = number(0), number(1), number(GAP_NOISE / (1 << 16))
    for member in range(len(planes)):
        own = planes[member]
        noisy, shown, completed, hints = own[NOISY], own[SHOWN], own[COMPLETED], own[HINT]
        gaps, targets, weights = own[GAP], own[TARGET], own[WEIGHT]
        cells = draw(rows, member, step, targets, bits)
        hidden_below, hinted_below = np.uint8(hide), np.uint16(hint[member])
        n_observed = 0
        for cell in range(cells):
            observed = not np.isnan(targets[cell])
            visible = observed & (np.uint8(bits[cell]) >= hidden_below)
            n_observed += observed
            shown[cell] = one if visible else zero
            weights[cell] = one if observed else zero
            targets[cell] = targets[cell] if observed else zero
        weight = number(2 * alpha[member] * cells / max(n_observed, 1))
        for cell in range(cells):
            gaps[cell] = one - shown[cell]
            completed[cell] = targets[cell] * shown[cell]
            weights[cell] *= weight
        for cell in range(cells):
            noisy[cell] = completed[cell] + gaps[cell] * noise * number(np.uint16(bits[cell] >> 16))
            hints[cell] = shown[cell] if np.uint8(bits[cell] >> 8) < hinted_below else zero


def initial_weights(member: Member, generator: np.random.Generator) -> list[Matrix]:
    """He's normal weights and zero biases. The first layer reads two padded planes."""
    width = member.embedding.width
    first, *others = (
        np.c_[generator.normal(0, np.sqrt(2 / inputs), (width, inputs)), np.zeros(width)]
        for inputs in (2 * width, width, width)
    )
    return [np.insert(first, [width] * (padded(width) - width), 0, axis=1), *others]


def train(members: Sequence[Member]) -> list[NetworkFiller]:
    trained = map(train_compiled, members) if single.suits(members[0]) else train_stack(members)
    fillers = []
    for member, (first, *others) in zip(members, trained, strict=True):
        width = member.embedding.width
        weights = (np.delete(first, np.s_[width : padded(width)], axis=1), *others)
        fillers.append(
            NetworkFiller(member.embedding, weights, _activations(member), GAP_NOISE / 2, True)
        )
    return fillers


def _activations(member: Member) -> tuple[str, ...]:
    """The generator's."""
    return "relu", "relu", "linear" if member.imputer.objective == "masked" else "sigmoid"


class _Training:
    """What a training starts from. `initial` holds the generators, then the discriminators."""

    def __init__(self, members: Sequence[Member], dtype: type) -> None:
        settings = members[0].imputer
        generators = [np.random.default_rng(member.imputer.random_state) for member in members]
        self.batches = Batches(members, generators, len(PLANES), dtype)
        self.batches.host[:, [SHOWN, HINT], -settings.batch_size :] = 1
        self.hide = round(HIDDEN_SHARE * BYTE) if settings.objective == "masked" else 0
        self.hint = np.array([round(member.imputer.hint_rate * BYTE) for member in members])
        self.alpha = np.array([float(member.imputer.alpha) for member in members])
        self.initial = [list(map(initial_weights, members, generators)) for _ in range(2)]
        self.rates = members[0].learning_rates(published=0.001, masked=1.5)


@training_mode()
def train_stack(members: Sequence[Member], dtype: type = np.float32) -> list[list[Matrix]]:
    training, activations = _Training(members, dtype), _activations(members[0])
    batches, initial = training.batches, training.initial
    generator = Layers(initial[0], activations, batches.planes(NOISY, 2))
    discriminator = Layers(initial[1], DISCRIMINATOR_ACTIVATIONS, batches.planes(COMPLETED, 2))
    shown, completed, gap, target, weight = map(
        batches.planes, (SHOWN, COMPLETED, GAP, TARGET, WEIGHT)
    )
    # Losses are sums over cells, not means: Adam ignores the scale. `real` is 0 on the padding.
    real = torch.zeros_like(generator.outputs)
    for m, member in enumerate(members):
        real[m, : member.embedding.width] = 1
    judge: list[Operation] = [
        batches.send,
        *generator.forward(),
        partial(completed.addcmul_, gap, generator.outputs),
        *discriminator.forward(),
        partial(torch.sub, discriminator.outputs, shown, out=discriminator.delta),
        partial(discriminator.delta.mul_, real),
        *discriminator.backward(),
    ]
    deceive: list[Operation] = [
        *discriminator.forward(),
        partial(torch.sub, discriminator.outputs, real, out=discriminator.delta),
        partial(discriminator.delta.mul_, gap),
        *discriminator.backward(input_gradient=generator.delta),
        partial(generator.delta.mul_, gap),
        partial(target.sub_, generator.outputs),
        partial(generator.delta.addcmul_, target, weight, value=-1),
        *through_activation(activations[-1], generator.outputs, generator.delta),
        *generator.backward(),
    ]
    phases = (judge, Adam(discriminator)), (deceive, Adam(generator))
    for step, rate in steps_at(training.rates):
        next_batch(batches.rows, step, training.hide, training.hint, training.alpha, batches.host)
        for compute_gradient, optimizer in phases:
            run(compute_gradient)
            optimizer.step(rate)
    return [generator.weights(m) for m in range(len(members))]


@training_mode()
def train_compiled(member: Member) -> list[Matrix]:
    training = _Training([member], np.float32)
    batches, ((generating,), (judging,)) = training.batches, training.initial
    generator = single.network_of(generating, _activations(member))
    discriminator = single.network_of(judging, DISCRIMINATOR_ACTIVATIONS)
    settings = training.hint, training.alpha, training.rates[0]
    for steps in single.step_ranges(member.steps):
        _take_steps(generator, discriminator, batches.rows, batches.host, *settings, *steps)
    return single.weights_of(generator, generating)


@compiled(error_model="numpy")
def _take_steps(
    generator: Network,
    discriminator: Network,
    rows: Rows,
    planes: Matrix,
    hint: Integers,
    alpha: Vector,
    rate: float,
    first: int,
    stop: int,
) -> None:
    """The two phases of `train_stack`. The padding's deltas stay zero."""
    own, size, cells, one = planes[0], planes.shape[2], rows.widths[0] * BATCH, np.float32(1)
    shown, gap, target, weight = own[SHOWN], own[GAP], own[TARGET], own[WEIGHT]
    given, judged = own[NOISY:COMPLETED].ravel(), own[COMPLETED:GAP].ravel()
    inputs, fills, fills_delta = generator.units, generator.units[-size:], generator.deltas[-size:]
    completed, belief = discriminator.units, discriminator.units[-size:]
    completed_delta, belief_delta = discriminator.deltas, discriminator.deltas[-size:]
    for step in range(first, stop):
        next_batch(rows, step, 0, hint, alpha, planes)
        for cell in range(2 * size):
            inputs[cell], completed[cell] = given[cell], judged[cell]
        forward(generator)
        for cell in range(cells):
            completed[cell] += gap[cell] * fills[cell]
        forward(discriminator)
        for cell in range(cells):
            belief_delta[cell] = belief[cell] - shown[cell]
        backward(discriminator, 0)
        learn(discriminator, rate, step + 1)

        forward(discriminator)
        for cell in range(cells):
            belief_delta[cell] = (belief[cell] - one) * gap[cell]
        backward(discriminator, size // BLOCK)
        for cell in range(cells):
            fill = fills[cell]
            slope = completed_delta[cell] * gap[cell] + (fill - target[cell]) * weight[cell]
            fills_delta[cell] = slope * (one - fill) * fill
        backward(generator, 0)
        learn(generator, rate, step + 1)
