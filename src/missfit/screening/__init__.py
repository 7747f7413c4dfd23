"""What a table's columns are for, and what it must be checked for before it is learned from."""

from missfit.screening.roles import Overrules, Roles
from missfit.screening.shift import ShiftWatch
from missfit.screening.summary import Screening

__all__ = ["Overrules", "Roles", "Screening", "ShiftWatch"]
