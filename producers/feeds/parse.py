"""From the bytes of any feed or Flickr reply to stories."""

import re
from collections.abc import Collection

from producers.feeds.flickr import parse_json
from producers.feeds.page import Page
from producers.feeds.syndication import parse_xml

_JSON = re.compile(rb"(\xef\xbb\xbf)?\s*(\{|jsonFlickr\w+\()")


def parse_page(data: bytes, asked: Collection[str] = (), content_type: str = "") -> Page:
    """Raises FeedError. The tags that were `asked` for are left out of social stories."""
    return parse_json(data, asked) if _JSON.match(data) else parse_xml(data, asked, content_type)
