"""The loop that a stack trains in: its device, its processor settings and its optimisers."""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial

import torch
from threadpoolctl import ThreadpoolController
from torch.optim.adam import adam

from missfit.errors import MissfitError
from missfit.long_work import check_deadline, report
from missfit.networks.layers import Layers

STEPS_A_REPORT = 250
_THREAD_POOLS = ThreadpoolController()


def choose_device(name: str) -> torch.device:
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "cpu"
    if name.startswith("cuda") and not torch.cuda.is_available():
        raise MissfitError(f"device is {name!r}, but torch finds no CUDA device. Use 'auto'.")
    return torch.device(name)


@contextmanager
def training_mode() -> Iterator[None]:
    """One thread, no autograd and no denormals, for this block only.

    The products are too small for a second thread, which would also change their rounding. The
    optimiser state of a dead unit decays into denormals, which many processors are slow on.
    """
    torch.get_num_threads()  # torch sets a thread's limit on first use, which would undo ours
    was_flushing = math.ulp(0.0) * 2 == 0
    torch.set_flush_denormal(True)
    try:
        with _THREAD_POOLS.limit(limits=1), torch.inference_mode():
            yield
    finally:
        torch.set_flush_denormal(was_flushing)


def steps_at(rates: Sequence[float]) -> Iterator[tuple[int, float]]:
    """Each step with its learning rate, as long as time lasts."""
    for step, rate in enumerate(rates):
        check_deadline()
        if step % STEPS_A_REPORT == 0:
            report(step / len(rates))
        yield step, rate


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
