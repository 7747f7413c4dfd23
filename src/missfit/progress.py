"""The share of a long piece of work that is done, told by its inner loops to whoever started it."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeVar

T = TypeVar("T")
Listener = Callable[[float], None]

_listener: ContextVar[Listener | None] = ContextVar("listener", default=None)


@contextmanager
def reporting_to(listener: Listener | None) -> Iterator[None]:
    """Pass what this thread reports to `listener`."""
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)


def report(share: float) -> None:
    if listener := _listener.get():
        listener(share)


@contextmanager
def part(start: float, stop: float) -> Iterator[None]:
    """What is reported within stands for this stretch of the enclosing work."""
    outer = _listener.get()
    with reporting_to(outer and (lambda share: outer(start + share * (stop - start)))):
        yield
    report(stop)


def stretches(items: Sequence[T], size: Callable[[T], float]) -> Iterator[tuple[T, float, float]]:
    """Each item with the start and stop of its `part`."""
    whole, done = sum(map(size, items)), 0.0
    for item in items:
        start, done = done, done + size(item)
        yield item, start / whole, done / whole
