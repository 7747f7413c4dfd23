"""Damaged tables must give a result or one clear error: no traceback, crash or hang.

Run as `python -m benchmarks.mutated_tables [N]`. Each file is read, given a schema, encoded by the
clean table's schema, filled and written, within 10 CPU seconds and 1 GB more than the process
started with.
"""

import gzip
import io
import random
import resource
import signal
import sys
import tempfile
import time
import warnings
import zipfile
from collections import Counter
from contextlib import suppress
from datetime import datetime
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pyreadstat

from missfit import MissfitError
from missfit.tables import Schema, Target, read_cells, read_table, write_filled, write_table

MOST_SECONDS, MOST_BYTES = 10, 2**30
CLEAN = pd.DataFrame(
    {
        "dose": [1.5, None, 1234.25, -4, 5, 6],
        "rate": [0.25, 0.5, None, 1.75, 2, 3],
        "ward": ["a", "b, c", None, "é", "a", "a"],
        "seen": pd.to_datetime(["2020-01-13", None, *["2021-03-04"] * 4]),
        "y": [0, 1, 1, 0, 1, 0],
    }
)
ARFF = (
    "@relation r\n@attribute dose real\n@attribute ward {a,'b, c'}\n@attribute seen date\n"
    "@attribute y {0,1}\n@data\n1.5,a,2020-01-13,0\n?,'b, c',?,1\n{0 2,3 1}\n"
)
PIECES = [
    *(bytes([byte]) for byte in b"\"',;\t\n\r\0\xff\xc3 .-%{}\\<>"),
    *(b"NA", b"1e999", b"9" * 40, b"1,234", b"01/02/2020", b"31/02/0000", b"\xef\xbb\xbf", b"kg"),
]


def originals(folder: Path) -> dict[str, bytes]:
    text = CLEAN.to_csv(index=False)
    files = {
        "plain.csv": text.encode(),
        "german.csv": CLEAN.to_csv(sep=";", decimal=",", date_format="%d.%m.%Y").encode("cp1252"),
        "wide.tsv": CLEAN.to_csv(sep="\t", index=False).encode("utf-16"),
        "packed.csv.gz": gzip.compress(text.encode(), mtime=0),
        "table.arff": ARFF.encode(),
        "spaced.data": CLEAN.to_csv(sep=" ", na_rep="?", index=False).encode(),
        "noted.csv": text.replace("\n", "\nmg,%,,,\n", 1).encode() + b"1242.75,7.5,,,3\n\nA note\n",
        "table.json": CLEAN.to_json(orient="records", date_format="iso").encode(),
    }
    for name, write in {
        "table.xlsx": partial(write_table, CLEAN),
        "table.parquet": partial(write_table, CLEAN),
        "table.feather": CLEAN.to_feather,
        "table.dta": partial(CLEAN.to_stata, version=118, time_stamp=datetime(2020, 1, 1)),
        "table.sav": partial(pyreadstat.write_sav, CLEAN),
    }.items():
        write(folder / name)
        files[name] = (folder / name).read_bytes()
    return files


def mutate(data: bytes, rng: random.Random) -> bytes:
    if data.startswith(b"PK") and rng.random() < 0.8:  # inside the archive, past its checksums
        packed = io.BytesIO()
        with zipfile.ZipFile(io.BytesIO(data)) as old, zipfile.ZipFile(packed, "w") as new:
            chosen = rng.choice([name for name in old.namelist() if name.startswith("xl/")])
            for name in old.namelist():
                new.writestr(
                    name, mutate(old.read(name), rng) if name == chosen else old.read(name)
                )
        return packed.getvalue()
    for _ in range(rng.choice([1, 1, 2, 5])):
        at, n = rng.randrange(len(data) + 1), rng.choice([1, 1, 4, 30])
        before, span, after = data[:at], data[at : at + n], data[at + n :]
        changes = [b"", span * 2, rng.randbytes(len(span)), *[rng.choice(PIECES) + span] * 3]
        data = before if rng.random() < 0.05 else before + rng.choice(changes) + after
    return data


def exercise(path: Path, fitted: Schema) -> None:
    cells = read_cells(path)
    for use in (lambda: fitted.encode(cells), lambda: Target.infer(cells.iloc[:, -1])):
        with suppress(MissfitError):
            use()
    assert len(read_table(path)) == len(cells)
    schema = Schema.infer(cells).with_calendar()
    matrix = schema.encode(cells)
    assert not np.isinf(matrix).any()
    filled = schema.fill_gaps(cells, np.nan_to_num(matrix))
    assert filled.shape == cells.shape
    write_filled(cells, filled, path.with_name("out.xlsx" if path.suffix == ".xlsx" else "out.csv"))


def run(seeds: range, folder: Path) -> tuple[Counter[tuple[str, str]], list[str], float]:
    """The count of each file's outcomes, the faults, and the slowest case's CPU seconds."""
    files, fitted = originals(folder), Schema.infer(CLEAN)
    counts, faults, slowest = Counter[tuple[str, str]](), [], 0.0
    for seed in seeds:
        rng = random.Random(seed)
        name = rng.choice(sorted(files))
        (folder / name).write_bytes(mutate(files[name], rng))
        start, outcome = time.process_time(), "result"
        signal.setitimer(signal.ITIMER_PROF, MOST_SECONDS)  # its signal ends the process
        try:
            with warnings.catch_warnings(action="ignore", category=UserWarning):
                exercise(folder / name, fitted)
        except MissfitError:
            outcome = "clear error"
        except Exception as error:
            outcome = "fault"
            faults.append(f"seed {seed}, {name}: {error!r:.200}")
        finally:
            signal.setitimer(signal.ITIMER_PROF, 0)
        counts[name, outcome] += 1
        slowest = max(slowest, time.process_time() - start)
    return counts, faults, slowest


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        run(range(20), Path(folder))  # starts the threads and arenas that the cap must not count
        cap = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
        resource.setrlimit(resource.RLIMIT_AS, (cap + MOST_BYTES, cap + MOST_BYTES))
        counts, faults, slowest = run(range(int((sys.argv[1:] or [10_000])[0])), Path(folder))
    print(pd.Series(counts).unstack(fill_value=0), *faults, sep="\n")
    print(f"{len(faults)} faults in {counts.total():,} tables; the slowest took {slowest:.2f} s.")
    sys.exit(bool(faults))


if __name__ == "__main__":
    main()
