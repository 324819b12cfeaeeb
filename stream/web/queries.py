"""Answers the API's questions from the index."""

from collections.abc import Iterable, Iterator
from sqlite3 import Connection, Row
from urllib.parse import urlencode

import msgspec
import orjson

from copmht.results import Alert, Rejected, iso_time
from stream.web import models
from stream.web.geography import map_of, place_of, spot_at
from stream.web.index import search_terms
from stream.web.links import Pictures, web_link
from stream.web.stories import sample, story_view
from stream.web.timeline import Timeline
from stream.web.topics import topics_of
from stream.web.volume import HOUR, volume

SAMPLE = 640  # stories behind an event's keywords, photos and places; counts are exact
CARD_SAMPLE = 40
TOPIC_SAMPLE = 200
BUSY = 8  # recent stories
SPARKLINE_BINS, VOLUME_BINS = 28, 72

# SQLite works out only those of these columns that a query uses.
_EVENTS = f"""(SELECT events.*, now, span,
    (SELECT count(*) FROM stories WHERE event = events.key AND NOT is_copy
        AND published >= now - span) AS recent,
    (SELECT count(*) FROM stories WHERE event = events.key AND NOT is_copy
        AND published >= now - 2 * span AND published < now - span) AS earlier,
    coalesce((SELECT min(published) FROM stories WHERE event = events.key), born) AS first,
    coalesce((SELECT max(published) FROM stories WHERE event = events.key), born) AS last
FROM events JOIN (
    SELECT name AS watch, time AS now, max({3 * HOUR}, 2 * coalesce(step, 0)) AS span FROM watches
) USING (watch) WHERE state != 'merged')"""

ORDERS = {
    "rising": "rise(recent, earlier) DESC, last DESC, key",
    "largest": "news + social DESC, key",
    "newest": "born DESC, key DESC",
}


