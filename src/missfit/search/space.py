"""Configurations: an imputer setting, indicators or not, a selector or none, and a learner."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, fields
from itertools import product
from typing import Any, ClassVar, TypeVar

from missfit.arrays import Integers, Sample
from missfit.errors import unknown_choice
from missfit.impute import ExternalImputer, KNNImputer, MeanModeImputer
from missfit.learn.base import Learner
from missfit.learn.boosting import Boosting
from missfit.learn.external import ExternalLearner
from missfit.learn.forests import ExtraTrees, Forest, Tree
from missfit.learn.kernel_ridge import KernelRidge
from missfit.learn.network import Network
from missfit.learn.ridge import Ridge
from missfit.learn.svm import SVM
from missfit.select import lasso_select, ses_select

T = TypeVar("T")


@dataclass(frozen=True)
class Lasso:
    name: ClassVar[str] = "lasso"

    penalty: float = 0.1

    def select(self, sample: Sample) -> Integers:
        return lasso_select(sample, self.penalty).columns


@dataclass(frozen=True)
class SES:
    name: ClassVar[str] = "ses"

    max_k: int = 2
    alpha: float = 0.05

    def select(self, sample: Sample) -> Integers:
        return ses_select(sample, self.max_k, self.alpha).columns


Selector = Lasso | SES
SELECTORS: dict[str, Any] = {"lasso": Lasso, "ses": SES}
LEARNERS = {
    learner.name: learner
    for learner in (Ridge, Tree, Forest, ExtraTrees, SVM, KernelRidge, Boosting, Network)
}


@dataclass(frozen=True)
class Imputation:
    """One setting of an imputer. Without an estimator, the gaps are left to the learner."""

    name: str
    estimator: Any = field(default=None, compare=False)
    varied: str = ""  # what tells it from its siblings, also in another process

    @property
    def is_multivariate(self) -> bool:
        return not isinstance(self.estimator, MeanModeImputer | None)

    @property
    def may_hold_rows(self) -> bool:
        return isinstance(self.estimator, KNNImputer | ExternalImputer)

    def with_values(self) -> "Imputation":
        """For a learner that can't take gaps. Where they would stay, it gets the mean or mode."""
        if self.estimator is not None:
            return self
        return Imputation(self.name, MeanModeImputer(), "fills=mean_mode")


@dataclass(frozen=True)
class Configuration:
    imputation: Imputation
    indicators: bool
    selector: Selector | None
    learner: Learner

    def described(self) -> dict[str, Any]:
        selector = self.selector
        return {
            "imputer": self.imputation.name,
            "imputer_settings": self.imputation.varied,
            "indicators": self.indicators,
            "selector": f"{selector.name}({_spelt(vars(selector))})" if selector else "none",
            "learner": self.learner.name,
            "learner_settings": _spelt(self.learner.settings()),
        }

    def __str__(self) -> str:
        parts = self.described() | {"indicators": " + indicators" if self.indicators else ""}
        layout = "{imputer}({imputer_settings}){indicators}, selection {selector}, "
        return (layout + "{learner}({learner_settings})").format(**parts).replace("()", "")


def _spelt(settings: Mapping[str, Any]) -> str:
    rounded = {k: float(f"{v:.4g}") if isinstance(v, float) else v for k, v in settings.items()}
    return ", ".join(f"{name}={value}" for name, value in rounded.items())


def imputations(name: str, estimators: Sequence[Any]) -> list[Imputation]:
    """An imputer's settings, each labelled by the parameters in which they differ."""
    settings = [estimator.get_params() for estimator in estimators]
    varied = [key for key in settings[0] if len({repr(each.get(key)) for each in settings}) > 1]
    return [
        Imputation(name, estimator, ", ".join(f"{key}={each.get(key)}" for key in varied))
        for estimator, each in zip(estimators, settings, strict=True)
    ]


def configurations(
    settings: Iterable[Imputation],
    indicators: Iterable[bool],
    selectors: Iterable[Selector | None],
    learners: Iterable[Learner],
) -> list[Configuration]:
    """Every combination that can run: gaps that stay suit no selector, and only some learners."""
    return [
        Configuration(imputation, flagged, selector, learner)
        for imputation, flagged, selector, learner in product(
            settings, indicators, selectors, learners
        )
        if imputation.estimator is not None or (selector is None and learner.takes_gaps)
    ]


def expand(what: str, entries: Iterable[Any], kinds: Mapping[str, type[T]]) -> list[T]:
    """Build selectors or learners from entries such as `{name: ridge, penalty: [1, 10]}`.

    An entry may instead be a scikit-learn estimator, which becomes a learner.
    """
    built: list[Any] = []
    for entry in entries:
        if not isinstance(entry, Mapping):
            built.append(ExternalLearner.of(entry))
            continue
        if entry.get("name") not in kinds:
            raise unknown_choice(what, entry.get("name"), kinds)
        kind: Any = kinds[entry["name"]]
        known = [each.name for each in fields(kind)]
        grid = {key: v if isinstance(v, list) else [v] for key, v in entry.items() if key != "name"}
        for key in grid.keys() - known:
            raise unknown_choice(f"setting of {kind.name}", key, known)
        built += [kind(**dict(zip(grid, v, strict=True))) for v in product(*grid.values())]
    return built
