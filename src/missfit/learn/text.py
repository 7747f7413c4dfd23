"""Fits the encoders of text columns: on all rows for the model, and afresh inside each fold."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.sparse import csr_array
from sklearn.linear_model import Ridge
from sklearn.preprocessing import normalize
from sklearn.utils.extmath import randomized_svd

from missfit.arrays import Integers, Matrix, Sample, shuffled_units
from missfit.model.text import BUCKETS, Grams, TextEncoder
from missfit.tables import Schema
from missfit.tables.column import TEXT

TOPICS = 16  # principal directions of a column's texts
MOST_TARGET_SCORES = 4
LEAST_ROWS_A_GRAM = 3  # a rarer one teaches nothing, and could point to its row
MOST_GRAMS = 20_000
MOST_TEXT_ROWS = 30_000
TEXT_PARTS = 5
PENALTY = 2.0


def n_components(sample_outputs: int) -> int:
    return TOPICS + min(sample_outputs, MOST_TARGET_SCORES)


class TextColumns:
    """`sample` is the given one with its text components filled in, from all its rows."""

    def __init__(self, sample: Sample, schema: Schema, grams: Mapping[Any, Grams]) -> None:
        self.sample, self._grams = sample, grams
        self._columns = {
            label: np.flatnonzero([c.part == TEXT and c.label == label for c in schema.columns])
            for label in grams
        }
        self._encoders, X = self._fit(np.arange(len(sample.y)), np.arange(0))
        self.sample = replace(sample, X=X)

    def encoders_for(self, schema: Schema) -> tuple[TextEncoder, ...]:
        read = {column.label for column in schema.columns if column.part == TEXT}
        return tuple(encoder for encoder in self._encoders if encoder.label in read)

    def rows_of(self, train: Integers, valid: Integers) -> tuple[Sample, Matrix]:
        own, others = np.split(self._fit(train, valid)[1], [len(train)])
        return replace(self.sample.rows(train), X=own), others

    def _fit(self, train: Integers, valid: Integers) -> tuple[list[TextEncoder], Matrix]:
        X, encoders = self.sample.X[np.append(train, valid)], []
        for label, grams in self._grams.items():
            encoder, own = fit_text(
                label, replace(grams, of_row=grams.of_row[train]), self.sample.rows(train)
            )
            others = encoder.apply(replace(grams, of_row=grams.of_row[valid]))
            columns = self._columns[label]
            X[:, columns] = np.where(np.isnan(X[:, columns]), np.nan, np.vstack([own, others]))
            encoders.append(encoder)
        return encoders, X


def fit_text(label: Any, grams: Grams, sample: Sample) -> tuple[TextEncoder, Matrix]:
    """The encoder, and its output for the training rows.

    Its last components are ridge regressions of the target. A training row gets those of the rows
    outside its part, or a learner would trust them far too much.
    """
    random = np.random.default_rng(0)
    texts = csr_array(
        (np.ones(len(grams.buckets)), grams.buckets, grams.starts),
        shape=(len(grams.starts) - 1, BUCKETS),
    )
    learned = np.sort(random.permutation(len(sample.y))[:MOST_TEXT_ROWS])
    counts = np.bincount(grams.of_row[learned], minlength=texts.shape[0]) @ texts
    buckets = np.sort(np.argsort(-counts, kind="stable")[:MOST_GRAMS])
    buckets = buckets[counts[buckets] >= LEAST_ROWS_A_GRAM]
    rarity = 1 + np.log(len(learned) / counts[buckets])
    projection = np.zeros((len(buckets), n_components(sample.n_outputs)), np.float32)
    encoder = TextEncoder(label, buckets, rarity, projection)
    if len(buckets) == 0:
        return encoder, encoder.apply(grams)
    vectors = normalize(csr_array(texts[:, buckets] * rarity))
    distinct = vectors[np.unique(grams.of_row[learned])]
    topics = randomized_svd(distinct, min(TOPICS, *distinct.shape), n_iter=2, random_state=0)[2]
    projection[:, : len(topics)] = topics.T

    targets = sample.targets() - sample.targets().mean(axis=0)
    directions = np.linalg.svd(targets.T @ targets)[0][:, :MOST_TARGET_SCORES]
    targets = targets @ directions / (targets.std() or 1.0)
    units = np.arange(len(sample.y)) if sample.groups is None else sample.groups
    parts = shuffled_units(units, random) % TEXT_PARTS
    scores = np.zeros(targets.shape)
    for part in range(TEXT_PARTS):
        if len(others := learned[parts[learned] != part]):
            ridge = Ridge(PENALTY, fit_intercept=False, solver="sparse_cg", tol=0.01)
            ridge.fit(vectors[grams.of_row[others]], targets[others])
            weights = ridge.coef_.reshape(targets.shape[1], -1).T
            scores[parts == part] = vectors[grams.of_row[parts == part]] @ weights
            projection[:, TOPICS:] += weights / TEXT_PARTS
    return encoder, np.hstack([encoder.apply(grams)[:, :TOPICS], scores])
