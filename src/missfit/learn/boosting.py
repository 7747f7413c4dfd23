"""Gradient boosting by LightGBM, exported to our own trees so that predicting doesn't need it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np

from missfit.arrays import Matrix
from missfit.learn.base import Design, Learner
from missfit.long_work import check_deadline
from missfit.model.features import Encoding
from missfit.model.trees import GAPS_GO_LEFT, LEAF, Trees

if TYPE_CHECKING:
    import lightgbm

OBJECTIVES = {"binary": "binary", "multiclass": "multiclass", "regression": "l2"}


@dataclass(frozen=True)
class Boosting(Learner):
    """Settings that differ only in `rounds` share one training."""

    name: ClassVar[str] = "boosting"
    takes_gaps: ClassVar[bool] = True

    encoding: Encoding = "ordinal"
    rounds: int = 100
    rate: float = 0.1
    leaves: int = 31
    min_leaf: int = 5
    column_share: float = 0.5
    row_share: float = 0.8
    l2: float = 1.0
    bins: int = 63
    random_cuts: bool = False

    @property
    def kin(self) -> Self:
        return replace(self, rounds=0)

    def fit(self, design: Design) -> Trees:
        return export(self.train(design))

    @classmethod
    def validate(cls, settings: Sequence[Self], design: Design, X: Matrix) -> list[Matrix]:
        X = X.astype(np.float32)
        scores = {}
        for base in dict.fromkeys(setting.kin for setting in settings):
            stops = sorted({s.rounds for s in settings if s.kin == base})
            booster = replace(base, rounds=stops[-1]).train(design)
            total = np.zeros((len(X), design.targets.shape[1]))
            for done, stop in zip([0, *stops], stops, strict=False):
                added = booster.predict(X, done, stop - done, raw_score=True, num_threads=1)
                total = total + np.reshape(added, total.shape)
                scores[replace(base, rounds=stop)] = total
        return [scores[setting] for setting in settings]

    def train(self, design: Design) -> "lightgbm.Booster":
        try:
            import lightgbm
        except OSError as error:
            raise ImportError(
                "LightGBM needs OpenMP, which `brew install libomp` provides on macOS and "
                f"`apt install libgomp1` on Debian. It says: {error}"
            ) from error

        parameters = {
            "objective": OBJECTIVES[design.task],
            "num_class": design.targets.shape[1],
            "learning_rate": self.rate,
            "num_leaves": self.leaves,
            "min_data_in_leaf": self.min_leaf,
            "feature_fraction": self.column_share,
            "bagging_fraction": self.row_share if len(design.y) >= 10 else 1.0,
            "bagging_freq": 1,
            "lambda_l2": self.l2,
            "extra_trees": self.random_cuts,
            "max_bin": self.bins,
            "min_data_in_bin": 1,
            "feature_pre_filter": False,
            "force_row_wise": True,  # left open, LightGBM chooses by timing, and results vary
            "metric": "none",
            "num_threads": 1,
            "seed": design.seed,
            "verbosity": -1,
        }
        rows = lightgbm.Dataset(design.X.astype(np.float32), design.y, params=parameters)
        booster = lightgbm.Booster(parameters, rows)
        for _ in range(self.rounds):
            check_deadline()
            booster.update()
        return booster


def export(booster: "lightgbm.Booster") -> Trees:
    """The booster's trees, which give its raw scores for float32 rows."""
    model = booster.dump_model()
    n_outputs = model["num_tree_per_iteration"]
    nodes: list[dict[str, Any]] = [tree["tree_structure"] for tree in model["tree_info"]]
    roots = np.arange(len(nodes), dtype=np.int32)
    rows = []
    values: list[float] = []
    for node in nodes:  # grows as it goes: breadth first, so that siblings are neighbours
        if "leaf_value" in node:
            rows.append((LEAF, 0.0, len(values), 0))
            values.append(node["leaf_value"])
            continue
        # Where training had no gap, LightGBM reads one as zero.
        seen = node["missing_type"] == "NaN"
        gaps_left = node["default_left"] if seen else node["threshold"] >= 0
        rows.append(
            (node["split_feature"], node["threshold"], len(nodes), GAPS_GO_LEFT * gaps_left)
        )
        nodes += (node["left_child"], node["right_child"])
    feature, exact, child, flags = np.array(rows).T
    largest = np.finfo(np.float32).max
    rounded = exact.clip(-largest, largest).astype(np.float32)
    rounded_down = np.where(rounded > exact, np.nextafter(rounded, -largest), rounded)
    return Trees(
        roots=roots,
        first_output=roots % n_outputs,
        feature=feature.astype(np.int32),
        threshold=rounded_down,
        child=child.astype(np.int32),
        flags=flags.astype(np.uint8),
        values=np.array(values, np.float32)[:, None],
        n_features=model["max_feature_idx"] + 1,
        n_outputs=n_outputs,
    )
