"""A fitted `AutoImputer`: for each column, a weighted sum of several models' estimates."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar

import numpy as np

from missfit.arrays import Integers, Matrix, Vector
from missfit.model.blend_members import Clusters, Gaussian, Lookup, Network, Slots
from missfit.model.fillers import ConstantFiller, fill_in_blocks
from missfit.model.packing import stored
from missfit.model.trees import Trees

MEMBERS = ("linear", "clusters", "network", "forest", "lookup", "mean_mode")
FOREST, LOOKUP = MEMBERS.index("forest"), MEMBERS.index("lookup")
MOST_FILLING_LEVELS = 1024  # a rarer level is almost never the best guess
MOST_AVERAGED_LEVELS = 4  # the search for a split is repeated for each level that leaves average
BEFORE_LOOKUP = slice(1, LOOKUP)  # the members whose mean a lookup starts from
CELLS_A_ROW = 2048  # about what the clusters' likelihoods take


@stored("voting_forest")
@dataclass(frozen=True)
class Forest:
    """Predicts one column. Leaves hold means, or for many levels one level, which is a vote."""

    column: int
    size: int  # the column's levels; 0 for a number
    parts: tuple[Trees, ...]  # of equal weight

    @staticmethod
    def inputs(column: int, slots: Slots, ranked: Matrix, linear: Matrix) -> Matrix:
        """The other columns, with linear estimates for missing numbers, and that of the column.

        Trees draw a slope or a sum poorly, and this hands them both.
        """
        own = linear[:, slots.span(column)]
        numbers = np.flatnonzero(slots.widths == 1)
        inputs = np.hstack([ranked, own], dtype=np.float32)
        inputs[:, numbers] = linear[:, slots.is_number]
        inputs[:, column] = own[:, 0] if own.shape[1] == 1 else own.argmax(axis=1)
        return inputs

    def estimate(self, inputs: Matrix) -> Matrix:
        if self.size <= MOST_AVERAGED_LEVELS:
            means = np.mean([part.scores(inputs) for part in self.parts], axis=0)
            return np.c_[1 - means.sum(axis=1), means] if self.size else means
        votes = np.hstack([each_tree(part, inputs) for part in self.parts]).astype(np.intp)
        width = min(self.size, MOST_FILLING_LEVELS)
        places = votes.clip(0, width - 1) + width * np.arange(len(votes))[:, None]
        counts = np.bincount(places.ravel(), minlength=width * len(votes))
        return counts.reshape(-1, width) / votes.shape[1]


def each_tree(trees: Trees, inputs: Matrix) -> Matrix:
    """(rows, trees): the value of the leaf that each row reaches in each tree."""
    apart = np.arange(len(trees.roots), dtype=np.int32)
    return replace(trees, first_output=apart, n_outputs=len(apart)).scores(inputs)


@stored("blend_members")
@dataclass(frozen=True)
class Members:
    """The models of one group of columns."""

    sizes: Integers  # each column's levels; 0 for a number
    means: tuple[Vector, ...]  # a number's mean, or the shares of the levels that may be fills
    gaussian: Gaussian
    clusters: Clusters | None
    network: Network | None
    forests: tuple[Forest, ...]
    lookups: tuple[Lookup, ...]

    def estimates(self, ranked: Matrix, wanted: Mapping[int, Integers]) -> dict[int, Matrix]:
        """For some rows of some columns, each member's estimate: (members, rows, values).

        A member that is absent gives the mean.
        """
        shared = (self.gaussian, self.clusters, self.network)
        outputs = {at: (one.slots, one.estimate(ranked)) for at, one in enumerate(shared) if one}
        forests = {forest.column: forest for forest in self.forests}
        found = {}
        for column, rows in wanted.items():
            means = self.means[column]
            stack = found[column] = np.tile(means, (len(MEMBERS), len(rows), 1))
            for at, (slots, values) in outputs.items():
                own = values[rows, slots.span(column)]
                last = own.shape[1] - 1  # which the rarest levels share by their frequency
                stack[at, :, :last] = own[:, :last]
                stack[at, :, last:] = own[:, last:] * (
                    means[last:] / means[last:].sum() if last else 1
                )
            if column in forests:
                slots, linear = outputs[0]
                inputs = Forest.inputs(column, slots, ranked[rows], linear[rows])
                stack[FOREST] = forests[column].estimate(inputs)
            lookups = [each for each in self.lookups if each.column == column]
            stack[LOOKUP] = _looked_up(lookups, ranked[rows], stack[BEFORE_LOOKUP].mean(axis=0))
        return found


def _looked_up(lookups: list[Lookup], ranked: Matrix, estimate: Matrix) -> Matrix:
    """Move the other members' `estimate`, in place, towards what the rows' keys say."""
    total = np.ones(len(ranked))
    for lookup in lookups:
        guesses, odds = lookup.find(ranked)
        if estimate.shape[1] == 1:
            estimate[:, 0] += odds * guesses
        else:
            estimate[np.arange(len(ranked)), guesses.astype(np.intp)] += odds
        total += odds
    return estimate / total[:, None]


def best_guess(scores: Matrix) -> Vector:
    """A number's value, or a category's likeliest rank."""
    # Rounded, so that a tie falls the same way whatever rows were computed together.
    return scores[:, 0] if scores.shape[1] == 1 else scores.round(9).argmax(axis=1).astype(float)


def ranked_rows(X: Matrix, codes: Sequence[Integers]) -> Matrix:
    """`X` with each level's place in `codes` for its code. Any other level becomes a gap."""
    ranked = X.copy()
    for column, known in enumerate(codes):
        if len(known):
            order = np.argsort(known)
            ranks = order[np.searchsorted(known, X[:, column], sorter=order) % len(known)]
            ranked[:, column] = np.where(known[ranks] == X[:, column], ranks, np.nan)
    return ranked


