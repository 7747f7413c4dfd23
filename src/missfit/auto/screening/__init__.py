"""What a table must be checked for before a search, if its estimate is to be honest."""

from missfit.auto.screening.shift import DriftWatch, drift
from missfit.auto.screening.summary import Screening, screen

__all__ = ["DriftWatch", "Screening", "drift", "screen"]
