"""From the bytes of any feed or Flickr reply to stories."""

import re
import time
from collections.abc import Collection

from msgspec.structs import replace

from copmht.records import Story
from producers.feeds.flickr import parse_json
from producers.feeds.page import UNDATED, Page
from producers.feeds.syndication import parse_xml

_JSON = re.compile(rb"(\xef\xbb\xbf)?\s*(\{|jsonFlickr\w+\()")
_FEED = re.compile(
    rb"(\xef\xbb\xbf)?\s*(<[?!a-zA-Z]|jsonFlickr\w+\("
    rb'|\{\s*"photos"\s*:\s*\{|\{\s*"stat"\s*:\s*"(ok|fail)"'
    rb'|\{[^\[]*"generator"\s*:\s*"[^"]*flickr[^\[]*"items"\s*:\s*\[)'
    rb"|\xff\xfe<\x00|\xfe\xff\x00<"
)


def is_feed(start: bytes) -> bool:
    """Whether a file that starts so (give it 4 KiB) is for `read_saved_feed`."""
    return bool(_FEED.match(start))


def parse_page(data: bytes, asked: Collection[str] = (), content_type: str = "") -> Page:
    """Raises FeedError. The tags that were `asked` for are left out of social stories."""
    return parse_json(data, asked) if _JSON.match(data) else parse_xml(data, asked, content_type)


def read_saved_feed(data: bytes) -> list[Story]:
    """Raises FeedError. An undated item was first seen when the feed was written."""
    page = parse_page(data)
    seen = page.built or max((story.time for story in page.stories), default=0) or time.time()
    return [replace(story, time=seen) if story.time == UNDATED else story for story in page.stories]
