"""The units of work that the executor hands to workers. Each learns from training rows alone.

What a search does about an error: one configuration's is recorded, the machine's ends it.

Going on without a library, or without what didn't fit in memory, would give a weaker model that
looks like any other, and a study would keep it.
"""

import time
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from hashlib import sha1
from itertools import groupby
from typing import Any

import numpy as np

from missfit.arrays import Matrix, Sample, Vector
from missfit.errors import MissfitError
from missfit.impute.base import FitJob
from missfit.learn.base import Learner
from missfit.learn.design import Design
from missfit.long_work import OutOfTime, check_deadline, until
from missfit.model.ensemble import with_indicators
from missfit.model.features import Encoding
from missfit.search.space import Configuration, Imputation
from missfit.search.training_set import ColumnChoice, TrainingSet

OUT_OF_TIME = "out of time"

FAILED = "failed: "  # starts the status of a configuration that failed; the cause follows
# torch raises errors of its own when an allocation fails, and Python a RuntimeError when there is
# no room for a thread's stack.
NO_MEMORY = (
    "out of memory",
    "allocate memory",
    "not enough memory",
    "bad_alloc",
    "bad allocation",
    "can't start new thread",
)


class FoldData:
    """One fold's standardised rows: `X` holds those that train, then those that validate."""

    def __init__(
        self, train: Sample, valid: Matrix, choose: ColumnChoice | None, seed: int, fenced: bool
    ) -> None:
        self.training = TrainingSet(train, choose, fenced)
        self.valid = self.training.scaler.apply(valid[:, self.training.columns])
        self.seed = seed

    @property
    def X(self) -> Matrix:
        return np.vstack([self.training.sample.X, self.valid])


@dataclass
class Outcome:
    """What a task made, by key. A failure stands as its cause, a string, in place of the value."""

    values: dict[Any, Any] = field(default_factory=dict)
    seconds: dict[Any, float] = field(default_factory=dict)
    lessons: dict[Configuration, float] = field(default_factory=dict)

    @contextmanager
    def attempt(self, keys: Sequence[Any], step: Any) -> Iterator[None]:
        """Time a block that fills in `keys`, and record the cause for each if it raises."""
        started = time.thread_time()
        try:
            yield
        except OutOfTime:
            self.values |= dict.fromkeys(keys, OUT_OF_TIME)
        except Exception as error:  # a search goes on whatever one configuration does
            if message := machine_fault(error):
                raise MissfitError(message) from error
            self.values |= dict.fromkeys(keys, f"{FAILED}{type(error).__name__}: {error}")
        self.seconds[step] = self.seconds.get(step, 0.0) + time.thread_time() - started


def impute(settings: Sequence[Imputation], folds: dict[int, FoldData], deadline: float) -> Outcome:
    """The values for each fold's gaps, by (setting, fold number). They are all that is kept."""
    outcome = Outcome()
    keys = [(setting, number) for setting in settings for number in folds]
    with until(deadline), outcome.attempt(keys, "imputation"):
        check_deadline()
        samples = {number: fold.training.sample for number, fold in folds.items()}
        with_gaps = {number: np.isnan(fold.X).sum(axis=0) > 0 for number, fold in folds.items()}
        jobs = [FitJob(s.estimator, samples[n].X, samples[n].levels, with_gaps[n]) for s, n in keys]
        fills: dict[int, Vector] = {}
        for key, filler in zip(keys, jobs[0].imputer.fit_fillers(jobs), strict=True):
            check_deadline()
            if id(filler) not in fills:
                X = folds[key[1]].X
                fills[id(filler)] = filler.fill(X)[np.isnan(X)]
                if not np.isfinite(fills[id(filler)]).all():
                    raise ValueError("the imputer left gaps or infinities")
            outcome.values[key] = fills[id(filler)]
    cause = outcome.values[keys[0]]
    if isinstance(cause, str) and cause != OUT_OF_TIME and len(settings) > 1:
        # One bad setting must not take its siblings with it.
        for setting in settings:
            outcome.values |= impute([setting], folds, deadline).values
    return outcome


