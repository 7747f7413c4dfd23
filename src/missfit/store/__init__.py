"""The saved form of fitted steps: a JSON manifest and plain arrays, with no pickle."""

from missfit.store.folder import holds_model, load, save, size_bytes
from missfit.store.kinds import stored

__all__ = ["holds_model", "load", "save", "size_bytes", "stored"]
