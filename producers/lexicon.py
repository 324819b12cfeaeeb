"""What is known about a word before any story is read: how rare it is, and whether it is a name."""

import gzip
import math
from enum import Enum, auto
from importlib.resources import files

import wordfreq

LANGUAGES = ("en", "es", "fr", "de", "it", "pt", "nl", "fil", "id", "ru", "ar")
UNSEEN = 1e-9  # the frequency of a word in no list
LONGEST_TAG = 40


class Kind(Enum):
    ORDINARY = auto()  # flood
    EITHER = auto()  # turkey, Turkey
    NAME = auto()  # Lisbon
    UNKNOWN = auto()  # a rare name, slang or a slip


class Lexicon:
    def __init__(self) -> None:
        self._frequencies = [
            wordfreq.get_frequency_dict(language, "best" if language == "en" else "small")
            for language in LANGUAGES
        ]
        packed = files("producers").joinpath("data/english.txt.gz").read_bytes()
        spellings = gzip.decompress(packed).decode().split()
        self._ordinary = {word for word in spellings if word.islower()}
        self._names = {word.lower() for word in spellings if not word.islower()}

    def zipf(self, word: str) -> float:
        """The highest among the languages, so that no language's "the" looks like a name."""
        return 9 + math.log10(max(frequency.get(word, UNSEEN) for frequency in self._frequencies))

    def kind(self, word: str) -> Kind:
        if word in self._names:
            return Kind.EITHER if word in self._ordinary else Kind.NAME
        in_english = 9 + math.log10(self._frequencies[0].get(word, UNSEEN))
        ordinary = word in self._ordinary or self.zipf(word) > max(3.5, in_english + 1)
        return Kind.ORDINARY if ordinary else Kind.UNKNOWN

    def unglue(self, tag: str) -> list[str]:
        """The likeliest English words in a tag (Viterbi).

        >>> Lexicon().unglue("Prayforlisbon")
        ['Pray', 'for', 'lisbon']
        """
        lower = tag.lower()
        if len(tag) > LONGEST_TAG or len(lower) != len(tag) or self.zipf(lower) > 2:
            return [tag]
        english = self._frequencies[0]
        best: list[tuple[float, list[str]]] = [(0.0, [])]
        for end in range(1, len(tag) + 1):
            options = []
            for start, (cost, words) in enumerate(best):
                unknown = 10.0 ** -(7 + end - start)
                known = english.get(lower[start:end], unknown) if end - start > 1 else unknown
                options.append((cost - math.log10(known) + 1, [*words, tag[start:end]]))
            best.append(min(options))
        return best[-1][1]
