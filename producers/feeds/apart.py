"""Parses a feed, live or saved, in a process of its own, which can be ended.

feedparser takes quadratic time on some input: an 80 kB author's name keeps it busy for half a
minute, with the interpreter locked. In a thread, one feed could so stop everything.
"""

import asyncio
import atexit
import multiprocessing
import signal
from collections.abc import Collection
from multiprocessing.pool import AsyncResult, Pool
from typing import Any

from producers.feeds.page import Page, TooSlow
from producers.feeds.parse import parse_page

PARSE_SECONDS = 5.0  # and as many again for each MiB, which usually takes under one
_START_SECONDS = 30.0

_idle: list[Pool] = []  # of one process each, kept because starting one takes a while


async def parse_apart(data: bytes, asked: Collection[str] = (), content_type: str = "") -> Page:
    """As `parse_page`, within a time that is in proportion to the size."""
    worker = _idle.pop() if _idle else multiprocessing.get_context("spawn").Pool(1, _ignore_ctrl_c)
    try:
        # An empty job first, so that a slow start on a busy machine is not held against the feed.
        await _wait(worker.apply_async(int), _START_SECONDS)
        page = worker.apply_async(parse_page, (data, asked, content_type))
        await _wait(page, PARSE_SECONDS * (1 + len(data) / 2**20))
    except BaseException:  # also when we are cancelled
        worker.terminate()
        raise
    _idle.append(worker)
    return page.get()


async def _wait(job: "AsyncResult[Any]", seconds: float) -> None:
    try:
        async with asyncio.timeout(seconds):
            while not job.ready():
                await asyncio.sleep(0.002)
    except TimeoutError:
        raise TooSlow(f"the feed could not be parsed within {seconds:.0f} s") from None


def _ignore_ctrl_c() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # a worker ends with us


@atexit.register
def _end_workers() -> None:
    while _idle:
        _idle.pop().terminate()
