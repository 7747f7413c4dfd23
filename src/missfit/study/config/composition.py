"""Composing `conf/` with Hydra: one option of each group, and the keys that belong to none."""

import os
import shutil
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, cast

from hydra import compose, initialize_config_dir
from hydra.errors import HydraException, MissingConfigException
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import ConfigAttributeError, OmegaConfBaseException
from yaml import YAMLError

from missfit import SHIPPED
from missfit.errors import MissfitError, unknown_choice
from missfit.study.config.options import GROUPS, OPTION_OF_GROUP, StudyOption, typed
from missfit.study.config.overrides import given_values, key_of

HYDRA_VERSION = "1.3"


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
        refusal = unknown_choice("key", cause.key, known)
        if cause.full_key == cause.key:
            return refusal
        return MissfitError(f"{refusal} To add it, write +{cause.full_key}=VALUE.")
    return MissfitError(f"Bad config: {error}" + (f"\n{cause}" if cause else ""))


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
    _prefer_given_grid(values, list(hydra.overrides.task))
    if name := choices.get("study"):
        values["study"] = typed(
            StudyOption, values.get("study"), f"conf/study/{name}.yaml", name=name
        )
    return values


def _prefer_given_grid(values: dict[str, Any], overrides: list[str]) -> None:
    """A grid that an override gives outranks all that the files say about its parameters."""
    if not any(key_of(line).startswith("imputer.grid") for line in overrides):
        return
    search, given = values["search"], given_values(overrides)
    search.imputer_grids = {}
    for name in values["imputer"].grid:
        if f"imputer.grid.{name}" in given:
            if f"imputer.estimator.{name}" in given:
                raise MissfitError(
                    f"{name} is given under both imputer.estimator, which fixes it, and "
                    "imputer.grid, which searches it. Keep one."
                )
            search.imputer_settings.pop(name, None)
            (values["imputer"].estimator or {}).pop(name, None)


def compose_plain(conf: Path, overrides: Sequence[str]) -> dict[str, Any]:
    with initialize_config_dir(str(conf), version_base=HYDRA_VERSION):
        config = compose("config", list(overrides), return_hydra_config=True)
    return plain(config, config.hydra)
