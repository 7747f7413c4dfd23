"""The stacked networks against a plain eager torch loop, on the paper's grids over 10 folds.

Both sides train the published networks on one thread. A step costs the same throughout, so both
run `STEPS` of them; the eager side, which trains one network at a time, is timed on one fold.
"""

import time
from collections.abc import Callable
from itertools import pairwise

import numpy as np
import pandas as pd
import torch
from scipy.stats import gmean
from sklearn.model_selection import KFold, ParameterGrid
from torch import nn

from missfit.impute import DAEImputer, FitJob, GAINImputer

ROWS, FOLDS, BATCH, STEPS = 700, 10, 64, 300
COLUMNS = (12, 30, 100)


def eager_dae(X: np.ndarray, dropout: float, theta: int) -> None:
    rows = torch.tensor(np.nan_to_num(X), dtype=torch.float32)
    widths = [X.shape[1] + theta * depth for depth in (0, 1, 2, 3, 2, 1, 0)]
    a, b, c, d, e, f = (nn.Linear(*pair) for pair in pairwise(widths))
    tanh = nn.Tanh()
    network = nn.Sequential(nn.Dropout(dropout), a, tanh, b, tanh, c, d, tanh, e, tanh, f)
    optimizer = torch.optim.SGD(network.parameters(), lr=0.01, momentum=0.99, nesterov=True)
    for _ in range(STEPS):
        batch = rows[torch.randint(len(rows), (BATCH,))]
        descend(optimizer, nn.functional.mse_loss(network(batch), batch))


def eager_gain(X: np.ndarray, alpha: float, hint_rate: float) -> None:
    scaled = (X - np.nanmin(X, axis=0)) / (np.nanmax(X, axis=0) - np.nanmin(X, axis=0))
    rows = torch.tensor(np.nan_to_num(scaled), dtype=torch.float32)
    observed = torch.tensor(~np.isnan(X), dtype=torch.float32)
    width = X.shape[1]
    generator, discriminator = (
        nn.Sequential(
            *(nn.Linear(2 * width, width), nn.ReLU(), nn.Linear(width, width), nn.ReLU()),
            *(nn.Linear(width, width), nn.Sigmoid()),
        )
        for _ in range(2)
    )
    judging = torch.optim.Adam(discriminator.parameters())
    deceiving = torch.optim.Adam(generator.parameters())
    for _ in range(STEPS):
        chosen = torch.randint(len(rows), (BATCH,))
        x, m = rows[chosen], observed[chosen]
        hint = m * (torch.rand_like(x) < hint_rate)
        fills = generator(torch.cat([x + (1 - m) * 0.01 * torch.rand_like(x), m], dim=1))
        completed = torch.cat([x + (1 - m) * fills, hint], dim=1)
        descend(judging, nn.functional.binary_cross_entropy(discriminator(completed.detach()), m))
        exposed = -((1 - m) * torch.log(discriminator(completed) + 1e-8)).mean()
        descend(deceiving, exposed + alpha * (m * (x - fills) ** 2).mean() / m.mean())


def descend(optimizer: torch.optim.Optimizer, loss: torch.Tensor) -> None:
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()


NETWORKS = {
    "DAE": (
        DAEImputer(objective="published", max_steps=STEPS, device="cpu"),
        eager_dae,
        {"dropout": [0.25, 0.4, 0.5], "theta": [5, 7, 10]},
    ),
    "GAIN": (
        GAINImputer(objective="published", steps=STEPS, device="cpu"),
        eager_gain,
        {"alpha": [0.1, 1, 10], "hint_rate": [0.5, 0.9]},
    ),
}


def cpu_seconds(function: Callable, *args: object, **kwargs: object) -> float:
    start = time.process_time()
    function(*args, **kwargs)
    return time.process_time() - start


def compare(name: str, columns: int) -> dict:
    """Microseconds for one step of one network, on each side."""
    imputer, eager, grid = NETWORKS[name]
    random = np.random.default_rng(0)
    X = random.normal(size=(ROWS, 4)) @ random.normal(size=(4, columns)) / 2
    X += 0.3 * random.normal(size=X.shape)
    X[random.random(X.shape) < 0.25] = np.nan
    folds = [X[train] for train, _ in KFold(FOLDS).split(X)]
    settings = list(ParameterGrid(grid))
    jobs = [
        FitJob(type(imputer)(**imputer.get_params() | setting), fold, np.zeros(columns, int))
        for fold in folds
        for setting in settings
    ]
    imputer.fit_fillers(jobs[:1])  # imports and compilation stay out of the timings
    eager(folds[0], **settings[0])
    plain = np.mean([cpu_seconds(eager, folds[0], **setting) for setting in settings])
    stacked = cpu_seconds(imputer.fit_fillers, jobs) / len(jobs)
    return {
        "network": name,
        "columns": columns,
        "eager µs": plain / STEPS * 1e6,
        "stacked µs": stacked / STEPS * 1e6,
        "ratio": plain / stacked,
    }


def main() -> None:
    torch.set_num_threads(1)
    table = pd.DataFrame([compare(name, columns) for name in NETWORKS for columns in COLUMNS])
    print(table.round(1).to_string(index=False))
    for name, ratios in table.groupby("network").ratio:
        print(f"{name}: {gmean(ratios):.1f} times as fast (geometric mean)")


if __name__ == "__main__":
    main()
