"""What we remember of one source, so that each of its items is sent once."""

import heapq

from msgspec import Struct
from msgspec.structs import replace
from xxhash import xxh3_64_hexdigest, xxh32_intdigest

from copmht.records import Story
from copmht.settings import DAY
from producers.feeds.page import UNDATED

MAX_PAGE = 10_000  # the newest items of a longer page are read; their hashes fit in one record
_REMEMBERED = 300  # items beyond the current page: front pages rotate theirs
_OLD_NEWS_SECONDS = DAY


class Cursor(Struct, kw_only=True):
    since: float  # when the source was first asked
    primed: bool = False  # its backlog has been read
    conditions: dict[str, str] = {}  # headers for the next conditional request
    longest_page: int = 0
    uploaded_after: int | None = None  # where a Flickr search goes on
    seen: dict[str, tuple[int, float]] = {}  # id's hash -> content's hash, time; oldest first

    def knows_any(self, page: list[Story]) -> bool:
        return any(_key(story) in self.seen for story in page)

    def take(self, page: list[Story], now: float) -> list[Story]:
        """The stories that are new or edited, each with a believable time that never changes."""
        newest = heapq.nlargest(MAX_PAGE, page, key=lambda story: story.time or now)
        taken = []
        for key, story in {_key(story): story for story in reversed(newest)}.items():
            content = xxh32_intdigest(f"{story.title}\n{story.text}".encode())
            known_content, time = self.seen.pop(key, (None, None))
            dated = UNDATED < story.time <= now
            if time is None:
                time = story.time if dated else now
            self.seen[key] = content, time
            if content != known_content:
                predates = self.since - (_OLD_NEWS_SECONDS if self.primed else 0)
                backlog = time <= predates if dated else not self.primed
                taken.append(replace(story, time=time, backlog=backlog))
        self.seen = dict(list(self.seen.items())[-(len(newest) + _REMEMBERED) :])
        return taken


def _key(story: Story) -> str:
    return xxh3_64_hexdigest(story.id.encode())
