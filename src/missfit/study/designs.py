"""Expanding a study's designs into its cells."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product, zip_longest
from pathlib import Path
from typing import Any

import yaml

from missfit.errors import MissfitError, unknown_choice
from missfit.study.config import compose_plain, frozen_conf, override
from missfit.study.options import Cell, Design, Settings, typed
from missfit.tracking.runs import flatten

PARAMS = Path("params.yaml")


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
        designs = [typed(Design, each, f"design {key}") for key, each in study.designs.items()]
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
