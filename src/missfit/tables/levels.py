"""A category's levels, and which cells mean the same one."""

import re
import unicodedata
from collections.abc import Collection, Hashable, Iterable
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property
from operator import itemgetter
from typing import Any

import numpy as np
import pandas as pd

from missfit.arrays import Integers, Vector
from missfit.tables.frames import native
from missfit.tables.gaps import GAPS_AMONG_NUMBERS, gaps_among_levels

Level = str | bool | int | float

_TRUTHS = {"true": "True", "false": "False"}
_INITIALS = ({"y", "n"}, {"j", "n"}, {"t", "f"}, {"m", "f"})  # of words, in either case
_WORDS = re.compile(r"no|(?!(.)\1)[^\W\d]{3}([^\W\d]|[ -])*\.?", re.IGNORECASE)
_NUMBER = re.compile(r"[+-]?\d{1,25}([.,]\d{1,25})?(e[+-]?\d{1,3})?", re.ASCII)


def as_level(cell: Any) -> Level:
    """A cell as something that can be stored."""
    if isinstance(cell, str):
        return str(cell)
    if isinstance(cell, bytes):
        return cell.decode(errors="replace")
    cell = native(cell)
    return cell if isinstance(cell, int | float) else str(cell)


def key(level: Level) -> str:
    """Equal for spellings of one level, such as 1 and 1.0, or TRUE and true."""
    text = str(level).strip()
    if not text.isascii():
        return unicodedata.normalize("NFC", text).replace("\N{NO-BREAK SPACE}", " ")
    if text.endswith((".0", ",0")) and text[:-2].lstrip("-").isdigit():
        return text[:-2]
    return _TRUTHS.get(text.lower(), text)


def trimmed(level: Level) -> Level:
    return level.strip() if isinstance(level, str) else level


def tidied(levels: tuple[Level, ...]) -> tuple[Level, ...]:
    """`levels` without spaces round them, and as booleans if they spell nothing else."""
    keys = [key(level) for level in levels[:3]]
    if {*keys} <= {"True", "False"}:
        return tuple(text == "True" for text in keys)
    return tuple(map(trimmed, levels))


def folded(text: str) -> str:
    """Equal across case, spacing, the width of letters and a closing full stop."""
    text = " ".join(unicodedata.normalize("NFKC", text).casefold().split())
    return text.removesuffix(".") or text


def loose_key(level: Hashable) -> str:
    """Equal when `folded`, and across a number's forms. Used only where `key` finds nothing."""
    text = folded(str(level))
    if _NUMBER.fullmatch(text):
        return str(Decimal(text.replace(",", ".")).normalize())
    return {"true": "1", "false": "0"}.get(text, text)


def by_loose_key(levels: Iterable[Hashable]) -> dict[str, int | None]:
    """Each loose key's position among `levels`, or None where several share it."""
    found: dict[str, int | None] = {}
    for position, loose in enumerate(map(loose_key, levels)):
        found[loose] = None if loose in found else position
    return found


@dataclass(frozen=True)
class Distinct:
    """A column as its distinct cells, so that each is looked at once."""

    cells: list[Level]
    codes: Integers  # each row's index into `cells`, or -1
    declared: bool  # by a categorical dtype, whose owner has said what is a level

    @classmethod
    def of(cls, column: pd.Series) -> "Distinct":
        codes, cells = column.array.factorize()
        declared = isinstance(column.dtype, pd.CategoricalDtype)
        return cls([as_level(cell) for cell in cells.tolist()], codes, declared)


def observed_levels(
    distinct: Distinct, gaps: Collection[str] = (), not_gaps: Collection[str] = ()
) -> tuple[Level, ...]:
    """The sorted levels, each in its commonest spelling."""
    counts = np.bincount(distinct.codes + 1, minlength=1)[1:].tolist()
    counted = zip(counts, map(str, distinct.cells), distinct.cells, strict=True)
    spelling = {key(level): level for *_, level in sorted(counted, key=itemgetter(0, 1))}
    usual = {""} if distinct.declared else gaps_among_levels(spelling) - set(not_gaps)
    for gap in (*usual, *map(key, gaps)):
        spelling.pop(gap, None)
    levels = list(spelling.values())
    if not distinct.declared:
        initials = len(levels) <= 4 and {folded(str(level)) for level in levels} in _INITIALS
        same = loose_key if initials else _word_key
        levels = list({same(level): level for level in levels}.values())
    return tuple(sorted(levels, key=lambda level: (isinstance(level, str), trimmed(level))))


def _word_key(level: Level) -> str:
    """Male and male are one word, but case tells a from A, and the genotype Aabb from aabb."""
    return loose_key(level) if _WORDS.fullmatch(key(level)) else key(level)


class LevelCodes:
    """Finds a cell's level: its code, NaN for a gap, or the number of levels for an unseen one."""

    def __init__(self, levels: tuple[Level, ...], gaps: Collection[str] = ()) -> None:
        self.levels = levels
        self._codes = dict.fromkeys([*GAPS_AMONG_NUMBERS, *map(key, gaps)], np.nan)
        self._codes.update((key(level), code) for code, level in enumerate(levels))

    @cached_property
    def _loose_codes(self) -> dict[str, int | None]:
        return by_loose_key(self.levels)

    def of(self, cell: Any) -> float:
        level = as_level(cell)
        code = self._codes.get(key(level))
        if code is None:
            code = self._loose_codes.get(loose_key(level))
        return len(self.levels) if code is None else code

    def of_all(self, distinct: Distinct) -> Vector:
        return np.array([*map(self.of, distinct.cells), np.nan])[distinct.codes]
