"""Word features: hashed stems, weighted by how rare they are in the language at large.

Nothing is fitted, so all producers agree, and a big event cannot lower the weight of its own name.
"""

import html
import math
import unicodedata
from functools import lru_cache
from importlib.metadata import version
from typing import NamedTuple

import numpy as np
import regex
import Stemmer
import wordfreq
from xxhash import xxh3_64_hexdigest, xxh3_64_intdigest

from copmht.blocks import sparse_block
from copmht.records import Block

WIDTH = 2**16
LANGUAGES = ("en", "es", "fr", "de", "it", "pt", "nl", "fil", "id", "ru", "ar")
COMMON = 6.0  # the Zipf frequency at which a word stops counting: once in a thousand words
MAX_RARITY = 3.5
NAME = 2.5  # extra weight of a hashtag, or of a capital in mid-sentence
MAYBE_NAME = 1.6  # a capital that a headline or the start of a sentence would explain
SHOWN_WORDS = 8
MIN_COPY_WORDS = 5  # two people may well write the same shorter text

_CLUTTER = regex.compile(r"https?://\S+|\bwww\.\S+|\b(?:RT|MT|via) @\w+:?|@\w+:?")
_CAMEL_JOINT = regex.compile(r"(?<=\p{Ll})(?=\p{Lu})|(?<=\p{Lu})(?=\p{Lu}\p{Ll})|_")
_HASHTAG = regex.compile(r"#(\w+)")
_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}"
_TOKEN = regex.compile(rf"[{_UNSPACED}]+|#?[^\W{_UNSPACED}]+(?:['’]\p{{L}}+)?|[.!?:]")
_IS_UNSPACED = regex.compile(rf"[{_UNSPACED}]")
_ACCENT = regex.compile(r"(?<=\p{Latin})\p{Mn}+")
_POSSESSIVE = regex.compile(r"['’][sS]$")
_DEMONYM_ENDING = regex.compile(r"(?<=\p{L}{4})(?:ian|an|ia|a|i|es|ish)+$")  # Libya, Libyan


class Description(NamedTuple):
    block: Block | None
    words: tuple[str, ...]  # as written, the most telling first
    signature: str | None


class _Term(NamedTuple):
    column: int
    rarity: float
    written: str


def clean(text: str) -> str:
    """The text as a sentence model should read it.

    >>> clean("RT @desk: Ash falls on #MountKarra &amp; beyond https://example.org/1")
    'Ash falls on Mount Karra & beyond'
    """
    spaced = _HASHTAG.sub(lambda tag: _CAMEL_JOINT.sub(" ", tag[1]), _strip(text))
    return " ".join(spaced.split())


def _strip(text: str) -> str:
    return _CLUTTER.sub(" ", html.unescape(text))


class Words:
    """
    >>> Words().describe("The river floods at Harwick").words
    ('Harwick', 'floods', 'river')
    """

    def __init__(self) -> None:
        self.fingerprint = f"words-1/wordfreq-{version('wordfreq')}/stem-{version('pystemmer')}"
        self._frequencies = [
            wordfreq.get_frequency_dict(language, "best" if language == "en" else "small")
            for language in LANGUAGES
        ]
        self._stem = Stemmer.Stemmer("english").stemWord
        self._terms = lru_cache(maxsize=200_000)(self._read_token)

    def describe(self, text: str) -> Description:
        tokens = _TOKEN.findall(_strip(text))
        spoken = [token for token in tokens if token not in ".!?:"]
        headline = 2 * sum(token[0].isupper() for token in spoken) > len(spoken) + 1
        weights: dict[int, float] = {}
        written: dict[int, str] = {}
        for before, token in zip([".", *tokens], tokens, strict=False):
            emphasis = 1.0
            if token[0] == "#":
                emphasis = NAME
            elif token[0].isupper():
                emphasis = MAYBE_NAME if headline or before in ".!?:" else NAME
            for column, rarity, word in self._terms(token):
                if rarity * emphasis > weights.get(column, 0):
                    weights[column], written[column] = rarity * emphasis, word
        if not weights:
            return Description(None, (), None)
        columns = sorted(weights)
        values = np.array([weights[column] for column in columns]) / math.hypot(*weights.values())
        telling = sorted(weights, key=weights.__getitem__, reverse=True)[:SHOWN_WORDS]
        return Description(
            sparse_block(columns, values, WIDTH, self.fingerprint),
            tuple(written[column] for column in telling),
            xxh3_64_hexdigest(" ".join(spoken).casefold().encode())
            if len(spoken) >= MIN_COPY_WORDS
            else None,
        )

    def _read_token(self, token: str) -> tuple[_Term, ...]:
        if _IS_UNSPACED.match(token):  # no spaces to split at: pairs of characters stand in
            words = [token[i : i + 2] for i in range(max(1, len(token) - 1))]
        elif token[0] == "#":
            words = [word for part in _CAMEL_JOINT.split(token[1:]) for word in self._unglue(part)]
        else:
            words = [_POSSESSIVE.sub("", token)]
        terms = (self._term(word) for word in words if len(word) > 1)
        return tuple(term for term in terms if term.rarity > 0)

    def _term(self, word: str) -> _Term:
        lower = word.casefold().replace("’", "'")
        plain = _ACCENT.sub("", unicodedata.normalize("NFKD", lower))
        stem = _DEMONYM_ENDING.sub("", self._stem(plain))
        rarity = 1.0 if word.isdigit() else min(MAX_RARITY, COMMON - self._zipf(lower))
        return _Term(xxh3_64_intdigest(stem.encode()) % WIDTH, rarity, word)

    def _zipf(self, word: str) -> float:
        """The highest among the languages, so that no language's "the" looks like a name."""
        return 9 + math.log10(max(frequency.get(word, 1e-9) for frequency in self._frequencies))

    def _unglue(self, tag: str) -> list[str]:
        """The likeliest English words in a tag such as `prayforharwick` (Viterbi)."""
        lower = tag.lower()
        if len(tag) > 40 or len(lower) != len(tag) or self._zipf(lower) > 2:
            return [tag]
        english = self._frequencies[0]
        best: list[tuple[float, list[str]]] = [(0.0, [])]
        for end in range(1, len(tag) + 1):
            options = []
            for start, (cost, words) in enumerate(best):
                unknown = 10.0 ** -(7 + end - start)
                known = english.get(lower[start:end], unknown) if end - start > 2 else unknown
                options.append((cost - math.log10(known) + 1, [*words, tag[start:end]]))
            best.append(min(options))
        return best[-1][1]
