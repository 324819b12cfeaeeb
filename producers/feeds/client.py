"""Polite requests: conditional, within a budget, and never before a service's Retry-After."""

import asyncio
import time
from collections.abc import Collection, Mapping
from email.utils import mktime_tz, parsedate_tz

import httpx
from msgspec import Struct
from xxhash import xxh32_hexdigest

from copmht.settings import DAY, HOUR
from producers.download import DownloadError, fetch
from producers.feeds.apart import parse_apart
from producers.feeds.page import FeedError, Page

MAX_FEED_BYTES = 10 * 2**20
_PARSERS = 2
_LONGEST_PAUSE_SECONDS = DAY
_CONDITIONS = {"ETag": "If-None-Match", "Last-Modified": "If-Modified-Since"}


class Manners(Struct):
    """What we owe the services. It is saved, so that a restart is not a way around it."""

    not_before: dict[str, float] = {}  # by service
    calls: dict[str, list[float]] = {}  # by budget: the last hour's

    def pause(self, service: str) -> float:
        return max(0.0, self.not_before.get(service, 0) - time.time())

    def spend(self, budget: str, per_hour: int) -> bool:
        """Counts one call, if the budget allows it."""
        now = time.time()
        recent = self.calls[budget] = [t for t in self.calls.get(budget, ()) if t > now - HOUR]
        if len(recent) >= per_hour:
            return False
        recent.append(now)
        return True


class Client:
    def __init__(self, manners: Manners, timeout: float) -> None:
        self.manners, self._timeout = manners, timeout
        self._parsers = asyncio.Semaphore(_PARSERS)

    async def get(
        self,
        address: str,
        params: Mapping[str, str],
        asked: Collection[str],
        conditions: dict[str, str] | None = None,
    ) -> Page | None:
        """None means that nothing changed. A good reply updates `conditions`. Raises FeedError."""
        service = service_of(address)
        await asyncio.sleep(self.manners.pause(service))
        url = httpx.URL(address).copy_merge_params(params) if params else httpx.URL(address)
        try:
            # The user chose this host, so it may be on their own network. One that it
            # redirects us to may not.
            reply = await fetch(
                str(url),
                trusts=lambda host: host == url.host,
                headers=conditions,
                max_bytes=MAX_FEED_BYTES,
                timeout=self._timeout,
            )
        except DownloadError as error:
            raise FeedError(str(error)) from error
        if reply.status == httpx.codes.NOT_MODIFIED:
            return None
        if reply.status != httpx.codes.OK:
            if (pause := retry_after(reply.headers)) > self.manners.pause(service):
                self.manners.not_before[service] = time.time() + pause
            raise FeedError(f"HTTP {reply.status}")
        content_type = reply.headers.get("Content-Type", "")
        async with self._parsers:
            page = await parse_apart(reply.body, asked, content_type)
        if conditions is not None:
            conditions.clear()
            headers = httpx.Headers(reply.headers.raw, "latin-1")  # to send back the same bytes
            conditions |= {ask: headers[got] for got, ask in _CONDITIONS.items() if got in headers}
        return page


def service_of(address: str) -> str:
    """An address as a log may show it: no password, and no query, which may hold a key."""
    url = httpx.URL(address)
    name = url.netloc.decode() + url.path.rstrip("/")
    return f"{name}?{xxh32_hexdigest(url.query)}" if url.query else name


def retry_after(headers: httpx.Headers) -> float:
    """The seconds that a reply asks us to wait; it may give them as a date."""
    value = headers.get("Retry-After", "").strip()
    try:
        date = parsedate_tz(value)
        seconds = mktime_tz(date) - time.time() if date else int(value)
    except (ValueError, OverflowError):
        return 0.0
    return min(max(seconds, 0.0), _LONGEST_PAUSE_SECONDS)
