"""Word features: hashed stems, weighted by how much they say about which event is meant.

Nothing is fitted, so all producers agree, and a big event cannot lower the weight of its own name.
"""

import html
import math
import unicodedata
from functools import lru_cache
from importlib.metadata import version
from typing import NamedTuple

import regex
import Stemmer
from xxhash import xxh3_64_hexdigest, xxh3_64_intdigest

from copmht.blocks import sparse_block
from copmht.records import Block
from producers.lexicon import Kind, Lexicon

WIDTH = 2**16
COMMON = 6.3  # the Zipf frequency at which a word stops counting
MAX_RARITY = 3.6
NAME_RARITY = 1.3  # at least: a much-used name such as Texas still tells events apart
WHOLE_TAG = 1.5  # a hashtag of several words also counts as one rare word, with this emphasis
FILLER = 3.6  # added to a text's length, so that a few common words do not make a full vector
SHOWN_WORDS = 8
MIN_COPY_WORDS = 5  # two people may well write the same shorter text

# How a word is written: in lower case; with a capital that a headline or the start of a sentence
# would explain; with a capital in mid-sentence; or as a hashtag.
LOWER, EXPLAINED, CAPITAL, TAG = range(4)
EMPHASIS = {
    Kind.ORDINARY: (1.0, 1.25, 1.3, 1.5),
    Kind.EITHER: (1.0, 1.5, 2.5, 2.5),
    Kind.NAME: (2.0, 2.25, 2.7, 2.7),
    Kind.UNKNOWN: (0.7, 1.9, 3.5, 2.2),
}

_LINK_OR_MENTION = regex.compile(r"https?://\S+|\bwww\.\S+|\b(?:RT|MT|via) @\w+:?|@\w+:?")
# What a picture was taken or posted with says nothing about what happened.
_GEAR = regex.compile(
    r"(?i)#?\b(?:nikon|nikkor|canon ?(?:eos|ef|rf|powershot|\w?\d)|fuji ?film|leica|pentax|lumix"
    r"|hasselblad|minolta|tamron|zeiss|zuiko|sony ?(?:alpha|ilce|a\d)|olympus ?(?:om|e-?m)|gopro"
    r"|iphoneography|shotoniphone|instagramapp|squareformat|hipstamatic|vsco)\w*"
    r"(?:[ -](?:eos|mark|[a-z]{0,3}\d[\w.]*)\b){0,3}"
    r"|#(?:canon|sony|olympus|fuji|kodak|iphone|dslr|\d+mm|photo(?:graphy|oftheday)?|flickr)\b"
)
_JOINT = regex.compile(r"(?<=\p{Ll})(?=\p{Lu})|(?<=\p{L})(?=\d)|_")
_HASHTAG = regex.compile(r"#(\w+)")
_UNSPACED = regex.compile(r"\p{Han}+|[\p{Katakana}ー]+|\p{Thai}+")
_LETTER = r"[^\W\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}]"
_TOKEN = regex.compile(rf"{_UNSPACED.pattern}|#?{_LETTER}+(?:['’]\p{{L}}+)?|[.!?:]")
_ACCENT = regex.compile(r"(?<=\p{Latin})\p{Mn}+")
_POSSESSIVE = regex.compile(r"['’][sS]$")
_DEMONYM_ENDING = regex.compile(r"(?<=\p{L}{4})(?:ian|an|ia|a|i|es|ish){1,3}$")  # Kenya, Kenyan
_STOPS = frozenset(".!?:")


class Description(NamedTuple):
    block: Block | None
    words: tuple[str, ...]  # as written, the most telling first
    signature: str | None


class _Term(NamedTuple):
    column: int
    weight: float
    written: str


def clean(text: str) -> str:
    """The text as a sentence model should read it.

    >>> clean("RT @desk: Ash falls on #MountKarra &amp; beyond https://example.org/1")
    'Ash falls on Mount Karra & beyond'
    """
    return " ".join(_HASHTAG.sub(lambda tag: _JOINT.sub(" ", tag[1]), _strip(text)).split())


