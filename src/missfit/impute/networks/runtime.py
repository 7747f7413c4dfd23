"""Where a stack trains, and the processor settings that it trains under."""

import math
from collections.abc import Iterator
from contextlib import contextmanager

import torch
from threadpoolctl import ThreadpoolController

from missfit.errors import MissfitError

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
