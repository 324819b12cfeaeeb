"""What an event looks like to a reader: title, keywords, place, picture and leading stories."""

import re
from collections import Counter
from collections.abc import Sequence
from heapq import nlargest
from math import log
from statistics import median_low

from msgspec import Struct
from msgspec.structs import replace

from copmht.records import Story
from copmht.results import Example, Place

KEYWORDS = 8
TALLIED_WORDS = 64
LEADERS = 8
PLACES = 9
TITLE_LENGTH = 140
TEXT_LENGTH = 1000
FRESHNESS = 8  # log likelihood for each factor e by which the event had grown: titles move on
_POST_MARKS = re.compile(r"^\W*(?:@\w+:?\s*)+|\b[RM]T @\w+:?|https?://\S+")


def headline(story: Story) -> str:
    """
    >>> headline(Story(id="1", time=0, domain="social", text="RT @a: Dam bursts http://a.example"))
    'Dam bursts'
    """
    text = " ".join((story.title or _POST_MARKS.sub("", story.text[:TEXT_LENGTH])).split())
    return text if len(text) <= TITLE_LENGTH else text[: TITLE_LENGTH - 1].rstrip() + "…"


def _form(story: Story) -> float:
    """A bare hashtag fits best of all, but a headline with something to say makes the title."""
    form = 10 * (story.domain == "news") + 10 * bool(story.title) + 4 * min(len(story.words), 5)
    return form - 4 * story.text.count("#")


class Summary(Struct):
    stories: list[int]  # in each domain
    words: dict[str, int] = {}
    leaders: list[tuple[float, Story]] = []  # best first
    places: list[Place] = []
    image: str | None = None

    def add(self, stories: Sequence[Story], fits: Sequence[float]) -> None:
        """Take in independent stories, with their log likelihoods."""
        self._tally(Counter([word for story in stories for word in story.words]))
        self.places += [
            Place(s.lat, s.lon) for s in stories if s.lat is not None and s.lon is not None
        ]
        del self.places[:-PLACES]
        freshness = FRESHNESS * log(max(sum(self.stories), 1))
        ranks = [fit + freshness + _form(story) for story, fit in zip(stories, fits, strict=True)]
        bar = self.leaders[-1][0] if len(self.leaders) == LEADERS else float("-inf")
        best = nlargest(LEADERS, [(rank, i) for i, rank in enumerate(ranks) if rank > bar])
        self._lead([(rank, _without_features(stories[i])) for rank, i in best])
        self.image = self.image or next((s.images[0] for s in stories if s.images), None)

    def retract(self, story: Story) -> None:
        self.leaders = [(rank, s) for rank, s in self.leaders if not _same(s, story)]

    def edit(self, story: Story) -> bool:
        """Show a leading story's new content. Returns whether it is one."""
        ranks = [rank for rank, leader in self.leaders if _same(leader, story)]
        if ranks:
            self.retract(story)
            self._lead([(ranks[0], _without_features(story))])
        return bool(ranks)

    def absorb(self, other: "Summary") -> None:
        self.stories = [a + b for a, b in zip(self.stories, other.stories, strict=True)]
        self._tally(other.words)
        self._lead(other.leaders)
        self.places = (other.places + self.places)[-PLACES:]
        self.image = self.image or other.image

    @property
    def title(self) -> str:
        return next(filter(None, (headline(story) for _, story in self.leaders)), "")

    @property
    def keywords(self) -> list[str]:
        spellings: dict[str, str] = {}
        for word in sorted(self.words, key=self.words.__getitem__, reverse=True)[: 2 * KEYWORDS]:
            spellings.setdefault(word.casefold(), word)
        return list(spellings.values())[:KEYWORDS]

    @property
    def place(self) -> Place | None:
        """A real geotag from the middle of the latest ones, so that one stray cannot move it."""
        return Place(*median_low((p.lat, p.lon) for p in self.places)) if self.places else None

    @property
    def examples(self) -> list[Example]:
        return [Example(s.id, s.domain, headline(s), s.url, s.source) for _, s in self.leaders[:3]]

    def _tally(self, counts: dict[str, int]) -> None:
        words = self.words
        for word, count in counts.items():
            words[word] = words.get(word, 0) + count
        if len(words) > 2 * TALLIED_WORDS:  # old counts shrink too, so that keywords can change
            top = sorted(words, key=words.__getitem__, reverse=True)[:TALLIED_WORDS]
            self.words = {word: words[word] - words[word] // 4 for word in top}

    def _lead(self, ranked: list[tuple[float, Story]]) -> None:
        if ranked:
            self.leaders = sorted(self.leaders + ranked, key=lambda leader: -leader[0])[:LEADERS]
            self.image = next((s.images[0] for _, s in self.leaders if s.images), self.image)


def _same(a: Story, b: Story) -> bool:
    return a.id == b.id and a.domain == b.domain


def _without_features(story: Story) -> Story:
    return replace(story, text=story.text[:TEXT_LENGTH], features={}, words=(), meta=None)
