"""What the parsers share: a page of stories, and the error for a reply that is not one."""

from dataclasses import dataclass

from copmht.records import Story

# Feeds that carry whole articles say what happened in their first lines.
MAX_TITLE = 500
MAX_TEXT = 2000
UNDATED = 0.0  # in place of a time


class FeedError(Exception):
    """A reply holds no stories. The message says why, in one line, without the URL."""


class TooSlow(FeedError):
    """Parsing was given up."""


@dataclass(frozen=True)
class Page:
    stories: list[Story]  # in the reply's order; an undated one has the time UNDATED
    built: float | None = None  # when the feed says that it was written
    pages: int = 1  # of the whole search that this page belongs to


def place(lat: float | None, lon: float | None) -> tuple[float, float] | tuple[None, None]:
    """A geotag, if it is one. Flickr writes 0, 0 for none."""
    if lat is None or lon is None or lat == lon == 0 or not (abs(lat) <= 90 and abs(lon) <= 180):
        return None, None
    return lat, lon
