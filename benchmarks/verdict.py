"""Is the verdict right on real tables? Fit on a few rows, and score both sides on the others.

A side is the verdict's panel of learners after one way with gaps, refitted on all training rows.
With `--paper`, count the paper's train halves that the verdict leaves undecided.
"""

import argparse
import math
import pickle
import warnings
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.systems import add_work_option
from benchmarks.tables import Split, long_splits, paper_splits, with_gaps
from missfit.arrays import Sample
from missfit.auto.efforts import EFFORTS
from missfit.auto.fitting import Fit, Request
from missfit.auto.problem import Problem
from missfit.auto.verdict import recommended
from missfit.evaluate.metrics import metric_for
from missfit.evaluate.truth import Truth
from missfit.evaluate.verdict import judge
from missfit.missingness import mar, mcar
from missfit.model.findings import BASELINE, INDICATORS, NATIVE, Comparison, Estimate
from missfit.screening import Overrules
from missfit.search.finishing import Finisher
from missfit.tables import Target

MOST_TEST_ROWS = 5000
ADDED_SHARE = 0.25
LEAST_OWN_GAPS = 0.005


def cases(role: str, seed: int) -> Iterator[tuple[str, Split]]:
    for rows in (300, 1000):
        for split in long_splits(role, seed, rows):
            split = replace(split, test=split.test[:MOST_TEST_ROWS])
            if split.train.isna().mean(axis=None) >= LEAST_OWN_GAPS:
                yield f"{rows}-own", split
            for mechanism in (mcar, mar):
                yield f"{rows}-{mechanism.__name__}", with_gaps(split, mechanism, ADDED_SHARE, seed)


def measured(split: Split, seed: int, score_sides: bool) -> dict:
    """What the folds show for each line of the verdict, and each side's score on the test rows."""
    X, y = split.train.drop(columns="target"), split.train.target
    target = Target.infer(y, "regression" if split.task == "regression" else "classification")
    problem, metric = Problem.of(X, y, target, Overrules(), None), metric_for(target.task)
    request = Request(
        EFFORTS["standard"], metric, None, None, None, None, math.inf, seed, 1, None, {}
    )
    fit = Fit(problem, target, request)
    if not fit.compare_ways():
        return {}
    contest, scores = fit.contest, {}
    finisher, unknown = Finisher(contest.search), Estimate(metric.name, *[np.nan] * 3)
    for name in contest.sides if score_sides else ():
        members = contest.members(name)[name == INDICATORS]
        refitted = finisher.refit(np.isin(contest.search.complete, members) / len(members))
        model = finisher.model(refitted, problem.schema, target, effort="", estimate=unknown)
        if problem.texts:
            model = replace(model, texts=problem.texts.encoders_for(model.schema))
        outputs = model.outputs(split.test)
        rows = Sample(outputs, np.zeros(0), target.encode(split.test.target), target.n_classes)
        scores[name] = metric.score(outputs, Truth.of(rows))
    return {"gains": contest.gains(), "truth": contest.search.truth, "scores": scores}


def kept(path: Path, split: Split, seed: int, score_sides: bool = True) -> dict:
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(pickle.dumps(measured(split, seed, score_sides)))
    return pickle.loads(path.read_bytes())


def lines_of(found: dict, margin: float = 0.01) -> pd.DataFrame:
    judged = judge(list(found["gains"].values()), margin, found["truth"])
    verdict = [Comparison(BASELINE, 0, 0, 0, "baseline", 0, 0, 0)]
    verdict += [Comparison(n, *j, 0, 0, 0) for n, j in zip(found["gains"], judged, strict=True)]
    lines = pd.DataFrame(verdict).set_index("name")
    lines["chosen"] = lines.index == recommended(
        verdict, list(lines.index.drop(INDICATORS)), margin
    )
    if scores := found["scores"]:
        lines["true"] = pd.Series(scores) - scores[BASELINE]
        lines.loc[INDICATORS, "true"] *= -1
    return lines


def summarise(fits: list[pd.DataFrame], margin: float = 0.01) -> None:
    lines = pd.concat(fits).drop(BASELINE)
    wrong = (lines.decision == "worth it") & (lines.true <= 0)
    wrong |= (lines.decision == "not worth it") & (lines.true >= margin)
    decided = lines.decision != "can't tell"
    imputers = [fit.drop([BASELINE, NATIVE, INDICATORS]) for fit in fits]
    print(
        f"{len(fits)} fits, {len(lines)} lines: {lines.decision.value_counts().to_dict()}\n"
        f"  wrong decisions {wrong.sum() / decided.sum():.1%}; intervals that hold the truth "
        f"{lines.true.between(lines.low, lines.high).mean():.1%}\n"
        f"  mean true gain over never imputing: following the recommendation "
        f"{np.mean([fit.true[fit.chosen].item() for fit in fits]):+.4f}; always the likeliest "
        f"imputer {np.mean([fit.true[fit.gain.idxmax()] for fit in imputers]):+.4f}; always "
        f"the same one {pd.concat(imputers).true.groupby(level=0).mean().round(4).to_dict()}",
        flush=True,
    )


def is_undecided(lines: pd.DataFrame) -> bool:
    decisions = set(lines.drop([BASELINE, NATIVE, INDICATORS], errors="ignore").decision)
    return "can't tell" in decisions and "worth it" not in decisions


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--roles", nargs="*", default=["tuning", "untuned"])
    parser.add_argument("--seeds", nargs="+", type=int, default=[0, 1])
    parser.add_argument("--paper", action=argparse.BooleanOptionalAction, default=True)
    add_work_option(parser)
    options = parser.parse_args(arguments)
    warnings.simplefilter("ignore")
    folder, every = options.work / "verdict", []
    for role in options.roles:
        for seed in options.seeds:
            fits = [
                lines_of(kept(folder / f"{split.name}-{case}-{seed}", split, seed))
                for case, split in cases(role, seed)
            ]
            print(f"{role}, seed {seed}:", end=" ")
            summarise(fits)
            every += fits
    if every:
        summarise(every)
    if options.paper:
        halves = {s.name: kept(folder / s.name, s, 0, score_sides=False) for s in paper_splits()}
        names = [name for name, found in halves.items() if found and is_undecided(lines_of(found))]
        print(f"{len(names)} of the paper's {len(halves)} train halves are undecided: {names}")


if __name__ == "__main__":
    main()
