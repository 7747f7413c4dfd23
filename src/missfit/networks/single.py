"""One network that trains in compiled code, where it stays in the processor's cache.

A study trains the published DAE and GAIN tens of thousands of times, and this is their fast way on
a CPU. It computes what `Layers` and its optimisers do, up to rounding, on the same padded layout.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import torch

from missfit.arrays import Integers, Matrix, Vector
from missfit.kernels import compiled
from missfit.lanes import add_product, load, pointer, repeated, square_root, store, where
from missfit.long_work import check_deadline, report
from missfit.networks.members import Member, padded
from missfit.networks.tiles import (
    BATCH,
    BLOCK,
    SIDE,
    TILE,
    held_block,
    tanh,
    tile_gradient,
    weigh_blocks,
)
from missfit.networks.training import STEPS_A_REPORT, Nesterov, choose_device

ACTIVATIONS = ("linear", "relu", "sigmoid", "tanh")
LINEAR, RELU, SIGMOID, TANH = range(len(ACTIVATIONS))
MOMENTUM = Nesterov.MOMENTUM
FIRST_DECAY, SECOND_DECAY, EPSILON = 0.9, 0.999, 1e-8  # Adam's, as torch has them


class Network(NamedTuple):
    """Flat arrays. A layer's tiles come in the order of its blocks of inputs."""

    # A row a layer: its blocks of inputs and of outputs, its activation, and where its weights,
    # its inputs and its outputs start.
    layers: Integers
    weights: Vector
    velocity: Vector  # Nesterov's, or Adam's mean gradient
    squares: Vector  # Adam's mean squared gradient
    units: Vector
    deltas: Vector  # the loss's gradient before the activation, in the places of `units`


def suits(member: Member) -> bool:
    settings = member.imputer
    usual = settings.objective == "published" and settings.batch_size == BATCH
    return usual and choose_device(settings.device).type == "cpu"


def _aligned_zeros(size: int) -> Vector:
    return torch.zeros(size, dtype=torch.float32).numpy()


def network_of(initial: Sequence[Matrix], activations: Sequence[str]) -> Network:
    """`initial` holds an (outputs, inputs + 1) matrix a layer, the biases last."""
    layers, tiles = [], []
    n_inputs, n_weights, inputs = padded(initial[0].shape[1] - 1) // SIDE, 0, 0
    for matrix, activation in zip(initial, activations, strict=True):
        n_outputs, outputs = padded(len(matrix)) // SIDE, inputs + n_inputs * BLOCK
        whole = np.zeros((n_outputs * SIDE, n_inputs * SIDE))
        whole[: len(matrix), _used_inputs(matrix)] = matrix
        tiles.append(whole.reshape(n_outputs, SIDE, n_inputs, SIDE).transpose(2, 0, 1, 3).ravel())
        kind = ACTIVATIONS.index(activation)
        layers.append((n_inputs, n_outputs, kind, n_weights, inputs, outputs))
        n_inputs, n_weights, inputs = n_outputs, n_weights + whole.size, outputs
    n_units = inputs + n_inputs * BLOCK
    sizes = (n_weights, n_weights, n_weights, n_units, n_units)
    network = Network(np.array(layers), *map(_aligned_zeros, sizes))
    network.weights[:] = np.concatenate(tiles)
    return network


def weights_of(network: Network, initial: Sequence[Matrix]) -> list[Matrix]:
    """The matrices, in the shapes that they were given in."""
    matrices = []
    for (n_inputs, n_outputs, _, first, *_), given in zip(network.layers, initial, strict=True):
        tiles = network.weights[first:][: n_inputs * n_outputs * TILE]
        by_output = tiles.reshape(n_inputs, n_outputs, SIDE, SIDE).transpose(1, 2, 0, 3)
        whole = by_output.reshape(n_outputs * SIDE, -1)
        matrices.append(whole[: len(given)].take(_used_inputs(given), axis=1))
    return matrices


