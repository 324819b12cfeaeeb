"""Which alerts a subscriber wants."""

import unicodedata
from collections.abc import Iterable

import regex
import Stemmer
from xxhash import xxh3_64_intdigest

from copmht.results import Alert, StoryResult
from stream.alerts.settings import REASONS, Wanted

_REMEMBERED = 2000
_ACCENT = regex.compile(r"(?<=\p{Latin})\p{Mn}+")
_UNSPACED = regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Hangul}]")


class Filter:
    """A query matches a text that has all its words, in any inflection.

    An alert is short, and a photo may have been found by a tag that it no longer shows. So an
    alert also passes if a story that it cites matched, or an earlier alert of its event did.
    `matched` holds the hashes of those stories and `passed` of those events, the oldest first.
    They are kept apart so that a flood of stories cannot push an event out.
    """

    def __init__(
        self, wanted: Wanted, matched: Iterable[int] = (), passed: Iterable[int] = ()
    ) -> None:
        self._wanted = wanted
        self.matched, self.passed = dict.fromkeys(matched), dict.fromkeys(passed)
        self._stem = Stemmer.Stemmer("english").stemWords
        self._queries = [self._stems(query) for query in wanted.queries]

    def observe(self, story: StoryResult) -> None:
        found_by = story.meta.get("query", "") if isinstance(story.meta, dict) else ""
        if self._is_watched(story) and self._matches(f"{story.title} {story.text} {found_by}"):
            _remember(self.matched, _key(story.watch, story.domain, story.story))

    def passes(self, alert: Alert) -> bool:
        return (
            self._is_watched(alert)
            and (not self._queries or self._is_on_topic(alert))
            and alert.reason in (self._wanted.reasons or REASONS)
        )

    def _is_watched(self, result: Alert | StoryResult) -> bool:
        return self._wanted.watch in (None, result.watch)

    def _is_on_topic(self, alert: Alert) -> bool:
        event = _key(alert.watch, "event", alert.event)
        cited = [_key(alert.watch, example.domain, example.story) for example in alert.examples]
        text = " ".join([alert.title, *alert.keywords, *(e.title for e in alert.examples)])
        on_topic = (
            alert.reason == "watched"  # asked for by name
            or self._matches(text)
            or any(key in self.matched or key in self.passed for key in (event, *cited))
        )
        if on_topic:
            _remember(self.passed, event)
        return on_topic

    def _matches(self, text: str) -> bool:
        stems = self._stems(text)
        return any(
            all(word in text if _UNSPACED.match(word) else word in stems for word in query)
            for query in self._queries
        )

    def _stems(self, text: str) -> set[str]:
        bare = _ACCENT.sub("", unicodedata.normalize("NFKD", text.casefold()))
        return set(self._stem(regex.findall(r"\w+", unicodedata.normalize("NFC", bare))))


def _remember(memory: dict[int, None], key: int) -> None:
    memory.pop(key, None)
    memory[key] = None
    if len(memory) > _REMEMBERED:
        del memory[next(iter(memory))]


def _key(*names: str) -> int:
    return xxh3_64_intdigest("\n".join(names).encode())
