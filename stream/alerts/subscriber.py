"""Gets one receiver its alerts, at least once.

The results topic is the queue. A subscriber saves its place only when it has delivered
everything before it, so after a crash it may repeat an alert, but never skips one.
"""

import logging
import threading
import time
from collections import deque
from typing import NamedTuple

import msgspec
from msgspec import Struct
from prometheus_client import CollectorRegistry, Counter, Gauge
from tenacity import (
    RetryCallState,
    Retrying,
    retry_if_exception_type,
    sleep_using_event,
    stop_when_event_set,
    wait_exponential,
)
from xxhash import xxh32_hexdigest

from copmht.results import Alert, StoryResult
from producers.feeds.store import Store
from stream.alerts.filters import Filter
from stream.alerts.messages import Message, alert_message, digest_message
from stream.alerts.receivers import DeliveryError, Receiver, Terminal
from stream.alerts.settings import AlertSettings, Wanted
from stream.errors import LogUnavailable
from stream.log import Log
from stream.reading import decoded
from stream.tap import Bookmark, Tap, type_of

logger = logging.getLogger(__name__)

MANY = 5  # more delayed alerts than this become a digest
MAX_DIGEST = 200
_CHECK_SECONDS = 0.2
_SAVE_SECONDS = 300  # while there is nothing to deliver
_backoff = wait_exponential(max=60)


class Cursor(Struct):
    bookmark: Bookmark = []
    # The filter's memory
    matched: list[int] = []
    passed: list[int] = []


class Waiting(NamedTuple):
    alert: Alert
    published: float  # by the wall clock: a replay's alerts are fresh, whatever their dates


class DeliveryMetrics:
    def __init__(self, registry: CollectorRegistry) -> None:
        self.deliveries = Counter(
            "copmht_alert_deliveries",
            "Messages sent to a receiver, by outcome",
            ["receiver", "outcome"],
            registry=registry,
        )
        self.waiting = Gauge(
            "copmht_alerts_waiting", "Alerts not yet delivered", ["receiver"], registry=registry
        )


class Subscriber:
    def __init__(
        self,
        log: Log,
        receiver: Receiver,
        wanted: Wanted,
        settings: AlertSettings,
        metrics: DeliveryMetrics,
        *,
        resume: bool,
    ) -> None:
        """It starts from now, unless it may `resume` from where it last ran with these filters."""
        self._notices: deque[tuple[float, Message]] = deque()
        self._receiver, self._settings, self._metrics = receiver, settings, metrics
        filters = msgspec.json.encode(
            [wanted.watch, sorted(wanted.queries), sorted(wanted.reasons)]
        )
        self._name = f"{receiver.name}/{xxh32_hexdigest(filters)}"
        self._store = Store(log, "alerts") if resume else None
        cursor = self._store.load(self._name, Cursor, Cursor()) if self._store else Cursor()
        self._tap = Tap(log, "results", start=cursor.bookmark)
        self._filter = Filter(wanted, cursor.matched, cursor.passed)
        self._types = ("alert", "story") if wanted.queries else ("alert",)
        self._waiting: list[Waiting] = []
        metrics.waiting.labels(receiver.name).set_function(lambda: len(self._waiting))
        self._down_until = time.time()  # alerts from before this were delayed
        self._failing = False
        self._save()

    def tell(self, notice: Message) -> None:
        """From any thread. Unlike an alert, a notice is dropped once it is stale."""
        self._notices.append((time.time(), notice))

    def run(self, closing: threading.Event) -> None:
        """Until `closing` is set; then it tries once more."""
        retrying = Retrying(
            retry=retry_if_exception_type((DeliveryError, LogUnavailable)),
            wait=_pause,
            sleep=sleep_using_event(closing),
            stop=stop_when_event_set(closing),
            retry_error_callback=lambda _: None,
        )
        with self._tap:
            while not closing.wait(_CHECK_SECONDS):
                retrying(self._deliver)
            if not self._failing:
                retrying(self._deliver, save=True)

    def _deliver(self, save: bool = False) -> None:
        if self._failing:
            self._down_until = time.time()
        try:
            self._deliver_alerts(save)
        except LogUnavailable:
            self._deliver_notices()  # one of them may say so
            raise
        self._deliver_notices()

    def _deliver_notices(self) -> None:
        while self._notices:
            raised, notice = self._notices[0]
            if raised > time.time() - self._settings.stale_after:
                self._send(notice)
            self._notices.popleft()

    def _deliver_alerts(self, save: bool) -> None:
        self._read()
        save = save or bool(self._waiting) or time.monotonic() > self._saved + _SAVE_SECONDS
        while self._waiting:
            count, message = self._next_message()
            self._send(message)
            del self._waiting[:count]
        if save:
            self._save()

    def _read(self) -> None:
        for record in self._tap.drain():
            if type_of(record) not in self._types:
                continue
            for result in decoded([record.value or b""]):
                if isinstance(result, StoryResult):
                    self._filter.observe(result)
                elif isinstance(result, Alert) and self._filter.passes(result):
                    self._waiting.append(Waiting(result, record.timestamp))
        self._waiting.sort(key=lambda waiting: waiting.published)

    def _next_message(self) -> tuple[int, Message]:
        """It stands for this many of the first waiting alerts."""
        delayed = [w for w in self._waiting[:MAX_DIGEST] if w.published <= self._down_until]
        stale = delayed and delayed[0].published < time.time() - self._settings.stale_after
        web_url = self._settings.web_url
        if (stale or len(delayed) > MANY) and not isinstance(self._receiver, Terminal):
            return len(delayed), digest_message([alert_message(w.alert, web_url) for w in delayed])
        return 1, alert_message(self._waiting[0].alert, web_url)

    def _send(self, message: Message) -> None:
        name = self._receiver.name
        try:
            self._receiver.send(message)
        except DeliveryError as error:
            if not self._failing:
                logger.warning("Cannot deliver to %s: %s. Its alerts will wait.", name, error)
            self._failing = True
            self._metrics.deliveries.labels(name, "failed").inc()
            raise
        if self._failing:
            logger.info("Delivering to %s again.", name)
        self._failing = False
        self._metrics.deliveries.labels(name, "ok").inc()

    def _save(self) -> None:
        if self._store:
            memory = list(self._filter.matched), list(self._filter.passed)
            self._store.save(self._name, Cursor(self._tap.bookmark(), *memory))
        self._saved = time.monotonic()


def _pause(attempt: RetryCallState) -> float:
    error = attempt.outcome and attempt.outcome.exception()
    return max(_backoff(attempt), error.retry_after if isinstance(error, DeliveryError) else 0)