class Queries:
    def __init__(self, db: Connection, pictures: Pictures) -> None:
        self._db = db
        self._pictures = pictures
        db.create_function("rise", 2, _rise)

    def find(self, watch: str, event: str) -> Row | None:
        """The event, or its survivor."""
        found = self._db.execute(
            "SELECT coalesce(survivor, key) FROM events WHERE watch = ? AND id = ?", (watch, event)
        ).fetchone()
        return next(self.rows(found or []), None)

    def rows(self, keys: Iterable[int]) -> Iterator[Row]:
        for key in keys:
            yield from self._db.execute(f"SELECT * FROM {_EVENTS} WHERE key = ?", (key,))

    def survivors(self) -> list[tuple[str, str, str]]:
        """Watch, merged id and surviving id."""
        rows = self._db.execute(
            "SELECT a.watch, a.id, b.id FROM events a JOIN events b ON b.key = a.survivor"
        )
        return [(watch, merged, survivor) for watch, merged, survivor in rows]

    def ranked(self, query: models.EventsQuery) -> list[int]:
        """The keys of all events that match."""
        terms = search_terms(query.q)
        rows = self._db.execute(
            f"""SELECT key FROM {_EVENTS} WHERE watch = coalesce(?, watch) AND ? IN (state, 'all')
            {"AND instr(terms, ?) " * len(terms)} ORDER BY {ORDERS[query.sort]}""",
            (query.watch, query.state, *terms),
        )
        return [key for (key,) in rows]

    def events(self, query: models.EventsQuery) -> models.Page[models.Card]:
        keys, end = self.ranked(query), query.offset + query.limit
        cards = [self.card(row) for row in self.rows(keys[query.offset : end])]
        return models.Page(cards, len(keys), _next_page(query, offset=end) if keys[end:] else None)

    def card(self, event: Row) -> models.Card:
        # A busy event is shown where it is now, any other where most of it was.
        since = event["now"] - event["span"] if event["recent"] >= BUSY else event["first"]
        stories = sample(self._db, event["key"], CARD_SAMPLE, since)
        images = [event["image"], *(story["image"] for story in reversed(stories))]
        return models.Card(
            watch=event["watch"],
            id=event["id"],
            state=event["state"],
            name=event["name"],
            title=event["title"],
            keywords=orjson.loads(event["keywords"]),
            picture=next(filter(None, map(self._pictures.address, images)), None),
            place=place_of(stories) or spot_at(event["lat"], event["lon"]),
            news=event["news"],
            social=event["social"],
            born=iso_time(event["born"]),
            last_story=iso_time(event["last"]),
            trend=_trend(event["recent"], event["earlier"]),
            recent=event["recent"],
            earlier=event["earlier"],
            recent_seconds=int(event["span"]),
            sparkline=self._volume(event, SPARKLINE_BINS),
        )

    def _volume(self, event: Row, bins: int) -> models.Volume:
        """A live event's chart runs up to now, so that silence shows."""
        last = max(event["last"], event["now"] - 1) if event["state"] == "live" else event["last"]
        return volume(self._db, event["key"], event["first"], last, bins)

    def event(self, event: Row, sample_size: int = SAMPLE) -> models.Event:
        stories = sample(self._db, event["key"], sample_size)
        timeline = Timeline(stories, event["first"], event["last"])
        periods = timeline.periods(self._db, event["key"], self._pictures)
        history = self._db.execute(
            """SELECT time, change, other, (SELECT title FROM events WHERE watch = ? AND id = other)
            FROM changes WHERE event = ? ORDER BY key DESC LIMIT 20""",
            (event["watch"], event["key"]),
        )
        return models.Event(
            card=self.card(event),
            volume=self._volume(event, min(VOLUME_BINS, SPARKLINE_BINS + len(stories) // 8)),
            periods=periods,
            keyword_trends=timeline.keyword_trends(),
            map=map_of(stories, [period.place for period in periods if period.place]),
            history=[models.Change(iso_time(time), *rest) for time, *rest in history],
        )

    def topics(self, event: Row) -> list[models.Topic]:
        stories = sample(self._db, event["key"], TOPIC_SAMPLE)
        return topics_of(tuple(tuple(orjson.loads(story["words"])) for story in stories))

    def stories(self, event: Row, query: models.StoriesQuery) -> models.Page[models.StoryView]:
        where = "stories WHERE event = ? AND is_news = coalesce(?, is_news)"
        values = (event["key"], query.domain and query.domain == "news")
        after = map(int, query.after.split("_")) if query.after else (event["last"] + 1, 0)
        rows = self._db.execute(
            f"""SELECT * FROM {where} AND (published, key) < (?, ?)
            ORDER BY published DESC, key DESC LIMIT ?""",
            (*values, *after, query.limit + 1),
        ).fetchall()
        page = rows[: query.limit]
        return models.Page(
            [story_view(row, self._pictures) for row in page],
            self._count(where, *values),
            _next_page(query, after=f"{page[-1]['published']:.0f}_{page[-1]['key']}")
            if rows[query.limit :]
            else None,
        )

    def alerts(self, query: models.AlertsQuery) -> models.Page[models.AlertView]:
        rows = self._db.execute(
            """SELECT alerts.key, record, id FROM alerts LEFT JOIN events ON events.key = event
            WHERE alerts.watch = coalesce(?, alerts.watch) AND alerts.key < coalesce(?, 1e18)
            ORDER BY alerts.key DESC LIMIT ?""",
            (query.watch, query.after, query.limit + 1),
        ).fetchall()
        page = rows[: query.limit]
        return models.Page(
            [_alert_view(msgspec.json.decode(record, type=Alert), id) for _, record, id in page],
            self._count("alerts WHERE watch = coalesce(?, watch)", query.watch),
            _next_page(query, after=page[-1]["key"]) if rows[query.limit :] else None,
        )

    def status(self, caught_up: bool = True, problem: str | None = None) -> models.Status:
        rows = self._db.execute(
            """SELECT name, time,
                (SELECT count(*) FROM events WHERE watch = watches.name AND state != 'merged'),
                (SELECT count(*) FROM events WHERE watch = watches.name AND state = 'live'),
                finished, clutter, rejected
            FROM watches ORDER BY name"""
        )
        watches = [
            models.Watch(name, None if time is None else iso_time(time), *counts)
            for name, time, *counts in rows
        ]
        (revision,) = self._db.execute("SELECT revision FROM progress").fetchone()
        return models.Status(revision, caught_up, problem, watches)

    def rejections(self) -> list[Rejected]:
        rows = self._db.execute("SELECT record FROM rejections ORDER BY key DESC LIMIT 20")
        return [msgspec.json.decode(record, type=Rejected) for (record,) in rows]

    def _count(self, rows: str, *values: object) -> int:
        return int(self._db.execute(f"SELECT count(*) FROM {rows}", values).fetchone()[0])


def _rise(recent: int, earlier: int) -> float:
    """Recent stories, discounted by their share of both spans: growth counts, and so does size."""
    return recent**3 / (recent + earlier + 1) ** 2


def _trend(recent: int, earlier: int) -> models.Trend:
    if recent < 2:
        return "quiet"
    if abs(recent - earlier) <= max(2, 0.3 * max(recent, earlier)):
        return "steady"
    return "rising" if recent > earlier else "falling"


def _next_page(query: models.NoQuery, **changes: object) -> str:
    fields = msgspec.structs.asdict(query) | changes
    return "?" + urlencode({name: value for name, value in fields.items() if value is not None})


def _alert_view(alert: Alert, survivor: str | None) -> models.AlertView:
    return models.AlertView(
        id=alert.id,
        watch=alert.watch,
        time=alert.time,
        event=survivor or alert.event,
        reason=alert.reason,
        followed=alert.followed,
        title=alert.title,
        keywords=alert.keywords,
        news=alert.news,
        social=alert.social,
        place=spot_at(alert.place.lat, alert.place.lon) if alert.place else None,
        examples=[
            models.Citation(example.domain, example.title, web_link(example.url), example.source)
            for example in alert.examples
        ],
    )
