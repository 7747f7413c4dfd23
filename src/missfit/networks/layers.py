"""A stack of dense networks with a hand-written backward pass that allocates nothing."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor

from missfit.arrays import Matrix
from missfit.networks.members import padded

Operation = Callable[[], Any]

# The bias that makes a layer's last unit the constant 1, for the next layer's biases.
CONSTANT_BIAS = {"linear": 1.0, "relu": 1.0, "tanh": 20.0}


def run(operations: Sequence[Operation]) -> None:
    for operation in operations:
        operation()


def _product(left: Tensor, right: Tensor, out: Tensor) -> Operation:
    if out.is_cpu:  # numpy's BLAS is up to twice as fast as torch's on such small matrices
        return partial(np.matmul, left.numpy(), right.numpy(), out=out.numpy())
    return partial(torch.bmm, left, right, out=out)


def _activation(name: str, values: Tensor) -> list[Operation]:
    if name == "tanh" and values.is_cpu:  # numpy's is several times as fast as torch's
        return [partial(np.tanh, values.numpy(), out=values.numpy())]
    return [] if name == "linear" else [getattr(values, f"{name}_")]


def through_activation(name: str, outputs: Tensor, gradient: Tensor) -> list[Operation]:
    """Turn `gradient` at an activation's outputs into that at its inputs, in place."""
    if name == "linear":
        return []
    factor, one = torch.empty_like(outputs), outputs.new_ones(())
    multiply = partial(gradient.mul_, factor)
    slopes: dict[str, list[Operation]] = {
        "relu": [partial(torch.sign, outputs, out=factor), multiply],
        "tanh": [partial(torch.addcmul, one, outputs, outputs, value=-1, out=factor), multiply],
        "sigmoid": [
            partial(torch.sub, one, outputs, out=factor),
            multiply,
            partial(gradient.mul_, outputs),
        ],
    }
    return slopes[name]


@dataclass(frozen=True)
class Layer:
    weights: Tensor
    weight_gradient: Tensor
    activation: str
    inputs: Tensor
    outputs: Tensor
    delta: Tensor  # the loss's gradient before the activation


class Layers:
    """Dense layers on the fixed buffer `inputs`. Each pass is a list of operations, bound once.

    `initial[member][layer]` is an (outputs, inputs + 1) matrix, the biases last. All weights are
    views of the flat `parameters`, and their gradients of `gradient`, for one optimiser update.
    """

    def __init__(
        self, initial: Sequence[Sequence[Matrix]], activations: Sequence[str], inputs: Tensor
    ) -> None:
        self._shapes = [[weights.shape for weights in member] for member in initial]
        n_members, n_inputs, n_rows = inputs.shape
        widths = [padded(len(weights)) for weights in initial[0]]
        sizes = (n_members * np.multiply(widths, [n_inputs, *widths[:-1]])).tolist()
        self.parameters = inputs.new_zeros(sum(sizes))
        self.gradient = torch.zeros_like(self.parameters)
        self._layers = []
        for width, activation, flat, flat_gradient in zip(
            widths,
            activations,
            self.parameters.split(sizes),
            self.gradient.split(sizes),
            strict=True,
        ):
            outputs, delta = inputs.new_zeros(2, n_members, width, n_rows)
            weights, gradient = (part.view(n_members, width, -1) for part in (flat, flat_gradient))
            self._layers.append(Layer(weights, gradient, activation, inputs, outputs, delta))
            inputs = outputs
        self.outputs, self.delta = outputs, delta
        self._load(initial)

    def _load(self, initial: Sequence[Sequence[Matrix]]) -> None:
        for member, matrices in enumerate(initial):
            for layer, matrix in zip(self._layers, map(torch.from_numpy, matrices), strict=True):
                rows = layer.weights[member, : len(matrix)]
                rows[:, : matrix.shape[1] - 1], rows[:, -1] = matrix[:, :-1], matrix[:, -1]
        self._set_constants()

    def _set_constants(self) -> None:
        for layer in self._layers[:-1]:
            layer.weights[:, -1, -1] = CONSTANT_BIAS[layer.activation]

    def weights(self, member: int) -> list[Matrix]:
        """One member's matrices, in the shapes that it was given in."""
        return [
            layer.weights[member].cpu().numpy()[:n_outputs].take(np.r_[: n_inputs - 1, -1], axis=1)
            for layer, (n_outputs, n_inputs) in zip(self._layers, self._shapes[member], strict=True)
        ]

    def forward(self) -> list[Operation]:
        """Compute `outputs` from the inputs."""
        return [operation for operations, _ in self.forward_by_layer() for operation in operations]

    def forward_by_layer(self) -> list[tuple[list[Operation], Tensor]]:
        """Each layer's operations, and the outputs that they write."""
        return [
            (
                [
                    _product(layer.weights, layer.inputs, layer.outputs),
                    *_activation(layer.activation, layer.outputs),
                ],
                layer.outputs,
            )
            for layer in self._layers
        ]

    def shrink(self, share: float) -> None:
        """Decay all weights but those that make the constant units."""
        self.parameters.mul_(1 - share)
        self._set_constants()

    def backward(self, input_gradient: Tensor | None = None) -> list[Operation]:
        """From `delta`, compute `gradient`, or else the gradient of the leading inputs."""
        operations: list[Operation] = []
        for below, layer in reversed(list(zip([None, *self._layers], self._layers, strict=False))):
            if input_gradient is None:
                gradient = layer.weight_gradient
                operations.append(_product(layer.delta, layer.inputs.mT, gradient))
                # The constant unit must not learn; a saturated tanh has no gradient anyway.
                if layer is not self._layers[-1] and layer.activation != "tanh":
                    operations.append(gradient[:, -1].zero_)
            if below is not None:
                operations.append(_product(layer.weights.mT, layer.delta, below.delta))
                operations += through_activation(below.activation, below.outputs, below.delta)
            elif input_gradient is not None:
                leading = layer.weights.mT[:, : input_gradient.shape[1]]
                operations.append(_product(leading, layer.delta, input_gradient))
        return operations
