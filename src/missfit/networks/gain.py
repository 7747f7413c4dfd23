"""Trains a stack of generative adversarial imputation nets."""

from collections.abc import Sequence
from functools import partial

import numpy as np
import torch

from missfit.arrays import Integers, Matrix, Vector
from missfit.kernels import compiled
from missfit.model.embedded_fillers import NetworkFiller
from missfit.networks.batches import BYTE, Batches, Rows, draw
from missfit.networks.layers import Layers, Operation, run, through_activation
from missfit.networks.members import Member, padded
from missfit.networks.training import Adam, steps_at, training_mode

# The generator reads NOISY and SHOWN; the discriminator COMPLETED and HINT.
NOISY, SHOWN, COMPLETED, HINT, GAP, TARGET, WEIGHT = PLANES = range(7)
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


@training_mode()
def train(members: Sequence[Member], dtype: type = np.float32) -> list[NetworkFiller]:
    settings = members[0].imputer
    masked = settings.objective == "masked"
    activations = ("relu", "relu", "linear" if masked else "sigmoid")
    generators = [np.random.default_rng(member.imputer.random_state) for member in members]
    batches = Batches(members, generators, len(PLANES), dtype)
    batches.host[:, [SHOWN, HINT], -settings.batch_size :] = 1
    hide = round(HIDDEN_SHARE * BYTE) if masked else 0
    hint = np.array([round(member.imputer.hint_rate * BYTE) for member in members])
    alpha = np.array([float(member.imputer.alpha) for member in members])
    generator = Layers(
        list(map(initial_weights, members, generators)), activations, batches.planes(NOISY, 2)
    )
    discriminator = Layers(
        list(map(initial_weights, members, generators)),
        ("relu", "relu", "sigmoid"),
        batches.planes(COMPLETED, 2),
    )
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
    for step, rate in steps_at(members[0].learning_rates(published=0.001, masked=1.5)):
        next_batch(batches.rows, step, hide, hint, alpha, batches.host)
        for compute_gradient, optimizer in phases:
            run(compute_gradient)
            optimizer.step(rate)
    fillers = []
    for m, member in enumerate(members):
        first, *others = generator.weights(m)
        first = np.delete(first, np.s_[member.embedding.width : batches.width], axis=1)
        fillers.append(
            NetworkFiller(member.embedding, (first, *others), activations, GAP_NOISE / 2, True)
        )
    return fillers
