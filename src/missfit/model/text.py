"""Turns a column of text into a few numbers, from hashes of its character n-grams."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import pyarrow.compute as pc
from numpy.typing import NDArray

from missfit.arrays import Integers, Matrix, Vector
from missfit.kernels import compiled
from missfit.model.packing import stored
from missfit.tables.texts import as_texts

BUCKETS = 1 << 18
MOST_BYTES = 2000  # of a cell; the rest is not read
SPACE = 32


@dataclass(frozen=True)
class Grams:
    """Distinct text t has the buckets from `starts[t]` to `starts[t + 1]`, each once."""

    starts: Integers
    buckets: Integers
    of_row: Integers  # each row's text

    @classmethod
    def of(cls, cells: pd.Series) -> "Grams":
        words = pc.replace_substring_regex(pc.utf8_lower(as_texts(cells)), r"[^\pL\pN]+", " ")
        encoded = pc.dictionary_encode(pc.fill_null(pc.utf8_trim_whitespace(words), ""))
        texts = [f" {text} ".encode()[:MOST_BYTES] for text in encoded.dictionary.to_pylist()]
        edges = np.cumsum([0, *map(len, texts)])
        starts, buckets = _hashed(np.frombuffer(b"".join(texts), np.uint8), edges)
        return cls(starts, buckets, encoded.indices.to_numpy())


@compiled
def _hashed(text: NDArray[np.uint8], edges: Integers) -> tuple[Integers, Integers]:
    """The runs of three and of four bytes, and the whole words, by their FNV-1a hashes."""
    starts, found = np.zeros(len(edges), np.int64), np.empty(3 * len(text), np.int32)
    last_text = np.full(BUCKETS, -1, np.int32)
    count = 0
    for number in range(len(edges) - 1):
        for first in range(edges[number], edges[number + 1]):
            state = 2166136261
            for last in range(first, edges[number + 1]):
                state = ((state ^ text[last]) * 16777619) & 0xFFFFFFFF
                length = last - first + 1
                ends_word = length > 4 and text[last] == SPACE
                bucket = (state ^ (state >> 18)) & (BUCKETS - 1)
                if (length in (3, 4) or ends_word) and last_text[bucket] != number:
                    last_text[bucket], found[count] = number, bucket
                    count += 1
                if ends_word or (length >= 4 and (text[first] != SPACE or text[last] == SPACE)):
                    break
        starts[number + 1] = count
    return starts, found[:count]


@stored("text_encoder")
@dataclass(frozen=True)
class TextEncoder:
    """Projects a text's TF-IDF vector. It knows only hashes that several training rows share."""

    label: Any
    buckets: Integers
    rarity: Vector  # the inverse document frequency of each bucket
    projection: Matrix  # (buckets, components)

    @cached_property
    def _places(self) -> Integers:
        places = np.full(BUCKETS, -1, np.int32)
        places[self.buckets] = np.arange(len(self.buckets))
        return places

    def apply(self, grams: Grams) -> Matrix:
        places = self._places[grams.buckets]
        return _projected(grams.starts, places, self.rarity, self.projection)[grams.of_row]

    def check(self) -> None:
        size = self.buckets.shape
        if self.projection.ndim != 2 or not size == self.rarity.shape == self.projection.shape[:1]:
            raise ValueError("a text's arrays don't fit together")
        if not np.all((self.buckets >= 0) & (self.buckets < BUCKETS)):
            raise ValueError("a text's hashes are out of range")


@compiled
def _projected(starts: Integers, places: Integers, rarity: Vector, projection: Matrix) -> Matrix:
    result = np.zeros((len(starts) - 1, projection.shape[1]))
    for text in range(len(result)):
        squares = 1e-12
        for place in places[starts[text] : starts[text + 1]]:
            if place >= 0:
                squares += rarity[place] ** 2
                for component in range(projection.shape[1]):
                    result[text, component] += rarity[place] * projection[place, component]
        result[text] /= np.sqrt(squares)
    return result
