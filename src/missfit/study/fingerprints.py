"""Digests of the code that can change a cell's result, for the resume cache's keys."""

import ast
import hashlib
import json
import sys
from collections.abc import Iterator
from functools import cache
from importlib import import_module
from importlib.metadata import version
from inspect import getmodule
from pathlib import Path
from types import ModuleType
from typing import Any

from hydra.utils import get_object

from missfit.study.config import PACKAGE

# Data and masks enter a key as digests, so the code that reads and draws them need not.
ENGINE = (
    *(f"{package}/**/*.py" for package in ("auto", "evaluate", "impute", "learn", "search")),
    *("select/*.py", "store/*.py", "tables/*.py"),
    *("arrays.py", "study/compute.py", "study/imputers.py", "study/masks.py"),
)
LIBRARIES = ("lightgbm", "numba", "numpy", "pandas", "scikit-learn", "scipy", "torch")


def digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()


def code_digest(estimator: Any) -> str:
    """Covers missfit's engine, its libraries, and the code that an estimator's config names."""
    found = [_engine_digest()]
    for module in _foreign_modules(estimator):
        package = import_module(module.__name__.partition(".")[0])
        found += [str(getattr(package, "__version__", "")), _module_code(module)]
    return digest(found)


@cache
def _engine_digest() -> str:
    files = sorted(file for pattern in ENGINE for file in PACKAGE.glob(pattern))
    return digest([[_code(file) for file in files], [version(name) for name in LIBRARIES]])


def _foreign_modules(config: Any) -> list[ModuleType]:
    """The modules that define a config's `_target_`s, and the project's own that those use."""
    modules = [getmodule(get_object(target)) for target in _targets(config)]
    for module in modules:
        if module and _is_in_project(module):
            used = {getmodule(value) for value in vars(module).values()} - set(modules)
            modules.extend(each for each in used if each and _is_in_project(each))
    foreign = {each for each in modules if each and not each.__name__.startswith("missfit.")}
    return sorted(foreign, key=lambda module: module.__name__)


def _is_in_project(module: ModuleType) -> bool:
    """Whether a module is the user's own file, rather than an installed one."""
    file = Path(getattr(module, "__file__", None) or "/")
    installed = file.is_relative_to(sys.prefix) or file.is_relative_to(PACKAGE)
    return file.is_relative_to(Path.cwd()) and not installed


def _targets(config: Any) -> Iterator[str]:
    if isinstance(config, dict) and "_target_" in config:
        yield config["_target_"]
    if isinstance(config, dict | list):
        for value in config.values() if isinstance(config, dict) else config:
            yield from _targets(value)


@cache
def _module_code(module: ModuleType) -> str:
    file = Path(getattr(module, "__file__", None) or "")
    return _code(file) if file.suffix == ".py" else ""


def _code(file: Path) -> str:
    """A file's code without its comments and layout, which change no result."""
    return ast.unparse(ast.parse(file.read_bytes()))
