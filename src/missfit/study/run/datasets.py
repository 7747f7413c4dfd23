"""A cell's data: its table, from whichever source, its halves and its simulated gaps.

None of them depends on the imputer.
"""

import hashlib
import io
from dataclasses import dataclass
from functools import cached_property
from inspect import signature
from pathlib import Path
from typing import Self, cast

import numpy as np
import pandas as pd
from hydra.utils import instantiate
from sklearn.model_selection import train_test_split

from missfit.arrays import Integers, Mask, Task
from missfit.errors import MissfitError, unknown_choice
from missfit.study.config.options import Cell, DataOption, DatasetOption
from missfit.study.run.openml import fetch_openml
from missfit.tables import ReadOptions, Target, read_table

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
        downloaded = option.openml and not data.folder
        X, y = _download(option, data) if downloaded else _read_locally(option, data)
        if option.positive_share is not None:
            y = _coded_by_share(y, option.positive_share)
        return _checked(X, y, option)
    except MissfitError as error:
        raise MissfitError(f"Dataset {option.name}: {error}") from error


def _download(option: DatasetOption, data: DataOption) -> tuple[pd.DataFrame, pd.Series]:
    way_round = (
        f"To go on without OpenML, put {option.name}.arff in a folder and set data.folder to it."
    )
    try:
        found = fetch_openml(cast(int, option.openml), OPENML_CACHE, data.timeout)
    except MissfitError as error:
        raise MissfitError(f"{error} {way_round}") from error
    X, y = _apply_rules(found.table, found.targets, option)
    # The paper kept some columns that OpenML says to leave out, and the shape tells which.
    choices = [
        X.drop(columns=unused, errors="ignore")
        for unused in (found.row_ids + found.ignored, found.row_ids, found.ignored, [])
    ]
    shapes = [[len(each), each.shape[1] + len(option.drop)] for each in choices]
    if option.shape is None:
        return choices[0], y
    if option.shape not in shapes:
        raise MissfitError(
            f"`shape` expects {option.shape[0]} rows and {option.shape[1]} features, but OpenML "
            f"dataset {option.openml} has {shapes[0][0]} and {shapes[0][1]}. {way_round}"
        )
    return choices[shapes.index(option.shape)], y


def _read_locally(option: DatasetOption, data: DataOption) -> tuple[pd.DataFrame, pd.Series]:
    if option.loader:
        try:
            loader = instantiate(option.loader, _partial_=True, _convert_="all")
            given = {"folder": data.folder} if "folder" in signature(loader).parameters else {}
            table = pd.concat(loader(**given | loader.keywords), axis=1)
        except MissfitError:
            raise
        except Exception as error:  # the loader may be the user's own
            raise MissfitError(
                f"its loader must return a DataFrame and a Series. {error}"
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
    targets = [] if option.file and option.target else [table.columns[-1]]
    # A copy in `data.folder` that ends in `target` has had the option's rules applied.
    if option.openml and targets == ["target"] and option.target not in table:
        return table.iloc[:, :-1], table["target"]
    return _apply_rules(table, targets, option)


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


def split(dataset: Dataset, seed: int) -> tuple[Integers, Integers]:
    """The rows of the train half and of the test half. Seed 42 gives the paper's."""
    classes = None if dataset.task == "regression" else dataset.y
    rows = np.arange(len(dataset.y))
    train, test = train_test_split(rows, test_size=0.5, stratify=classes, random_state=seed)
    return train, test


def draw_mask(cell: Cell, dataset: Dataset) -> Mask:
    """Which of the features' cells the cell's mechanism hides."""
    if not cell.masked:
        return np.zeros(dataset.X.shape, dtype=bool)

    def draw(percentage: float) -> Mask:
        try:
            mechanism = instantiate(cell.missingness.mask, _partial_=True, _convert_="all")
            label = {"y": dataset.y} if "y" in signature(mechanism).parameters else {}
            return np.array(mechanism(dataset.X, percentage / 100, random_state=cell.seed, **label))
        except Exception as error:  # the mechanism and its arguments may be the user's own
            raise MissfitError(f"Could not draw the mask {cell.mask_name}: {error}") from error

    mask = draw(cell.percentage)
    if cell.missingness.test_percentage is not None:
        _, test = split(dataset, cell.seed)
        mask[test] = draw(cell.missingness.test_percentage)[test]
    return mask
