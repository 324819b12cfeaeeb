"""The live producer: polled stories are featurized and sent, and results steer the look-ups."""

import logging
import threading
from collections.abc import Iterator
from contextlib import suppress

from msgspec.structs import replace
from prometheus_client import CollectorRegistry
from tenacity import Retrying, retry_if_exception_type, stop_when_event_set, wait_exponential

from copmht.records import Follow, Story
from copmht.results import Result
from producers.featurizer import Featurizer
from producers.feeds.catalogue import sources_for
from producers.feeds.lookups import Lookups
from producers.feeds.metrics import FeedMetrics
from producers.feeds.poller import Poller
from producers.feeds.settings import FeedSettings
from producers.feeds.store import Store
from stream.errors import LogUnavailable, StreamError
from stream.log import Log
from stream.sending import send, send_watermark
from stream.tap import Tap, type_of
from stream.wire import decode_input, decode_result

logger = logging.getLogger(__name__)


def produce_live(
    log: Log,
    watch: str,
    settings: FeedSettings,
    featurize: Featurizer,
    registry: CollectorRegistry,
    stop: threading.Event,
) -> None:
    """Until `stop` is set. After the broker has been away, it goes on from the saved cursors."""
    Retrying(
        retry=retry_if_exception_type(LogUnavailable),
        wait=wait_exponential(max=60),
        before_sleep=lambda _: logger.warning("The broker is away; the feeds wait for it."),
        sleep=stop.wait,
        stop=stop_when_event_set(stop),
        reraise=True,
    )(_produce, log, watch, settings, featurize, FeedMetrics(registry), stop)


def _produce(
    log: Log,
    watch: str,
    settings: FeedSettings,
    featurize: Featurizer,
    metrics: FeedMetrics,
    stop: threading.Event,
) -> None:
    store = Store(log, f"feeds/{watch}")
    sources = sources_for(settings)
    if not sources:
        raise StreamError("There is nothing to poll: give a --feed, or a query to search for.")
    logger.info("Polling %d feeds every %g seconds.", len(sources), settings.poll)

    def publish(stories: list[Story], read_until: float | None) -> None:
        if stories:
            send(log, featurize([replace(story, watch=watch) for story in stories]))
        if backlog := sum(story.backlog for story in stories):
            logger.info("Tracking %d earlier stories; they raise no alerts.", backlog)
        if read_until:
            send_watermark(log, watch, read_until)

    with Tap(log, "news", "results") as tap:
        if settings.flickr and settings.lookups_per_hour:
            sources.append(Lookups(settings, store, lambda: _changes(watch, tap)))
        Poller(sources, settings, store, metrics).run(publish, stop)


def _changes(watch: str, tap: Tap) -> Iterator[Result | Follow]:
    """What has changed about a watch's events, and about what it follows."""
    for record in tap.drain():
        kind = type_of(record) if record.key == watch.encode() else None
        if kind in ("state", "event"):
            with suppress(ValueError):
                yield decode_result(record.value or b"")
        elif kind == "follow":
            follow, _ = decode_input(record.value, record.timestamp)
            if isinstance(follow, Follow):
                yield follow
