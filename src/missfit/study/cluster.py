"""A Dask cluster as an executor. Jobs carry their data, so its workers need no shared disk."""

from collections.abc import Iterator, Sequence
from concurrent.futures import Executor
from contextlib import contextmanager

from missfit.errors import MissfitError
from missfit.study.fingerprints import code_digest
from missfit.study.jobs import Job


@contextmanager
def cluster_executor(scheduler: str, jobs: Sequence[Job]) -> Iterator[Executor]:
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
        estimators = list(
            {repr(job.cell.imputer): job.cell.imputer.estimator for job in jobs}.values()
        )
        ours = code_digest(estimators)
        theirs = client.run(code_digest, estimators, on_error="return")
        if others := [worker for worker, digest in theirs.items() if digest != ours]:
            raise MissfitError(
                "These Dask workers lack this machine's version of missfit, of a library or of "
                f"your own imputer: {', '.join(others)}. Install it there and restart them."
            )
        yield client.get_executor(pure=False)
