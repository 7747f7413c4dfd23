"""Runs in the peers' environment: fit miceforest on train.npy and fill test.npy, in one folder."""

import sys
import time
from pathlib import Path

import miceforest
import numpy as np
import pandas as pd

for folder in map(Path, sys.argv[1:]):
    train, test = (pd.DataFrame(np.load(folder / f"{half}.npy")) for half in ("train", "test"))
    train, test = train.add_prefix("x"), test.add_prefix("x")
    started = time.process_time()
    # Mean matching draws a donor's value, which suits multiple imputation but costs R².
    kernel = miceforest.ImputationKernel(train, mean_match_candidates=0, random_state=0)
    kernel.mice(3, num_threads=1)
    # For new rows the default is iteration 0, which holds random starting values.
    filled = kernel.impute_new_data(test).complete_data(iteration=3)
    np.savez(folder / "miceforest", seconds=time.process_time() - started, filled=filled.to_numpy())
