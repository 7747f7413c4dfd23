"""How well each imputer, at its defaults, fills new rows of the ten complete tables at MCAR 25 %.

With `--tuning`, the train halves are split again and the test halves are left alone: choose
defaults on that. Name imputers to run only those. `NAME_published` is the paper's own algorithm.
"""

import argparse
import time
from functools import partial

import numpy as np
import pandas as pd
from sklearn.model_selection import train_test_split

from benchmarks.tables import paper_splits
from missfit.impute import IMPUTERS
from missfit.impute.quality import imputation_quality
from missfit.missingness import mcar

SHARE = 0.25
MAKERS = IMPUTERS | {
    f"{name}_published": partial(IMPUTERS[name], objective="published")
    for name in ("ppca", "dae", "gain")
}
LEFT_OUT = {("missforest", "image")}  # as in the paper


def score(name: str, train: pd.DataFrame, test: pd.DataFrame, seed: int) -> dict[str, float]:
    random = np.random.default_rng(seed)
    train_mask, test_mask = (mcar(half, SHARE, random_state=random) for half in (train, test))
    # As floats, since an imputer rounds the fills of an integer column.
    floats = dict.fromkeys(train.select_dtypes("number"), float)
    start = time.process_time()
    imputer = MAKERS[name]().fit(train.astype(floats).mask(train_mask))
    filled = imputer.transform(test.astype(floats).mask(test_mask))
    seconds = time.process_time() - start
    schema = imputer.schema_
    quality = imputation_quality(
        schema.encode(test), schema.encode(filled), test_mask, schema.levels
    )
    return quality | {"seconds": seconds}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("imputers", nargs="*", default=list(MAKERS))
    parser.add_argument("--tuning", action="store_true")
    parser.add_argument("--masks", type=int, default=3, help="masks a table")
    options = parser.parse_args()
    scores = []
    for split in paper_splits("complete"):
        halves = [half.drop(columns="target") for half in (split.train, split.test)]
        if options.tuning:
            halves = train_test_split(halves[0], test_size=0.3, random_state=0)
        scores += [
            {"table": split.name, "imputer": name, **score(name, *halves, seed)}
            for name in options.imputers
            if (name, split.name) not in LEFT_OUT
            for seed in range(options.masks)
        ]
    by_table = pd.DataFrame(scores).groupby(["imputer", "table"], sort=False).mean()
    print("R² by table", by_table.r2.unstack("imputer").round(3).to_string(), sep="\n")
    print("\nMeans over tables", by_table.groupby("imputer").mean().round(3).to_string(), sep="\n")


if __name__ == "__main__":
    main()
