"""Refusing a key that would label a result, in MLflow, DVC or a table, without changing it."""

from collections import defaultdict
from collections.abc import Collection, Sequence

from missfit.errors import MissfitError, unknown_choice
from missfit.impute import IMPUTERS
from missfit.study.run.jobs import Job

DATASET_RULES = ("target", "target_rule", "keep_unlabelled", "drop")


def refuse_unused(jobs: Sequence[Job], given: Collection[str]) -> None:
    """`given` are the dotted keys that the user set, on the command line or in params.yaml."""
    for key in given:
        match key.split("."):
            case ["search", "imputer_settings", name, *_]:
                _check_imputer_setting(name, jobs)
            case ["search", "imputer_grids", name, *_]:
                known = {*IMPUTERS, *(job.cell.imputer.name for job in jobs)}
                # A job's name may end in a variant.
                if not any(f"{each}_".startswith(f"{name}_") for each in known):
                    raise unknown_choice("imputer under search.imputer_grids:", name, sorted(known))
            case ["dataset", rule] if rule in DATASET_RULES:
                for job in jobs:
                    if job.cell.dataset.openml and job.dataset.y.name == "target":
                        raise MissfitError(
                            f"{key} would change nothing: the copy of {job.cell.dataset.name} "
                            "ends in a column named target, and so is used as it is."
                        )
    for key in jobs[0].cell.swept:
        if "." in key:
            _check_swept(key, jobs)


def _check_imputer_setting(name: str, jobs: Sequence[Job]) -> None:
    known = {each for kind in IMPUTERS.values() for each in kind().get_params(deep=False)}
    known |= {each for job in jobs for each in job.cell.imputer.estimator or ()}
    if name not in known:
        raise unknown_choice("setting of an imputer:", name, sorted(known - {"_target_"}))


def _check_swept(key: str, jobs: Sequence[Job]) -> None:
    work = defaultdict(set)
    for job in jobs:
        cell, imputer = job.cell, job.cell.imputer
        ran = [job.digests, imputer.estimator, imputer.grid, cell.search.plan]
        work[cell.swept[key]].add(repr(ran))
    if len(set(map(frozenset, work.values()))) == 1:
        raise MissfitError(
            f"Sweeping {key} would change nothing: its values {', '.join(work)} give the same "
            "tables, masks, imputers and searches."
        )
