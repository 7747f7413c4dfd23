"""Local worker processes that are reused, replaced when they die, and never outlive their parent.

A worker imports this module first, and so it imports no numerical library: those read their number
of threads when they load.
"""

import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import partial
from queue import SimpleQueue
from typing import Any

from missfit.errors import MissfitError

ATTEMPTS = 3  # a death may be another process's doing, such as its use of memory
ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")


class Worker:
    """One process with its own pipe. In a `ProcessPoolExecutor`, one death would end them all."""

    def __init__(self) -> None:
        context = multiprocessing.get_context("spawn")  # a fork would inherit other threads' locks
        self.pipe, theirs = context.Pipe()
        self.process = context.Process(target=_serve, args=(theirs,))
        with theirs:
            self.process.start()

    def call(self, function: Callable[..., Any], *arguments: Any) -> Any:
        """Raises `EOFError` or `OSError` if the process has died."""
        self.pipe.send((function, arguments))
        return self.pipe.recv()


@contextmanager
def local_workers(n_workers: int) -> Iterator[Callable[..., Future]]:
    """Yield a `submit` for functions that return their errors. Leaving kills the workers."""
    started: list[Worker] = []
    idle: SimpleQueue[Worker] = SimpleQueue()
    starting, stopping = threading.Lock(), False

    def start() -> Worker:
        with starting:
            if stopping:
                raise MissfitError("the study was stopped")
            started.append(Worker())
            return started[-1]

    def run(*call: Any) -> Any:
        worker = idle.get()
        try:
            for _ in range(ATTEMPTS):
                with suppress(EOFError, OSError):
                    return worker.call(*call)
                worker = start()
            return MissfitError(f"its worker died {ATTEMPTS} times, perhaps for lack of memory")
        finally:
            idle.put(worker)

    feeders = ThreadPoolExecutor(n_workers)
    try:
        for _ in range(n_workers):
            idle.put(start())
        yield partial(feeders.submit, run)
    finally:
        with starting:
            stopping = True
        for worker in started:
            worker.process.kill()
        feeders.shutdown(cancel_futures=True)
        for worker in started:
            worker.process.join()


def _serve(pipe: Any) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the parent
    os.environ.update(ONE_THREAD)
    threading.Thread(target=_end_with_parent, daemon=True).start()
    with suppress(EOFError, OSError):
        while True:
            function, arguments = pipe.recv()
            pipe.send(function(*arguments))


def _end_with_parent() -> None:
    """Even if it is killed outright. On Windows, `os.getppid` would never show that."""
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
