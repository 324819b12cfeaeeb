"""Parses a reply in a process of its own, which can be ended.

feedparser takes quadratic time on some input: an 80 kB author's name keeps it busy for half a
minute, with the interpreter locked. In a thread, one feed could so stop everything.
"""

import asyncio
import atexit
import multiprocessing
import signal
from collections.abc import Collection
from multiprocessing.pool import Pool

from producers.feeds.page import FeedError, Page
from producers.feeds.parse import parse_page

PARSE_SECONDS = 30.0

_idle: list[Pool] = []  # of one process each, kept because starting one takes a while


async def parse_apart(data: bytes, asked: Collection[str], content_type: str) -> Page:
    """As `parse_page`, but it gives up after PARSE_SECONDS."""
    worker = _idle.pop() if _idle else _start_worker()
    page = worker.apply_async(parse_page, (data, asked, content_type))
    try:
        async with asyncio.timeout(PARSE_SECONDS):
            while not page.ready():
                await asyncio.sleep(0.005)
        return page.get()
    except TimeoutError:
        raise FeedError(f"it could not be parsed within {PARSE_SECONDS:g} s") from None
    finally:
        if page.ready():
            _idle.append(worker)
        else:
            worker.terminate()


def _start_worker() -> Pool:
    ignore_ctrl_c = signal.SIGINT, signal.SIG_IGN  # it ends with us
    return multiprocessing.get_context("spawn").Pool(1, signal.signal, ignore_ctrl_c)


@atexit.register
def _end_workers() -> None:
    while _idle:
        _idle.pop().terminate()
