"""Another package's fitted estimator. skops saves it, and runs no untrusted code to load it."""

import io
import json
from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self
from zipfile import ZipFile

import numpy as np

from missfit.errors import MissfitError


class UntrustedError(MissfitError):
    """A saved model holds types that the caller has not named."""


@dataclass(frozen=True, eq=False)
class Foreign:
    estimator: Any

    @cached_property
    def content(self) -> np.ndarray:
        """Made once, since skops writes other bytes each time, and they enter a checksum."""
        from skops.io import dumps, get_untrusted_types, loads

        try:
            data = dumps(self.estimator)
            loads(data, trusted=get_untrusted_types(data=data))  # what we just wrote ourselves
        except Exception as error:  # a stranger's class may fail in any way
            raise MissfitError(
                f"Cannot save {type(self.estimator).__name__} without pickle: {error!s:.300}"
            ) from error
        return np.frombuffer(data, np.uint8)

    @classmethod
    def opened(cls, content: np.ndarray, trusted: Collection[str] | None) -> Self:
        """With `trusted=None` the estimator stays closed, so the step can't predict."""
        foreign = cls(None)
        if trusted is not None:
            from skops.io import get_untrusted_types, loads

            data = content.tobytes()
            if names := sorted(set(get_untrusted_types(data=data)) - set(trusted)):
                raise UntrustedError(
                    f"This model holds types whose code would run: {', '.join(names)}. If you "
                    f"trust them and the model's source, give trusted={names} in Python, --trust "
                    "TYPE to a command, or list them in MISSFIT_TRUSTED for a served model."
                )
            foreign = cls(loads(data, trusted=list(trusted)))
        foreign.__dict__["content"] = content
        return foreign

    def modules(self) -> set[str]:
        """The top-level modules that the estimator's types come from."""
        found: set[str] = set()

        def note(node: dict[str, Any]) -> None:
            if isinstance(module := node.get("__module__"), str):
                found.add(module.partition(".")[0])

        with ZipFile(io.BytesIO(self.content.tobytes())) as archive:
            json.loads(archive.read("schema.json"), object_hook=note)
        return found
