from pathlib import Path

import numpy as np
import pytest
import yaml
from sklearn.metrics import accuracy_score, roc_auc_score
from sklearn.model_selection import ParameterGrid

from missfit.errors import MissfitError
from missfit.impute import IMPUTERS
from missfit.model import packing
from missfit.model.answers import PredictOnly
from missfit.study.run import holdout
from missfit.study.run.holdout import planned_repeats, planned_space, search_and_score
from tests.generated import make_table

CONF = Path(__file__).parents[2] / "conf"
PLAN = {
    "folds": 3,
    "repeats": 2,
    "early_dropping": True,
    "selectors": [{"name": "ses"}],
    "learners": [{"name": "ridge", "penalty": [1, 10]}, {"name": "forest", "trees": 10}],
}


def run(test, task="binary", name="ppca"):
    imputers = [] if name == "native" else [IMPUTERS[name]()]
    return search_and_score(
        *make_table(task), *test, task=task, imputer_name=name, imputers=imputers, plan=PLAN, seed=0
    )


def test_six_winners_and_the_best_ones_model():
    table, y = make_table(seed=1)
    found = run((table, y))
    by_cell = {(winner.indicators, winner.selection): winner for winner in found.winners}
    assert len(by_cell) == 6
    for flagged in (False, True):
        parts = [by_cell[flagged, selection].cv_score for selection in ("none", "enforced")]
        assert by_cell[flagged, "overall"].cv_score in parts
    assert found.best in (by_cell[False, "overall"], by_cell[True, "overall"])
    assert found.model.findings.cv_score == found.best.cv_score
    assert by_cell[False, "enforced"].n_selected < by_cell[False, "none"].n_selected == 5
    assert by_cell[True, "none"].n_indicators_selected == 5
    scores = found.best.test_scores
    assert scores["auc"] == pytest.approx(
        roc_auc_score(y, PredictOnly(found.model).predict_proba(table)[:, 1])
    )
    assert scores["accuracy"] == pytest.approx(
        accuracy_score(y, PredictOnly(found.model).predict(table))
    )
    assert scores["auc"] > 0.8


def test_the_test_half_changes_nothing_that_is_fitted():
    table, y = make_table(seed=2, gaps=0.5)
    first, second = run(make_table(seed=1)), run((table.assign(ward="new", a=table.a * 9), y))
    assert first.best.test_scores != second.best.test_scores
    assert packing.pack(first.model.ensemble) == packing.pack(second.model.ensemble)
    assert first.model.findings.estimate == second.model.findings.estimate
    np.testing.assert_array_equal(first.model.class_weights, second.model.class_weights)


def test_winners_are_those_that_the_rule_for_near_ties_prefers(monkeypatch):
    usual = run(make_table(seed=1))
    preference = holdout.preference
    monkeypatch.setattr(holdout, "preference", lambda *arguments: preference(*arguments)[::-1])
    contrary = run(make_table(seed=1))
    for one, other in zip(usual.winners, contrary.winners, strict=True):
        assert one.configuration != other.configuration


def test_the_papers_search_repeats_small_tables_only():
    plan = yaml.safe_load((CONF / "search/paper.yaml").read_text())["plan"]
    assert [planned_repeats(plan, n) for n in (50, 147, 250, 251, 4000)] == [4, 3, 2, 1, 1]
    assert planned_repeats(PLAN, 4000) == 2


def test_native_runs_only_learners_that_take_gaps():
    found = run(make_table("regression", seed=1), "regression", "native")
    assert {row["learner"] for row in found.model.findings.leaderboard} == {"forest"}
    assert {winner.selection for winner in found.winners} == {"none", "overall"}
    assert found.best.test_scores["r2"] > 0.4


@pytest.mark.parametrize(
    ("plan", "message"),
    [
        ({"folds": 3}, "lacks repeats"),
        (PLAN | {"folds": 1}, "from 2"),
        (PLAN | {"fold": 1}, "mean"),
        (PLAN | {"hidden_percentage": 100}, "below 100"),
        (PLAN | {"most_validated": 0.5}, "most_validated must be a whole number"),
    ],
)
def test_a_faulty_plan_is_refused(plan, message):
    with pytest.raises(MissfitError, match=message):
        planned_space("native", [], plan)


def test_the_papers_space_has_over_a_thousand_configurations():
    plan, count = yaml.safe_load((CONF / "search/paper.yaml").read_text())["plan"], 0
    for name in ("mean_mode", "missforest", "soft_impute", "ppca", "dae", "gain"):
        grid = ParameterGrid(yaml.safe_load((CONF / f"imputer/{name}.yaml").read_text())["grid"])
        count += len(planned_space(name, [IMPUTERS[name](**each) for each in grid], plan))
    assert count == 24 * 2 * 3 * 13
