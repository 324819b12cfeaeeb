"""Notices when alerts could not be coming, because silence would look like a quiet day.

It judges by the log alone, so it works wherever the producers and the consumer run.
"""

import time
from collections.abc import Iterator
from contextlib import suppress

from stream.alerts.messages import Message, notice_message
from stream.consumer.checkpoint import unread
from stream.errors import LogUnavailable
from stream.log import Log, Record
from stream.tap import Tap, type_of
from stream.wire import Watermark, decode_input, watch_named


class Stalls:
    def __init__(self, log: Log, inputs: Tap, watch: str | None, patience: float) -> None:
        """`inputs` taps the story topics. Without a `watch`, all that send something count."""
        self._log, self._inputs, self._watch, self._patience = log, inputs, watch, patience
        self._answered = time.monotonic()
        self._heard: dict[str | None, float] = {watch: self._answered}
        self._stuck: dict[int, tuple[int, float]] = {}  # partition -> its position, since when
        self._silent: set[str | None] = set()
        self._tracker_stalled = False

    def check(self) -> Iterator[Message]:
        """A notice for each stall that began or ended since the last check."""
        with suppress(LogUnavailable):
            self._listen()
            self._watch_tracker()
            self._answered = time.monotonic()
        yield from self._tracker_notices()
        yield from self._feed_notices()

    def _listen(self) -> None:
        """A poller sends watermarks while any of its feeds answers, even with no news."""
        for record in self._inputs.drain():
            watch = watch_named(record.key)
            if self._watch in (None, watch) and _is_from_a_source(record):
                self._heard.pop(None, None)
                self._heard[watch] = time.monotonic()
                if type_of(record) == "flush":  # the end of a file: no more is expected
                    del self._heard[watch]

    def _watch_tracker(self) -> None:
        stuck = {}
        for partition, (waiting, position) in unread(self._log).items():
            ours = not self._watch or partition == self._log.partition_of(self._watch.encode())
            if waiting and ours:
                before = self._stuck.get(partition)
                unmoved = before and before[0] == position
                stuck[partition] = before if before and unmoved else (position, time.monotonic())
        self._stuck = stuck

    def _tracker_notices(self) -> Iterator[Message]:
        limit = time.monotonic() - self._patience
        log_is_down = self._answered < limit
        stalled = log_is_down or any(since < limit for _, since in self._stuck.values())
        if stalled and not self._tracker_stalled:
            cause = "The broker has not answered" if log_is_down else "Stories have waited unread"
            detail = f"{cause} for {self._span()}. No alerts can come until that is fixed."
            yield notice_message("tracker-stalled", self._watch, detail)
        elif self._tracker_stalled and not stalled:
            yield notice_message("tracker-resumed", self._watch, "Stories are tracked again.")
        self._tracker_stalled = stalled

    def _feed_notices(self) -> Iterator[Message]:
        limit = self._answered - self._patience
        silent = {watch for watch, heard in self._heard.items() if heard < limit}
        for watch in silent - self._silent:
            detail = f"No feed has been heard from for {self._span()}. Events may be missed."
            yield notice_message("feeds-stalled", watch, detail)
        for watch in self._silent - silent:
            yield notice_message("feeds-resumed", watch, "Stories are coming in again.")
        self._silent = silent

    def _span(self) -> str:
        patience = self._patience
        return f"{patience / 60:.0f} minutes" if patience >= 120 else f"{patience:g} seconds"


def _is_from_a_source(record: Record) -> bool:
    """The consumer writes to the story topics too, precisely when they fall silent."""
    if type_of(record) != "watermark":
        return type_of(record) not in ("idle", "follow")
    watermark, _ = decode_input(record.value, record.timestamp)
    return isinstance(watermark, Watermark) and not watermark.idle
