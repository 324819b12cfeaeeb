"""A feed or a Flickr reply that was saved to a file."""

import asyncio
import time

from msgspec.structs import replace

from copmht.records import Story
from producers.feeds.apart import parse_apart
from producers.feeds.page import UNDATED


def read_saved_feed(data: bytes) -> list[Story]:
    """Raises FeedError. An undated item was first seen when the feed was written."""
    page = asyncio.run(parse_apart(data))
    seen = page.built or max((story.time for story in page.stories), default=0) or time.time()
    return [replace(story, time=seen) if story.time == UNDATED else story for story in page.stories]
