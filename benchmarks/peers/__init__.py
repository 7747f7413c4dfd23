"""Runs a peer's script in the environment that `make benchmark` builds for the peers."""

import os
import subprocess
from pathlib import Path

FOLDER = Path(__file__).parent


def run_peer(script: str, *arguments: object) -> None:
    python = os.environ.get("MISSFIT_PEERS", FOLDER.parents[1] / ".venv-peers/bin/python")
    one_thread = os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    subprocess.run([python, FOLDER / script, *map(str, arguments)], env=one_thread, check=True)
