"""`missfit init`: a DVC study, or a pipeline for a user's table, in the current folder."""

import os
import subprocess
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from missfit import SHIPPED
from missfit.errors import MissfitError
from missfit.study.config import table_pipeline

DVC_CONFIG = Path(".dvc/config")
TRACKING_FILES = ("/.missfit/", "/mlflow.db*", "/mlruns/")
STUDY_FILES = ("/data/masks", "/data/tables", "/dvc_plots/", "/outputs/", "__pycache__/")


def init_study() -> tuple[list[Path], list[Path]]:
    """Lay the study out, overwriting nothing. Returns the files written, and those left alone."""
    _init_dvc()
    files = {
        file.relative_to(SHIPPED): file.read_text("utf-8")
        for file in [*sorted(SHIPPED.glob("conf/**/*.yaml")), SHIPPED / "params.yaml"]
    }
    # The checkout's stages also depend on missfit's source, which this folder won't hold.
    stages = (SHIPPED / "dvc.yaml").read_text("utf-8").splitlines(keepends=True)
    files[Path("dvc.yaml")] = "".join(line for line in stages if "- src/missfit" not in line)
    kept = [path for path in files if os.path.lexists(path)]
    written = [path for path in files if path not in kept]
    for path in written:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(files[path], "utf-8")
    _add_lines(Path(".gitignore"), (*TRACKING_FILES, *STUDY_FILES))
    _add_lines(Path(".dvcignore"), ("__pycache__",))
    return written, kept


def init_pipeline(table: Path, settings: Mapping[str, Any]) -> list[str]:
    """Lay out the stages that split, fit and evaluate `table`. Returns what to tell the user."""
    path, here = Path(os.path.abspath(table)), Path.cwd()  # noqa: PTH100  (a link stays one)
    inside = path.is_relative_to(here)
    path = path.relative_to(here) if inside else path
    files = table_pipeline.pipeline_files({"path": path.as_posix(), **settings})
    # DVC empties a stage's output folder before it runs the stage.
    outputs = (table_pipeline.SPLIT, table_pipeline.MODEL, table_pipeline.EVALUATION)
    if taken := [str(each) for each in (*files, *outputs) if os.path.lexists(each)]:
        raise MissfitError(
            f"The pipeline would replace {', '.join(taken)}. Lay it out in another folder."
        )
    _init_dvc()
    lines = ["Wrote dvc.yaml and params.yaml, with the stages split, fit and evaluate."]
    # Left alone, an experiment would commit an untracked table to Git, rows and all.
    in_git = _run("git", "ls-files", "--error-unmatch", "--", path).returncode == 0
    if inside and not in_git and not Path(f"{path}.dvc").exists():
        added = _run(sys.executable, "-m", "dvc", "add", "--", path)
        lines.append(
            f"Keep {path} out of Git yourself. `dvc add` said: {' '.join(added.stderr.split())}"
            if added.returncode
            else f"DVC now versions {path}, and Git ignores it."
        )
    for name, text in files.items():
        name.write_text(text, "utf-8")
    _add_lines(Path(".gitignore"), TRACKING_FILES)
    return [*lines, "Commit, then run `dvc repro`, or `dvc exp run -S fit.effort=quick`."]


def _run(*command: str | Path) -> subprocess.CompletedProcess[str]:
    environment = os.environ | {"DVC_NO_ANALYTICS": "1"}
    return subprocess.run(command, env=environment, capture_output=True, text=True)


def _init_dvc() -> None:
    if DVC_CONFIG.parent.exists():
        return
    if not any((folder / ".git").exists() for folder in (Path.cwd(), *Path.cwd().parents)):
        raise MissfitError("DVC versions its files with Git. Run `git init` here first.")
    done = _run(sys.executable, "-m", "dvc", "init", *["--subdir"] * (not Path(".git").exists()))
    if done.returncode:
        raise MissfitError(f"DVC could not be set up here. {done.stderr.strip()}")
    # Both would call home.
    DVC_CONFIG.write_text("[core]\n    analytics = false\n    check_update = false\n")


def _add_lines(path: Path, lines: tuple[str, ...]) -> None:
    text = path.read_bytes() if path.exists() else b""
    missing = [line for line in map(str.encode, lines) if line not in text.splitlines()]
    if missing:
        with path.open("ab") as file:
            file.write(b"\n".join([b""] * bool(text[-1:].strip()) + missing) + b"\n")
