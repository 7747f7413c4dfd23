"""Error and CPU seconds on the long tables, at 500 and at up to 10,000 training rows.

Both are shown as ratios to the first system. Defaults may be chosen on `--roles tuning` alone.
"""

import argparse
import sys
import warnings

import pandas as pd

from benchmarks.systems import add_work_option, error, geometric_mean, results
from benchmarks.tables import long_splits


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--roles", nargs="+", default=["tuning", "untuned"])
    parser.add_argument("--rows", nargs="+", type=int, default=[500, 10_000])
    parser.add_argument("--systems", nargs="+", default=["autogluon", "quick", "standard"])
    parser.add_argument("--only", nargs="+", help="names of tables")
    add_work_option(parser)
    options = parser.parse_args(arguments)
    warnings.simplefilter("ignore")
    for most_rows in options.rows:
        lines = []
        for role in options.roles:
            for split in long_splits(role, most_rows=most_rows):
                if split.name not in (options.only or [split.name]):
                    continue
                for system, result in results(options.systems, split, options.work).items():
                    line = {"role": role, "table": split.name, "system": system}
                    line["error"] = error(split, result["test"])
                    lines.append(line | {name: result[name] for name in ("seconds", "row_seconds")})
                    print(most_rows, *lines[-1].values(), file=sys.stderr, flush=True)
        wide = pd.DataFrame(lines).pivot(index=["role", "table"], columns="system")
        ratios = wide.div(wide.xs(options.systems[0], axis=1, level=1), level=0)
        print(f"\n{most_rows:,} rows", wide[["error", "seconds"]].round(5).to_string(), sep="\n")
        print(ratios.error.round(3).to_string())
        means = {role: geometric_mean(ratios.loc[role]) for role in options.roles}
        print(pd.DataFrame(means | {"all": geometric_mean(ratios)}).round(4), flush=True)


if __name__ == "__main__":
    main()
