"""The top of the report: what the study was, what limits it, and its answers in few words."""

from collections.abc import Iterator
from dataclasses import dataclass

import pandas as pd

from missfit.study.analysis.results import NO_IMPUTER
from missfit.study.analysis.summary import Analysis
from missfit.study.report import answers
from missfit.study.report.answers import count, listed
from missfit.study.report.names import (
    METRIC_MEANINGS,
    explained_imputer,
    mechanism_meaning,
    scenario_title,
)
from missfit.study.report.view import View, methods

FINDING_WORDS = {
    "equivalent": "no effect",
    "no better": "no gain",
    "too few datasets": "can't tell",
}


@dataclass(frozen=True)
class Verdict:
    """A question's answer in one scenario, in a word."""

    scenario: str
    word: str
    remarks: str


@dataclass(frozen=True)
class Card:
    """A scenario's scores. A cell of a row is its text and its small print."""

    title: str
    note: str
    rows: list[dict[str, tuple[str, str]]]


def cautions(analysis: Analysis) -> Iterator[str]:
    """What a reader must know before trusting any figure."""
    generated, n_datasets = analysis.generated, len(analysis.all_datasets)
    if generated:
        which = "Every dataset is"
        if len(generated) < n_datasets:
            which = f"{len(generated)} of {n_datasets} datasets ({listed(generated)}) "
            which += "are" if generated[1:] else "is"
        yield f"{which} generated, not measured. What holds there need not hold on real data."
    if "quick" in analysis.settings.get("search", ()):
        yield (
            "The search 'quick' tries few learners and trains imputers briefly. It is for a first "
            "look; search=paper is the paper's."
        )
    if analysis.tables["overview"]["seeds"].max() == 1:
        yield "Each dataset was split once. Another seed can move a dataset's gain a good deal."


def introduction(analysis: Analysis) -> Iterator[str]:
    """What was compared, with each short name spelt out."""
    if analysis.imputers[1:]:
        explained = listed(map(explained_imputer, analysis.imputers))
        yield f"The imputers are {explained}. The baseline is {analysis.options.references[0]}."
    elif analysis.imputers != [NO_IMPUTER]:
        yield f"The only imputer is {explained_imputer(analysis.imputers[0])}."
    for mechanism in analysis.tables["overview"]["mechanism"].unique():
        if meaning := mechanism_meaning(mechanism):
            yield f"“{scenario_title(mechanism, {})}” means {meaning}."
    for setting, values in analysis.settings.items():
        yield f"The study ran with {listed([f'{setting}={value}' for value in values], 'or')}."


def metric_sentence(view: View) -> str:
    kind = "regression" if view.metric == "r2" else "classification"
    datasets = count(len(view.analysis.datasets[view.metric]), f"{kind} dataset")
    return (
        f"Scores are {view.label} on the test rows of {datasets}: {METRIC_MEANINGS[view.metric]}."
    )


def verdicts(view: View) -> dict[str, list[Verdict]]:
    """The headline questions that the study can ask, each with its answer in each scenario."""
    asked = [
        (f"Does another value beat {setting}={first}?", "settings", own.where("against", first))
        for setting in view.analysis.settings
        for own in [view.where("setting", setting)]
        for first in dict.fromkeys(own["settings"].get("against", ()))
    ]
    asked += [
        (f"Does any imputer beat {view.baseline}?", "baseline", view),
        ("Do missingness indicators help?", "indicators", view),
    ]
    return {
        question: [_verdict(title, part, name) for title, part in own.having(name).items()]
        for question, name, own in asked
        if len(own[name])
    }


def _verdict(title: str, view: View, name: str) -> Verdict:
    tests = view[name]
    best = tests["mean"].idxmax()
    if name == "baseline":
        row = view["overview"].set_index("imputer", drop=False).loc[tests["imputer"][best]]
        size = answers.price(view, row)
    else:
        size = f"{methods(tests)[best]} gets {tests['mean'][best]:+z.4f} {view.label}"
    remarks = [
        f"At best, {size}." if len(tests) > 1 else f"{size}.",
        answers.without_ceiling(view, name, lambda below: f"{_word(below[name])}."),
    ]
    return Verdict(title, _word(tests), " ".join(remarks))


def _word(tests: pd.DataFrame) -> str:
    """Whether any row gains. It takes evidence to say no, as it does to say yes."""
    found = set(tests["finding"])
    if found == {"better"}:
        return "yes"
    if "better" in found:
        gainers = methods(tests)[tests["finding"] == "better"]
        return f"yes ({listed(gainers)})"
    if found == {"too few datasets"}:
        return f"can't tell from {count(tests['datasets'].max(), 'dataset')}"
    if found & {"can't tell", "too few datasets"}:
        return "can't tell"
    return "no effect" if found == {"equivalent"} else "no"


def cards(view: View) -> Iterator[Card]:
    for title, part in view.having("overview").items():
        table = part["overview"]
        datasets = table["datasets"].max()
        size = f"{count(datasets, 'dataset')}, {count(table['seeds'].max(), 'seed')}"
        yield Card(title, size, [_row(part, row, datasets) for _, row in table.iterrows()])


def _row(view: View, row: pd.Series, most_datasets: int) -> dict[str, tuple[str, str]]:
    took = "" if pd.isna(row["fit_seconds"]) else f"{answers.rounded(row['fit_seconds'])} s"
    fewer = f"on {row['datasets']}" * bool(row["datasets"] < most_datasets)
    cells = {"imputer": (row["imputer"], took), view.label: (f"{row['mean_score']:z.3f}", fewer)}
    if "baseline" not in view.tables:
        return cells
    gain, interval, finding, below = "", "", "", ""
    if pd.notna(row["gain"]):
        gain, finding = f"{row['gain']:+z.4f}", FINDING_WORDS.get(row["finding"], row["finding"])
    if pd.notna(row["low"]):
        interval = f"{row['low']:+z.3f} to {row['high']:+z.3f}"
    if pd.notna(other := row["finding_below_ceiling"]):
        below = FINDING_WORDS.get(other, other)
    return cells | {"gain": (gain, interval), "finding": (finding, below)}
