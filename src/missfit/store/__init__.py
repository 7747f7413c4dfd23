"""The saved form of fitted steps: a JSON manifest and plain arrays, with no pickle."""

from missfit.store.kinds import stored

__all__ = ["stored"]
