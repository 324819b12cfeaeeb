"""What a link says about a story: which one it is, and who published it."""

import re
from urllib.parse import SplitResult, parse_qsl, urlencode, urlsplit

_TRACKING = re.compile(
    r"(utm|at|ns|mc|pk|mtm|wt|_hs)[_.].*|(fb|g|d|ms|y|tw)clid|(o|i|n|x|cmp|int)cid"
    r"|cmp|cmpid|ito|igshid|maca|oc|partner|emc|ref|ref_src|rss|smid|smtyp|traffic_source|xtor",
    re.I,
)


def web_url(url: str | None) -> str | None:
    """`url` if it is an http(s) address. Anything else from a feed could name a local file."""
    parts = _split(url)
    return parts.geturl() if parts else None


def canonical_url(url: str) -> str:
    """One spelling for all the links to a page: no scheme, "www.", tracking or fragment."""
    if not (parts := _split(url)):
        return url.strip()
    query = parse_qsl(parts.query, keep_blank_values=True)
    kept = urlencode(sorted(pair for pair in query if not _TRACKING.fullmatch(pair[0])))
    page = parts.netloc.lower().removeprefix("www.") + parts.path.rstrip("/")
    return f"{page}?{kept}" if kept else page


def site(url: str | None) -> str | None:
    """The name of a link's host, unless it is a bare number or this machine."""
    host = (parts.hostname or "") if (parts := _split(url)) else ""
    return host.removeprefix("www.") if "." in host and not host[-1].isdigit() else None


def _split(url: str | None) -> SplitResult | None:
    try:
        parts = urlsplit((url or "").strip())
    except ValueError:
        return None
    return parts if parts.scheme in ("http", "https") and parts.hostname else None
