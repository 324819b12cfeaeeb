"""The web view as one file, with the API's answers and the pictures inside."""

import base64
import gzip
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import unquote

import msgspec

from copmht.results import Result
from stream.places import outlines
from stream.web import models
from stream.web.index import Index
from stream.web.links import PICTURE_ROUTE, Pictures
from stream.web.page import app_page
from stream.web.queries import ORDERS, SAMPLE, Queries

# These keep a report of thousands of events quick to write, and small enough to send.
# The largest events are served first.
EVENTS_WITH_TOPICS = 40
MOST_PICTURES = 1000
SAMPLED_STORIES = 150_000  # shared among the events
SMALLEST_SAMPLE = 30
MOST_ALERTS = 5000
LISTED_STORIES = 50_000  # with more than these in its events, a report lists none


def write_report(
    results: Iterable[Result], path: Path, image_folders: Sequence[Path] = (), title: str = ""
) -> None:
    """Local pictures are taken only from inside `image_folders`."""
    with (
        TemporaryDirectory(prefix="copmht-") as folder,
        # Written once before it is read, so a write-ahead log would only double its size.
        closing(Index(Path(folder) / "index.db", limits=None, journal="MEMORY")) as index,
    ):
        index.add(results)
        pictures = Pictures(image_folders)
        with index.reading() as db, path.open("w", encoding="utf-8", errors="replace") as file:
            note = f"Report on {title}" if title else "Report"
            file.writelines(app_page(note, _parts(Queries(db, pictures), pictures)))


def _parts(queries: Queries, pictures: Pictures) -> Iterator[tuple[str, str]]:
    """The page unpacks an event or a picture only when it is shown."""
    ranked = {
        sort: queries.ranked(msgspec.convert({"state": "all", "sort": sort}, models.EventsQuery))
        for sort in ORDERS
    }
    events = list(queries.rows(ranked["largest"]))
    sample_size = min(SAMPLE, max(SMALLEST_SAMPLE, SAMPLED_STORIES // max(len(events), 1)))
    lists_stories = sum(row["news"] + row["social"] for row in events) <= LISTED_STORIES
    all_stories = models.StoriesQuery(limit=LISTED_STORIES)
    cards, photos = [], []
    for number, row in enumerate(events):
        event = queries.event(row, sample_size)
        answers = {
            "event": event,
            "topics": queries.topics(row) if number < EVENTS_WITH_TOPICS else None,
            "stories": queries.stories(row, all_stories).items if lists_stories else None,
        }
        yield f"event-{number}", _packed(msgspec.json.encode(answers))
        cards.append(event.card)
        photos += [photo.picture for period in event.periods for photo in period.photos]

    addresses = dict.fromkeys([*(card.picture or "" for card in cards), *photos])
    local = [address for address in addresses if address.startswith(PICTURE_ROUTE)]
    for address in local[:MOST_PICTURES]:
        folder, name = address.removeprefix(PICTURE_ROUTE).split("/", 1)
        if jpeg := pictures.thumbnail(int(folder), unquote(name)):
            yield address, base64.b64encode(jpeg).decode()

    yield "outlines", _packed(outlines())
    numbers = {row["key"]: number for number, row in enumerate(events)}
    overview = {
        "cards": cards,
        "listsStories": lists_stories,
        "terms": [row["terms"] for row in events],
        "orders": {sort: [numbers[key] for key in keys] for sort, keys in ranked.items()},
        "survivors": queries.survivors(),
        "alerts": queries.alerts(models.AlertsQuery(limit=MOST_ALERTS)).items,
        "health": models.Health(queries.status(), None, None, queries.rejections()),
    }
    yield "report", msgspec.json.encode(overview).decode().replace("<", r"\u003c")


def _packed(data: bytes) -> str:
    return base64.b64encode(gzip.compress(data, mtime=0)).decode()
