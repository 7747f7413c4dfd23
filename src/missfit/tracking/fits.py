"""A `missfit fit` as an MLflow run."""

import shutil
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any
from uuid import uuid4

from missfit.tracking.runs import EXPERIMENT, Run, flatten, model_metrics, write_model_files
from missfit.tracking.tracker import Tracker

if TYPE_CHECKING:
    from missfit.auto.model import Model


def log_fit(
    model: "Model",
    model_folder: Path,
    params: Mapping[str, Any],
    test_scores: Mapping[str, float] | None,
    artifacts: Sequence[Path],
) -> str | None:
    """Log a fit as a study's cell is logged. Returns the run's id, or None if MLflow failed."""

    def write_artifacts(folder: Path) -> None:
        # Saved afresh, since `model_folder` may hold other files of the user's.
        write_model_files(model, folder)
        for artifact in artifacts:
            shutil.copy(artifact, folder)

    findings, model_folder = model.findings, Path(model_folder).resolve()
    run = Run(
        key=uuid4().hex,
        name=f"fit_{model_folder.name}",
        params=flatten(params),
        metrics=model_metrics(model) | dict(test_scores or {}),
        tags={
            "kind": "fit",
            "task": model.target.task,
            "metric": findings.estimate.metric,
            "model_folder": model_folder,
        },
        started=time.time() - findings.seconds["total"],
        write_artifacts=write_artifacts,
    )
    return Tracker(EXPERIMENT).log(run)
