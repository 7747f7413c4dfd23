"""A study's report as an MLflow run."""

import hashlib
import shutil
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from missfit.tracking.runs import EXPERIMENT, Run, flatten
from missfit.tracking.tracker import Tracker


def report_run(folder: Path, params: Mapping[str, Any]) -> Run:
    """The run that holds a report's page and tables, and no other file of its folder."""
    tables = sorted(folder.glob("tables/*.csv"))

    def write_artifacts(artifacts: Path) -> None:
        shutil.copy(folder / "report.html", artifacts)
        (artifacts / "tables").mkdir()
        for table in tables:
            shutil.copy(table, artifacts / "tables")

    content = hashlib.sha256(b"".join(table.read_bytes() for table in tables)).hexdigest()
    return Run(content[:32], "report", write_artifacts, flatten(params), tags={"kind": "report"})


def log_report(folder: Path, params: Mapping[str, Any], experiment: str = EXPERIMENT) -> str | None:
    """Log a report, unless one with the same tables is there. Returns None if MLflow failed."""
    return Tracker(experiment).log(report_run(Path(folder), params))
