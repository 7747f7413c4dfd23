"""MLflow, for `missfit fit` and the study alike. It is imported only when a run is logged."""

from missfit.tracking.database import prepare_tracking
from missfit.tracking.tracker import log_fit, log_report

__all__ = ["log_fit", "log_report", "prepare_tracking"]
