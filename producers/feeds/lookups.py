"""Asks Flickr about followed and rising events, so that news finds its photos."""

import asyncio
import math
import time
from collections.abc import Callable, Iterable
from datetime import datetime

from msgspec import Struct
from msgspec.structs import replace

from copmht.records import Follow, Story
from copmht.results import EventChange, Result, State
from copmht.settings import HOUR
from producers.feeds.client import Client
from producers.feeds.cursor import Cursor
from producers.feeds.settings import FeedSettings
from producers.feeds.sources import (
    SOCIAL_PAGE,
    Harvest,
    flickr_feed_params,
    query_tags,
    search_flickr,
)
from producers.feeds.store import Store
from producers.feeds.text import as_tag

_KEYWORDS = 2  # one is too broad, and few photos have three
_RISING_SECONDS = 6 * HOUR  # after an event's last news
_RECENT_PHOTO_SECONDS = 48 * HOUR
_REPEAT_POLLS = 5  # between two look-ups of one event
_MAX_LEADS = 200


class Lead(Struct):
    """An event that may have photos."""

    words: list[str]
    rate: float = 0.0  # of its news
    changed: float = 0.0
    followed: bool = False
    muted: bool = False
    asked: float = 0.0

    @property
    def chosen(self) -> bool:
        """The user has said something about it, which is kept however quiet it gets."""
        return self.followed or self.muted

    def urgency(self, now: float) -> tuple[bool, float]:
        """Waiting counts too, so that the busiest event does not take the whole budget."""
        return self.followed, (1 + self.rate) * min(now - self.asked, _RISING_SECONDS)


class Lookups:
    name = "flickr:lookups"

    def __init__(
        self, settings: FeedSettings, store: Store, changes: Callable[[], Iterable[Result | Follow]]
    ) -> None:
        """`changes` gives what has happened in the watch since it was last called."""
        self._settings, self._store, self._changes = settings, store, changes
        # By event id, or by the name under which something is followed.
        self._leads = store.load("leads", dict[str, Lead], {})

    async def poll(self, client: Client, cursor: Cursor) -> Harvest | None:
        await asyncio.to_thread(self._catch_up)
        settings, now = self._settings, time.time()
        due = [
            lead
            for lead in self._leads.values()
            if lead.words
            and (lead.followed or (lead.rate and not lead.muted))
            and lead.asked <= now - _REPEAT_POLLS * settings.poll
        ]
        due.sort(key=lambda lead: lead.urgency(now), reverse=True)
        share = math.ceil(settings.lookups_per_hour * settings.poll / HOUR)
        pages = []
        for lead in due[:share]:
            if client.manners.spend(self.name, settings.lookups_per_hour):
                lead.asked = now
                pages.append(await self._ask(client, lead.words, now - _RECENT_PHOTO_SECONDS))
        if not pages:
            return None
        cursor.primed = True
        # No reply is a backlog as such, but photos from before the watch began alert nobody.
        photos = cursor.take([photo for page in pages for photo in page], time.time())
        return Harvest([replace(photo, backlog=photo.time <= cursor.since) for photo in photos])

    async def _ask(self, client: Client, words: list[str], after: float) -> list[Story]:
        settings = self._settings
        tags = [as_tag(word) for word in words]
        asked = query_tags(settings).union(tags)
        if not settings.flickr_key:
            page = await client.get(settings.flickr_feed_url, flickr_feed_params(tags), asked)
            return [photo for photo in page.stories if photo.time >= after] if page else []
        latest = {
            "sort": "date-posted-desc",
            "min_upload_date": str(int(after)),
            "per_page": str(5 * SOCIAL_PAGE),
        }
        return (await search_flickr(client, settings, " ".join(words), asked, latest)).stories

    def _catch_up(self) -> None:
        for record in self._changes():
            self._observe(record)
        oldest = time.time() - _RISING_SECONDS
        current = [(k, v) for k, v in self._leads.items() if v.chosen or v.changed > oldest]
        current.sort(key=lambda item: (item[1].chosen, item[1].rate), reverse=True)
        self._leads = dict(current[:_MAX_LEADS])
        self._store.save("leads", self._leads)

    def _observe(self, record: Result | Follow) -> None:
        match record:
            case Follow(action="follow", name=name, example=example):
                words = example.words if example else name.split()
                lead = self._leads.setdefault(name, Lead([]))
                lead.words = lead.words or _telling(words)
                lead.followed, lead.muted = True, False
            case Follow(action=action, name=name):
                lead = self._leads.setdefault(name, Lead([]))
                lead.followed, lead.muted = False, action == "mute"
            case State(event=event, name=name, keywords=keywords, news=news):
                lead = self._leads.setdefault(name or event, Lead([], followed=name is not None))
                lead.words, lead.rate = _telling(keywords) or lead.words, news.rate
                lead.changed = datetime.fromisoformat(record.time).timestamp()
            case EventChange(event=event, change="merged" | "ended", into=survivor):
                lead = self._leads.pop(record.name or event, Lead([]))
                if survivor and lead.followed:
                    self._leads.setdefault(survivor, lead).followed = True


def _telling(words: Iterable[str]) -> list[str]:
    return [word for word in words if as_tag(word) and not word.isdigit()][:_KEYWORDS]
