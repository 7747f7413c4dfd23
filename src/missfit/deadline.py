"""A time limit that long loops look at, so that a fit can be given up part of the way through."""

import math
import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_deadline: ContextVar[float] = ContextVar("deadline", default=math.inf)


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
