"""Running jobs in this process, on local workers or on a Dask cluster, under one progress bar."""

import os
import signal
import sys
import threading
import time
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Executor, Future, ThreadPoolExecutor, wait
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from queue import SimpleQueue
from tempfile import TemporaryDirectory
from typing import Any

from joblib import effective_n_jobs
from joblib.externals.loky import BrokenProcessPool, ProcessPoolExecutor
from threadpoolctl import threadpool_limits
from tqdm import tqdm

from missfit.errors import MissfitError
from missfit.study.cluster import cluster_executor
from missfit.study.jobs import Job

Work = Callable[..., bytes]
Outcome = tuple[Job, bytes | Exception]
ATTEMPTS = 3
ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")


class Bar(tqdm):
    """Weighs each job by its cost, and counts the finished part of those that are running."""

    def __init__(self, title: str, jobs: Sequence[Job]) -> None:
        self.n_jobs, self.n_finished, self.finished_cost = len(jobs), 0, 0.0
        self.whole_cost = sum(job.cost for job in jobs)
        super().__init__(
            desc=title,
            total=self.whole_cost,
            bar_format="{l_bar}{bar}| {elapsed} so far, {remaining} left{postfix}",
            smoothing=0,
            miniters=0,
            mininterval=0.2 if sys.stderr.isatty() else 30,
        )

    def show(self, running_cost: float = 0.0) -> None:
        self.set_postfix_str(f"{self.n_finished} of {self.n_jobs} cells", refresh=False)
        self.update(min(self.finished_cost + running_cost, self.whole_cost) - self.n)

    def show_within(self, job: Job, share: float) -> None:
        self.show(share * job.cost)

    def finish(self, job: Job) -> None:
        self.n_finished += 1
        self.finished_cost += job.cost


def run_jobs(
    title: str, work: Work, jobs: Sequence[Job], n_jobs: int, scheduler: str | None
) -> Generator[Outcome, None, None]:
    """Yield each job with its result or its error, as they finish. The longest start first."""
    if not jobs:
        return
    jobs = sorted(jobs, key=lambda job: -job.cost)
    n_workers = min(effective_n_jobs(n_jobs), len(jobs))
    with Bar(title, jobs) as bar:
        if scheduler:
            with cluster_executor(scheduler, jobs) as cluster:
                futures = {cluster.submit(_attempt, work, job): job for job in jobs}
                yield from _as_finished(futures, bar, lambda job: 0.0)
        elif n_workers == 1:
            for job in jobs:
                outcome = _attempt(work, job, n_jobs, partial(bar.show_within, job))
                bar.finish(job)
                yield job, outcome
        else:
            with TemporaryDirectory(prefix="missfit-") as notes, _local_executor(n_workers) as pool:
                futures = {
                    pool(_attempt, work, job, 1, partial(_write_share, Path(notes, job.key))): job
                    for job in jobs
                }
                yield from _as_finished(futures, bar, lambda job: _read_share(Path(notes, job.key)))
        bar.show()


def _attempt(work: Work, job: Job, n_jobs: int = 1, progress: Any = None) -> bytes | Exception:
    try:
        with threadpool_limits(1):
            return work(job, n_jobs, progress)
    except Exception as error:  # one cell's fault must not cost the others
        plain = isinstance(error, MissfitError)
        return MissfitError(str(error) if plain else f"{type(error).__name__}: {error}")


def _as_finished(
    futures: dict[Future, Job], bar: Bar, share_done: Callable[[Job], float]
) -> Iterator[Outcome]:
    while futures:
        for future in wait(futures, timeout=0.5, return_when=FIRST_COMPLETED).done:
            job = futures.pop(future)
            bar.finish(job)
            try:
                outcome = future.result()
            except Exception as error:
                outcome = MissfitError(f"its worker was lost: {error!r:.200}")
            yield job, outcome
        running = [job for future, job in futures.items() if future.running()]
        bar.show(sum(job.cost * share_done(job) for job in running))


def _write_share(note: Path, share: float) -> None:
    with suppress(OSError):
        note.write_text(str(share))


def _read_share(note: Path) -> float:
    with suppress(OSError, ValueError):
        return float(note.read_text())
    return 0.0


@contextmanager
def _local_executor(n_workers: int) -> Iterator[Callable[..., Future]]:
    """Yield a `submit` for reused workers. Each is its own pool, so one's death spares the rest."""
    started: list[Executor] = []
    idle: SimpleQueue[Executor] = SimpleQueue()
    stopping = False

    def start() -> Executor:
        worker = ProcessPoolExecutor(
            1, initializer=_follow_parent, initargs=(os.getpid(),), env=ONE_THREAD
        )
        started.append(worker)
        return worker

    def run(*call: Any) -> Any:
        worker = idle.get()
        try:
            for _ in range(ATTEMPTS):
                with suppress(BrokenProcessPool):
                    return worker.submit(*call).result()
                if stopping:
                    break
                worker = start()
            return MissfitError(f"its worker died {ATTEMPTS} times, perhaps for lack of memory")
        finally:
            idle.put(worker)

    for _ in range(n_workers):
        idle.put(start())
    with ThreadPoolExecutor(n_workers) as feeders:
        try:
            yield partial(feeders.submit, run)
        finally:
            stopping = True
            feeders.shutdown(wait=False, cancel_futures=True)
            for worker in started:
                worker.shutdown(kill_workers=True)  # type: ignore[call-arg]


def _follow_parent(parent: int) -> None:
    """Leave Ctrl-C to the parent, and end with it even when it is killed outright."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(1)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
