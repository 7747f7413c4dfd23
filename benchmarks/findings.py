"""Every figure of docs/findings.md, from our result tables and those of the paper's authors.

It reads `reproduction/{paper,seeds,extended,large}`, and `published` in the folder that
MISSFIT_PAPER names. Parts that are absent are skipped. Nothing is fitted.
"""

import argparse
import os
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from benchmarks.tables import paper_folder
from missfit.study.analysis import comparisons
from missfit.study.analysis.results import CELL_KEYS, Results, read_results
from missfit.study.analysis.slices import Options, Slice, against, dataset_means, having
from missfit.study.analysis.statistics import compare
from missfit.study.analysis.summary import analyze
from missfit.study.report import answers
from missfit.study.report.view import View, by_scenario

PARTS = ("paper", "seeds", "extended", "large")
PUBLISHED = "the authors"
FILES = {
    "complete": "complete_scores",
    "times": "imputer_times",
    "quality": "imputation_quality",
    "meta_features": "meta_features",
    "whole_search": "whole_search_scores",
    "absent": "absent",
}
COMPARISONS = {
    "baseline": "difference from the baseline",
    "indicators": "gain from indicators",
    "native": "native handling less each imputer",
    "cv_winner": "the cross-validated winner of all imputers, less the baseline",
}
# Answered in the report's own sentences, with the table that each needs.
SENTENCES = {
    "ranks": answers.ranks,
    "sufficient_set": answers.sufficient_set,
    "quality_correlation": answers.quality_correlation,
    "meta_correlations": answers.meta_correlations,
}


@dataclass(frozen=True)
class Study:
    results: Results
    views: list[View]  # by AUC, and by R² if it has regression datasets

    @classmethod
    def read(cls, folder: Path) -> "Study":
        paths = {argument: folder / f"{name}.csv" for argument, name in FILES.items()}
        present = {argument: path for argument, path in paths.items() if path.exists()}
        results = read_results(folder / "scores.csv", **present)
        analysis = analyze(results, Options())
        views = [View.of(analysis, metric) for metric in analysis.metrics]
        return cls(results, [view for view in views if view.is_headline])

    def slice(self, mechanism: str, view: View) -> Slice:
        """A mechanism's scores, at the values that the settings have in the view's first row."""
        first = view["overview"].iloc[0]
        values = {name: [first[name]] for name in self.results.settings if first.get(name)}
        scores = having(self.results.scores.dropna(subset=view.metric), values)
        return Slice(view.metric, scores[scores["mechanism"] == mechanism], view.analysis.options)


def show(title: str, table: pd.DataFrame) -> None:
    print(f"\n{title}\n{table.to_string(float_format='{:z.4f}'.format, na_rep='')}")


def estimates(tests: pd.DataFrame) -> pd.DataFrame:
    """A comparison's rows, with each mean and its 95 % interval as the findings write them."""
    written = [
        f"{test.mean:+z.4f}" + f" ({test.low:+z.4f}, {test.high:+z.4f})" * pd.notna(test.low)
        for test in tests.itertuples()
    ]
    columns = ["imputer", "datasets", "estimate", "wins", "q_value", "finding", "seed_sd"]
    table = tests.assign(estimate=written).filter([*columns, "lowest_seed", "highest_seed"])
    return table.set_index("imputer")


def scenario(study: Study, view: View) -> None:
    """All that one study says of one scenario, by one metric."""
    means = view["overview"].set_index("imputer")
    means = means[["datasets", "seeds", "mean_score", "fit_seconds", "time_factor"]]
    if len(view["ranks"]):
        means = means.join(view["ranks"].set_index("imputer")["average_rank"])
    if len(view["sufficient_set"]):
        steps = view["sufficient_set"].set_index("imputer")
        means = means.join(steps[["step", "percent_of_best"]])
    show(f"mean {view.label}, time, rank and the sufficient set", means)
    print(f"At the ceiling: {', '.join(view.at_ceiling) or 'no dataset'}.")
    for name, title in COMPARISONS.items():
        for own, suffix in [(view, ""), (view.below_ceiling, ", without the ceiling")]:
            if len(own[name]):
                show(title + suffix, estimates(own[name]))
        if moves := answers.between_seeds(view, name):
            print(moves)
    part = study.slice(view["overview"]["mechanism"].iloc[0], view)
    gains = against(part.variant(indicators=True, selection="none"), part.baseline)
    if len(tests := comparisons.comparison("unselected", part, gains)["unselected"]):
        show("difference from the baseline, without feature selection", estimates(tests))
    print()
    for name, answer in SENTENCES.items():
        if len(view[name]):
            print(answer(view))
            if len(view.below_ceiling[name]):
                print(" ", answers.without_ceiling(view, name, answer))


