"""What long loops owe their caller: to meet a deadline, say how far they are, and share cores."""

import math
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeVar

_deadline: ContextVar[float] = ContextVar("deadline", default=math.inf)

T = TypeVar("T")
R = TypeVar("R")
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


def in_threads(work: Callable[[T], R], items: Sequence[T], n_jobs: int | None) -> Iterator[R]:
    """Each item's result in turn, under this thread's deadline. The share done is reported."""
    from joblib import Parallel, delayed  # a machine that only predicts lacks it

    moment = _deadline.get()

    def run(item: T) -> R:
        with until(moment), reporting_to(None):
            return work(item)

    # Threads cost nothing to start, and the kernels and BLAS release the GIL.
    pool = Parallel(n_jobs, require="sharedmem", return_as="generator", batch_size=1)
    for done, result in enumerate(pool(map(delayed(run), items)), 1):
        report(done / len(items))
        yield result
