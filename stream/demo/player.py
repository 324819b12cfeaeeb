"""Sends the sample step by step, as if it were happening."""

import threading
import time
from collections.abc import Iterator, Sequence

from copmht.records import DEFAULT_WATCH, Story
from copmht.settings import HOUR, MINUTE, Settings
from producers.featurizer import Featurizer
from stream.consumer.checkpoint import unread
from stream.consumer.settings import Tracking
from stream.demo.sample import HOURS
from stream.log import Log
from stream.sending import send, send_flush, send_watermark

STEP = 30 * MINUTE
STEPS = int(HOURS * HOUR / STEP)
TRACKING = Tracking(tracker=Settings(step=STEP), grace=0, idle=0)


def play(
    log: Log,
    featurize: Featurizer,
    stories: Sequence[Story],
    end: float,
    seconds: float,
    stop: threading.Event,
) -> Iterator[int]:
    """Yields how many steps are sent, and returns once they are tracked or `stop` is set."""
    started = time.monotonic()
    for sent in range(1, STEPS + 1):
        until = end - (STEPS - sent) * STEP
        send(log, featurize([story for story in stories if until - STEP <= story.time < until]))
        send_watermark(log, DEFAULT_WATCH, until)
        yield sent
        if stop.wait(started + seconds * sent / STEPS - time.monotonic()):
            return
    send_flush(log, DEFAULT_WATCH)
    while any(waiting for waiting, _ in unread(log).values()) and not stop.wait(0.1):
        pass
