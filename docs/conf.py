"""Sphinx's settings. Build the site with `make docs`.

The source folder is the project's root, so that links between pages work here as they do in a
repository's viewer. The README is the front page, and its links give the order of the contents.
"""

import re
import shutil
from importlib import import_module
from importlib.metadata import version as installed_version
from inspect import isclass, isfunction
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[1]
REFERENCE = ROOT / "docs" / "reference"  # generated
# The modules of the API reference, with their names that users need; None is all of `__all__`.
PUBLIC = {
    "missfit": None,
    "missfit.impute": None,
    "missfit.missingness": None,
    "missfit.select": None,
    "missfit.tables": ["ReadOptions"],
    "missfit.tracking": ["log_model"],
}

project = "missfit"
release = installed_version("missfit")
extensions = ["myst_parser", "numpydoc", "sphinx.ext.autodoc", "sphinx.ext.autosummary"]
root_doc = "README"
include_patterns = ["README.md", "CHANGELOG.md", "reproduction/README.md", "docs/**"]
# Spares Sphinx a walk through environments and results.
exclude_patterns = [
    path.name
    for path in ROOT.glob("*/")
    if path.is_dir() and path.name not in ("docs", "reproduction")
]
default_role = "literal"  # `name` in a docstring is code, as in Markdown
myst_heading_anchors = 4
autodoc_typehints = "none"  # the docstrings give the types, in words
autodoc_member_order = "groupwise"
autosummary_generate = False
numpydoc_show_class_members = False
smartquotes = False  # they would turn --flag into a dash
html_theme = "furo"
html_title = "missfit"
html_show_copyright = html_copy_source = False


def write_reference() -> None:
    """A page for each public class and function, and one that lists them."""
    shutil.rmtree(REFERENCE, ignore_errors=True)
    REFERENCE.mkdir()
    index = [heading("API reference", "=")]
    for name, chosen in PUBLIC.items():
        module = import_module(name)
        index += [heading(name, "-"), f".. currentmodule:: {name}\n"]
        index += [".. autosummary::\n   :toctree:\n   :signatures: none\n"]
        for member in sorted(set(chosen or module.__all__)):
            value = getattr(module, member)
            if isclass(value):
                body = f".. autoclass:: {member}\n   :members:\n   :inherited-members:\n"
            elif isfunction(value):
                body = f".. autofunction:: {member}\n"
            else:
                continue
            page = f"{heading(member, '=')}\n.. currentmodule:: {name}\n\n{body}"
            (REFERENCE / f"{name}.{member}.rst").write_text(page, "utf-8")
            index.append(f"   {member}")
        index.append("")
    (REFERENCE / "index.rst").write_text("\n".join(index), "utf-8")


def heading(title: str, mark: str) -> str:
    return f"{title}\n{mark * len(title)}\n"


def add_contents(app: Any, name: str, source: list[str]) -> None:
    """List every page: first as the README's tables link to them, and then the others."""
    if name == root_doc:
        tables = "\n".join(line for line in source[0].splitlines() if line.startswith("|"))
        linked = re.findall(r"\]\(([\w/-]+)\.md", tables)
        others = sorted(f"docs/{page.stem}" for page in ROOT.glob("docs/*.md"))
        last = ["docs/reference/index", "reproduction/README", "CHANGELOG"]
        pages = "\n".join(dict.fromkeys([*linked, *others, *last]))
        source[0] += f"\n```{{toctree}}\n:hidden:\n\n{pages}\n```\n"


def skip_foreign(app: Any, what: str, name: str, member: Any, *_: Any) -> bool | None:
    """Leave out what a class inherits from scikit-learn or Python, which have their own manuals."""
    home = getattr(getattr(member, "fget", member), "__module__", None) or ""
    return None if home.startswith("missfit") else True


def copy_front_page(app: Any, error: Exception | None) -> None:
    if error is None and app.builder.name == "html":
        shutil.copy(Path(app.outdir, f"{root_doc}.html"), Path(app.outdir, "index.html"))


def setup(app: Any) -> None:
    write_reference()
    app.connect("source-read", add_contents)
    app.connect("autodoc-skip-member", skip_foreign)
    app.connect("build-finished", copy_front_page)