def _strip(text: str) -> str:
    return _GEAR.sub(" ", _LINK_OR_MENTION.sub(" ", html.unescape(text)))


class Words:
    """
    >>> Words().describe("The river floods at Harwick").words
    ('Harwick', 'floods', 'river')
    """

    def __init__(self) -> None:
        self.fingerprint = f"words-1/wordfreq-{version('wordfreq')}/stem-{version('pystemmer')}"
        self._lexicon = Lexicon()
        self._stem = Stemmer.Stemmer("english").stemWord
        self._terms = lru_cache(maxsize=200_000)(self._read_token)

    def describe(self, text: str) -> Description:
        tokens = _TOKEN.findall(_strip(text))
        spoken = [token for token in tokens if token not in _STOPS]
        headline = 2 * sum([token[0].isupper() for token in spoken]) > len(spoken) + 1
        weights: dict[int, float] = {}
        written: dict[int, str] = {}
        for before, token in zip([".", *tokens], tokens, strict=False):
            for column, weight, word in self._terms(token, headline or before in _STOPS):
                if weight > weights.get(column, 0):
                    weights[column], written[column] = weight, word
        if not text.strip():  # any other text gets a block, empty for a bare link, and is tracked
            return Description(None, (), None)

        columns, length = sorted(weights), math.hypot(FILLER, *weights.values())
        values = [weights[column] / length for column in columns]
        telling = sorted(weights, key=weights.__getitem__, reverse=True)
        shown = dict.fromkeys([written[column] for column in telling if weights[column] > 1])
        content = " ".join(spoken).casefold().encode()
        return Description(
            sparse_block(columns, values, WIDTH, self.fingerprint),
            tuple(shown)[:SHOWN_WORDS],
            xxh3_64_hexdigest(content) if len(spoken) >= MIN_COPY_WORDS else None,
        )

    def _read_token(self, token: str, capital_explained: bool) -> tuple[_Term, ...]:
        if _UNSPACED.match(token):  # no spaces to split at: pairs of characters stand in for words
            pairs = [token[i : i + 2] for i in range(len(token) - 1)]
            return tuple(self._term(pair, LOWER, token[:12]) for pair in pairs)
        if token[0] == "#":
            tag = _POSSESSIVE.sub("", token[1:])
            parts = [word for part in _JOINT.split(tag) for word in self._lexicon.unglue(part)]
            terms = [self._term(part, TAG, tag) for part in parts if len(part) > 1]
            if len(parts) > 1:
                column = self._column(tag.casefold(), Kind.UNKNOWN)
                terms.append(_Term(column, WHOLE_TAG * MAX_RARITY, tag))
            return tuple(terms)
        word = _POSSESSIVE.sub("", token)
        case = (EXPLAINED if capital_explained else CAPITAL) if token[0].isupper() else LOWER
        return (self._term(word, case, word),) if len(word) > 1 else ()

    def _term(self, word: str, case: int, written: str) -> _Term:
        lower = word.casefold().replace("’", "'")
        if word.isdigit():
            return _Term(self._column(lower, Kind.ORDINARY), 1.0, written)
        kind, zipf = self._lexicon.kind(lower), self._lexicon.zipf(lower)
        rarity = min(COMMON - zipf, MAX_RARITY)
        if zipf >= 6:  # "the", "in", "de"
            rarity = 0
        elif kind is Kind.NAME or (kind is Kind.EITHER and case >= CAPITAL and zipf < 5):
            rarity = max(rarity, NAME_RARITY)
        return _Term(self._column(lower, kind), rarity * EMPHASIS[kind][case], written)

    def _column(self, lower: str, kind: Kind) -> int:
        """What may be a name gets an odd column, where the tracker looks for names."""
        plain = _ACCENT.sub("", unicodedata.normalize("NFKD", lower))
        stem = _DEMONYM_ENDING.sub("", self._stem(plain))
        return 2 * xxh3_64_intdigest(stem.encode()) % WIDTH + (kind is not Kind.ORDINARY)
