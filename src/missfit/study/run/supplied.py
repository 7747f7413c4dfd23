"""Tables that are not ours to hand out. The user puts them in `data.folder`."""

import gzip
import hashlib
import io
import zlib
from pathlib import Path

import pandas as pd

from missfit.errors import MissfitError

MOST_ROWS = 20_000  # so that a train half has at most 10,000


def supplied_table(name: str, sha256: str, folder: str | None) -> tuple[pd.DataFrame, pd.Series]:
    """The features and `target` of NAME.csv or NAME.csv.gz, whose text must have this checksum.

    A longer table than `MOST_ROWS` is cut to a random sample, the same for every seed.
    """
    recipe = f"conf/dataset/{name}.yaml gives its source and preparation."
    paths = [Path(folder or "", name + ending).expanduser() for ending in (".csv", ".csv.gz")]
    path = next(filter(Path.is_file, paths), None)
    if folder is None or path is None:
        place = f"there is no file {paths[0]}" if folder else "data.folder is not set"
        raise MissfitError(
            f"{place}. Set data.folder to a folder that holds {name}.csv, or leave the dataset "
            f"out of a study with `exclude`. {recipe}"
        )
    try:
        content = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
    except (OSError, EOFError, zlib.error) as error:
        raise MissfitError(f"could not read {path}: {error}.") from error
    if (found := hashlib.sha256(content).hexdigest()) != sha256:
        raise MissfitError(
            f"{path} is not the table that the study was made with: its SHA-256 is {found}, not "
            f"{sha256}. {recipe} To study this file all the same, put its checksum there."
        )
    # Only an empty cell is a gap in these files: `None` and `NA` may be levels.
    table = pd.read_csv(
        io.BytesIO(content), keep_default_na=False, na_values=[""], low_memory=False
    )
    X = table.sample(min(len(table), MOST_ROWS), random_state=0).sort_index()
    y = X.pop("target")
    return X.astype(dict.fromkeys(X.select_dtypes(exclude="number"), "category")), y
