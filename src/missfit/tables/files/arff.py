"""ARFF files, whose header declares each column's kind."""

import re
from itertools import count
from pathlib import Path

import arff
import pandas as pd

from missfit.errors import MissfitError
from missfit.tables.files.layout import labelled
from missfit.tables.files.source import open_text, survey
from missfit.tables.frames import TEXT
from missfit.tables.limits import MOST_COLUMNS, MOST_UNSTREAMED_CELLS, check_limit

_DECLARED = re.compile(r"""(@attribute)\s+('.*?'|".*?"|\S+)\s+(\w+)""", re.IGNORECASE)
# The library has no dates, and would cut the fraction off a value that is declared an integer.
_READ_AS = {"date": "string", "integer": "numeric"}
_QUOTED = r"""('(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+")"""
_COMMENT = re.compile(rf"{_QUOTED}|(?<![^\s'\"}}])%.*")  # 5% is a value
_TABS = re.compile(rf"{_QUOTED}| *,\s*| *\t[ \t]*,?")


def read_arff(path: Path, encoding: str | None) -> pd.DataFrame:
    with open_text(path, survey(path, encoding)) as file:
        n_lines = sum(1 for _ in file)
        file.seek(0)
        numbers = count(1)
        lines = (_mended(line) for line, _ in zip(file, numbers, strict=False))
        try:
            found = arff.load(lines, return_type=arff.DENSE_GEN)
            attributes = found["attributes"]
            check_limit(len(attributes), MOST_COLUMNS, "columns")
            n_cells = len(attributes) * (n_lines - len(attributes))
            check_limit(n_cells, MOST_UNSTREAMED_CELLS, "cells in an ARFF file")
            frame = pd.DataFrame(list(found["data"]), columns=range(len(attributes)), dtype=object)
        except MissfitError:
            raise
        except (arff.ArffException, ValueError, IndexError, TypeError) as error:
            # The library's own str() fails on a line that holds a percent sign.
            cause = error.message if isinstance(error, arff.ArffException) else str(error)
            cause = re.sub(r" (at|in) line %d", "", cause)
            raise MissfitError(
                f"Line {next(numbers) - 1:,} is not valid ARFF: {cause[:300]}"
            ) from None
    kinds = [kind for _, kind in attributes]
    dtypes = [
        "category" if isinstance(k, list) else TEXT if k == "STRING" else float for k in kinds
    ]
    frame = frame.astype({at: float if kind is float else TEXT for at, kind in enumerate(dtypes)})
    return labelled(frame.astype(dict(enumerate(dtypes))), [name for name, _ in attributes])


def _mended(line: str) -> str:
    """A line as the library wants it: no comment at its end, and no tab between its parts."""
    line = line.strip()
    if "%" in line:
        line = _COMMENT.sub(lambda found: found[1] or "", line).rstrip()
    if (found := _DECLARED.match(line)) and found[3].lower() in _READ_AS:
        return f"{found[1]} {found[2]} {_READ_AS[found[3].lower()]}"
    if line.startswith(("@", "{")):
        return line.replace("\t", " ")
    return _TABS.sub(lambda found: found[1] or ",", line) if "\t" in line else line
