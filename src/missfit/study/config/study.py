"""A whole study: its option in `conf/study`, as params.yaml and overrides change it, as cells."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, fields, replace
from itertools import product
from pathlib import Path
from typing import Any

import yaml

from missfit.errors import MissfitError, unknown_choice
from missfit.study.config.composition import compose_plain, frozen_conf
from missfit.study.config.options import (
    GROUPS,
    Cell,
    Choices,
    Settings,
    StudyDesign,
    StudyOption,
    typed,
)
from missfit.study.config.overrides import given_values, key_of, override
from missfit.tracking.runs import flatten

PARAMS = Path("params.yaml")
CHOICES = [each.name for each in fields(Choices)]


@dataclass(frozen=True)
class Study:
    name: str
    settings: Settings
    cells: list[Cell]
    excluded: list[str]
    given: dict[str, Any]  # what params.yaml and the overrides set, by dotted key


def compose_study(overrides: Sequence[str] = (), params: Mapping[str, Any] | None = None) -> Study:
    """The study that `params` pick, by default those of params.yaml, changed by `overrides`."""
    with frozen_conf() as conf:
        if params is None:
            params = (yaml.safe_load(PARAMS.read_bytes()) if PARAMS.exists() else None) or {}
        overrides = [*_as_overrides(params), *overrides]
        given = {key: value for key, value in given_values(overrides).items() if value is not None}
        lists = {key: _as_list(given[key]) for key in CHOICES if key in given}
        choices = typed(Choices, lists, "the study's parameters")
        overrides = [line for line in overrides if key_of(line) not in CHOICES]
        # An option's own keys wait until that option is chosen.
        outer = [line for line in overrides if key_of(line).partition(".")[0] not in GROUPS]
        config = compose_plain(conf, outer)
        if not config.get("study"):
            names = ", ".join(_option_names(conf, "study"))
            raise MissfitError(f"Name a study in params.yaml or as study=NAME: {names}.")
        settings, study = Settings.of(config), config["study"]
        for unknown in set(settings.exclude) - set(_option_names(conf, "dataset")):
            raise unknown_choice("dataset to exclude:", unknown, _option_names(conf, "dataset"))
        designs, searches = _chosen_designs(study, choices), choices.search or [study.search]
        datasets = {name for design in designs for name in design.datasets}
        options = compose_options(
            conf,
            overrides,
            dataset=datasets - set(settings.exclude),
            imputer={name for design in designs for name in design.imputers or ()},
            missingness={name for design in designs for name in design.missingness},
            search=set(searches),
        )
    cells = [
        Cell(
            options["dataset", dataset],
            options["imputer", imputer],
            options["missingness", missingness],
            options["search", search],
            percentage,
            settings.seed + repeat,
            swept={"search": search} if len(set(searches)) > 1 else {},
        )
        for design in designs
        for dataset, missingness, percentage, repeat, search, imputer in product(
            [name for name in design.datasets if name not in settings.exclude],
            design.missingness,
            design.percentages or [settings.percentage],
            range(study.repeats),
            searches,
            design.imputers or (),
        )
    ]
    if not cells:
        raise MissfitError(f"{study.name} has no cell. Check its designs, repeats and exclude.")
    for key in ("percentage", "missingness"):
        if key in given and not any(cell.masked for cell in cells):
            raise MissfitError(
                f"{key} would change nothing: no cell of {study.name} has simulated gaps. "
                "Leave it null, or choose other datasets or another study."
            )
    distinct = list({cell.name: cell for cell in cells}.values())
    return Study(study.name, settings, distinct, sorted(datasets & set(settings.exclude)), given)


def _as_overrides(params: Any) -> list[str]:
    known = ["study", *GROUPS, *(each.name for each in fields(Settings)), "overrides"]
    if not isinstance(params, Mapping):
        raise MissfitError(f"{PARAMS} must hold keys and values, among: {', '.join(known)}.")
    for key in params.keys() - known:
        raise unknown_choice(f"key in {PARAMS}:", key, known)
    values = dict(params)
    lines = _as_list(values.pop("overrides", None) or [])
    return [*(override(*item) for item in flatten(values).items()), *map(str, lines)]


def _as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _chosen_designs(study: StudyOption, choices: Choices) -> list[StudyDesign]:
    for key, chosen in asdict(choices).items():
        if chosen == []:
            raise MissfitError(f"{key} is an empty list. To keep the study's own, make it null.")
    designs = [typed(StudyDesign, each, f"design {key}") for key, each in study.designs.items()]
    own = [name for design in designs for name in design.datasets]
    for unknown in set(choices.dataset or ()) - set(own):
        raise unknown_choice(f"dataset of the study {study.name}:", unknown, dict.fromkeys(own))

    def chosen_design(design: StudyDesign) -> StudyDesign:
        simulates = set(design.missingness) != {"none"}
        return replace(
            design,
            datasets=[name for name in design.datasets if name in (choices.dataset or own)],
            missingness=(simulates and choices.missingness) or design.missingness,
            percentages=choices.percentage or design.percentages,
            imputers=design.imputers or choices.imputer or study.imputers,
        )

    if choices.imputer and all(design.imputers for design in designs):
        raise MissfitError(
            f"imputer would change nothing: each design of {study.name} lists its own imputers."
        )
    return [design for design in map(chosen_design, designs) if design.datasets]


def _option_names(conf: Path, group: str) -> list[str]:
    return sorted(file.stem for file in (conf / group).glob("*.yaml"))


def compose_options(
    conf: Path, overrides: Sequence[str], **wanted: set[str]
) -> dict[tuple[str, str], Any]:
    """Compose each option once, one of every group at a time: a composition a cell is too slow."""
    options: dict[tuple[str, str], Any] = {}
    names = {group: sorted(each) for group, each in wanted.items() if each}
    for turn in range(max(map(len, names.values()))):
        choices = [(group, each[turn % len(each)]) for group, each in names.items()]
        config = compose_plain(conf, [*overrides, *(override(*choice) for choice in choices)])
        options |= {(group, name): config[group] for group, name in choices}
    return options
