"""What every learner must provide."""

from collections.abc import Sequence
from dataclasses import dataclass, field, fields
from typing import TYPE_CHECKING, Any, ClassVar, Self

from missfit.arrays import Matrix, Task
from missfit.model.features import Encoding
from missfit.model.predictors import Predictor

if TYPE_CHECKING:
    from missfit.learn.design import Design


@dataclass(frozen=True)
class Learner:
    """One setting of a learning algorithm."""

    name: ClassVar[str]
    takes_gaps: ClassVar[bool] = False

    encoding: Encoding = "standard"
    # A refit has this many times a fold's trees or networks, to average out more of their chance.
    finer: int = field(default=1, kw_only=True)

    def fit(self, design: "Design") -> Predictor:
        raise NotImplementedError

    @classmethod
    def validate(cls, settings: Sequence[Self], design: "Design", X: Matrix) -> list[Matrix]:
        """Each setting's scores for the encoded rows `X`: the same as if each were fitted alone."""
        return [setting.fit(design).scores(X) for setting in settings]

    def taught(self, lessons: Sequence[float]) -> Self:
        """The setting to refit with, given what its folds left in their designs' `lessons`."""
        return self

    def check(self, task: Task, weighted: bool) -> None:
        """Raise a `MissfitError` if this can't be fitted to such a target."""

    @property
    def may_hold_rows(self) -> bool:
        return False

    @property
    def kin(self) -> object:
        """Equal for the settings that are best validated together, since they share work."""
        return self.name

    def settings(self) -> dict[str, Any]:
        """The fields that tell this setting from the default one."""
        values = {each: getattr(self, each.name) for each in fields(self)}
        return {each.name: value for each, value in values.items() if value != each.default}
