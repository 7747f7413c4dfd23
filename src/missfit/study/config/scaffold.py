"""`missfit init`: a DVC study in the current folder, with its own conf/ to edit."""

import os
import subprocess
import sys
from pathlib import Path

from missfit import SHIPPED
from missfit.errors import MissfitError

DVC_CONFIG = Path(".dvc/config")
IGNORED = (
    "/.missfit/",
    "/data/masks",
    "/data/tables",
    "/dvc_plots/",
    "/mlflow.db*",
    "/mlruns/",
    "/outputs/",
    "__pycache__/",
)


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
    _add_lines(Path(".gitignore"), IGNORED)
    _add_lines(Path(".dvcignore"), ("__pycache__",))
    return written, kept


def _init_dvc() -> None:
    if DVC_CONFIG.parent.exists():
        return
    if not any((folder / ".git").exists() for folder in (Path.cwd(), *Path.cwd().parents)):
        raise MissfitError("DVC versions a study with Git. Run `git init` here first.")
    command = [
        sys.executable,
        "-m",
        "dvc",
        "init",
        *([] if Path(".git").exists() else ["--subdir"]),
    ]
    environment = os.environ | {"DVC_NO_ANALYTICS": "1"}
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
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
