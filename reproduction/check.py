"""Compute some cells of this folder again, picked at random, and compare their scores.

    python -m reproduction.check [N] [--part PART] [--seed SEED]

It uses no cached result and changes no file here. It fails if a score differs.
"""

import random
import sys
from argparse import ArgumentParser
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from missfit.errors import MissfitError
from missfit.study.config.options import Cell
from missfit.study.config.study import Study
from missfit.study.run.jobs import COMPLETE, Job
from missfit.study.run.runner import SEARCH
from missfit.study.run.tables import SCORES, write_search_tables
from reproduction.make import FOLDER, jobs_of, read_params, study_of

COMPARED = [*SCORES, "r2", "rmse", "mae", "cv_score"]


def scores_of(job: Job, folder: Path) -> pd.DataFrame:
    """A cell's rows in the tables of `folder`."""
    name = "complete_scores" if job.columns["mechanism"] == COMPLETE else "scores"
    # pandas' own parser may be off in the last digit.
    exactly = dict.fromkeys(COMPARED, lambda text: float(text or "nan"))
    table = pd.read_csv(folder / f"{name}.csv", converters=exactly)
    for column, value in job.columns.items():
        if column in table:
            table = table[table[column] == value]
    return table.reindex(columns=COMPARED).astype(float)


def largest_difference(study: Study, cell: Cell, stored: Path) -> tuple[str, float]:
    """The cell's name, and how far a new score is from the stored one. NaN if one is missing."""
    (job,) = jobs_of(replace(study, cells=[cell], given={}))
    with TemporaryDirectory() as name:
        afresh = replace(SEARCH, cache=Path(name))
        write_search_tables([job], afresh.run([job], study.settings), Path(name))
        new, old = scores_of(job, Path(name)).to_numpy(), scores_of(job, stored).to_numpy()
    if not np.array_equal(np.isnan(new), np.isnan(old)):
        return job.cell.name, np.nan
    return job.cell.name, np.nanmax(abs(new - old))


def main() -> None:
    made = [part for part in read_params()["parts"] if (FOLDER / part / "scores.csv").exists()]
    parser = ArgumentParser(description="Compute cells of reproduction/ again, and compare.")
    parser.add_argument("n", nargs="?", type=int, default=10, help="cells; 10 by default")
    parser.add_argument("--part", action="append", choices=made, help="repeatable; all by default")
    parser.add_argument("--seed", type=int, default=random.randrange(10**6), help="of the pick")
    arguments = parser.parse_args()
    studies = {part: study_of(part) for part in arguments.part or made}
    cells = [(part, cell) for part, study in studies.items() for cell in study.cells]
    if not 0 < arguments.n <= len(cells):
        parser.error(f"there are {len(cells)} cells to pick from")
    n_same = 0
    for part, cell in random.Random(arguments.seed).sample(cells, arguments.n):
        name, difference = largest_difference(studies[part], cell, FOLDER / part)
        n_same += difference == 0
        found = "not stored" if np.isnan(difference) else f"differs by {difference:.2g}"
        print(f"{part}: {name}: {found if difference else 'same'}", flush=True)
    print(f"{n_same} of {arguments.n} cells gave the stored scores (--seed {arguments.seed}).")
    sys.exit(int(n_same < arguments.n))


if __name__ == "__main__":
    try:
        main()
    except MissfitError as error:
        sys.exit(f"Error: {error}")