def validate(
    branch: Sequence[Configuration],
    fold: FoldData,
    fills: Vector | None,
    known: dict[tuple[bytes, Learner], Matrix],
    deadline: float,
) -> Outcome:
    """Validation scores, by configuration, for those that share an imputation and indicators.

    `known` holds this fold's results by the data that the learner saw. Other settings of the
    imputer often lead to the same data, above all once a selector has narrowed it.
    """
    outcome, training = Outcome(), fold.training
    original = fold.X
    filled = original.copy()
    if fills is not None:
        filled[np.isnan(original)] = fills
    train, valid = np.split(with_indicators(filled, original), [len(training.sample.y)])
    for selector, run in groupby(branch, lambda configuration: configuration.selector):
        members = list(run)
        with until(deadline), outcome.attempt(members, "selection"):
            check_deadline()
            selected, sample = training.select(train, branch[0].indicators, selector)
        if members[0] in outcome.values:
            continue
        rows = valid[:, selected]
        digest = sha1(usedforsecurity=False)
        for array in (sample.levels, sample.X, rows):
            digest.update(array.tobytes())
        data = digest.digest()
        designs: dict[Encoding, tuple[Design, Matrix]] = {}
        for (kind, encoding, _), relatives in groupby(_by_encoding(members), family_of):
            family = list(relatives)
            with until(deadline), outcome.attempt(family, tuple(family)):
                check_deadline()
                if new := [c.learner for c in family if (data, c.learner) not in known]:
                    if encoding not in designs:
                        designs.clear()  # each can be several times the table's size
                        design = Design(sample, encoding, fold.seed)
                        designs[encoding] = design, design.features.apply(rows)
                    found = kind.validate(new, *designs[encoding])
                    known.update(zip(((data, learner) for learner in new), found, strict=True))
                    lessons = designs[encoding][0].lessons
                    outcome.lessons |= {
                        c: lessons[c.learner] for c in family if c.learner in lessons
                    }
                for each in family:
                    scores = (
                        known[data, each.learner] * training.target_scale + training.target_mean
                    )
                    finite = np.isfinite(scores).all()
                    outcome.values[each] = (
                        scores if finite else f"{FAILED}its scores are not finite"
                    )
    return outcome


def _by_encoding(members: list[Configuration]) -> list[Configuration]:
    encodings = [each.learner.encoding for each in members]
    return sorted(members, key=lambda each: encodings.index(each.learner.encoding))


def family_of(configuration: Configuration) -> tuple[type[Learner], Encoding, str]:
    learner = configuration.learner
    return type(learner), learner.encoding, learner.name


def machine_fault(error: BaseException | None) -> str | None:
    """What to tell the user, if `error` or an error that caused it is no configuration's fault."""
    if error is None:
        return None
    cause = f"{type(error).__name__}: {error}".rstrip(": .")
    if isinstance(error, MemoryError) or any(sign in cause.lower() for sign in NO_MEMORY):
        return (
            f"The search ran out of memory ({cause}). Give it more, or use fewer jobs, a lower "
            "effort or fewer rows."
        )
    # Fitting reads no file but its libraries', and a shared library that won't load is an OSError.
    if isinstance(error, ImportError | OSError):
        return (
            f"A library that the search needs can't be loaded ({cause}). Repair or reinstall it, "
            "then run again."
        )
    return machine_fault(error.__cause__)


@contextmanager
def explaining_machine_faults() -> Iterator[None]:
    try:
        yield
    except Exception as error:
        if not isinstance(error, MissfitError) and (message := machine_fault(error)):
            raise MissfitError(message) from error
        raise


def warn_of_failures(names: Sequence[object], statuses: Sequence[str]) -> None:
    """One warning for a whole search, if any of its configurations failed."""
    failed = [pair for pair in zip(names, statuses, strict=True) if pair[1].startswith(FAILED)]
    if failed:
        name, status = failed[0]
        warnings.warn(
            f"{len(failed):,} of {len(names):,} configurations failed, and the model was chosen "
            f"from the others. The first, {name}, {status}",
            stacklevel=2,
        )
