"""Flickr's photos as stories, and its two JSON replies: the API's and the public feed's."""

import re
from collections.abc import Collection, Iterable
from datetime import UTC, datetime

import msgspec
from msgspec import Struct, field

from copmht.records import Story
from producers.feeds.page import MAX_TEXT, MAX_TITLE, UNDATED, FeedError, Page, place
from producers.feeds.text import one_line, plain, with_tags
from producers.feeds.urls import web_url
from producers.stories import canonical_url

FEED_PREAMBLE = 2  # paragraphs: "X posted a photo" in the reader's language, and a thumbnail

_PHOTO_LINK = re.compile(r"/photos/(?P<owner>[^/]+)/(?P<id>\d+)")
# What cameras and upload tools write when the photographer wrote nothing.
_CAMERA_WORD = re.compile(
    r"(?<!\S)(\S{1,80}\.(jpe?g|png|heic|tiff?|dng|iphone)"
    r"|_?(img|dsc[a-z]?|dji|pxl|gopr|mg|sam|imgp|p)[_-]?\d{3,}\S*|\d[\d-]*_[\d_-]*\d)(?!\S)",
    re.I,
)
_CAMERA_TEXT = re.compile(
    r"upload|untitled|image|photo|exif_jpeg_picture|sony dsc|[\w ]{1,30} digital camera"
    r"|(processed with|created with|sent from my) .{1,40}|via instagram\b.{0,40}|[\d\W_]*",
    re.I,
)
_APP_TAG = re.compile(
    r"[^:]+:[^=]+=.*|square|squareformat|iphoneography|instagramapp|eyefi|geotagged|ifttt|https?\w+",
    re.I,
)


class _Description(Struct):
    html: str = field(name="_content", default="")


class _ApiPhoto(Struct):
    id: str | int
    owner: str = ""
    ownername: str | int | None = None
    title: str | int = ""
    description: _Description = field(default_factory=_Description)
    tags: str = ""
    dateupload: float = UNDATED
    datetaken: str | None = None
    datetakenunknown: int = 0
    latitude: float | None = None
    longitude: float | None = None
    url_m: str | None = None  # 500 pixels
    url_s: str | None = None  # 240 pixels


class _ApiPhotos(Struct):
    photo: list[_ApiPhoto]
    pages: int = 1


class _FeedItem(Struct):
    link: str
    title: str = ""
    description: str = ""
    tags: str = ""
    author: str = ""
    published: str | None = None
    date_taken: str | None = None
    media: dict[str, str] = {}
    latitude: float | None = None
    longitude: float | None = None


class _Reply(Struct):
    stat: str = "ok"
    code: int = 0
    message: str = ""
    photos: _ApiPhotos | None = None
    items: list[_FeedItem] | None = None


def api_error(code: object, message: str) -> FeedError:
    return FeedError(f"Flickr error {code}: {one_line(message)[:200]}")


def parse_json(data: bytes, asked: Collection[str]) -> Page:
    body = data[data.find(b"{") : data.rfind(b"}") + 1]  # without JSONP's call around it
    # The public feed escapes apostrophes, which JSON forbids.
    body = re.sub(rb"(\\\\)|\\(')", rb"\1\2", body)
    try:
        reply = msgspec.json.decode(body, type=_Reply, strict=False)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise FeedError(f"not a Flickr reply: {error}") from None
    if reply.stat != "ok":
        raise api_error(reply.code, reply.message)
    if reply.photos:
        return Page([_from_api(p, asked) for p in reply.photos.photo], pages=reply.photos.pages)
    if reply.items is None:
        raise FeedError("not a Flickr reply: it lists no photos")
    return Page([_from_feed(item, asked) for item in reply.items])


def photo_story(
    *,
    link: str,
    time: float,
    title: str,
    description: str,
    tags: Iterable[str],
    asked: Collection[str],
    author: str,
    image: str | None,
    taken: str | None,
    lat: float | None,
    lon: float | None,
) -> Story:
    """The same photo gives the same story, whichever of Flickr's formats brought it."""
    photo = _PHOTO_LINK.search(link)
    own_tags = [tag for tag in tags if not _APP_TAG.fullmatch(tag)]
    name = author.removeprefix("nobody@flickr.com (")
    lat, lon = place(lat, lon)
    image = web_url(image)
    camera_time = _date(taken)
    return Story(
        id=f"flickr:{photo['id'] if photo else canonical_url(link)}",
        time=time,
        domain="social",
        title=with_tags(_written(title[:MAX_TITLE]), (), asked),
        text=with_tags(_written(description[:MAX_TEXT]), own_tags, asked),
        images=(image,) if image else (),
        source=(author if name == author else name[:-1].strip('"')) or (photo and photo["owner"]),
        url=web_url(link),
        lat=lat,
        lon=lon,
        # A camera's clock has no zone; the one that the feed adds is always California's.
        taken=camera_time.replace(tzinfo=UTC).timestamp() if camera_time else None,
    )


def _from_api(photo: _ApiPhoto, asked: Collection[str]) -> Story:
    return photo_story(
        link=f"https://www.flickr.com/photos/{photo.owner or '-'}/{photo.id}/",
        time=photo.dateupload,
        title=str(photo.title),
        description=plain(photo.description.html),
        tags=photo.tags.split(),
        asked=asked,
        author=str(photo.ownername or ""),
        image=photo.url_m or photo.url_s,
        taken=None if photo.datetakenunknown else photo.datetaken,
        lat=photo.latitude,
        lon=photo.longitude,
    )


def _from_feed(item: _FeedItem, asked: Collection[str]) -> Story:
    published = _date(item.published)
    return photo_story(
        link=item.link,
        time=published.timestamp() if published else UNDATED,
        title=item.title,
        description=plain(item.description, FEED_PREAMBLE),
        tags=item.tags.split(),
        asked=asked,
        author=item.author,
        image=item.media.get("m"),
        taken=item.date_taken,
        lat=item.latitude,
        lon=item.longitude,
    )


def _written(text: str) -> str:
    text = one_line(_CAMERA_WORD.sub("", text))
    return "" if _CAMERA_TEXT.fullmatch(text) else text


def _date(text: str | None) -> datetime | None:
    try:
        date = datetime.fromisoformat(text or "")
    except ValueError:
        return None
    return date if date.tzinfo else date.replace(tzinfo=UTC)
