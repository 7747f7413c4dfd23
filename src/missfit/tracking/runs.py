"""What the run of a fit or a report holds, apart from how MLflow stores it."""

import hashlib
import os
import shutil
import subprocess
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self
from uuid import uuid4

if TYPE_CHECKING:
    from missfit.model.model import Model

EXPERIMENT = "missfit"
MODEL = "model"  # the folder among a run's artifacts that becomes its pyfunc model


@dataclass(frozen=True)
class Dataset:
    """Which table a model was fitted on. None of its cells is here."""

    name: str
    digest: str
    source_type: str  # with `source`, in MLflow's words
    source: Mapping[str, Any]
    shape: Sequence[int] | None

    @classmethod
    def of(cls, path: Path, n_rows: int, n_columns: int) -> Self:
        """A file, known by its MD5, which is how dvc.lock names it too."""
        with path.open("rb") as file:
            digest = hashlib.file_digest(file, lambda: hashlib.md5(usedforsecurity=False))
        path = path.resolve()
        return cls(path.name, digest.hexdigest(), "local", {"uri": str(path)}, (n_rows, n_columns))


@dataclass(frozen=True)
class Run:
    key: str  # letters, digits, dots and dashes; two runs with one key are the same run
    name: str
    write_artifacts: Callable[[Path], object]  # fills an empty folder
    params: Mapping[str, Any] = field(default_factory=dict)
    metrics: Mapping[str, float] = field(default_factory=dict)
    tags: Mapping[str, Any] = field(default_factory=dict)
    started: float = field(default_factory=time.time)
    finished: float = field(default_factory=time.time)
    dataset: Dataset | None = None
    parent: "Run | None" = None  # the study or sweep that it is part of
    has_children: bool = False


def flatten(config: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    """Nested mappings as one, with dotted keys.

    >>> flatten({"seed": 1, "data": {"folder": None}})
    {'seed': 1, 'data.folder': None}
    """
    flat: dict[str, Any] = {}
    for key, value in config.items():
        nested = isinstance(value, Mapping)
        flat |= flatten(value, f"{prefix}{key}.") if nested else {f"{prefix}{key}": value}
    return flat


def model_metrics(model: "Model", storable: bool = True) -> dict[str, float]:
    """The estimates, seconds and size that every fitted model logs."""
    from missfit.model.folder import size_bytes
    from missfit.report.metrics import estimate_metrics

    findings = model.findings
    return {
        **estimate_metrics(model),
        **{f"{step}_seconds": seconds for step, seconds in findings.seconds.items()},
        **({"model_size_bytes": size_bytes(model)} if storable else {}),
    }


def write_model_files(model: "Model", folder: Path, storable: bool = True) -> None:
    import pandas as pd

    leaderboard = pd.DataFrame(model.findings.leaderboard)
    leaderboard.to_csv(folder / "leaderboard.csv", index=False)
    if storable:
        model.save(folder / MODEL)


def fit_run(
    model: "Model",
    model_folder: Path | None,
    params: Mapping[str, Any],
    metrics: Mapping[str, float],
    artifacts: Sequence[Path],
    dataset: Dataset | None,
) -> Run:
    """The run of a `missfit fit`, laid out like that of a study's cell."""

    def write_artifacts(folder: Path) -> None:
        # Saved afresh, since `model_folder` may hold other files of the user's.
        write_model_files(model, folder)
        for artifact in artifacts:
            shutil.copy(artifact, folder)

    findings, folder = model.findings, model_folder and Path(model_folder).resolve()
    return Run(
        key=uuid4().hex,
        name=f"fit_{folder.name if folder else model.target.name}",
        params=flatten(params),
        metrics=model_metrics(model) | dict(metrics),
        tags={
            "kind": "fit",
            "task": model.target.task,
            "metric": findings.estimate.metric,
            **({"model_folder": folder} if folder else {}),
            **versions(),
        },
        started=time.time() - findings.seconds["total"],
        write_artifacts=write_artifacts,
        dataset=dataset,
    )


def versions() -> dict[str, str]:
    """The current folder's Git commit and the DVC experiment that is running, where there are."""
    # MLflow's UI shows a commit only beside a source.
    tags = {"mlflow.source.name": "missfit", "mlflow.source.type": "LOCAL"}
    tags["dvc_experiment"] = os.environ.get("DVC_EXP_NAME", "")
    with suppress(OSError):  # Git is not installed
        command = ["git", "rev-parse", "--verify", "--quiet", "HEAD"]
        commit = subprocess.run(command, capture_output=True, text=True).stdout
        tags["mlflow.source.git.commit"] = commit.strip()
    return {name: value for name, value in tags.items() if value}


def report_run(folder: Path, params: Mapping[str, Any], parent: Run | None = None) -> Run:
    """The run that holds a report's page, tables and figures, and no other file of its folder."""
    tables = sorted(folder.glob("tables/*.csv"))

    def write_artifacts(artifacts: Path) -> None:
        for pattern in ("report.html", "tables/*.csv", "tables/*.tex", "figures/*.pdf"):
            for file in folder.glob(pattern):
                copy = artifacts / file.relative_to(folder)
                copy.parent.mkdir(exist_ok=True)
                shutil.copy(file, copy)

    content = hashlib.sha256(b"".join(table.read_bytes() for table in tables)).hexdigest()
    tags = {"kind": "report", **versions()}
    return Run(content[:32], "report", write_artifacts, flatten(params), tags=tags, parent=parent)
