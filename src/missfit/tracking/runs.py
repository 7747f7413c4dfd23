"""What a run holds, apart from how MLflow stores it."""

import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from missfit.auto.model import Model

EXPERIMENT = "missfit"
MODEL = "model"  # the folder among a run's artifacts that becomes its pyfunc model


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
    from missfit.store import size_bytes

    findings = model.findings
    return {
        "cv_score": findings.cv_score,
        "bbc_cv_score": findings.estimate.value,
        "bbc_cv_low": findings.estimate.low,
        "bbc_cv_high": findings.estimate.high,
        **{f"{step}_seconds": seconds for step, seconds in findings.seconds.items()},
        **({"model_size_bytes": size_bytes(model)} if storable else {}),
    }


def write_model_files(model: "Model", folder: Path, storable: bool = True) -> None:
    import pandas as pd

    leaderboard = pd.DataFrame(model.findings.leaderboard)
    leaderboard.to_csv(folder / "leaderboard.csv", index=False)
    if storable:
        model.save(folder / MODEL)
