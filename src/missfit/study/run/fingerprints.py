"""Digests of the code that can change a cell's result, for the resume cache's keys."""

import ast
import hashlib
import json
import sys
from collections.abc import Iterator
from functools import cache
from importlib import import_module
from importlib.metadata import version
from importlib.util import find_spec, resolve_name
from pathlib import Path
from typing import Any

from hydra.utils import get_object

import missfit

PACKAGE = Path(missfit.__file__).parent
# What no cell runs, and what only chooses cells or presents them: a key holds the config itself.
# Every other file counts.
WITHOUT_EFFECT = (
    *("__init__.py", "__main__.py", "light.py", "auto", "cli", "report", "tracking"),
    *(f"study/{name}" for name in ("__init__.py", "analysis", "config", "report")),
    *(f"study/run/{name}.py" for name in ("logbook", "stages", "sweep", "tables", "unused")),
)
LIBRARIES = ("numba", "numpy", "pandas", "scikit-learn", "scipy", "torch")


def digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()


def code_digest(config: Any) -> str:
    """Covers the engine, its libraries, and any other code that a config names by `_target_`."""
    modules = [get_object(target).__module__ for target in _targets(config)]
    plug_ins = [module for module in modules if module.partition(".")[0] != "missfit"]
    return digest([_engine_digest(), *map(_plug_in_digest, plug_ins)])


def _targets(config: Any) -> Iterator[str]:
    if isinstance(config, dict) and "_target_" in config:
        yield config["_target_"]
    if isinstance(config, dict | list):
        for value in config.values() if isinstance(config, dict) else config:
            yield from _targets(value)


def engine_files() -> list[Path]:
    """The source files that can change a cell's result, from the package's folder."""
    files = (file.relative_to(PACKAGE) for file in PACKAGE.rglob("*.py"))
    return [file for file in files if not any(map(file.is_relative_to, WITHOUT_EFFECT))]


@cache
def _engine_digest() -> str:
    code = {file.as_posix(): _code(PACKAGE / file) for file in engine_files()}
    return digest([code, [version(library) for library in LIBRARIES]])


@cache
def _plug_in_digest(module: str) -> str:
    """A module, its package's version, and the project's own modules that it imports.

    The project's whole folder won't do: adding one imputer would recompute the others' cells.
    """
    files = {module: Path(getattr(import_module(module), "__file__", None) or "")}
    pending = [module] if _own_file(module) else []
    while pending:
        importer = pending.pop()
        for name in _imported_names(importer, files[importer]):
            if name not in files and (file := _own_file(name)):
                files[name] = file
                pending.append(name)
    code = {name: _code(file) for name, file in files.items() if file.suffix == ".py"}
    return digest([code, str(getattr(import_module(module.partition(".")[0]), "__version__", ""))])


def _imported_names(module: str, file: Path) -> Iterator[str]:
    """Each name in a module's import statements that may itself be a module."""
    package = module if file.stem == "__init__" else module.rpartition(".")[0]
    for node in ast.walk(ast.parse(file.read_bytes())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            source = resolve_name("." * node.level + (node.module or ""), package)
            yield from (source, *(f"{source}.{alias.name}" for alias in node.names))


def _own_file(module: str) -> Path | None:
    """A module's source, if it is the project's own and not missfit's or a library's."""
    package = module.partition(".")[0]
    spec = None if package == "missfit" else find_spec(package)
    if spec is None:
        return None
    for top in map(Path, spec.submodule_search_locations or [spec.origin or "/"]):
        if top.is_relative_to(Path.cwd()) and not top.is_relative_to(sys.prefix):
            stem = top.parent.joinpath(*module.split("."))
            for file in filter(Path.is_file, (stem / "__init__.py", stem.with_suffix(".py"))):
                return file
    return None


def _code(file: Path) -> str:
    """A file's code without its comments and layout, which change no result."""
    return ast.unparse(ast.parse(file.read_bytes()))
