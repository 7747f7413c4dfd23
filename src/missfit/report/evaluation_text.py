"""How a model did on new rows, in the sentences that both the terminal and the reports show."""

import math

from missfit.evaluate.metrics import METRICS
from missfit.evaluate.new_rows import Evaluation, Scored
from missfit.model.findings import Estimate
from missfit.model.model import Model, class_name
from missfit.report.model_text import estimate_sentence, number, prose
from missfit.tables.frames import listing


def span(estimate: Estimate) -> str:
    """An interval's ends, or nothing where there are too few rows to find them."""
    if not (math.isfinite(estimate.low) and math.isfinite(estimate.high)):
        return ""
    scale = _scale(estimate)
    return f"{number(estimate.low, scale=scale)} to {number(estimate.high, scale=scale)}"


def value(estimate: Estimate) -> str:
    defined = math.isfinite(estimate.value)
    return number(estimate.value, scale=_scale(estimate)) if defined else "undefined"


def _scale(estimate: Estimate) -> float:
    return max(filter(math.isfinite, map(abs, (estimate.low, estimate.high))), default=1.0)


def with_span(estimate: Estimate, opening: str = "") -> str:
    ends = span(estimate)
    return f"{value(estimate)} ({opening}{ends})" if ends else value(estimate)


def outcome(model: Model, mean: float) -> str:
    """A mean of the target or of predictions: a percentage for classes."""
    if model.target.n_classes:
        return f"{mean:z.0%}" if 0.1 <= mean <= 0.9 else f"{mean:z.1%}"
    return number(mean)


def class_of(model: Model, output: int = 0) -> str:
    """The quoted class that one of a classifier's outputs is about."""
    code = output if model.n_outputs > 1 else 1
    return repr(class_name(model.target.decode([code]).tolist()[0]))


def rows_sentence(model: Model, evaluation: Evaluation) -> str:
    if (scored := evaluation.scored) is None:
        return (
            f"None of the {evaluation.n_rows:,} rows has a value of {model.target.name!r}, so only "
            "drift is reported. --target names another column."
        )
    by_subject = f" that resample each {scored.subject!r} whole" * bool(scored.subject)
    rows = f"{scored.n_rows:,}{' weighted' * evaluation.weighted} rows"
    if aside := evaluation.n_rows - scored.n_rows:
        lack = "a target or a weight" if evaluation.weighted else "a target"
        rows += f" ({aside:,} without {lack} were set aside)"
    return f"Scores on {rows}, with 95% intervals{by_subject}:"


def score_sentence(model: Model, scored: Scored, where: str) -> str:
    metric = model.findings.estimate.metric
    return f"{where}: {prose(metric)} {with_span(scored.scores[metric], '95% interval ')}."


def against_estimate(model: Model, scored: Scored) -> str:
    expected = model.findings.estimate
    score = scored.scores[expected.metric]
    if not math.isfinite(score.value):
        return f"{prose(score.metric)} needs rows whose targets differ."
    if expected.low <= score.value <= expected.high:
        return "That is within the estimate's interval."
    better = METRICS[score.metric].sign * (score.value - expected.value) > 0
    side = "better" if better else "worse"
    opening = f"That is outside the estimate's interval ({span(expected)}), and {side}"
    if scored.absent and not better:
        return f"{opening}. The estimate was for rows that have {listing(scored.absent)}."
    if score.low <= expected.high and expected.low <= score.high:
        return f"{opening}. The two intervals overlap, so it may be chance."
    cause = "Has the model seen these rows?" if better else "Look for columns that drifted."
    return f"{opening} by more than chance. {cause}"


def tested_sentence(model: Model, scored: Scored) -> str:
    opening = score_sentence(model, scored, "On the test table")
    others = ", ".join(
        f"{prose(name)} {value(score)}"
        for name, score in scored.scores.items()
        if name != model.findings.estimate.metric
    )
    return f"{opening} {against_estimate(model, scored)} Also {others}."


def drift_sentence(model: Model, evaluation: Evaluation) -> str:
    if not evaluation.drift:
        return "Drift was not checked: this model keeps no summary of its training rows."
    names, count = [column.name for column in evaluation.drifted], len(evaluation.drift)
    sentence = f"No drift was found in the {count:,} columns that the model reads."
    if names:
        sentence = f"Drift in {len(names):,} of the model's {count:,} columns: {listing(names)}."
        unlabelled = model.findings.screening.rows_without_target
        if unlabelled and (not evaluation.scored or evaluation.scored.n_rows < evaluation.n_rows):
            sentence += (
                f" Rows without a target count here, but the fit left out its {unlabelled:,}."
            )
    if model.population is None:
        sentence += " Refit the model to have the spread of their values compared too."
    return sentence


def warnings(model: Model, evaluation: Evaluation) -> list[str]:
    sentences = [sentence for column in evaluation.drifted for sentence in column.sentences]
    if model.findings.screening.weighted and not evaluation.weighted:
        sentences.insert(
            0,
            "The model was fitted with weights, and these rows have none. Give --weight to "
            "compare like with like.",
        )
    return sentences


def summary_lines(model: Model, evaluation: Evaluation) -> list[str]:
    lines = [rows_sentence(model, evaluation)]
    if scored := evaluation.scored:
        for name, score in scored.scores.items():
            shown = "undefined on these rows"
            if math.isfinite(score.value):
                exact = f"{score.value:z.4f}" if 0.01 <= _scale(score) < 10 else value(score)
                shown = f"{exact}  ({span(score) or 'no interval'})"
            lines.append(f"  {name:<18} {shown}")
        slope, intercept = map(with_span, scored.diagnostics.calibration[-2:])
        lines += [
            f"At fit: {estimate_sentence(model.findings)}",
            f"{score_sentence(model, scored, 'Here')} {against_estimate(model, scored)}",
            f"Calibration: slope {slope} and intercept {intercept}; 1 and 0 are ideal.",
        ]
        for column, groups in scored.subgroups.items():
            width = max(len(group.name) for group in groups)
            lines.append(f"By {column!r}{subgroup_means(model)}:")
            lines += [
                f"  {group.name:<{width}} {group.n_rows:>7,} rows  {prose(group.score.metric)} "
                f"{with_span(group.score)}  observed {outcome(model, group.observed)}, "
                f"predicted {outcome(model, group.predicted)}"
                for group in groups
            ]
    return [*lines, drift_sentence(model, evaluation)]


def subgroup_means(model: Model) -> str:
    """What a subgroup's observed and predicted values are, as the end of a heading."""
    if model.target.task == "binary":
        return f", with the share of {class_of(model)}"
    return ", with the share of right answers" if model.target.n_classes else ", with the mean"
