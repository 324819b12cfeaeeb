"""The "tfidf" block: the paper's text feature, with document frequencies that never change."""

import math
from collections import Counter
from collections.abc import Iterable

import numpy as np
import orjson
import regex
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS
from xxhash import xxh3_64_hexdigest

from copmht.blocks import sparse_block
from copmht.records import Block
from producers.errors import InputError
from producers.words import clean

MAX_TERMS = 20_000  # the commonest ones

_WORD = regex.compile(r"\w\w+")


class TfIdf:
    """Eq. 26: tf / sum(tf) * log(N / DF). Words outside the corpus are left out."""

    def __init__(self, corpus: Iterable[str], cleaning: str = "") -> None:
        """`cleaning` is the fingerprint of `clean`."""
        frequencies: Counter[str] = Counter()
        documents = 0
        for text in corpus:
            frequencies.update(set(_terms(text)))
            documents += 1
        if not frequencies:
            raise InputError("TF-IDF needs document frequencies: pass --corpus FILE with text")
        kept = sorted(frequencies, key=lambda term: (-frequencies[term], term))[:MAX_TERMS]
        counts = [frequencies[term] for term in kept]
        self._columns = {term: column for column, term in enumerate(kept)}
        self._rarity = np.array([math.log(documents / count) for count in counts])
        content = orjson.dumps([cleaning, documents, kept, counts])
        self.fingerprint = f"tfidf-{xxh3_64_hexdigest(content)}"

    def block(self, text: str) -> Block | None:
        terms = _terms(text)
        known = np.array([self._columns[term] for term in terms if term in self._columns], int)
        columns, counts = np.unique(known, return_counts=True)
        values = counts / len(terms) * self._rarity[columns]
        return sparse_block(columns, values, len(self._columns), self.fingerprint) if text else None


def _terms(text: str) -> list[str]:
    return [word for word in _WORD.findall(clean(text).lower()) if word not in ENGLISH_STOP_WORDS]