def whole_study(name: str, study: Study) -> None:
    cells = study.results.scores.drop_duplicates([*CELL_KEYS, *study.results.settings])
    print(f"\n\n# {name}: {len(cells)} cells with gaps, {len(study.results.unfinished)} unfinished")
    for view in study.views:
        for title, part in view.having("overview").items():
            print(f"\n## {name}: {title}, by {view.label}")
            scenario(study, part)
    for title, means in by_scenario(study.views[0]["quality"]).items():
        tested = means[means["half"] == "test"]
        table = tested.pivot(index=["measure", "percentage"], columns="imputer", values="mean")
        show(f"## {name}: {title}, quality of the fills on the test rows", table)


def costs(name: str, folder: Path) -> None:
    """Of the searches in cells with gaps. The authors' files don't have them."""
    path = folder / "imputer_times.csv"
    if path.exists() and "cell_seconds" in (times := pd.read_csv(path)):
        minutes = times.drop_duplicates(CELL_KEYS).eval("minutes = cell_seconds / 60")
        table = minutes.groupby("imputer")["minutes"].agg(["size", "sum", "max"])
        show(f"## {name}: CPU minutes, {table['sum'].sum():.0f} in all", table)


def shortfalls(ours: Study, theirs: Study) -> pd.DataFrame:
    """The baseline's AUC at each mechanism, percentage and dataset that both studies have.

    `share` is the dataset's part of the difference between the two studies' means.
    """
    found = {}
    for mechanism in ours.results.scores["mechanism"].unique():
        part, published = (study.slice(mechanism, study.views[0]) for study in (ours, theirs))
        if mechanism == "native" or published.rows.empty:
            continue
        runs = {
            "ours": part.scores,
            "paper": published.scores,
            "ours_without_selection": part.variant(indicators=True, selection="none"),
        }
        found[mechanism] = pd.DataFrame(
            {
                name: scores[part.baseline].groupby(["percentage", "dataset"]).mean()
                for name, scores in runs.items()
                if part.baseline in scores
            }
        ).dropna(subset=["ours", "paper"])
    if not found:
        return pd.DataFrame()
    table = pd.concat(found, names=["mechanism"])
    table["difference"] = table["ours"] - table["paper"]
    datasets = table.groupby(["mechanism", "percentage"])["difference"].transform("size")
    return table.assign(share=table["difference"] / datasets)


def beside_the_paper(name: str, ours: Study, theirs: Study) -> None:
    print(f"\n\n# {name} beside {PUBLISHED}, on the datasets that both have")
    own, published = (study.slice("native", study.views[0]) for study in (ours, theirs))
    if len(own.rows):
        differences = dataset_means(own.scores) - dataset_means(published.scores)
        tests = compare(differences, own.options.margin)
        show("real gaps: our AUC less theirs", estimates(tests))
    if len(table := shortfalls(ours, theirs)):
        masks = table.groupby(["mechanism", "percentage"], sort=False)
        show("simulated gaps: the baseline's mean AUC", masks.mean().drop(columns="share"))
        show("each dataset's share of the difference", table["share"].unstack([0, 1]))
        behind = masks["difference"].transform("mean") < -own.options.margin
        if behind.any():
            show(f"where that is more than {own.options.margin} below the paper", table[behind])


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--folder", type=Path, default=Path(__file__).parents[1] / "reproduction")
    folder = parser.parse_args(arguments).folder
    folders = {part: folder / part for part in PARTS}
    if os.environ.get("MISSFIT_PAPER"):
        folders[PUBLISHED] = paper_folder() / "published"
    else:
        print(f"Skipped {PUBLISHED}: MISSFIT_PAPER is not set.")
    print("Brackets hold 95 % intervals over datasets, each averaged over its seeds.")
    studies = {}
    for name, path in folders.items():
        if (path / "scores.csv").exists():
            studies[name] = Study.read(path)
            whole_study(name, studies[name])
            costs(name, path)
        else:
            print(f"\n\n# {name}: skipped, there is no {path / 'scores.csv'}")
    for name in ("paper", "seeds"):
        if name in studies and PUBLISHED in studies:
            beside_the_paper(name, studies[name], studies[PUBLISHED])


if __name__ == "__main__":
    main()
