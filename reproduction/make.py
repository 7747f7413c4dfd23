"""Make the tables of one part of this folder, as `dvc repro reproduction/dvc.yaml` does.

python -m reproduction.make PART [--finished]
"""

import sys
from argparse import ArgumentParser
from functools import partial
from pathlib import Path

import yaml

from missfit.errors import MissfitError
from missfit.study.config.study import Study, compose_study
from missfit.study.run.datasets import fetch_dataset
from missfit.study.run.jobs import Job, build_jobs
from missfit.study.run.logbook import Entry, search_and_log
from missfit.study.run.stages import write_fills, write_finished
from missfit.study.run.unused import refuse_unused

FOLDER = Path("reproduction")


def read_params() -> dict:
    return yaml.safe_load((FOLDER / "params.yaml").read_bytes())


def study_of(part: str) -> Study:
    params = read_params()
    return compose_study(params=params["workers"] | params["parts"][part])


def jobs_of(study: Study) -> list[Job]:
    jobs = build_jobs(study.cells, partial(fetch_dataset, data=study.settings.data))
    refuse_unused(jobs, study.given)
    return jobs


def main() -> None:
    parser = ArgumentParser(description="Make the tables of one part of reproduction/.")
    parser.add_argument("part", choices=read_params()["parts"])
    parser.add_argument("--finished", action="store_true", help="use finished cells, compute none")
    arguments = parser.parse_args()
    study, folder = study_of(arguments.part), FOLDER / arguments.part
    jobs = jobs_of(study)
    if arguments.finished:
        write_finished(jobs, folder)
    else:
        entry = Entry.of("study", arguments.part, jobs, study.settings)
        search_and_log(entry, jobs, study.settings, folder)
        write_fills(jobs, study.settings, folder)


if __name__ == "__main__":
    try:
        main()
    except MissfitError as error:
        sys.exit(f"Error: {error}")
