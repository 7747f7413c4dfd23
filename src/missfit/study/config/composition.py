"""Composing `conf/` with Hydra, into one cell's config or into all the cells of a study."""

import os
import re
import shutil
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import product, zip_longest
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, cast

import yaml
from hydra import compose, initialize_config_dir
from hydra.errors import HydraException, MissingConfigException
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import ConfigAttributeError, OmegaConfBaseException
from yaml import YAMLError

from missfit import SHIPPED
from missfit.errors import MissfitError, unknown_choice
from missfit.study.config.options import (
    GROUPS,
    OPTION_OF_GROUP,
    Cell,
    Settings,
    StudyDesign,
    StudyOption,
    typed,
)
from missfit.tracking.runs import flatten

# A wheel holds conf/, dvc.yaml and params.yaml in the package; a checkout, at its root.
HYDRA_VERSION = "1.3"
PARAMS = Path("params.yaml")


@contextmanager
def frozen_conf() -> Iterator[Path]:
    """A private copy of the shipped options under those of ./conf, which later edits can't reach.

    Within it, faults in a config are raised as `MissfitError`.
    """
    sources = [SHIPPED / "conf"]
    if any(Path("conf", group).is_dir() for group in (*GROUPS, "study", "hydra")):
        sources.append(Path("conf"))
    with TemporaryDirectory(prefix="missfit-conf-") as name:
        for source in sources:
            for file in source.rglob("*.yaml"):
                copy = name / file.relative_to(source)
                copy.parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(file, copy)
        try:
            yield Path(name)
        except (HydraException, OmegaConfBaseException, YAMLError) as error:
            message = str(_explain(error)).replace(name + os.sep, f"conf{os.sep}")
            raise MissfitError(message) from error


def _explain(error: Exception) -> MissfitError:
    if isinstance(error, MissingConfigException) and error.options and error.missing_cfg_file:
        group, _, name = error.missing_cfg_file.rpartition("/")
        return unknown_choice(group, name, error.options)
    cause = error.__cause__
    if isinstance(cause, ConfigAttributeError) and isinstance(cause.parent_node, DictConfig):
        known = [key for key in cause.parent_node if key != "hydra"]
        return unknown_choice("key", cause.key, known)
    return MissfitError(f"Bad config: {error}" + (f"\n{cause}" if cause else ""))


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


def plain(config: DictConfig, hydra: Any) -> dict[str, Any]:
    """Resolve a composed config, with each group's option typed and named after its file."""
    if str(Path.cwd()) not in sys.path:
        sys.path.append(str(Path.cwd()))  # so that a `_target_` can name the project's own module
    choices = hydra.runtime.choices
    keys = [str(key) for key in config if key != "hydra"]
    values = cast(dict, OmegaConf.to_container(OmegaConf.masked_copy(config, keys), resolve=True))
    for group, kind in OPTION_OF_GROUP.items():
        if not (name := choices.get(group)):
            raise MissfitError(f"The config must choose a {group}, as in {group}=NAME.")
        values[group] = typed(kind, values.get(group), f"conf/{group}/{name}.yaml", name=name)
    if any(each.lstrip("+~").startswith("imputer.grid") for each in hydra.overrides.task):
        values["search"].imputer_grids = {}  # a grid that was typed outranks the search's
    if name := choices.get("study"):
        values["study"] = typed(
            StudyOption, values.get("study"), f"conf/study/{name}.yaml", name=name
        )
    return values


def compose_plain(conf: Path, overrides: Sequence[str]) -> dict[str, Any]:
    with initialize_config_dir(str(conf), version_base=HYDRA_VERSION):
        config = compose("config", list(overrides), return_hydra_config=True)
    return plain(config, config.hydra)


@dataclass(frozen=True)
class Study:
    name: str
    settings: Settings
    cells: list[Cell]
    excluded: list[str]


def compose_study(overrides: Sequence[str] = ()) -> Study:
    """The study that params.yaml picks, changed by any Hydra `overrides`."""
    with frozen_conf() as conf:
        params = yaml.safe_load(PARAMS.read_bytes()) if PARAMS.exists() else None
        overrides = [*(override(*item) for item in flatten(params or {}).items()), *overrides]
        config = compose_plain(conf, overrides)
        if not config.get("study"):
            choices = ", ".join(_option_names(conf, "study"))
            raise MissfitError(f"Name a study in params.yaml or as study=NAME: {choices}.")
        settings, study = Settings.of(config), config["study"]
        designs = [typed(StudyDesign, each, f"design {key}") for key, each in study.designs.items()]
        for unknown in set(settings.exclude) - set(_option_names(conf, "dataset")):
            raise unknown_choice("dataset to exclude:", unknown, _option_names(conf, "dataset"))
        datasets = {name for design in designs for name in design.datasets}
        overrides = [override("search", study.search), *overrides]
        search = compose_plain(conf, overrides)["search"]
        options = _compose_options(
            conf,
            overrides,
            dataset=datasets - set(settings.exclude),
            imputer={name for design in designs for name in design.imputers or study.imputers},
            missingness={name for design in designs for name in design.missingness},
        )
    cells = [
        Cell(
            options["dataset", dataset],
            options["imputer", imputer],
            options["missingness", missingness],
            search,
            percentage,
            settings.seed + repeat,
        )
        for design in designs
        for dataset, missingness, percentage, repeat, imputer in product(
            [name for name in design.datasets if name not in settings.exclude],
            design.missingness,
            design.percentages or [settings.percentage],
            range(study.repeats),
            design.imputers or study.imputers,
        )
    ]
    if not cells:
        raise MissfitError(f"{study.name} has no cell. Check its designs, repeats and exclude.")
    distinct = list({cell.name: cell for cell in cells}.values())
    return Study(study.name, settings, distinct, sorted(datasets & set(settings.exclude)))


def _option_names(conf: Path, group: str) -> list[str]:
    return sorted(file.stem for file in (conf / group).glob("*.yaml"))


def _compose_options(
    conf: Path, overrides: Sequence[str], **wanted: set[str]
) -> dict[tuple[str, str], Any]:
    """Compose each option once, one of every group at a time: a composition a cell is too slow."""
    options: dict[tuple[str, str], Any] = {}
    for names in zip_longest(*map(sorted, wanted.values())):
        choices = [(group, name) for group, name in zip(wanted, names, strict=True) if name]
        config = compose_plain(conf, [*overrides, *(override(*choice) for choice in choices)])
        options |= {(group, name): config[group] for group, name in choices}
    return options
