"""Computing the jobs that the resume cache lacks: here, on local workers or on a Dask cluster."""

import sys
from collections import defaultdict
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Executor, Future, wait
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from joblib import effective_n_jobs
from threadpoolctl import threadpool_limits
from tqdm import tqdm

from missfit.atomic import write_atomically
from missfit.errors import MissfitError
from missfit.study.config.options import Settings
from missfit.study.run.compute import assess_cell, search_cell
from missfit.study.run.fingerprints import code_digest
from missfit.study.run.jobs import Job
from missfit.study.run.results import CACHE, Result, read_result
from missfit.study.run.workers import local_workers

MOST_FAILURES_LISTED = 5
COST_MARGIN = 3  # `Job.cost` knows the table and the imputer, but not how soon a fit converges
Work = Callable[..., bytes]
FinishedJob = tuple[Job, bytes | Exception]


@dataclass(frozen=True)
class CachedWork:
    """One kind of work on jobs, with its own part of the cache."""

    title: str
    work: Work
    cache: Path = CACHE

    def path(self, job: Job) -> Path:
        return self.cache / self.title / f"{job.key}.zip"

    def finished(self, jobs: Sequence[Job]) -> dict[str, Result]:
        """The cached results by key. A damaged one counts as not finished."""
        found = {}
        for job in jobs:
            with suppress(MissfitError):
                found[job.key] = read_result(self.path(job))
        return found

    def run(
        self,
        jobs: Sequence[Job],
        settings: Settings,
        on_result: Callable[[Result], object] = lambda result: None,
    ) -> dict[str, Result]:
        """Finish every job that can be finished, then raise if any could not."""
        jobs = list({job.key: job for job in jobs}.values())
        results = self.finished(jobs) if settings.resume else {}
        missing = [job for job in jobs if job.key not in results]
        print(f"{self.title}: {len(missing)} of {len(jobs)} cells to compute", file=sys.stderr)
        for result in results.values():
            on_result(result)
        failures = []
        outcomes = _run_jobs(self.title, self.work, missing, settings.n_jobs, settings.scheduler)
        with closing(outcomes):
            for job, outcome in outcomes:
                if isinstance(outcome, Exception):
                    failures.append(f"{job.cell.name}: {outcome}")
                    tqdm.write(f"Failed: {failures[-1]}", file=sys.stderr)
                else:
                    results[job.key] = self.keep(job, outcome)
                    on_result(results[job.key])
        if failures:
            raise MissfitError(
                f"{len(failures)} of {len(jobs)} cells failed. The others are kept, and running "
                "again computes only these.\n" + "\n".join(failures[:MOST_FAILURES_LISTED])
            )
        return results

    def keep(self, job: Job, packed: bytes) -> Result:
        path = self.path(job)
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            write_atomically(path, packed)
        except OSError as error:
            raise MissfitError(
                f"Could not save a result in {path.parent}: {error.strerror}. Earlier results are "
                "kept, and running again resumes."
            ) from error
        return read_result(path)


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


def starting_order(jobs: Sequence[Job], n_workers: int) -> list[Job]:
    """Table by table, the cheapest first, so that a stopped study has many tables whole.

    A long job moves forward until the work after it can keep the other workers busy meanwhile.
    """
    costs: dict[str, float] = defaultdict(float)
    for job in jobs:
        costs[job.cell.dataset.name] += job.cost
    by_table = sorted(jobs, key=lambda job: (costs[name := job.cell.dataset.name], name, -job.cost))
    whole, before, places = sum(costs.values()), 0.0, {}
    for job in by_table:
        places[job.key] = min(before, whole - COST_MARGIN * (n_workers - 1) * job.cost)
        before += job.cost
    return sorted(by_table, key=lambda job: places[job.key])


def _run_jobs(
    title: str, work: Work, jobs: Sequence[Job], n_jobs: int, scheduler: str | None
) -> Generator[FinishedJob, None, None]:
    """Yield each job with its result or its error, as they finish."""
    if not jobs:
        return
    n_workers = min(effective_n_jobs(n_jobs), len(jobs))
    with Bar(title, jobs) as bar:
        if scheduler:
            with _cluster_executor(scheduler, jobs) as (cluster, n_threads):
                jobs = starting_order(jobs, n_threads)
                futures = {cluster.submit(_attempt, work, job): job for job in jobs}
                yield from _as_finished(futures, bar, lambda job: 0.0)
        elif n_workers == 1:
            for job in starting_order(jobs, 1):
                outcome = _attempt(work, job, n_jobs, partial(bar.show_within, job))
                bar.finish(job)
                yield job, outcome
        else:
            with TemporaryDirectory(prefix="missfit-") as notes, local_workers(n_workers) as pool:
                futures = {
                    pool(_attempt, work, job, 1, partial(_write_share, Path(notes, job.key))): job
                    for job in starting_order(jobs, n_workers)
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
) -> Iterator[FinishedJob]:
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
def _cluster_executor(scheduler: str, jobs: Sequence[Job]) -> Iterator[tuple[Executor, int]]:
    try:
        from distributed import Client
    except ImportError as error:
        raise MissfitError("scheduler needs Dask: install missfit's `dask` extra.") from error
    try:
        client = Client(scheduler, set_as_default=False)
    except (OSError, ValueError) as error:
        raise MissfitError(f"Could not reach a Dask scheduler at {scheduler}: {error}") from error
    with client:
        # A result is filed under this machine's code and libraries, so it must come from the same.
        parts = (
            part for job in jobs for part in (job.cell.imputer.estimator, job.cell.search.plan)
        )
        named = list({repr(part): part for part in parts}.values())
        ours, theirs = code_digest(named), client.run(code_digest, named, on_error="return")
        if others := [worker for worker, digest in theirs.items() if digest != ours]:
            raise MissfitError(
                "These Dask workers lack this machine's version of missfit, of a library or of "
                f"your own steps: {', '.join(others)}. Install it there and restart them."
            )
        yield client.get_executor(pure=False), max(1, sum(client.nthreads().values()))


SEARCH = CachedWork("search", search_cell)
QUALITY = CachedWork("quality", assess_cell)
