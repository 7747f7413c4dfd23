"""What a composed config says, as typed and checked values. `conf/` holds the defaults."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from typing import Any, Self, TypeVar, cast

from omegaconf import OmegaConf
from omegaconf.errors import OmegaConfBaseException

from missfit.errors import MissfitError, unknown_choice

T = TypeVar("T")
GROUPS = ("dataset", "imputer", "missingness", "search")


def typed(kind: type[T], values: Any, where: str, **more: str) -> T:
    """Build the dataclass `kind`, refusing unknown keys and values of the wrong type."""
    known = [each.name for each in fields(cast(Any, kind))]
    if not isinstance(values, Mapping):
        raise MissfitError(f"{where} must hold keys and values, among: {', '.join(known)}.")
    values = {**values, **more}
    for key in values.keys() - known:
        raise unknown_choice(f"key in {where}:", key, known)
    try:
        return cast(T, OmegaConf.to_object(OmegaConf.merge(OmegaConf.structured(kind), values)))
    except OmegaConfBaseException as error:
        cause = str(error).splitlines()[0]
        raise MissfitError(f"Bad {error.full_key} in {where}: {cause}.") from error


def _check_percentage(key: str, percentage: float | None) -> None:
    if percentage is not None and not 0 <= percentage <= 100:
        raise MissfitError(f"{key} must be from 0 to 100, but is {percentage:g}.")


def _check_name(what: str, name: str) -> None:
    """Names go into file names and result tables, where they must stay plain text."""
    if not re.fullmatch(r"\w[\w .,+()-]{0,79}", name):
        raise MissfitError(
            f"The {what} {name!r} must start with a letter or digit, and hold at most 80 letters, "
            "digits, spaces and the signs _ . , + - ( )."
        )


@dataclass
class DatasetOption:
    name: str
    openml: int | None = None
    file: str | None = None
    loader: dict[str, Any] | None = None
    read: dict[str, Any] = field(default_factory=dict)
    target: str | None = None
    target_rule: str | None = None
    keep_unlabelled: bool = False
    positive_share: float | None = None
    shape: list[int] | None = None  # the rows and features that a download must have
    task: str | None = None
    drop: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        _check_name("dataset's name", self.name)
        if [self.openml, self.file, self.loader].count(None) != 2:
            raise MissfitError(f"Dataset {self.name} needs exactly one of: openml, file, loader.")
        if self.shape is not None and len(self.shape) != 2:
            raise MissfitError(f"The shape of dataset {self.name} must be [rows, features].")
        if self.read and self.loader:
            raise MissfitError(f"Dataset {self.name} has a loader, so `read` would change nothing.")

    @property
    def is_generated(self) -> bool:
        """Made up by missfit, or by a function named like scikit-learn's `make_classification`."""
        module, _, function = (self.loader or {}).get("_target_", "").rpartition(".")
        return module == "missfit.study.generated" or function.startswith("make_")


@dataclass
class ImputerOption:
    name: str
    label: str
    estimator: dict[str, Any] | None
    grid: dict[str, list[Any]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        _check_name("imputer's name", self.name)
        _check_name("imputer's label", self.label)
        if self.grid and self.estimator is None:
            raise MissfitError(f"Imputer {self.name} has no estimator, and so can have no grid.")


@dataclass
class MissingnessOption:
    name: str
    mask: dict[str, Any] | None
    test_percentage: float | None = None

    def __post_init__(self) -> None:
        _check_name("mechanism's name", self.name)
        _check_percentage("test_percentage", self.test_percentage)
        if self.mask is None and self.test_percentage is not None:
            raise MissfitError(
                f"missingness={self.name} has no mask for test_percentage to change."
            )
        for key in {"random_state", "y"}.intersection(self.mask or ()):
            raise MissfitError(f"A mask can't set {key}: it gets the cell's seed and target.")


@dataclass
class SearchOption:
    name: str
    plan: dict[str, Any]
    imputer_settings: dict[str, Any] = field(default_factory=dict)
    imputer_grids: dict[str, dict[str, list[Any]]] = field(default_factory=dict)


@dataclass
class StudyDesign:
    datasets: list[str]
    missingness: list[str]
    percentages: list[float] | None = None
    imputers: list[str] | None = None


@dataclass
class StudyOption:
    name: str
    search: str
    imputers: list[str]
    designs: dict[str, Any]
    repeats: int = 1


@dataclass
class Choices:
    """What a study runs in place of its option's own lists. None leaves a list as it is."""

    dataset: list[str] | None = None
    imputer: list[str] | None = None
    missingness: list[str] | None = None
    percentage: list[float] | None = None
    search: list[str] | None = None


@dataclass
class DataOption:
    folder: str | None
    timeout: float


@dataclass
class Settings:
    """The keys of config.yaml that belong to no group."""

    percentage: float
    seed: int
    exclude: list[str]
    data: DataOption
    resume: bool
    n_jobs: int
    scheduler: str | None
    experiment: str

    def __post_init__(self) -> None:
        if self.n_jobs == 0:
            raise MissfitError("n_jobs must be a number of workers, or -1 for every core.")

    @classmethod
    def of(cls, config: Mapping[str, Any]) -> Self:
        own = {key: value for key, value in config.items() if key not in (*GROUPS, "study")}
        return typed(cls, own, "the config")


@dataclass
class Cell:
    """One dataset under one mask and seed, searched with one imputer: one MLflow run."""

    dataset: DatasetOption
    imputer: ImputerOption
    missingness: MissingnessOption
    search: SearchOption
    percentage: float
    seed: int
    # The keys that its sweep varies, beside those above that name every cell, with its own values.
    swept: dict[str, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        _check_percentage("percentage", self.percentage)
        if not 0 <= self.seed < 2**32:
            raise MissfitError(f"seed must be from 0 to {2**32 - 1}, but is {self.seed}.")
        if not self.masked:
            self.percentage = 0
        elif self.percentage == int(self.percentage):
            self.percentage = int(self.percentage)

    @property
    def masked(self) -> bool:
        return self.missingness.mask is not None

    @property
    def mask_name(self) -> str:
        gaps = f"{self.missingness.name}-{self.percentage}" if self.masked else "none"
        return f"{self.dataset.name}_{gaps}_seed-{self.seed}"

    @property
    def name(self) -> str:
        swept = "".join(f"_{key.rpartition('.')[2]}-{value}" for key, value in self.swept.items())
        return f"{self.imputer.name}_{self.mask_name}{swept}"

    @property
    def settings(self) -> dict[str, str]:
        """What an analysis can compare by: `search`, and each swept key."""
        return {"search": self.search.name} | self.swept


OPTION_OF_GROUP: dict[str, type] = dict(
    zip(GROUPS, (DatasetOption, ImputerOption, MissingnessOption, SearchOption), strict=True)
)
