"""A view's words as sparse features, for a linear model that weighs its labels. Nothing here knows any world."""

import re
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import NamedTuple
from zlib import crc32

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

WORD_BUCKETS, CONTEXT_BUCKETS = 2**14, 2**18
KEPT_TEXTS = 2**14
OPENING_WORDS = 4

_SENTENCE = re.compile(r"[^.\n]+")
_WORD = re.compile(r"\w+")

Numbers = NDArray[np.float64]
Indices = NDArray[np.int32]


class Features(NamedTuple):
    words: csr_array
    """A row for each text. Each label has its own weight for each of these."""
    contexts: csr_array
    """A row for each text and label: the words around its mentions. All labels share their weights."""

    def logits(self, word_weights: Numbers, context_weights: Numbers) -> Numbers:
        own = self.words @ word_weights
        return own + (self.contexts @ context_weights).reshape(own.shape)


def _buckets(features: Iterable[str], count: int) -> Indices:
    return np.array([crc32(feature.encode(errors="replace")) % count for feature in features], np.int32)


def _context(words: list[str], at: int) -> list[str]:
    opening = words[: min(at, OPENING_WORDS)]
    features = ["named", f"under {words[0]}", f"under {opening}"]
    for reach in (1, 2, 3):
        before, after = words[max(0, at - reach) : at], words[at + 1 : at + 1 + reach]
        features += [f"before {before}", f"after {after}", f"{reach} before {before[:1]} under {opening}"]
    return features


class FeatureReader:
    def __init__(self, labels: Sequence[str]) -> None:
        self.columns = {label: column for column, label in enumerate(labels)}
        self._sentence = lru_cache(KEPT_TEXTS)(self._read_sentence)
        self._text = lru_cache(KEPT_TEXTS)(self._read_text)

    def _read_sentence(self, sentence: str) -> tuple[Indices, Indices, Indices]:
        """The words' buckets, the contexts' buckets, and each context's label."""
        words = _WORD.findall(sentence)
        # In a context all labels look alike, so what is learnt of one holds for the others.
        alike = ["@" if word in self.columns else word for word in words]
        contexts = [
            (self.columns[word], feature)
            for at, word in enumerate(words)
            if word in self.columns
            for feature in _context(alike, at)
        ]
        return (
            _buckets(sorted({*words, *(f"{words[0]} {word}" for word in words[1:])}), WORD_BUCKETS),
            _buckets((feature for _, feature in contexts), CONTEXT_BUCKETS),
            np.array([column for column, _ in contexts], np.int32),
        )

    def _read_text(self, text: str) -> tuple[Indices, ...]:
        # The weights of a word that every text has are the labels' biases.
        sentences = map(self._sentence, ["always", *_SENTENCE.findall(text)])
        return tuple(map(np.concatenate, zip(*sentences, strict=True)))

    def read(self, texts: Sequence[str]) -> Features:
        words, contexts, labels = zip(*map(self._text, texts), strict=True)
        ends = np.cumsum([0, *map(len, words)])
        size = len(texts) * len(self.columns)
        rows = np.repeat(np.arange(0, size, len(self.columns)), list(map(len, labels))) + np.concatenate(labels)
        return Features(
            csr_array((np.ones(ends[-1]), np.concatenate(words), ends), (len(texts), WORD_BUCKETS)),
            csr_array((np.ones(len(rows)), (rows, np.concatenate(contexts))), (size, CONTEXT_BUCKETS)),
        )