@stored("blend")
@dataclass(frozen=True)
class Blend:
    """Fills a group of columns from each other. All but wide tables are one group."""

    columns: Integers
    codes: tuple[Integers, ...]  # a category's levels from the commonest; empty for a number
    members: Members
    weights: Matrix  # (columns, members)
    bounds: Matrix  # (columns, 2): fills stay inside the range seen at fit

    def fill(self, X: Matrix) -> Matrix:
        return fill_in_blocks(X, self._guesses, CELLS_A_ROW)

    def _guesses(self, X: Matrix) -> Matrix:
        gaps = np.isnan(X)
        wanted = {int(j): np.flatnonzero(gaps[:, j]) for j in np.flatnonzero(gaps.any(axis=0))}
        guesses = X.copy()
        for column, stack in self.members.estimates(ranked_rows(X, self.codes), wanted).items():
            guess = best_guess(np.tensordot(self.weights[column], stack, 1))
            guess, codes = guess.clip(*self.bounds[column]), self.codes[column]
            guesses[wanted[column], column] = codes[guess.astype(np.intp)] if len(codes) else guess
        return guesses


@stored("blend_filler")
@dataclass(frozen=True)
class BlendFiller:
    """A column that is in no blend, as it was constant or empty at fit, gets mean/mode."""

    multivariate: ClassVar[bool] = True

    fallback: ConstantFiller
    blends: tuple[Blend, ...]
    errors: Matrix  # (columns, 3), as from `missfit.impute.quality.held_out_errors`

    def fill(self, X: Matrix) -> Matrix:
        filled = self.fallback.fill(X)
        for blend in self.blends:
            filled[:, blend.columns] = blend.fill(X[:, blend.columns])
        return filled

    @cached_property
    def weights(self) -> Matrix:
        """(columns, members): each member's weight in each column's fills."""
        weights = np.tile(np.eye(len(MEMBERS))[-1], (len(self.fallback.values), 1))
        for blend in self.blends:
            weights[blend.columns] = blend.weights
        return weights

    def check(self) -> None:
        try:
            self.fill(np.full((1, len(self.fallback.values)), np.nan))
        except (IndexError, ZeroDivisionError) as error:
            raise ValueError(f"the imputer's arrays don't fit together: {error}") from error
