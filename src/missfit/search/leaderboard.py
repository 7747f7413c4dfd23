"""A finished search as one record a configuration."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from missfit.arrays import Integers, Vector
from missfit.search.executor import Search


def leaderboard(
    search: Search, order: Integers, merits: Vector, weights: Mapping[int, float]
) -> tuple[dict[str, Any], ...]:
    """`order` and `merits` rank the complete configurations; the others follow, without a score."""
    scores = np.full(len(search.space), np.nan)
    scores[search.complete] = search.protocol.metric.sign * merits
    others = np.setdiff1d(np.arange(len(search.space)), search.complete)
    others = others[np.argsort(-search.folds_done[others], kind="stable")]
    return tuple(
        search.space[index].described()
        | {
            "cv_score": float(scores[index]),
            "folds": int(search.folds_done[index]),
            "seconds": float(search.learner_seconds[index]),
            "status": search.status[index],
            "weight": float(weights.get(index, 0.0)),
        }
        for index in np.append(search.complete[order], others).tolist()
    )
