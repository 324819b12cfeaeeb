"""Counts of an event's stories over time."""

import math
from sqlite3 import Connection

from copmht.results import iso_time
from stream.web.models import Volume

MINUTE, HOUR, DAY = 60, 3600, 86400
_ROUND_SPANS = [
    *(n * MINUTE for n in (1, 2, 5, 10, 15, 20, 30)),
    *(n * HOUR for n in (1, 2, 3, 4, 6, 8, 12)),
    *(n * DAY for n in (1, 2, 4, 7, 14)),
]


def round_span(at_least: float) -> int:
    months = math.ceil(at_least / (30 * DAY))
    return next((span for span in _ROUND_SPANS if span >= at_least), months * 30 * DAY)


def count(db: Connection, event: int, start: float, end: float) -> tuple[int, int]:
    """News and social stories from `start` until just before `end`."""
    total, news = db.execute(
        """SELECT count(*), coalesce(sum(is_news), 0) FROM stories
        WHERE event = ? AND published >= ? AND published < ?""",
        (event, start, end),
    ).fetchone()
    return news, total - news


def volume(db: Connection, event: int, first: float, last: float, bins: int) -> Volume:
    """At most about `bins` bins of a round length, from `first` through `last`."""
    width = round_span((last - first) / bins)
    starts = range(int(first // width) * width, int(last) + 1, width)
    news, social = zip(*(count(db, event, start, start + width) for start in starts), strict=True)
    return Volume(iso_time(starts[0]), width, list(news), list(social))
