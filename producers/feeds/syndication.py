"""RSS and Atom: publishers, Google News, and the feeds of Flickr and Mastodon."""

import calendar
import html
import io
import re
from collections.abc import Collection
from typing import Any

import feedparser
from feedparser.encodings import convert_to_utf8
from xxhash import xxh3_64_hexdigest

from copmht.records import Story
from producers.feeds import flickr
from producers.feeds.page import MAX_TEXT, MAX_TITLE, UNDATED, FeedError, Page, place
from producers.feeds.text import first_image, one_line, plain, with_tags
from producers.feeds.urls import host_of, site, web_url
from producers.stories import canonical_url

Element = dict[str, Any]  # a feed's head or one of its entries, as feedparser gives them

_IDEAL_IMAGE_WIDTH = 640
_ACCOUNT = re.compile(r"/(?:@|users/)([^/]+)")
_API_ERROR = re.compile(rb'<err code="(\d+)" msg="([^"]*)"')


def parse_xml(data: bytes, asked: Collection[str], content_type: str) -> Page:
    try:
        feed = _read(data, content_type)
        head = feed["feed"]
        stories = [_story(entry, head, asked) for entry in feed["entries"]]
        return Page(stories, built=_time(head, "updated", "published") or None)
    except FeedError:
        raise
    except Exception as error:  # on broken markup feedparser trips, or gives fields of any type
        raise FeedError(f"a damaged feed ({type(error).__name__})") from None


def _read(data: bytes, content_type: str) -> Element:
    data = convert_to_utf8({"content-type": content_type} if content_type else {}, data, {})
    # Starting at the root drops a DOCTYPE, whose entities could multiply the feed's size.
    root = re.search(rb"<\w", data)
    data = data[root.start() :] if root else b""
    if data.startswith(b"<rsp") and (error := _API_ERROR.search(data)):
        raise flickr.api_error(int(error[1]), html.unescape(error[2].decode()))
    stream = io.BytesIO(data)  # feedparser would try plain bytes as the name of a file
    feed: Element = feedparser.parse(stream, sanitize_html=False, resolve_relative_uris=False)
    if not feed.get("version"):
        is_html = data[:5].lower() == b"<html"
        raise FeedError("an HTML page, not a feed" if is_html else "not an RSS or Atom feed")
    if feed["bozo"] and not re.search(rb"</(rss|feed|\w+:RDF)\s*>", data, re.I):
        raise FeedError("the feed is cut short")
    return feed


def _story(entry: Element, head: Element, asked: Collection[str]) -> Story:
    generator = head.get("generator", "").lower()
    if "flickr" in generator or entry.get("id", "").startswith("tag:flickr.com"):
        return _photo(entry, asked)
    if generator.startswith("mastodon"):
        return _post(entry, asked)
    return _article(entry, head)


def _article(entry: Element, head: Element) -> Story:
    link = web_url(entry.get("feedburner_origlink") or entry.get("link"))
    title, text = _title(entry), plain(entry.get("summary") or "")[:MAX_TEXT]
    if publisher := one_line(entry.get("source", {}).get("title", "")):
        title = title.removesuffix(f" - {publisher}")
    # Google News describes an item by its own headline, and those of related ones.
    if text == title or (publisher and text.startswith(f"{title} {publisher}")):
        text = ""
    outlet = _outlet(entry, head, link)
    lat, lon = _geotag(entry)
    return Story(
        id=_identity(entry.get("id", ""), link, outlet, text or title),
        time=_time(entry, "published", "updated"),
        domain="news",
        title=title,
        text=text,
        images=_best_image(entry),
        source=outlet,
        url=link,
        lat=lat,
        lon=lon,
    )


def _photo(entry: Element, asked: Collection[str]) -> Story:
    lat, lon = _geotag(entry)
    return flickr.photo_story(
        link=entry.get("link") or entry.get("id", ""),
        time=_time(entry, "published", "updated"),
        title=_title(entry),
        description=plain(entry.get("summary") or "", flickr.FEED_PREAMBLE),
        tags=_tags(entry),
        asked=asked,
        author=entry.get("author", ""),
        image=next(iter(_best_image(entry)), None),
        taken=entry.get("flickr_date_taken") or entry.get("dc_date.taken"),
        lat=lat,
        lon=lon,
    )


def _post(entry: Element, asked: Collection[str]) -> Story:
    """Mastodon's titles are absent or boilerplate, and only the link names the author."""
    link = web_url(entry.get("link"))
    account = _ACCOUNT.search(link or "")
    source = f"{account[1]}@{host_of(link)}" if account else site(link)
    text = plain(entry.get("summary") or "")[:MAX_TEXT]
    sensitive = entry.get("media_rating", {}).get("content") == "adult"
    return Story(
        id=_identity(entry.get("id", ""), link, source, text),
        time=_time(entry, "published"),
        domain="social",
        text=with_tags(text, _tags(entry), asked),
        images=() if sensitive else _best_image(entry),
        source=source,
        url=link,
    )


def _identity(guid: str, link: str | None, outlet: str | None, content: str) -> str:
    if web_url(guid):
        return canonical_url(guid)
    if guid:
        return f"{outlet}:{guid}"
    return canonical_url(link) if link else f"{outlet}:{xxh3_64_hexdigest(content.encode())}"


def _outlet(entry: Element, head: Element, link: str | None) -> str | None:
    """The publisher's site, so that its several feeds and sub-domains are one witness."""
    if origin := entry.get("source"):
        return site(origin.get("href") or origin.get("link")) or origin.get("title")
    home, host = site(head.get("link")), site(link)
    if home and (not host or max(home.split(".")[:-1], key=len, default=home) in host.split(".")):
        return home
    return host or _title(head) or None


def _title(element: Element) -> str:
    title: str = element.get("title", "")
    is_html = element.get("title_detail", {}).get("type") != "text/plain"
    return (plain(title) if is_html else one_line(html.unescape(title)))[:MAX_TITLE]


def _time(element: Element, *names: str) -> float:
    # dict.get, because feedparser's own lookup swaps these names with a warning.
    dates = (dict.get(element, f"{name}_parsed") for name in names)
    return next((calendar.timegm(d) for d in dates if d and 1970 < d.tm_year < 3000), UNDATED)


def _tags(entry: Element) -> list[str]:
    return [word for tag in entry.get("tags", ()) for word in (tag.get("term") or "").split()]


def _geotag(entry: Element) -> tuple[float, float] | tuple[None, None]:
    match entry.get("where"):
        case {"type": "Point", "coordinates": (float(lon), float(lat), *_)}:
            return place(lat, lon)
    return None, None


def _best_image(entry: Element) -> tuple[str, ...]:
    """Feeds offer one picture in many sizes: take one that is large enough and no larger."""
    offered = [
        (url, media.get("width", ""))
        for media in [*entry.get("media_content", ()), *entry.get("enclosures", ())]
        if (media.get("type") or media.get("medium") or "image").startswith("image")
        and (url := web_url(media.get("url") or media.get("href")))
    ]
    if offered:
        return (min(offered, key=lambda image: _misfit(image[1]))[0],)
    thumbnails = (thumbnail.get("url") for thumbnail in entry.get("media_thumbnail", ()))
    url = web_url(next(thumbnails, None) or first_image(entry.get("summary") or ""))
    return (url,) if url else ()


def _misfit(width: str) -> int:
    known = width.isdecimal() and len(width) < 6
    return abs(int(width) - _IDEAL_IMAGE_WIDTH) if known else _IDEAL_IMAGE_WIDTH
