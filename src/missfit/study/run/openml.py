"""Tables from OpenML, through its client, with a time-out and a cache that is safe to share."""

import os
import threading
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pandas as pd
from filelock import FileLock

from missfit.errors import MissfitError
from missfit.tables import read_table


@dataclass(frozen=True)
class Download:
    """A whole table, and the names of the columns to which OpenML gives a role."""

    table: pd.DataFrame
    targets: list[str]
    row_ids: list[str]
    ignored: list[str]


def fetch_openml(dataset_id: int, cache: Path, timeout: float) -> Download:
    """Return the dataset with this id.

    Only a whole download that matches OpenML's checksum enters `cache`, which then serves it.
    """
    cache.mkdir(parents=True, exist_ok=True)
    path = cache / f"{dataset_id}.parquet"
    with FileLock(path.with_suffix(".lock")):
        with suppress(OSError, ValueError, KeyError):  # absent or damaged
            return _read_cached(path)
        with TemporaryDirectory(dir=cache, ignore_cleanup_errors=True) as folder:
            whole = Path(folder, path.name)
            table = _download(dataset_id, Path(folder), timeout)
            table.to_parquet(whole, write_page_checksum=True)
            whole.replace(path)
        return _read_cached(path)


def _read_cached(path: Path) -> Download:
    table = pd.read_parquet(path, page_checksum_verification=True)
    return Download(table, **table.attrs.pop("roles"))


def _download(dataset_id: int, folder: Path, timeout: float) -> pd.DataFrame:
    import openml

    # The client checks a checksum for ARFF only, and trusts whatever lies in its own cache.
    os.environ["OPENML_SKIP_PARQUET"] = "true"
    usual_cache = openml.config.get_config_as_dict()["cachedir"]
    openml.config.set_root_cache_directory(folder)
    try:
        found = _within(timeout, openml.datasets.get_dataset, dataset_id, download_data=True)
    except Exception as error:  # the client lets through the errors of four other libraries
        cause = " ".join(str(error).split())[:300]
        raise MissfitError(f"Could not download OpenML dataset {dataset_id} ({cause}).") from error
    finally:
        openml.config.set_root_cache_directory(usual_cache)
    # Our own reader, so that a download and a copy of it in a folder give the same table.
    table = read_table(found.data_file)
    roles = {
        "targets": (found.default_target_attribute or "").split(","),
        "row_ids": [found.row_id_attribute],
        "ignored": found.ignore_attribute or [],
    }
    table.attrs = {
        "roles": {role: [name for name in names if name in table] for role, names in roles.items()}
    }
    return table


def _within(timeout: float, function: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
    """Call a function that has no time-out of its own, in a thread that can't delay the exit."""
    outcome: Future[Any] = Future()

    def call() -> None:
        try:
            outcome.set_result(function(*args, **kwargs))
        except Exception as error:
            outcome.set_exception(error)

    thread = threading.Thread(target=call, daemon=True)
    thread.start()
    thread.join(timeout)
    if thread.is_alive():
        raise TimeoutError(f"it was not done after data.timeout={timeout:g} seconds")
    return outcome.result()
