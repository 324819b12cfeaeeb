"""The things that can be polled: a feed, and a Flickr search."""

import time
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import Protocol

from msgspec.structs import replace

from copmht.records import Story
from copmht.settings import HOUR
from producers.feeds.client import Client
from producers.feeds.cursor import Cursor
from producers.feeds.page import FeedError, Page
from producers.feeds.settings import FeedSettings
from producers.feeds.text import as_tag

SOCIAL_PAGE = 20  # items in a tag feed of Flickr or Mastodon
_SHORTEST_FULL_PAGE = 10

_API_CALLS_PER_HOUR = 3400  # Flickr allows a key 3,600
_API_PAGE = 500
_API_RESULT_CAP = 4000
_API_PAGES_PER_POLL = 2  # more would keep the news waiting for their photos' downloads
_API_BACKLOG_SECONDS = 6 * HOUR
_API_OVERLAP_SECONDS = 900  # a photo may become searchable some time after its upload


@dataclass(frozen=True)
class Harvest:
    stories: list[Story]  # new or edited
    gap: bool = False  # items may have come and gone between two polls


class Source(Protocol):
    @property
    def name(self) -> str:
        """Unique, and fit for logs and metrics."""

    async def poll(self, client: Client, cursor: Cursor) -> Harvest | None:
        """Moves `cursor` past what it returns. None: there was nothing to ask. Raises FeedError."""


@dataclass(frozen=True)
class Feed:
    """One page that shows a source's latest items."""

    name: str
    address: str
    params: Mapping[str, str] = field(default_factory=dict)
    asked: Collection[str] = ()
    page_size: int | None = None  # if the service states it
    query: str | None = None

    async def poll(self, client: Client, cursor: Cursor) -> Harvest:
        page = await client.get(self.address, self.params, self.asked, cursor.conditions)
        if page is None:
            return Harvest([])
        full = self.page_size or max(cursor.longest_page, _SHORTEST_FULL_PAGE)
        gap = cursor.primed and len(page.stories) >= full and not cursor.knows_any(page.stories)
        stories = cursor.take(page.stories, time.time())
        cursor.primed, cursor.longest_page = True, max(cursor.longest_page, len(page.stories))
        return Harvest(_found_by(self.query, stories), gap)


@dataclass(frozen=True)
class FlickrSearch:
    """Every photo that `flickr.photos.search` finds for a query, the oldest first.

    Flickr gives only a search's first 4,000 results, so each page starts a new search from the
    last upload time. Page numbers serve only to get through photos of one and the same second.
    """

    name: str
    settings: FeedSettings
    query: str
    asked: Collection[str]

    async def poll(self, client: Client, cursor: Cursor) -> Harvest:
        started = time.time()
        after = cursor.uploaded_after or int(cursor.since - _API_BACKLOG_SECONDS)
        photos: list[Story] = []
        number, pages_left, gap, caught_up = 1, _API_PAGES_PER_POLL, False, False
        while pages_left and not caught_up:
            params = {"sort": "date-posted-asc", "min_upload_date": f"{after}", "page": f"{number}"}
            try:
                page = await search_flickr(client, self.settings, self.query, self.asked, params)
            except FeedError:
                if not photos:
                    raise
                break  # keep what we have; the next poll meets the error if it lasts
            photos += page.stories
            newest = int(max((photo.time for photo in page.stories), default=0))
            if number >= page.pages or not page.stories:
                caught_up = True
                after = max(after, int(started - _API_OVERLAP_SECONDS))
            elif newest > after:
                after, number, pages_left = newest, 1, pages_left - 1
            elif number * _API_PAGE < _API_RESULT_CAP:
                number += 1
            else:
                after, number, pages_left, gap = after + 1, 1, 0, True
        stories = cursor.take(photos, time.time())
        cursor.uploaded_after, cursor.primed = after, cursor.primed or caught_up
        return Harvest(_found_by(self.query, stories), gap)


def _found_by(query: str | None, stories: list[Story]) -> list[Story]:
    """For the alerts' filters. It is no `link`: one query finds many events."""
    return [replace(story, meta={"query": query}) for story in stories] if query else stories


async def search_flickr(
    client: Client,
    settings: FeedSettings,
    text: str,
    asked: Collection[str],
    params: Mapping[str, str],
) -> Page:
    if not client.manners.spend("flickr", _API_CALLS_PER_HOUR):
        raise FeedError("this hour's calls to Flickr's API are used up")
    search = {
        "method": "flickr.photos.search",
        "api_key": settings.flickr_key or "",
        "format": "json",
        "nojsoncallback": "1",
        "extras": "description,tags,geo,date_upload,date_taken,owner_name,url_m,url_s",
        "per_page": str(_API_PAGE),
        "text": text,
    }
    return await client.get(settings.flickr_api_url, {**search, **params}, asked) or Page([])


def flickr_feed_params(tags: Collection[str]) -> dict[str, str]:
    return {"tags": ",".join(tags), "tagmode": "all", "georss": "true"}


def spellings(query: str) -> list[tuple[str, ...]]:
    """The ways to tag a query: "forest fire" is forestfire, or both forest and fire."""
    words = tuple(filter(None, map(as_tag, query.split())))
    return list(dict.fromkeys([("".join(words),), words])) if words else []


def query_tags(settings: FeedSettings) -> frozenset[str]:
    return frozenset(tag for query in settings.queries for tags in spellings(query) for tag in tags)
