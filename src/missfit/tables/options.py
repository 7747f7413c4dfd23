"""What a user can tell the reader, and what a file's cells remember of their file."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any

import pandas as pd

from missfit.errors import unknown_choice

ORIGIN = "missfit"  # the key in `DataFrame.attrs`


@dataclass(frozen=True)
class ReadOptions:
    """Settings for what a table leaves open, such as whether 1,234 is a fraction.

    `read_table` takes them as keywords, and the estimators as `read_options`. Each has a flag on
    the command line.

    Parameters
    ----------
    sheet : str, optional
        A workbook's sheet, by name or counted from 1 (`--sheet`).
    decimal : {".", ","}, optional
        The decimal mark, for cells such as 1,234 (`--decimal`).
    date_order : {"dmy", "mdy", "ymd"}, optional
        The order of day, month and year, for cells such as 01/02/20 (`--date-order`).
    gaps : sequence, optional
        More spellings of a missing value, each as VALUE or COLUMN=VALUE (`--gap`).
    not_gaps : sequence, optional
        Spellings or codes that are real values here, in the same forms (`--not-gap`).
    categories : sequence of str, optional
        Columns to read as categories, although they hold numbers (`--category`).
    numbers : sequence of str, optional
        Columns to read as numbers, in which any word is a missing value (`--number`).
    encoding : str, optional
        The encoding of a text file that is not UTF-8, such as "gbk" (`--encoding`).
    header : bool, optional
        Whether the first row names the columns (`--header`, `--no-header`).
    keep_rows : bool, optional
        Read every row as a record, even a sum or a footer (`--keep-rows`).

    Examples
    --------
    >>> ReadOptions(decimal=",", gaps=[-999, "age=0"]).given()
    {'decimal': ',', 'gaps': ('-999', 'age=0')}
    """

    sheet: str | None = None
    decimal: str | None = None
    date_order: str | None = None
    gaps: tuple[str, ...] = ()
    not_gaps: tuple[str, ...] = ()
    categories: tuple[str, ...] = ()
    numbers: tuple[str, ...] = ()
    encoding: str | None = None
    header: bool | None = None
    keep_rows: bool | None = None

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
        """The settings that are not at their defaults, by name."""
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
