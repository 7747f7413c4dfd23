"""The files of the DVC pipeline that splits a user's table, fits a model and evaluates it."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import yaml

from missfit.errors import MissfitError, unknown_choice

STAGES = ("split", "fit", "evaluate")
SPLIT, MODEL, EVALUATION = Path("split"), Path("model"), Path("evaluation")
PARAMS = Path("params.yaml")

DVC_YAML = f"""\
stages:
  split:
    cmd: missfit pipeline split
    params: [table, split]
    deps:
      - ${{table.path}}
    outs: [{SPLIT}]
  fit:
    cmd: missfit pipeline fit
    params: [table, fit]
    deps: [{SPLIT}]
    outs: [{MODEL}]
  evaluate:
    cmd: missfit pipeline evaluate
    params: [table, evaluate]
    deps: [{SPLIT}, {MODEL}]
    outs: [{EVALUATION}]

metrics:
  - {MODEL}/metrics.json
  - {EVALUATION}/metrics.json
"""

PARAMS_YAML = """\
# Each key is a flag: time_limit is --time-limit. Add any that `missfit STAGE --help` lists.
# To try a change: dvc exp run -S fit.effort=quick

table:  # for every stage that has the flag
{given}
  task: null
  group: null
  time: null
  weight: null
  drop: []
  feature: []

split:
  test_share: 0.25
  seed: 0

fit:
  effort: standard
  metric: null
  imputer: []
  positive: null
  threshold: null
  costs: null
  max_features: null
  time_limit: null
  seed: 0

evaluate:
  by: []
  absent: []
"""


def pipeline_files(given: Mapping[str, Any]) -> dict[Path, str]:
    """`given` holds the table's path, its target and the flags for reading it."""
    lines = (f"  {key}: {json.dumps(value, ensure_ascii=False)}" for key, value in given.items())
    return {Path("dvc.yaml"): DVC_YAML, PARAMS: PARAMS_YAML.format(given="\n".join(lines))}


def part(side: str) -> Path:
    """The train or test file, whose ending follows the table's format."""
    return next(SPLIT.glob(f"{side}.*"), SPLIT / f"{side}.csv")


def read_settings() -> dict[str, dict[str, Any]]:
    """Each section's values as they are written, since YAML would take a class `no` for false."""
    try:
        root = yaml.compose(PARAMS.read_text("utf-8"), yaml.SafeLoader)
    except (OSError, UnicodeError, yaml.YAMLError) as error:
        cause = " ".join(str(error).split())
        raise MissfitError(f"Cannot read {PARAMS}, as `init --table` writes it: {cause}") from None
    sections: dict[str, dict[str, Any]] = {name: {} for name in ("table", *STAGES)}
    for name, section in _items(root, str(PARAMS)):
        if name not in sections:
            raise unknown_choice(f"section of {PARAMS}:", name, sections)
        sections[name] = {key: _written(key, node) for key, node in _items(section, name)}
    return sections


def _items(node: Any, name: str) -> list[tuple[str, Any]]:
    if not isinstance(node, yaml.MappingNode):
        raise MissfitError(f"{name} must hold settings, as in the {PARAMS} of `init --table`.")
    return [(str(key.value), value) for key, value in node.value]


def _written(key: str, node: Any) -> Any:
    if isinstance(node, yaml.MappingNode):  # such as costs: {fn: 5, fp: 1}
        return ",".join(f"{name}={_written(key, each)}" for name, each in _items(node, key))
    if isinstance(node, yaml.SequenceNode):
        return [each.value for each in node.value]
    return None if node.tag.endswith(":null") else node.value
