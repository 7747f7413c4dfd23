"""Gradient boosting by LightGBM, exported to our own trees so that predicting doesn't need it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from statistics import fmean
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Self

import numpy as np

from missfit.arrays import Integers, Mask, Matrix, Vector
from missfit.learn.base import Learner
from missfit.long_work import check_deadline
from missfit.model.features import Encoding
from missfit.model.trees import GAPS_GO_LEFT, LEAF, Trees

if TYPE_CHECKING:
    import lightgbm

    from missfit.learn.design import Design

OBJECTIVES = {"binary": "binary", "multiclass": "multiclass", "regression": "l2"}


ROUNDS_A_CHECK = 10
LEAST_ROWS_FOR_THREADS = 40_000  # on fewer, sums by row are the faster
PATIENCE = 40  # rounds without improvement that end a training, and a tenth of those so far


class TrainingRows(NamedTuple):
    X: Matrix
    y: Vector | Integers
    weights: Vector | None
    objective: str
    n_outputs: int
    seed: int
    watched: Mask | None = None  # rows that don't train, but say when to stop
    threads: int = 1


@dataclass(frozen=True)
class Boosting(Learner):
    """Settings that differ only in `rounds` share one training.

    With `stops_early`, `rounds` is only a limit. Some training rows say when to stop in each fold,
    and a refit then trains on all rows for as long as they did, in `finer` times as many steps.
    """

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
    stops_early: bool = False
    finer: float = 1.0

    @property
    def kin(self) -> Self:
        return self if self.stops_early else replace(self, rounds=0)

    def fit(self, design: "Design") -> Trees:
        return export(self.train(design))

    def taught(self, lessons: Sequence[float]) -> Self:
        """A lesson is a fold's best number of rounds, scaled to the refit's number of rows."""
        if not lessons:
            return self
        rounds = math.ceil(self.finer * min(fmean(lessons), self.rounds))
        return replace(self, rounds=rounds, rate=self.rate / self.finer, stops_early=False)

    @classmethod
    def validate(cls, settings: Sequence[Self], design: "Design", X: Matrix) -> list[Matrix]:
        X = X.astype(np.float32)
        scores = {}
        for base in dict.fromkeys(setting.kin for setting in settings):
            stops = sorted({s.rounds for s in settings if s.kin == base})
            booster = replace(base, rounds=stops[-1]).train(design)
            total = np.zeros((len(X), design.targets.shape[1]))
            for done, stop in zip([0, *stops], stops, strict=False):
                count = booster.best_iteration if base.stops_early else stop - done
                added = booster.predict(X, done, count, raw_score=True, num_threads=design.threads)
                total = total + np.reshape(added, total.shape)
                scores[replace(base, rounds=stop)] = total
            if base.stops_early:
                design.lessons[base] = booster.best_iteration
        return [scores[setting] for setting in settings]

    def train(self, design: "Design") -> "lightgbm.Booster":
        watched = design.watched if self.stops_early else None
        task = OBJECTIVES[design.task], design.targets.shape[1]
        return self.train_on(
            TrainingRows(
                design.X, design.y, design.weights, *task, design.seed, watched, design.threads
            )
        )

    def train_on(self, rows: TrainingRows) -> "lightgbm.Booster":
        try:
            import lightgbm
        except OSError as error:
            raise ImportError(
                "LightGBM needs OpenMP, which `brew install libomp` provides on macOS and "
                f"`apt install libgomp1` on Debian. It says: {error}"
            ) from error

        parameters = {
            "objective": rows.objective,
            "num_class": rows.n_outputs,
            "learning_rate": self.rate,
            "num_leaves": self.leaves,
            "min_data_in_leaf": self.min_leaf,
            "feature_fraction": self.column_share,
            "bagging_fraction": self.row_share if len(rows.y) >= 10 else 1.0,
            "bagging_freq": 1,
            "lambda_l2": self.l2,
            "extra_trees": self.random_cuts,
            "max_bin": self.bins,
            "min_data_in_bin": 1,
            "feature_pre_filter": False,
            # Left open, LightGBM chooses by timing. By column, threads don't change a sum's order.
            "force_col_wise" if len(rows.y) >= LEAST_ROWS_FOR_THREADS else "force_row_wise": True,
            "deterministic": True,
            "metric": "none" if rows.watched is None else "",
            "num_threads": rows.threads if len(rows.y) >= LEAST_ROWS_FOR_THREADS else 1,
            "seed": rows.seed,
            "verbosity": -1,
        }
        X = rows.X.astype(np.float32, copy=False)
        every = lightgbm.Dataset(X, rows.y, weight=rows.weights, params=parameters)
        if rows.watched is None or not rows.watched.any():
            booster = lightgbm.Booster(parameters, every)
        else:
            booster = lightgbm.Booster(
                parameters, every.subset(np.flatnonzero(~rows.watched).tolist())
            )
            booster.add_valid(every.subset(np.flatnonzero(rows.watched).tolist()), "watched")
        least_loss, best = math.inf, self.rounds
        for done in range(1, self.rounds + 1):
            check_deadline()
            booster.update()
            if done % ROUNDS_A_CHECK == 0 and (losses := booster.eval_valid()):
                if losses[0][2] < least_loss:
                    least_loss, best = losses[0][2], done
                elif done >= 1.1 * best + PATIENCE:
                    break
        booster.best_iteration = best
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
