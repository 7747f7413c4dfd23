"""From a dataset's option to its features and target, whichever source it names."""

import hashlib
import io
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd
from hydra.errors import InstantiationException
from hydra.utils import instantiate

from missfit.arrays import Task
from missfit.errors import MissfitError, unknown_choice
from missfit.study.options import DataOption, DatasetOption
from missfit.tables import ReadOptions, Target, read_table
from missfit.tables.openml import fetch_openml

OPENML_CACHE = Path(".missfit/openml")
SHARE_TOLERANCE = 0.006  # the paper prints some shares to two digits
FEWEST_OF_A_CLASS = 4  # two in each half, so that every training fold has one


@dataclass(frozen=True)
class Dataset:
    """A table whose last column is the target, held as the Parquet bytes that DVC versions."""

    parquet: bytes

    @classmethod
    def of(cls, X: pd.DataFrame, y: pd.Series, task: Task) -> Self:
        table = pd.concat([X, y], axis=1).rename(columns=str).reset_index(drop=True)
        for name in table.columns[:-1]:
            if isinstance(table[name].dtype, pd.CategoricalDtype):
                # Parquet would hand other levels back as plain numbers.
                table[name] = table[name].cat.rename_categories(str)
        table.attrs = {"task": task}
        return cls(table.to_parquet())

    @cached_property
    def _table(self) -> pd.DataFrame:
        return pd.read_parquet(io.BytesIO(self.parquet), use_threads=False)

    @cached_property
    def digest(self) -> str:
        return hashlib.sha256(self.parquet).hexdigest()

    @property
    def X(self) -> pd.DataFrame:
        return self._table.iloc[:, :-1]

    @property
    def y(self) -> pd.Series:
        return self._table.iloc[:, -1]

    @property
    def task(self) -> Task:
        return self._table.attrs["task"]

    def __reduce__(self) -> tuple[type, tuple[bytes]]:
        return type(self), (self.parquet,)


def fetch_dataset(option: DatasetOption, data: DataOption) -> Dataset:
    """Read a dataset from its source and check that a search can use it."""
    try:
        table, targets = _read_source(option, data)
        # A copy in `data.folder` that ends in `target` has had the option's rules applied.
        prepared = option.openml and data.folder and targets == ["target"]
        if prepared and option.target not in table:
            X, y = table.iloc[:, :-1], table["target"]
        else:
            X, y = _apply_rules(table, targets, option)
        if option.positive_share is not None:
            y = _coded_by_share(y, option.positive_share)
        return _checked(X, y, option)
    except MissfitError as error:
        raise MissfitError(f"Dataset {option.name}: {error}") from error


def _read_source(option: DatasetOption, data: DataOption) -> tuple[pd.DataFrame, list[str]]:
    """The table, and the columns that its source regards as targets."""
    if option.loader:
        try:
            table = pd.concat(instantiate(option.loader, _convert_="all"), axis=1)
        except (InstantiationException, TypeError) as error:
            raise MissfitError(
                f"its loader must return a DataFrame and a Series. {error}"
            ) from error
    elif option.openml and not data.folder:
        try:
            return fetch_openml(option.openml, OPENML_CACHE, data.timeout)
        except MissfitError as error:
            raise MissfitError(
                f"{error} To go on without OpenML, put {option.name}.arff in a folder and set "
                "data.folder to it."
            ) from error
    else:
        path = Path(option.file or f"{data.folder}/{option.name}.arff").expanduser()
        if not path.is_file():
            raise MissfitError(
                f"there is no file {path}. Check {'`file`' if option.file else 'data.folder'}, "
                "or leave the dataset out of a study with `exclude`."
            )
        for unknown in option.read.keys() - ReadOptions.__dataclass_fields__:
            raise unknown_choice("key under `read`:", unknown, ReadOptions.__dataclass_fields__)
        table = read_table(path, **option.read)
        if option.file and option.target:
            return table, []
    return table, [table.columns[-1]]


def _apply_rules(
    table: pd.DataFrame, targets: list[str], option: DatasetOption
) -> tuple[pd.DataFrame, pd.Series]:
    if option.target is None and len(targets) != 1:
        raise MissfitError("its source names no single target, so set `target`.")
    target = option.target or targets[0]
    for name in (target, *option.drop):
        if name not in table:
            raise unknown_choice("column", name, table.columns)
    if not (option.keep_unlabelled and option.target_rule):
        table = table[table[target].notna()]
    y = table[target]
    if option.target_rule:
        try:
            y = table.eval(option.target_rule, engine="python").astype("boolean").fillna(False)
        except Exception as error:  # the rule is the user's own expression
            raise MissfitError(f"target_rule must be a condition on columns: {error}") from error
        y = y.astype(np.int64).rename(target)
    # The other labels of a multi-label table would give the target away.
    others = targets if target in targets else []
    return table.drop(columns=[target, *others, *option.drop]), y


def _coded_by_share(y: pd.Series, share: float) -> pd.Series:
    """Code as 1 the class with this share of the rows, however the source spells its labels."""
    shares = y.astype(object).value_counts(normalize=True)
    misses = (shares - share).abs()
    if len(shares) != 2 or misses.min() > SHARE_TOLERANCE:
        found = ", ".join(f"{label}: {part:.4f}" for label, part in shares.head(5).items())
        raise MissfitError(
            f"positive_share expects two classes, one with {share} of the rows, but the shares "
            f"are {found}. Is this the right table?"
        )
    return (y == misses.idxmin()).astype(np.int64)


def _checked(X: pd.DataFrame, y: pd.Series, option: DatasetOption) -> Dataset:
    if X.shape[1] == 0:
        raise MissfitError("it has no column beside the target.")
    target = Target.infer(y, task=option.task)
    codes = target.encode(y)
    labelled = ~np.isnan(codes)
    if target.n_classes:
        counts = np.bincount(codes[labelled].astype(np.intp))
        if counts.min() < FEWEST_OF_A_CLASS:
            rarest = target.decode([counts.argmin()])[0]
            raise MissfitError(
                f"class {str(rarest)!r} has {counts.min()} rows, and the halves need at least "
                f"{FEWEST_OF_A_CLASS} of each class. Merge classes with `target_rule`."
            )
    y = pd.Series(target.decode(codes[labelled]), X.index[labelled], name=y.name)
    return Dataset.of(X[labelled], y, target.task)
