"""Made-up result tables whose answers are known."""

from itertools import product

import numpy as np
import pandas as pd

from missfit.study.analysis.results import read_results
from missfit.study.analysis.slices import Options
from missfit.study.analysis.summary import analyze

RUN = ["dataset", "mechanism", "percentage", "seed", "imputer"]
# What each choice adds to a dataset's own level of AUC.
LEADS = {"MM": 0.0, "MF": 0.03, "DAE": -0.04, "NATIVE": 0.001}
INDICATORS, ENFORCED, A_PERCENT = 0.02, -0.03, -0.002
SECONDS = {"MM": 0.01, "MF": 10.0, "DAE": 2.0, "NATIVE": 0.0}


def made_up(n_datasets=6, gaps=(("mcar", 10), ("mcar", 50)), seeds=(0, 1), leads=LEADS, noise=1e-3):
    """The files of a study, by the name of the argument that takes each."""
    rng = np.random.default_rng(0)
    levels = pd.Series(np.linspace(0.7, 0.9, n_datasets), [f"d{n}" for n in range(n_datasets)])
    variants = product((True, False), ("overall", "none", "enforced"))
    rows = pd.DataFrame(
        [
            (dataset, *gap, seed, imputer, *variant)
            for dataset, gap, seed, imputer, variant in product(
                levels.index, gaps, seeds, leads, variants
            )
        ],
        columns=[*RUN, "indicators", "selection"],
    ).query("not (imputer == 'NATIVE' and selection == 'enforced')")
    auc = (
        rows["dataset"].map(levels)
        + rows["imputer"].map(leads)
        + INDICATORS * rows["indicators"]
        + ENFORCED * (rows["selection"] == "enforced")
        + A_PERCENT * rows["percentage"]
    )
    place = rows["imputer"].map(list(leads).index)
    scores = rows.assign(
        auc=(auc + rng.normal(0, noise, len(rows))).clip(0, 1),
        cv_score=auc,
        imputer_size_bytes=100 * 10**place,
        n_configurations=42 * (1 + place),
        n_selected=4,
        n_indicators_selected=2 * (rows["indicators"] & (rows["percentage"] == 50)),
    )
    cells = rows[RUN].drop_duplicates()
    simulated = cells.query("mechanism != 'native' and imputer != 'NATIVE'")
    fills = simulated.assign(metric="r2", value=0.5 + 5 * simulated["imputer"].map(leads))
    return {
        "scores": scores,
        "complete": (levels + INDICATORS).rename_axis("dataset").reset_index(name="auc"),
        "times": cells.assign(fit_seconds=cells["imputer"].map(lambda name: SECONDS.get(name, 1))),
        "quality": pd.concat([fills.assign(half="test"), fills.assign(half="train", value=0.9)]),
        "meta_features": pd.DataFrame(
            {"dataset": levels.index, "nr_inst": rng.permutation(n_datasets), "n_cat": 0}
        ),
    }


def swept(tables, key, leads):
    """The study once for each value of a setting, which adds its lead to the AUC."""
    found = {
        name: pd.concat([table.assign(**{key: value}) for value in leads], ignore_index=True)
        for name, table in tables.items()
    }
    found["scores"]["auc"] += found["scores"][key].map(leads)
    return found


def plain_scores(**auc_by_imputer):
    """One real-gap run a dataset, with indicators."""
    wide = pd.DataFrame(auc_by_imputer).rename_axis(index="dataset", columns="imputer")
    rows = wide.stack().reset_index(name="auc")
    return rows.assign(mechanism="native", percentage=0, indicators=True, selection="overall")


def saved(folder, tables):
    for name, table in tables.items():
        table.to_csv(folder / f"{name}.csv", index=False)
    return {name: folder / f"{name}.csv" for name in tables}


def analysed(folder, tables, **options):
    return analyze(read_results(**saved(folder, tables)), Options(**options))
