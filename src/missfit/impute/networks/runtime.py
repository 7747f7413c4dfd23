"""Where a stack trains, under which processor settings, and for how long."""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import torch
from threadpoolctl import ThreadpoolController

from missfit.deadline import check_deadline
from missfit.errors import MissfitError
from missfit.progress import report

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
