"""Hydra's overrides, written from values and read back."""

import re
from collections.abc import Sequence
from typing import Any

from hydra.core.override_parser.overrides_parser import OverridesParser

from missfit.tracking.runs import flatten


def override(key: str, value: object) -> str:
    """The Hydra override that sets `key` to `value`, whatever characters that holds."""

    def written(value: object) -> str:
        if isinstance(value, list):
            return f"[{','.join(map(written, value))}]"
        if isinstance(value, str):
            # In Hydra's grammar, backslashes are doubled only where a quote follows them.
            escaped = re.sub(r"(\\+)(?='|\Z)", r"\1\1", value).replace("'", r"\'")
            return f"'{escaped}'"
        return "null" if value is None else str(value)

    return f"{key}={written(value)}"


def key_of(line: str) -> str:
    """
    >>> key_of("++imputer.grid.rank=[1]")
    'imputer.grid.rank'
    """
    return line.lstrip("+~").partition("=")[0].strip()


def given_values(overrides: Sequence[str]) -> dict[str, Any]:
    """What the overrides set, by dotted key. The last word on a key holds.

    >>> given_values(["seed=1", "+imputer.grid={rank:[1,2]}", "~data.folder", "seed=2"])
    {'seed': 2, 'imputer.grid.rank': [1, 2]}
    """
    parsed = OverridesParser.create().parse_overrides(list(overrides))
    return flatten({each.key_or_group: each.value() for each in parsed if not each.is_delete()})


def given_texts(overrides: Sequence[str]) -> dict[str, str]:
    """Each key's value as it was written, less any quotes around it.

    >>> given_texts(["+a.b='x y'", "c=[1,2]"])
    {'a.b': 'x y', 'c': '[1,2]'}
    """
    return {key_of(line): line.partition("=")[2].strip("'\"") for line in overrides}
