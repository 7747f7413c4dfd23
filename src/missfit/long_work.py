"""What long loops owe their caller: to meet a deadline, say how far they are, and share cores."""

import math
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeVar

_deadline: ContextVar[float] = ContextVar("deadline", default=math.inf)

T = TypeVar("T")
Listener = Callable[[float], None]

_listener: ContextVar[Listener | None] = ContextVar("listener", default=None)


class OutOfTime(Exception):
    """The deadline passed before the work was done."""


@contextmanager
def until(moment: float) -> Iterator[None]:
    """Make `check_deadline` raise in this thread once `time.time()` is past `moment`."""
    token = _deadline.set(moment)
    try:
        yield
    finally:
        _deadline.reset(token)


def check_deadline() -> None:
    if time.time() > _deadline.get():
        raise OutOfTime


@contextmanager
def reporting_to(listener: Listener | None) -> Iterator[None]:
    """Pass what this thread reports to `listener`."""
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)


def listener() -> Listener | None:
    return _listener.get()


def report(share: float) -> None:
    if told := listener():
        told(share)


@contextmanager
def part(start: float, stop: float) -> Iterator[None]:
    """What is reported within stands for this stretch of the enclosing work."""
    outer = listener()
    with reporting_to(outer and (lambda share: outer(start + share * (stop - start)))):
        yield
    report(stop)


def stretches(items: Sequence[T], size: Callable[[T], float]) -> Iterator[tuple[T, float, float]]:
    """Each item with the start and stop of its `part`."""
    whole, done = sum(map(size, items)), 0.0
    for item in items:
        start, done = done, done + size(item)
        yield item, start / whole, done / whole


def in_parallel(
    calls: Sequence[Callable[[], T]], n_jobs: int | None, *, anywhere: bool = False
) -> Iterator[T]:
    """Each call's result in turn, under this thread's deadline. The share done is reported.

    They run in threads, which cost nothing to start; the kernels and BLAS release the GIL. Calls
    that may run `anywhere` follow the user's `joblib.parallel_config`, which can name a cluster.
    """
    from joblib import Parallel, delayed  # a machine that only predicts lacks it

    require = None if anywhere else "sharedmem"
    pool = Parallel(n_jobs, prefer="threads", require=require, return_as="generator", batch_size=1)
    moment = _deadline.get()
    for done, result in enumerate(pool(delayed(_quietly)(call, moment) for call in calls), 1):
        report(done / len(calls))
        yield result


def _quietly(call: Callable[[], T], moment: float) -> T:
    with until(moment), reporting_to(None):
        return call()
