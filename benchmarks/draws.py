"""Do pooled intervals from `AutoImputer.draw` hold the truth, and how does R's `mice` compare?

Each simulated table has y = 1 + (x + z + x z) / 2 + noise, with x and z correlated. x and y each
lose 30 % of their cells at random: in one half of the rows x does, more often where y is high, and
in the other half y does, more often where x and z are. So the complete rows alone mislead about
all three quantities. R's results are kept in `outputs/draws`. It needs `Rscript` with `mice`
and `rpart`.
"""

import argparse
import shutil
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import expit

from benchmarks.peers import FOLDER
from missfit.impute import AutoImputer, pool

CORRELATION = 0.3
TRUTH = {"mean": 1 + CORRELATION / 2, "slope": 0.5, "interaction": 0.5}
ROWS, TIMED_ROWS, TIMED_TABLES = 400, 4000, 2
DRAWS, TIMED_DRAWS = 5, 20  # mice's default, and ours
LEAST_COVERAGE, LEAST_SPEED_UP = 0.92, 5


def simulated(n_rows: int, seed: int, *, top_lost: bool = False) -> pd.DataFrame:
    """With `top_lost`, only y has gaps, and so many at its top that its range is cut short."""
    random = np.random.default_rng(seed)
    x, z = random.multivariate_normal([0, 0], [[1, CORRELATION], [CORRELATION, 1]], n_rows).T
    y = 1 + (x + z + x * z) / 2 + random.normal(size=n_rows)
    first_half, chance = np.arange(n_rows) % 2 == 0, random.random(n_rows)
    # The intercepts make each column lose 60 % of its half.
    loses_x = first_half & (chance < expit(0.49 + 0.7 * (y - TRUTH["mean"])))
    loses_y = ~first_half & (chance < expit(0.49 + 0.6 * (x + z)))
    if top_lost:
        loses_x, loses_y = np.zeros(n_rows, bool), chance < expit(x + 0.8 * z - 1.15)
    return pd.DataFrame(
        {"x": np.where(loses_x, np.nan, x), "z": z, "y": np.where(loses_y, np.nan, y)}
    )


def analysed(table: pd.DataFrame) -> list[dict[str, object]]:
    """Each quantity's estimate and variance, by least squares."""
    x, z, y = table[["x", "z", "y"]].to_numpy().T
    design = np.c_[np.ones(len(y)), x, z, x * z]
    slopes, (squares,), *_ = np.linalg.lstsq(design, y)
    df = len(y) - 4
    variances = squares / df * np.linalg.inv(design.T @ design).diagonal()
    found = {
        "mean": (y.mean(), y.var(ddof=1) / len(y), len(y) - 1),
        "slope": (slopes[1], variances[1], df),
        "interaction": (slopes[3], variances[3], df),
    }
    fields = "quantity", "estimate", "variance", "complete_df"
    return [dict(zip(fields, (name, *each), strict=True)) for name, each in found.items()]


def ours(tables: dict[int, pd.DataFrame], n_draws: int, effort: str = "standard") -> pd.DataFrame:
    rows = []
    for seed, table in tables.items():
        started = time.process_time()
        drawn = AutoImputer(effort=effort, random_state=seed).fit(table).draw(table, n_draws)
        each = {"simulation": seed, "seconds": time.process_time() - started}
        rows += [row | each for completed in drawn for row in analysed(completed)]
    return pd.DataFrame(rows)


def mice(method: str, tables: dict[int, pd.DataFrame], n_draws: int, cache: Path) -> pd.DataFrame:
    name = f"{len(tables)}x{len(tables[0])}x{n_draws}"
    problem, result = cache / f"{name}.csv", cache / f"{name}-{method}.csv"
    if not result.exists():
        stacked = pd.concat(tables, names=["simulation"]).reset_index("simulation")
        stacked.to_csv(problem, index=False)
        script = FOLDER / "run_mice.R"
        subprocess.run(["Rscript", script, method, str(n_draws), problem, result], check=True)
    return pd.read_csv(result)


def pooled(analyses: pd.DataFrame) -> pd.DataFrame:
    groups = analyses.groupby(["quantity", "simulation"], sort=False)
    return groups.apply(
        lambda each: pd.Series(
            pool(each.estimate, each.variance, complete_df=each.complete_df.iloc[0])._asdict()
        )
    )


def summary(analyses: pd.DataFrame) -> pd.DataFrame:
    results = pooled(analyses)
    truth = results.index.get_level_values("quantity").map(TRUTH).to_numpy()
    errors = (results.estimate - truth).groupby("quantity", sort=False)
    holds = (results.low <= truth) & (truth <= results.high)
    return pd.DataFrame(
        {
            "coverage": holds.groupby("quantity", sort=False).mean(),
            "bias": errors.mean(),
            "its standard error": errors.sem(),
            "width": (results.high - results.low).groupby("quantity", sort=False).mean(),
        }
    )


def pooling_difference(analyses: pd.DataFrame) -> float:
    """The largest relative difference between `pool` and `mice::pool`, on mice's own draws."""
    checked = analyses.dropna()
    theirs = checked.groupby(["quantity", "simulation"], sort=False).first()
    own = pooled(checked)[["estimate", "standard_error", "degrees_of_freedom", "low"]].to_numpy()
    return np.abs(own / theirs[["r_estimate", "r_error", "r_df", "r_low"]].to_numpy() - 1).max()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--simulations", type=int, default=500)
    parser.add_argument("--cache", type=Path, default=Path("outputs/draws"))
    options = parser.parse_args()
    if not shutil.which("Rscript"):
        sys.exit("Skipped: install R and its packages mice and rpart.")
    options.cache.mkdir(parents=True, exist_ok=True)
    tables = {seed: simulated(ROWS, seed) for seed in range(options.simulations)}
    analyses = {"missfit": ours(tables, DRAWS, "quick")}  # the draws are the same at any effort
    analyses |= {method: mice(method, tables, DRAWS, options.cache) for method in ("pmm", "cart")}
    results = pd.concat({name: summary(each) for name, each in analyses.items()})
    print(results.round(3).to_string())
    print(f"pool differs from mice::pool by at most {pooling_difference(analyses['pmm']):.1e}")

    cut = {seed: simulated(ROWS, seed, top_lost=True) for seed in range(options.simulations)}
    print("Where y's top is lost", summary(ours(cut, DRAWS, "quick")).round(3), sep="\n")

    long = {seed: simulated(TIMED_ROWS, seed) for seed in range(TIMED_TABLES)}
    own = ours(long, TIMED_DRAWS).seconds.mean()
    cart = mice("cart", long, TIMED_DRAWS, options.cache).seconds.mean()
    print(f"{TIMED_ROWS:,} rows, fit included: {own:.2f} s against cart's {cart:.2f} s")
    if results.coverage["missfit"].min() < LEAST_COVERAGE or cart < LEAST_SPEED_UP * own:
        sys.exit(f"Missed: coverage of {LEAST_COVERAGE}, or {LEAST_SPEED_UP} times cart's speed.")


if __name__ == "__main__":
    main()
