"""MLflow, for `missfit fit` and the study alike. It is imported only when a run is logged."""

from missfit.tracking.database import prepare_tracking
from missfit.tracking.runs import Dataset, fit_run
from missfit.tracking.tracker import Tracker, experiment_name, log_model, log_report

__all__ = [
    "Dataset",
    "Tracker",
    "experiment_name",
    "fit_run",
    "log_model",
    "log_report",
    "prepare_tracking",
]
