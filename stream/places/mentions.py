"""The places whose names several witnesses agree on."""

import math
import unicodedata
from collections import Counter
from collections.abc import Iterable
from functools import cache, lru_cache
from itertools import chain
from typing import Literal

import regex

from stream.places.gazetteer import NamedPlace, all_places

MIN_WITNESSES = 3
MIN_SHARE = 0.03  # of all witnesses, for the most named place: among hundreds, a few name any
MIN_SHARE_OF_TOP = 0.15  # of the witnesses that name the most named place
MIN_SHARE_ABROAD = 0.4  # the same, for a place in another country than the best guess
FAMOUS = 1000  # thousands of inhabitants
LONGEST_NAME = 4  # words
CUES = frozenset(["in", "near", "outside", "across", "en", "à", "bei"])
Setting = Literal["cued", "alone", "in a name"]  # "in Victoria", "Victoria", "Queen Victoria"
# Of an inhabitant: New York and São Paulo more often mean the city than the state.
_WEIGHT = {"country": 1000, "region": 0.2, "town": 1}
_DETAIL = {"country": 0, "region": 1, "town": 2}

# A run of capitalised or caseless words and hashtags, with the small words inside some names.
_WORD = r"(?:[\p{Lu}\p{Lo}]|#\p{L})[\p{L}\p{M}]*+"
_RUN = regex.compile(rf"(?<![\w@/]){_WORD}(?:(?:\.? |-| (?:de|del|do|la|of|and|es|am) ){_WORD})*+")
_LETTERS = regex.compile(r"#?[\p{L}\p{M}]+-?")
_HUMPS = regex.compile(r"(?<=\p{Ll})(?=\p{Lu})")
_NOT_LETTERS = regex.compile(r"\P{L}+")


def name_key(name: str) -> str:
    """Equal for "São Paulo", "Sao Paulo" and "#saopaulo"."""
    if name.isascii() and name.isalpha():
        return name.lower()
    return _NOT_LETTERS.sub("", unicodedata.normalize("NFKD", name)).casefold()


@cache
def _by_key() -> dict[str, list[NamedPlace]]:
    places: dict[str, list[NamedPlace]] = {}
    for place in all_places():
        for key in {name_key(name) for name in (place.own_name, *place.spellings)}:
            places.setdefault(key, []).append(place)
    return places


@lru_cache(maxsize=4096)  # an event's stories keep repeating the same few names
def _names_in(run: str) -> list[tuple[str, str | None]]:
    """Each known name, the longest first, with the word before it in this run of capitals."""
    known = _by_key()
    words = _LETTERS.findall(_HUMPS.sub(" ", run))
    keys = [name_key(word) for word in words]
    names = []
    start = 0
    while start < len(keys):
        end = min(len(keys), start + LONGEST_NAME)
        while end > start and (key := "".join(keys[start:end])) not in known:
            end -= 1
        if end > start and not _is_prefix(words[end - 1], key):
            names.append((key, words[start - 1] if start else None))
        start = max(end, start + 1)
    return names


def _is_prefix(word: str, key: str) -> bool:
    """The name "Lac-Mégantic" is not about Laç, but "Boston-Cambridge" is about Boston."""
    return word.endswith("-") and all(place.needs_cue for place in _by_key()[key])


@lru_cache(maxsize=4096)  # a page asks about each text for its period, and for the whole event
def _mentions(text: str) -> list[tuple[str, Setting]]:
    mentions: list[tuple[str, Setting]] = []
    for run in _RUN.finditer(text):
        for key, inside in _names_in(run[0]):
            before = (inside or text[max(0, run.start() - 10) : run.start()]).split()
            is_cued = before and before[-1].lower() in CUES
            mentions.append((key, "cued" if is_cued else "in a name" if inside else "alone"))
    return mentions


def places_named_by(witnesses: Iterable[Iterable[str]]) -> list[tuple[NamedPlace, int]]:
    """The agreed places with the number of witnesses that name each, the best guess first.

    Each witness is the texts of one source. A town hides the region and country that it lies in.
    """
    said = [{mention for text in texts for mention in _mentions(text)} for texts in witnesses]
    named = Counter(key for mentions in said for key in {key for key, _ in mentions})
    settings = Counter(chain.from_iterable(said))
    known = _by_key()

    def support(place: NamedPlace, count: int) -> int:
        """How much likelier it is when its region or country is named nearly as often."""
        areas = {place.country: 10, place.region: 200}
        return math.prod(
            weight
            for area, weight in areas.items()
            if area != place.own_name and named[name_key(area)] >= count / 4
        )

    found: Counter[NamedPlace] = Counter()
    for key, count in sorted(named.items()):
        place = max(known[key], key=lambda p: _WEIGHT[p.kind] * p.thousands * support(p, count))
        cued, alone = settings[key, "cued"], settings[key, "alone"]
        if place.needs_cue:
            is_place = cued >= (1 if support(place, count) > 1 else max(2, count / 5))
        else:
            is_famous = place.kind != "region" and place.thousands >= FAMOUS
            is_place = is_famous or cued + alone >= count / 3
        if is_place:
            found[place] += count
    return _agreed(found, len(said))


def _agreed(found: Counter[NamedPlace], witnesses: int) -> list[tuple[NamedPlace, int]]:
    top = max(found.values(), default=0)
    if top < MIN_SHARE * witnesses:
        return []
    enough = max(MIN_WITNESSES, MIN_SHARE_OF_TOP * top)
    agreed = {place: count for place, count in found.items() if count >= enough}

    def backing(place: NamedPlace) -> int:
        return sum(n for area, n in agreed.items() if area == place or _lies_in(place, area))

    finest = [area for area in agreed if not any(_lies_in(place, area) for place in agreed)]
    finest.sort(key=backing, reverse=True)
    return [
        (place, agreed[place])
        for place in finest
        if place.country == finest[0].country
        or (not place.needs_cue and backing(place) >= MIN_SHARE_ABROAD * backing(finest[0]))
    ]


def _lies_in(place: NamedPlace, area: NamedPlace) -> bool:
    return (
        _DETAIL[place.kind] > _DETAIL[area.kind]
        and place.country == area.country
        and area.region in ("", place.region)
    )
