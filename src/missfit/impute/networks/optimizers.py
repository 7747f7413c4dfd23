"""Updates of one flat parameter buffer. torch's optimiser classes cost more a call than a step."""

from functools import partial

import torch
from torch.optim.adam import adam

from missfit.impute.networks.layers import Layers


class Nesterov:
    """`torch.optim.SGD(momentum=0.99, nesterov=True)`."""

    MOMENTUM = 0.99

    def __init__(self, layers: Layers) -> None:
        self._parameters, self._gradient = layers.parameters, layers.gradient
        self._velocity = torch.zeros_like(layers.parameters)

    def step(self, rate: float) -> None:
        torch.add(self._gradient, self._velocity, alpha=self.MOMENTUM, out=self._velocity)
        self._gradient.add_(self._velocity, alpha=self.MOMENTUM)
        self._parameters.add_(self._gradient, alpha=-rate)


class Adam:
    """`torch.optim.Adam(fused=True)`."""

    def __init__(self, layers: Layers) -> None:
        parameters = layers.parameters
        self._update = partial(
            adam,
            params=[parameters],
            grads=[layers.gradient],
            exp_avgs=[torch.zeros_like(parameters)],
            exp_avg_sqs=[torch.zeros_like(parameters)],
            max_exp_avg_sqs=[],
            state_steps=[torch.zeros((), device=parameters.device)],
            beta1=0.9,
            beta2=0.999,
            eps=1e-8,
            weight_decay=0,
            amsgrad=False,
            maximize=False,
            fused=True,
        )

    def step(self, rate: float) -> None:
        self._update(lr=rate)
