"""Computing the jobs that the resume cache lacks, and logging each search to MLflow."""

import sys
from collections.abc import Callable, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass
from pathlib import Path

from tqdm import tqdm

from missfit.atomic import write_atomically
from missfit.errors import MissfitError
from missfit.study.compute import assess_cell, search_cell
from missfit.study.jobs import Job
from missfit.study.options import Settings
from missfit.study.pool import Work, run_jobs
from missfit.study.results import CACHE, Result, read_result

MOST_FAILURES_LISTED = 5


@dataclass(frozen=True)
class Task:
    """One kind of work on jobs, with its own part of the cache."""

    title: str
    work: Work

    def path(self, job: Job) -> Path:
        return CACHE / self.title / f"{job.key}.zip"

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
        results = self.finished(jobs) if settings.resume else {}
        missing = [job for job in jobs if job.key not in results]
        print(f"{self.title}: {len(missing)} of {len(jobs)} cells to compute", file=sys.stderr)
        for result in results.values():
            on_result(result)
        failures = []
        outcomes = run_jobs(self.title, self.work, missing, settings.n_jobs, settings.scheduler)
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


SEARCH = Task("search", search_cell)
QUALITY = Task("quality", assess_cell)
