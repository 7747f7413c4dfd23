"""What a user can tell the reader, and what a file's cells remember of their file."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any

import pandas as pd

from missfit.errors import unknown_choice

ORIGIN = "missfit"  # the key in `DataFrame.attrs`


@dataclass(frozen=True)
class ReadOptions:
    """Settles what a table leaves open. Each field names its command-line flag."""

    sheet: str | None = None  # --sheet: a workbook's sheet, by name or counted from 1
    decimal: str | None = None  # --decimal: "." or ",", for cells such as 1,234
    date_order: str | None = None  # --date-order: "dmy", "mdy" or "ymd", for cells such as 01/02/20
    gaps: tuple[str, ...] = ()  # --gap: more spellings of a gap, as VALUE or COLUMN=VALUE
    not_gaps: tuple[str, ...] = ()  # --not-gap: spellings that are levels, in the same forms
    categories: tuple[str, ...] = ()  # --category: columns to read as categories
    numbers: tuple[str, ...] = ()  # --number: columns to read as numbers
    encoding: str | None = None  # --encoding: that of a text file, such as "gbk"
    header: bool | None = None  # --header, --no-header: whether the first row names the columns
    keep_rows: bool | None = None  # --keep-rows: every row is a record, even one that adds up

    def __post_init__(self) -> None:
        if self.decimal not in (None, ".", ","):
            raise unknown_choice("decimal mark", self.decimal, ["'.'", "','"])
        if self.date_order not in (None, "dmy", "mdy", "ymd"):
            raise unknown_choice("date order", self.date_order, ["dmy", "mdy", "ymd"])
        try:
            "a".encode(self.encoding or "utf-8")
        except (LookupError, ValueError):
            usual = ["utf-8", "cp1250", "cp1251", "cp1252", "gbk", "big5", "shift_jis", "euc_kr"]
            raise unknown_choice("encoding", self.encoding, usual) from None
        for name in ("gaps", "not_gaps", "categories", "numbers"):
            given = getattr(self, name)
            listed = [given] if pd.api.types.is_scalar(given) else given
            object.__setattr__(self, name, tuple(str(item) for item in listed if item is not None))

    def __or__(self, other: "ReadOptions | None") -> "ReadOptions":
        """These options, overridden by those that `other` sets."""
        return ReadOptions(**vars(self) | other.given()) if other else self

    def given(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if value not in (None, (), "")}


def spellings_for(label: Hashable, entries: tuple[str, ...]) -> tuple[str, ...]:
    """The values among `entries`, each VALUE or COLUMN=VALUE, that apply to one column."""
    parts = (entry.rpartition("=") for entry in entries)
    return tuple(value.strip() for column, _, value in parts if column in ("", str(label)))


def origin(table: pd.DataFrame | pd.Series) -> dict[str, Any]:
    """What the reader noted of a table's file, in plain containers; empty for any other table.

    `options` are those that it was read with, `index` labels a saved row index, `header` gives
    the file's own name for each column that was renamed, and `is_chunk` says that the file may
    have more rows. A text file has a `separator`, and a workbook a `sheet`. The rest is for
    `write_filled`.
    """
    return table.attrs.get(ORIGIN, {})
