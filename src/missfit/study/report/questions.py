"""The questions that the study report asks, each with its answer, figures and tables."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from missfit.study.analysis.results import QUALITY_SIGNS
from missfit.study.report import answers, figures
from missfit.study.report.names import MEASURE_NAMES
from missfit.study.report.sheet import Drawing
from missfit.study.report.view import View

Figures = Callable[[View], Iterator[tuple[Drawing, str]]]  # each with its caption
DOTS = (
    "Each dot is one observation, the marker their mean and the line its 95 % interval. "
    "The grey band is the margin of equivalence. At the right: above, at and below zero."
)
THIN_LINES = " The thin line with a ring is the same without the datasets at the ceiling."


@dataclass(frozen=True)
class Question:
    title: str
    tables: tuple[str, ...]  # it is answered for the scenarios that have rows in the first
    answer: Callable[[View], str]
    figures: Figures
    needs: str  # what a study lacks that can't answer it
    by_metric: bool = True
    without_ceiling: bool = True  # it is also answered without the datasets at the ceiling


def _compared(view: View, name: str, quantity: str, caption: str) -> tuple[Drawing, str]:
    thin_lines = THIN_LINES * bool(len(view.below_ceiling[name]))
    return figures.differences(view, name, quantity), f"{caption} {DOTS}{thin_lines}"


def _differences(quantity: str, **captions: str) -> Figures:
    def draw(view: View) -> Iterator[tuple[Drawing, str]]:
        for name, caption in captions.items():
            if len(view[name]):
                yield _compared(view, name, quantity, caption)

    return draw


def _one(figure: Callable[[View], Drawing], caption: str) -> Figures:
    return lambda view: iter([(figure(view), caption)])


def _settings(view: View) -> Iterator[tuple[Drawing, str]]:
    for setting, firsts in view["settings"].groupby("setting", sort=False)["against"]:
        first = answers.listed(firsts.unique(), "or")
        caption = f"The score at each value of {setting}, less the score at {first}."
        yield _compared(view.where("setting", setting), "settings", "Change", caption)


def _tradeoffs(view: View) -> Iterator[tuple[Drawing, str]]:
    drawable = view["tradeoff_points"].dropna(subset="score_ratio").query("cost_ratio > 0")
    for (cost, reference), points in drawable.groupby(["cost", "reference"], sort=False):
        caption = (
            f"Each small marker is one run against {reference}, and a large one an imputer's mean. "
            f"In the upper left {reference} dominates: it costs less and scores at least as high. "
            "Runs with a cost of zero are left out here."
        )
        yield figures.tradeoff(view, points, cost, reference), caption


def _selection(view: View) -> Iterator[tuple[Drawing, str]]:
    yield _compared(view, "selection", "Change", "Selection enforced, less selection left free.")
    # Selections don't depend on the metric that scores them, so once a kind of task is enough.
    if len(view["indicators_selected"]) and view.is_headline:
        yield figures.indicators_selected(view), "How often enforced selection keeps an indicator."


def _quality(view: View) -> Iterator[tuple[Drawing, str]]:
    for measure, means in view["quality"].groupby("measure", sort=False):
        caption = (
            f"Mean {MEASURE_NAMES[measure]}, over the datasets that each imputer filled. "
            f"{'Higher' if QUALITY_SIGNS[measure] > 0 else 'Lower'} is better."
        )
        yield figures.quality(view, means, measure), caption


QUESTIONS = (
    Question(
        "Does a setting change the score?",
        ("settings",),
        answers.settings,
        _settings,
        "two values of a swept key, for one imputer on the same runs",
    ),
    Question(
        "Is any imputer better than the baseline?",
        ("baseline",),
        answers.baseline,
        _differences("Difference", baseline="Each imputer less the baseline."),
        "the baseline and another imputer on the same runs",
    ),
    Question(
        "Do missingness indicators help?",
        ("indicators", "indicators_enforced"),
        answers.indicators,
        _differences(
            "Gain",
            indicators="With indicators, less without.",
            indicators_enforced="The same with feature selection enforced.",
        ),
        "scores with and without indicators, with selection 'overall'",
    ),
    Question(
        "Which imputer ranks best?",
        ("ranks", "nemenyi", "leaderboard"),
        answers.ranks,
        _one(
            figures.critical_difference,
            "Average ranks, on the runs that every ranked imputer finished. "
            "A black bar joins imputers that Nemenyi's test can't tell apart.",
        ),
        "two imputers on the same runs",
    ),
    Question(
        "Does searching all imputers at once pay?",
        ("cv_winner", "cv_winners"),
        answers.cv_winner,
        _differences("Gain", cv_winner="The one cross-validated winner, less the baseline."),
        "two imputers, and the column cv_score or a file of whole-search scores",
    ),
    Question(
        "Does native handling beat imputing?",
        ("native",),
        answers.native,
        _differences(
            "Lead of NATIVE",
            native="No imputation, less each imputer, both without feature selection if it ran so.",
        ),
        "the imputer NATIVE beside another",
    ),
    Question(
        "Is the extra cost worth it?",
        ("tradeoff",),
        answers.tradeoff,
        _tradeoffs,
        "times or model sizes for two imputers",
        without_ceiling=False,
    ),
    Question(
        "How small a set of imputers is enough?",
        ("sufficient_set",),
        answers.sufficient_set,
        _one(
            figures.sufficient_set,
            "Each row adds the imputer that helps most; at the right, the configurations to try. "
            "The best of a set is picked on the test rows, so a real search gains less.",
        ),
        "scores for the baseline and another imputer",
    ),
    Question(
        "What does feature selection cost?",
        ("selection", "indicators_selected"),
        answers.selection,
        _selection,
        "scores with indicators, with selection 'enforced' and 'overall'",
    ),
    Question(
        "How much do simulated gaps cost?",
        ("drop_from_complete",),
        answers.drop_from_complete,
        _one(
            figures.drop_from_complete,
            "The mean change from the complete table, over the datasets that each imputer "
            "finished, with 95 % intervals where there are enough of them.",
        ),
        "simulated gaps, and the scores of the complete tables",
        without_ceiling=False,
    ),
    Question(
        "Which imputer fills gaps most accurately?",
        ("quality",),
        answers.quality,
        _quality,
        "a file of imputation quality",
        by_metric=False,
        without_ceiling=False,
    ),
    Question(
        "Does better imputation give better prediction?",
        ("quality_correlation",),
        answers.quality_correlation,
        _one(
            figures.quality_against_score,
            "Each imputer's lead over the mean of all imputers in the same run, on the test rows. "
            "Large markers are means.",
        ),
        "imputation quality for three imputers whose scores differ",
        without_ceiling=False,
    ),
    Question(
        "Do meta-features tell when an imputer pays?",
        ("meta_correlations",),
        answers.meta_correlations,
        _one(
            figures.meta_correlations,
            "Correlations over datasets between a meta-feature and an imputer's gain.",
        ),
        "meta-features for three datasets, and an imputer beside the baseline",
        without_ceiling=False,
    ),
)
