"""Polls all the sources in rounds, and hands on each round's stories in time order.

Every source has a task of its own, which retries until it succeeds. A round waits only briefly
for the tasks that it started; whatever comes later goes out with a later round.
"""

import asyncio
import logging
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field

from tenacity import AsyncRetrying, RetryCallState, retry_if_exception_type, wait_exponential

from copmht.records import Story
from producers.feeds.client import Client, Manners
from producers.feeds.cursor import Cursor
from producers.feeds.metrics import FeedMetrics
from producers.feeds.page import FeedError
from producers.feeds.settings import FeedSettings
from producers.feeds.sources import Harvest, Source
from producers.feeds.store import Store

logger = logging.getLogger(__name__)

_LONGEST_BACKOFF_POLLS = 8
_PATIENCE_SECONDS = 5.0
_STOP_CHECK_SECONDS = 0.1

# A round's stories, and the time up to which the sources have been read (None: none answered).
# It returns once they are stored, and raises if they are not.
Publish = Callable[[list[Story], float | None], None]


@dataclass
class _Polled:
    source: Source
    cursor: Cursor
    task: asyncio.Task[Harvest | None] | None = None
    tried: asyncio.Event = field(default_factory=asyncio.Event)  # this task, at least once
    answered: bool = False  # its last try
    failure: str | None = None
    in_gap: bool = False


class Poller:
    def __init__(
        self, sources: list[Source], settings: FeedSettings, store: Store, metrics: FeedMetrics
    ) -> None:
        self._settings, self._store, self._metrics = settings, store, metrics
        self._client = Client(store.load("manners", Manners, Manners()), settings.feed_timeout)
        fresh = time.time()
        self._polled = [
            _Polled(source, store.load(f"source/{source.name}", Cursor, Cursor(since=fresh)))
            for source in sources
        ]
        self._cut_off = False

    def run(self, publish: Publish, stop: threading.Event) -> None:
        asyncio.run(self._run(publish, stop))

    async def _run(self, publish: Publish, stop: threading.Event) -> None:
        poll = self._settings.poll
        # The first round waits for every source, so that the whole backlog is sorted as one.
        patience = self._settings.feed_timeout + _PATIENCE_SECONDS
        while not stop.is_set():
            began, next_round = time.time(), time.monotonic() + poll
            started = [polled for polled in self._polled if polled.task is None]
            for polled in started:
                polled.tried.clear()
                polled.task = asyncio.create_task(self._poll(polled))
            await _wait(stop, patience, [polled.tried for polled in started])
            if stop.is_set():
                break
            await self._finish_round(publish, began)
            patience = min(_PATIENCE_SECONDS, poll / 2)
            await _wait(stop, next_round - time.monotonic(), [asyncio.Event()])
        self._store.save("manners", self._client.manners)

    async def _finish_round(self, publish: Publish, began: float) -> None:
        """Cursors are saved after the stories are stored: a crash repeats some, and loses none."""
        done, harvests = [], []
        for polled in self._polled:
            if polled.task and polled.task.done():
                if harvest := polled.task.result():
                    harvests.append(harvest)
                polled.task = None
                done.append(polled)
        self._report_reach()
        stories = sorted((s for h in harvests for s in h.stories), key=lambda story: story.time)
        await asyncio.to_thread(publish, stories, began if harvests else None)
        for polled in done:
            self._store.save(f"source/{polled.source.name}", polled.cursor)
        self._store.save("manners", self._client.manners)

    async def _poll(self, polled: _Polled) -> Harvest | None:
        name, poll = polled.source.name, self._settings.poll

        def note_failure(attempt: RetryCallState) -> None:
            error = attempt.outcome and attempt.outcome.exception()
            # Even a fault of ours, set off by one feed's content, must not stop the others.
            reason = str(error) if isinstance(error, FeedError) else type(error).__name__
            if polled.failure is None:
                logger.warning("Feed %s failed: %s. It will be tried again.", name, reason)
            polled.failure, polled.answered = reason, False
            self._metrics.failed(name)
            polled.tried.set()

        retrying = AsyncRetrying(
            retry=retry_if_exception_type(Exception),
            wait=wait_exponential(poll, max=_LONGEST_BACKOFF_POLLS * poll),
            before_sleep=note_failure,
        )
        harvest: Harvest | None = await retrying(polled.source.poll, self._client, polled.cursor)
        if harvest:
            if polled.failure:
                logger.info("Feed %s works again.", name)
            if harvest.gap and not polled.in_gap:
                logger.warning("Feed %s may have a gap: a full page held only new items.", name)
            polled.failure, polled.in_gap = None, harvest.gap
            self._metrics.succeeded(name, harvest)
        polled.answered = harvest is not None
        polled.tried.set()
        return harvest

    def _report_reach(self) -> None:
        failing = sum(polled.failure is not None for polled in self._polled)
        cut_off = failing > 0 and not any(polled.answered for polled in self._polled)
        if cut_off and not self._cut_off:
            logger.error(
                "No feed can be reached, so nothing is being tracked. Check the network, the"
                " proxy (HTTPS_PROXY) and the feeds' addresses. Still trying."
            )
        self._cut_off = cut_off


async def _wait(stop: threading.Event, seconds: float, events: list[asyncio.Event]) -> None:
    """Until all the `events` are set, the time is up or we are told to stop."""
    deadline = time.monotonic() + seconds
    while not stop.is_set() and not all(event.is_set() for event in events):
        if (left := deadline - time.monotonic()) <= 0:
            return
        await asyncio.sleep(min(left, _STOP_CHECK_SECONDS))
