"""The live producer: polled stories are featurized and sent, and results steer the look-ups."""

import logging
import threading
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial

from msgspec.structs import replace
from prometheus_client import CollectorRegistry
from tenacity import (
    Retrying,
    retry_if_exception_type,
    sleep_using_event,
    stop_when_event_set,
    wait_exponential,
)

from copmht.records import DOMAINS, Follow, Story
from copmht.results import Result
from producers.featurizer import Featurizer
from producers.feeds.catalogue import sources_for
from producers.feeds.lookups import Lookups
from producers.feeds.metrics import FeedMetrics
from producers.feeds.poller import Poller
from producers.feeds.settings import FeedSettings
from producers.feeds.store import Store
from stream.consumer.settings import given_to
from stream.errors import LogUnavailable, StreamError
from stream.features import ImageFailures, SameFeatures
from stream.log import Log
from stream.sending import message, send, send_watermark
from stream.tap import Bookmark, Tap, type_of
from stream.wire import Watermark, decode_input, decode_result

logger = logging.getLogger(__name__)

_BATCH = 64  # stories between two looks at whether to stop


class _Stopped(Exception):
    """A round is dropped unsent. Its cursors are not saved, so the next start fetches it again."""


class LiveProducer:
    def __init__(
        self,
        log: Log,
        watch: str,
        settings: FeedSettings,
        featurizer: Featurizer,
        registry: CollectorRegistry,
        given: Sequence[Follow] = (),
    ) -> None:
        """Make it before a consumer starts: it holds the watch's clock until the first poll."""
        self._log, self._watch, self._settings = log, watch, settings
        self._featurize = SameFeatures(log, featurizer)
        self._sources = sources_for(settings)
        if not self._sources:
            raise StreamError("There is nothing to poll: give a --feed, or a query to search for.")
        self._metrics = FeedMetrics(registry)
        ImageFailures(featurizer, registry)
        log.send([message(watch, domain, Watermark(replay=True)) for domain in DOMAINS])
        send(log, given_to(watch, given))

    def run(self, stop: threading.Event) -> None:
        """Until `stop` is set. After an outage of the broker it goes on from the saved cursors."""
        logger.info("Polling %d feeds every %g seconds.", len(self._sources), self._settings.poll)
        Retrying(
            retry=retry_if_exception_type(LogUnavailable),
            wait=wait_exponential(max=60),
            before_sleep=lambda _: logger.warning("The broker is away; the feeds wait for it."),
            sleep=sleep_using_event(stop),
            stop=stop_when_event_set(stop),
            reraise=True,
        )(self._poll, stop)

    def _poll(self, stop: threading.Event) -> None:
        settings, sources = self._settings, list(self._sources)
        store = Store(self._log, f"feeds/{self._watch}")

        def changes() -> Iterator[Result | Follow]:
            yield from _changes(self._watch, tap)
            store.save("bookmark", tap.bookmark())

        with Tap(self._log, "news", "results", start=store.load("bookmark", Bookmark, [])) as tap:
            if settings.flickr and settings.lookups_per_hour:
                sources.append(Lookups(settings, store, changes))
            poller = Poller(sources, settings, store, self._metrics)
            with suppress(_Stopped):
                poller.run(partial(self._publish, stop), stop)

    def _publish(self, stop: threading.Event, stories: list[Story], until: float | None) -> None:
        """All at once: while images download, the consumer would take a pause for silence."""
        if backlog := sum(story.backlog for story in stories):
            logger.info("Reading %d earlier stories; they raise no alerts.", backlog)
        featurized: list[Story] = []
        for first in range(0, len(stories), _BATCH):
            if stop.is_set():
                raise _Stopped
            batch = stories[first : first + _BATCH]
            featurized += self._featurize([replace(story, watch=self._watch) for story in batch])
        send(self._log, featurized)
        if until:
            send_watermark(self._log, self._watch, until)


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
