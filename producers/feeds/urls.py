"""The links in a feed: which are safe to keep, and whose they are."""

import httpx

from producers.stories import is_web_url

_MAX_URL = 4000


def web_url(url: str | None) -> str | None:
    """`url` if it is a usable http(s) address. Anything else could name a local file."""
    url = (url or "").strip()
    try:
        usable = is_web_url(url) and len(url) <= _MAX_URL and (parts := httpx.URL(url)).host
    except (httpx.InvalidURL, ValueError):
        return None
    return url if usable and 0 <= (parts.port or 0) < 2**16 else None


def site(url: str | None) -> str | None:
    """The name of a link's host, unless it is a bare number or this machine."""
    host = httpx.URL(web_url(url) or "").host
    return host.removeprefix("www.") if "." in host and not host[-1].isdigit() else None
