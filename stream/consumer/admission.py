"""Which stories a watch takes, and its memory of those it has taken."""

import math
from array import array
from collections import deque

import orjson
from msgspec import Struct
from xxhash import xxh3_64_intdigest

from copmht.records import Domain, Follow, Story, StoryError
from copmht.results import iso_time
from producers.stories import MAX_NAME_LENGTH
from stream.wire import MAX_RECORD_BYTES

EARLIEST = -30_610_224_000.0  # the year 1000
# Ids outlive the horizon until there are this many, so that a file sent twice counts once.
ALWAYS_REMEMBERED = 100_000
_GENERATION = 1024  # ids are forgotten this many at a time


def check(story: Story, watch: str, domain: Domain, latest_allowed: float) -> None:
    """What can be said against a story without knowing the watch's past."""
    if not 0 < len(story.id) <= MAX_NAME_LENGTH:
        raise StoryError(f"an id has 1 to {MAX_NAME_LENGTH} characters")
    if story.domain != domain:
        raise StoryError(f"a {story.domain} story on the {domain} topic")
    if story.watch != watch:
        raise StoryError("the story's watch differs from the message's key")
    if story.time > latest_allowed:
        raise StoryError("dated in the future: after the moment it was produced")
    if story.time < EARLIEST:
        raise StoryError(f"too old: dated before {iso_time(EARLIEST)}")
    if abs(story.lat or 0) > 90 or abs(story.lon or 0) > 180:
        raise StoryError("lat or lon is out of range")


def check_follow(follow: Follow) -> None:
    if len(follow.name) > MAX_NAME_LENGTH:
        raise StoryError(f"a name has at most {MAX_NAME_LENGTH} characters")
    if follow.example:
        content_digest(follow.example)


def digest(*values: object) -> int:
    return xxh3_64_intdigest(orjson.dumps(values))


def content_digest(story: Story) -> int:
    """Of what readers see: when it differs, the story was edited."""
    shown = (story.title, story.text, story.url, story.images, story.source, story.lat, story.lon)
    try:
        # Nested one deeper than in a result, so that what passes here can be published.
        content = orjson.dumps([shown, [story.meta]], option=orjson.OPT_SORT_KEYS)
    except TypeError as error:
        raise StoryError(f"meta cannot be passed through: {error}") from None
    if len(content) > MAX_RECORD_BYTES:
        raise StoryError(f"too large: the limit is {MAX_RECORD_BYTES:,} bytes")
    return xxh3_64_intdigest(content)


class Generation(Struct):
    newest: float
    keys: bytes
    contents: bytes


class Seen:
    """Digests of ids and of their content, oldest first."""

    def __init__(self, saved: list[Generation]) -> None:
        self.contents: dict[int, int] = {}
        self._keys: deque[array[int]] = deque()
        self._newest: deque[float] = deque()
        for generation in saved:
            self._keys.append(array("Q", generation.keys))
            self._newest.append(generation.newest)
            self.contents.update(zip(self._keys[-1], array("Q", generation.contents), strict=True))

    def remember(self, key: int, content: int, time: float = -math.inf) -> None:
        if key not in self.contents:
            if not self._keys or len(self._keys[-1]) == _GENERATION:
                self._keys.append(array("Q"))
                self._newest.append(time)
            self._keys[-1].append(key)
            self._newest[-1] = max(self._newest[-1], time)
        self.contents[key] = content

    def forget(self, before: float) -> None:
        spare = (len(self.contents) - ALWAYS_REMEMBERED) // _GENERATION
        # A generation with one date far ahead stays, without keeping the younger ones too.
        old = [index for index in range(spare) if self._newest[index] < before]
        for index in reversed(old):
            for key in self._keys[index]:
                del self.contents[key]
            del self._keys[index], self._newest[index]

    def save(self) -> list[Generation]:
        content_of = self.contents.__getitem__
        return [
            Generation(newest, keys.tobytes(), array("Q", map(content_of, keys)).tobytes())
            for newest, keys in zip(self._newest, self._keys, strict=True)
        ]
