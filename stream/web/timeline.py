"""An event's story over time: its periods, and how their keywords change."""

import math
from collections import Counter
from collections.abc import Sequence
from functools import partial
from itertools import pairwise
from sqlite3 import Connection, Row

import orjson
from Stemmer import Stemmer

from copmht.results import iso_time
from stream.web.geography import place_of
from stream.web.links import Pictures, web_link
from stream.web.models import KeywordTrend, Period, Photo
from stream.web.stories import story_view, witness
from stream.web.volume import count, round_span

MOST_PERIODS = 8
STORIES_PER_PERIOD = 10  # at least, on average
KEYWORDS, PHOTOS, LEADING_PER_DOMAIN, TRENDS = 6, 4, 2, 16


class Timeline:
    """Periods hold about as many stories each, so a busy first day is not lost in a long tail."""

    def __init__(self, stories: Sequence[Row], first: float, last: float) -> None:
        self._spans = list(pairwise(_boundaries([s["published"] for s in stories], first, last)))
        self._groups = [
            [story for story in stories if start <= story["published"] < end]
            for start, end in self._spans
        ]
        written = {story["key"]: orjson.loads(story["words"]) for story in stories}
        spellings = Counter(word for words in written.values() for word in words)
        stem = Stemmer("english", 0).stemWord  # "flood" and "Floods" are one keyword
        folded = {word: stem(word.casefold().lstrip("#")) for word in spellings}
        self._spelling = {folded[word]: word for word, _ in reversed(spellings.most_common())}
        self._words = {key: [folded[word] for word in words] for key, words in written.items()}
        self._shares = [self._shares_in(group) for group in self._groups]
        self._keywords = [self._leading_words(shares) for shares in self._shares]

    def _shares_in(self, stories: Sequence[Row]) -> dict[str, float]:
        """For each word, the share of the witnesses that use it."""
        used = dict.fromkeys(
            (witness(story), word) for story in stories for word in self._words[story["key"]]
        )
        total = len(set(map(witness, stories)))
        counts = Counter(word for _, word in used)
        return {word: n / total for word, n in counts.items() if n > 1 or total < 3}

    def _leading_words(self, shares: dict[str, float]) -> list[str]:
        """Common in this period, and more so than in the others."""

        def weight(word: str) -> float:
            return shares[word] / math.sqrt(0.1 + sum(s.get(word, 0) for s in self._shares))

        return sorted(shares, key=weight, reverse=True)[:KEYWORDS]

    def _typicality(self, story: Row, shares: dict[str, float]) -> float:
        words = self._words[story["key"]]
        typical = sum(math.sqrt(shares.get(word, 0)) for word in words)
        return float(story["probability"] * (0.1 + typical) / math.sqrt(len(words) + 4))

    def _leading(self, stories: list[Row], shares: dict[str, float]) -> list[Row]:
        """Typical stories from different sources, each adding to what the last ones said."""
        leading: list[Row] = []
        while stories and len(leading) < LEADING_PER_DOMAIN:
            leading.append(best := max(stories, key=partial(self._typicality, shares=shares)))
            shares = shares | dict.fromkeys(self._words[best["key"]], 0)
            stories = [
                story
                for story in stories
                if witness(story) != witness(best) and _headline(story) != _headline(best)
            ]
        return leading

    def _is_new(self, word: str, period: int) -> bool:
        earlier = [shares.get(word, 0) for shares in self._shares[:period]]
        return bool(earlier) and self._shares[period][word] > 3 * max(earlier)

    def periods(self, db: Connection, event: int, pictures: Pictures) -> list[Period]:
        periods = []
        shown: set[str] = set()
        for n, ((start, end), stories) in enumerate(zip(self._spans, self._groups, strict=True)):
            shares, keywords = self._shares[n], self._keywords[n]
            news = self._leading([story for story in stories if story["is_news"]], shares)
            social = self._leading([story for story in stories if not story["is_news"]], shares)
            illustrated = [story for story in stories if story["image"]]
            illustrated.sort(key=partial(self._typicality, shares=shares), reverse=True)
            periods.append(
                Period(
                    iso_time(start),
                    iso_time(end),
                    *count(db, event, start, end),
                    keywords=[self._spelling[word] for word in keywords],
                    new_keywords=[self._spelling[w] for w in keywords if self._is_new(w, n)],
                    place=place_of(stories),
                    photos=_photos(illustrated, pictures, shown),
                    stories=[story_view(story, pictures) for story in news + social],
                )
            )
        return periods

    def keyword_trends(self) -> list[KeywordTrend]:
        """Every period's best keywords: the constant ones, then the rest as they peak."""
        by_rank = [
            words[rank] for rank in range(KEYWORDS) for words in self._keywords if words[rank:]
        ]
        trends = [
            KeywordTrend(self._spelling[word], [round(s.get(word, 0), 2) for s in self._shares])
            for word in list(dict.fromkeys(by_rank))[:TRENDS]
        ]
        return sorted(trends, key=lambda t: (min(t.shares) < 0.5, t.shares.index(max(t.shares))))


def _headline(story: Row) -> str:
    return str(story["title"] or story["text"])[:140]


def _boundaries(times: Sequence[float], first: float, last: float) -> list[float]:
    """Round times from before `first` to after `last`, with some of `times` between each two."""
    if not times:
        return []
    unit = round_span((times[len(times) * 3 // 4] - times[0]) / 40)
    parts = min(MOST_PERIODS, len(times) // STORIES_PER_PERIOD)
    cuts = {times[len(times) * part // parts] // unit * unit for part in range(1, parts)}
    inner = sorted(cut for cut in cuts if cut > times[0])
    return [first // unit * unit, *inner, (last // unit + 1) * unit]


def _photos(stories: Sequence[Row], pictures: Pictures, shown: set[str]) -> list[Photo]:
    """Pictures that earlier periods lack come first, and are added to `shown`."""
    photos: dict[str, Photo] = {}
    for story in sorted(stories, key=lambda story: story["image"] in shown):
        if len(photos) < PHOTOS and (picture := pictures.address(story["image"])):
            caption = _headline(story)
            photos.setdefault(picture, Photo(picture, caption, web_link(story["url"])))
            shown.add(story["image"])
    return list(photos.values())
