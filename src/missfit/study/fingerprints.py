"""Digests of the code that can change a cell's result, for the resume cache's keys.

Data and masks enter a key as digests of their own, so the code that reads and draws them need not.
"""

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

ENGINE = ("missfit.auto.holdout", "missfit.impute.quality")  # with all that they import
WIRING = ("missfit.study.compute", "missfit.study.imputers", "missfit.study.masks")  # alone
LIBRARIES = ("lightgbm", "numba", "numpy", "pandas", "scikit-learn", "scipy", "torch")


def digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()


def code_digest(estimator: Any) -> str:
    """Covers the search, its libraries, and the code that an estimator's config names."""
    return _digest_from(tuple(get_object(target).__module__ for target in _targets(estimator)))


def _targets(config: Any) -> Iterator[str]:
    if isinstance(config, dict) and "_target_" in config:
        yield config["_target_"]
    if isinstance(config, dict | list):
        for value in config.values() if isinstance(config, dict) else config:
            yield from _targets(value)


@cache
def _digest_from(roots: tuple[str, ...]) -> str:
    modules = [*ENGINE, *roots]
    for module in modules:  # grows as it goes
        if _is_editable(module):
            modules += set(filter(_is_editable, _imported_by(module))) - set(modules)
    packages = [import_module(root.partition(".")[0]) for root in roots]
    return digest(
        [
            {module: _code(module) for module in [*modules, *WIRING]},
            [version(library) for library in LIBRARIES],
            [str(getattr(package, "__version__", "")) for package in packages],
        ]
    )


def _is_editable(module: str) -> bool:
    """Whether a module is missfit's or the project's own; a library is known by its version."""
    package = module.partition(".")[0]
    spec = find_spec(package)
    if package == "missfit" or spec is None:
        return spec is not None
    place = Path(next(iter(spec.submodule_search_locations or ()), spec.origin or "/"))
    return place.is_relative_to(Path.cwd()) and not place.is_relative_to(sys.prefix)


def _imported_by(module: str) -> Iterator[str]:
    """The modules that a module's import statements draw on, those inside functions included."""
    for node in ast.walk(_tree(module)):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            package = getattr(find_spec(module), "parent", None)
            source = resolve_name("." * node.level + (node.module or ""), package)
            if _is_editable(source):
                yield from (_home(source, alias.name) for alias in node.names)


def _home(source: str, name: str) -> str:
    """Where a name that is imported from `source` is defined: a package only passes it on."""
    spec = find_spec(source)
    if spec is None or spec.submodule_search_locations is None:
        return source
    if find_spec(f"{source}.{name}"):
        return f"{source}.{name}"
    return getattr(getattr(import_module(source), name, None), "__module__", source)


@cache
def _tree(module: str) -> ast.Module:
    origin = getattr(find_spec(module), "origin", None) or ""
    return ast.parse(Path(origin).read_bytes() if origin.endswith(".py") else "")


@cache
def _code(module: str) -> str:
    """A module's code without its comments and layout, which change no result."""
    return digest(ast.unparse(_tree(module)))
