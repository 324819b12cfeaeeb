"""The links in a feed: which are safe to keep, and whose they are."""

from functools import lru_cache

import httpx

from producers.stories import is_web_url

_MAX_URL = 4000


def web_url(url: str | None) -> str | None:
    """`url` if it is a usable http(s) address. Anything else could name a local file."""
    return url.strip() if url and host_of(url) else None


def site(url: str | None) -> str | None:
    """The name of a link's host, unless it is a bare number or this machine."""
    host = host_of(url)
    return host.removeprefix("www.") if "." in host and not host[-1].isdigit() else None


def host_of(url: str | None) -> str:
    """Empty unless `url` is a usable http(s) address."""
    url = (url or "").strip()
    return _host(url) if is_web_url(url) and len(url) <= _MAX_URL else ""


@lru_cache(maxsize=64)  # an item's link is asked about several times
def _host(url: str) -> str:
    try:
        parts = httpx.URL(url)
        return parts.host if 0 <= (parts.port or 0) < 2**16 else ""
    except (httpx.InvalidURL, ValueError):
        return ""