def _used_inputs(matrix: Matrix) -> Integers:
    return np.r_[: matrix.shape[1] - 1, -1]


def step_ranges(n_steps: int) -> Iterator[tuple[int, int]]:
    """The steps for one call of a kernel after another, as long as time lasts."""
    for first in range(0, n_steps, STEPS_A_REPORT):
        check_deadline()
        report(first / n_steps)
        yield first, min(first + STEPS_A_REPORT, n_steps)


@compiled
def forward(network: Network) -> None:
    """Compute the outputs from the inputs, which lead `units`."""
    layers, weights, _, _, units, _ = network
    for depth in range(len(layers)):
        n_inputs, n_outputs, activation, first_tile, inputs, outputs = layers[depth]
        for block in range(n_outputs):
            tiles = pointer(weights, first_tile + block * TILE)
            result = pointer(units, outputs + block * BLOCK)
            weigh_blocks(tiles, n_outputs * TILE, False, pointer(units, inputs), n_inputs, result)
        end = outputs + n_outputs * BLOCK
        for at in range(outputs, end if activation != LINEAR else 0, TILE):
            values = load(units, at, TILE)
            if activation == RELU:
                store(units, at, where(values > 0, values, 0))
            elif activation == SIGMOID:
                store(units, at, tanh(values * 0.5) * 0.5 + 0.5)
            else:
                store(units, at, tanh(values))
        store(units, end - BATCH, repeated(np.float32(1), BATCH))  # for the next layer's biases


@compiled
def backward(network: Network, leading_blocks: int) -> None:
    """From the last layer's deltas, compute the others, and those of the leading inputs."""
    layers, weights, _, _, units, deltas = network
    for depth in range(len(layers) - 1, -1, -1):
        n_inputs, n_outputs, _, first_tile, inputs, outputs = layers[depth]
        for block in range(n_inputs if depth else leading_blocks):
            tiles = pointer(weights, first_tile + block * n_outputs * TILE)
            result = pointer(deltas, inputs + block * BLOCK)
            weigh_blocks(tiles, TILE, True, pointer(deltas, outputs), n_outputs, result)
        if depth:
            activation = layers[depth - 1, 2]
            for at in range(inputs, outputs if activation != LINEAR else 0, TILE):
                values, slopes = load(units, at, TILE), load(deltas, at, TILE)
                if activation == RELU:
                    store(deltas, at, where(values > 0, slopes, 0))
                else:  # no hidden layer has a sigmoid
                    store(deltas, at, slopes - slopes * values * values)
            # The constant unit must not learn.
            store(deltas, outputs - BATCH, repeated(np.float32(0), BATCH))


@compiled(error_model="numpy")
def learn(network: Network, rate: float, adam_step: int) -> None:
    """Update the weights from the deltas: by Adam at `adam_step`, or by Nesterov if that is 0."""
    layers, weights, velocity, squares, units, deltas = network
    size = rate / (1 - FIRST_DECAY**adam_step) if adam_step else rate
    unbias = 1 / np.sqrt(1 - SECOND_DECAY**adam_step)
    for depth in range(len(layers)):
        n_inputs, n_outputs, _, at, inputs, outputs = layers[depth]
        for read in range(n_inputs):
            held = held_block(pointer(units, inputs), read * BLOCK)
            for written in range(n_outputs):
                slope = tile_gradient(held, pointer(deltas, outputs), written * BLOCK)
                moved = load(velocity, at, TILE)
                if adam_step:
                    moved = add_product(moved, slope - moved, 1 - FIRST_DECAY)
                    square = load(squares, at, TILE)
                    square = add_product(square, slope * slope - square, 1 - SECOND_DECAY)
                    store(squares, at, square)
                    change = moved / (square_root(square) * unbias + EPSILON)
                else:
                    moved = add_product(slope, moved, MOMENTUM)
                    change = add_product(slope, moved, MOMENTUM)
                store(velocity, at, moved)
                store(weights, at, add_product(load(weights, at, TILE), change, -size))
                at += TILE
