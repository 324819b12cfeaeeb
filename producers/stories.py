"""One plain story, as a JSON object or a table's row, checked and turned into a `Story`."""

import json
import math
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import orjson
from msgspec import Struct
from xxhash import xxh3_64_hexdigest

from copmht.records import DEFAULT_WATCH, Block, Domain, Story, StoryError
from producers.dates import DateOrder, to_seconds

Fields = Mapping[str, Any]

MAX_TEXT_BYTES = 500_000  # title and text together; a whole story must fit in one Kafka record
MAX_META_BYTES = 100_000
MAX_NAME_LENGTH = 4096  # an id, a URL, a source, a link or a watch
MAX_IMAGES = 16  # further ones are ignored
MAX_VECTOR_WIDTH = 16_384

_DOMAINS: dict[str, Domain] = {"news": "news", "social": "social", "flickr": "social"}
_TRACKING = re.compile(
    r"((utm|mtm|pk|at|ns)_\w+|_hs\w+|mc_[ce]id|(fb|g|d|ms|y|tw)clid|(i|n|o|x|int)cid|igshid|cmp(id)?"
    r"|smid|smtyp|emc|ito|maca|oc|xtor|rss|ref_src|traffic_source)(=|$)"
    r"|(ref|partner)=(?!\d+$)",  # with a number, these may name the article
    re.IGNORECASE,
)


class Defaults(Struct, frozen=True, kw_only=True):
    """What to assume where a story does not say."""

    watch: str = DEFAULT_WATCH
    domain: Domain | None = None
    date_order: DateOrder | None = None


NO_DEFAULTS = Defaults()


def parse_object(data: bytes | str) -> Fields:
    """Unlike orjson, the standard parser takes the NaN that pandas and Python itself write."""
    try:
        return as_object(json.loads(data if isinstance(data, str) else data.decode("utf-8-sig")))
    except UnicodeDecodeError:
        raise StoryError("not valid UTF-8") from None
    except json.JSONDecodeError as error:
        raise StoryError(f"not valid JSON: {error.msg} (character {error.pos + 1})") from None
    except StoryError:
        raise
    except (RecursionError, ValueError):
        raise StoryError("JSON that is nested too deeply or has too long a number") from None


def as_object(value: object) -> Fields:
    if not isinstance(value, dict):
        raise StoryError("not a JSON object")
    return value


def to_story(fields: object, defaults: Defaults = NO_DEFAULTS, folder: Path | None = None) -> Story:
    """Raises `StoryError`.

    Image paths are relative to `folder`. Without one the story is from the network and may not
    name a local file: only its http(s) images are kept.
    """
    fields = as_object(fields)
    title, text = _string(fields, "title"), _string(fields, "text")
    if len(title.encode()) + len(text.encode()) > MAX_TEXT_BYTES:
        raise StoryError(f"title and text are over the limit of {MAX_TEXT_BYTES:,} bytes")
    time = _time(fields, "time", defaults)
    if time is None:
        raise StoryError("time is missing")
    written_images, features = _images(fields), _vector(fields)
    images = tuple(
        image if folder is None or is_web_url(image) else str(folder / image)
        for image in written_images
        if folder is not None or is_web_url(image)
    )
    if not (title or text or images or features):
        raise StoryError("no text, title, usable image or vector")
    url, source = _name(fields, "url"), _name(fields, "source")
    lat, lon = _degrees(fields, "lat", 90), _degrees(fields, "lon", 180)
    placed = lat is not None and lon is not None
    return Story(
        id=_name(fields, "id")
        or _made_id(url, [time, source, title, text, written_images], features),
        time=time,
        domain=_domain(fields, defaults),
        title=title,
        text=text,
        images=images,
        source=source,
        url=url,
        lat=lat if placed else None,
        lon=lon if placed else None,
        taken=_time(fields, "taken", defaults),
        link=_name(fields, "link"),
        watch=_name(fields, "watch") or defaults.watch,
        meta=_meta(fields),
        features=features,
    )


def whole_text(story: Story) -> str:
    """The title and the text, without the title twice when the text repeats it."""
    if story.text.startswith(story.title):
        return story.text
    return f"{story.title}\n{story.text}".strip()


def stated_id(fields: object) -> str | None:
    """The id to cite when rejecting a story."""
    try:
        return _name(as_object(fields), "id")
    except StoryError:
        return None


def is_web_url(text: str) -> bool:
    return text[:8].lower().startswith(("http://", "https://"))


def canonical_url(url: str) -> str:
    """What stays the same when a link gains tracking parameters or moves to https.

    >>> canonical_url("https://WWW.Example.org/a/?utm_source=rss&p=2#0")
    'example.org/a?p=2'
    """
    try:
        parts = urlsplit(url.strip())
    except ValueError:
        return url
    query = "&".join(sorted(p for p in parts.query.split("&") if p and not _TRACKING.match(p)))
    page = parts.netloc.lower().removeprefix("www.") + parts.path.rstrip("/")
    # A fragment often names one post of a live blog. A small number is a feed's revision, and
    # a parameter is for tracking.
    fragment = "" if re.fullmatch(r"\d{0,2}|.*=.*", parts.fragment) else f"#{parts.fragment}"
    return page + (f"?{query}" if query else "") + fragment


def _made_id(url: str | None, content: list[object], features: dict[str, Block]) -> str:
    vector = [block.values.hex() for block in features.values()]
    return xxh3_64_hexdigest(orjson.dumps(canonical_url(url) if url else [*content, vector]))


def _is_missing(value: object) -> bool:
    return (
        value is None
        or (isinstance(value, str) and not value.strip())
        or (isinstance(value, float) and math.isnan(value))
    )


def _string(fields: Fields, key: str) -> str:
    value = fields.get(key)
    if _is_missing(value):
        return ""
    if isinstance(value, bool) or not isinstance(value, str | int | float):
        raise StoryError(f"{key} is not text")
    # Half an emoji, left by cutting a post short, is valid JSON but cannot be encoded again.
    return str(value).encode(errors="replace").decode().strip()


def _name(fields: Fields, key: str) -> str | None:
    name = _string(fields, key)
    if len(name) > MAX_NAME_LENGTH:
        raise StoryError(f"{key} is over the limit of {MAX_NAME_LENGTH:,} characters")
    return name or None


def _domain(fields: Fields, defaults: Defaults) -> Domain:
    written = _string(fields, "domain").lower() or defaults.domain
    if written is None:
        raise StoryError("domain is missing; give one, or pass --domain news or social")
    if written not in _DOMAINS:
        raise StoryError(f"domain {written[:40]!r} is not news, social or flickr")
    return _DOMAINS[written]


def _time(fields: Fields, key: str, defaults: Defaults) -> float | None:
    if _is_missing(fields.get(key)):
        return None
    try:
        return to_seconds(fields[key], defaults.date_order)
    except StoryError as error:
        raise type(error)(f"{key} {error}") from None


def _degrees(fields: Fields, key: str, limit: int) -> float | None:
    written = _string(fields, key)
    if written.lower() in {"", "na", "n/a", "nan", "null", "none", "-"}:
        return None
    try:
        # Degrees never reach a thousand, so a comma can only be the decimal mark.
        degrees = float(written.replace(",", ".").replace("−", "-"))
    except ValueError:
        raise StoryError(f"{key} {written[:40]!r} is not a number of degrees") from None
    if not abs(degrees) <= limit:
        raise StoryError(f"{key} {written[:40]} is not between -{limit} and {limit}")
    return degrees


def _images(fields: Fields) -> list[str]:
    value = fields.get("image") or fields.get("images")
    listed = value[:MAX_IMAGES] if isinstance(value, list) else [value]
    return [name for image in listed if (name := _name({"image": image}, "image"))]


def _meta(fields: Fields) -> Any:
    if (meta := fields.get("meta")) is None:
        return None
    try:
        # Nested a little, as it will be inside a record: encoders have a limit on depth.
        encoded = orjson.dumps([[[[meta]]]])
    except orjson.JSONEncodeError as error:
        raise StoryError(f"meta cannot be passed through: {error}") from None
    if len(encoded) > MAX_META_BYTES:
        raise StoryError(f"meta is over the limit of {MAX_META_BYTES:,} bytes")
    return orjson.loads(encoded[4:-4])


def _vector(fields: Fields) -> dict[str, Block]:
    vector = fields.get("vector")
    if _is_missing(vector):
        return {}
    import numpy as np  # here, because the command line imports `Defaults` as it starts

    from copmht.blocks import dense_block

    if not isinstance(vector, list) or not vector or not set(map(type, vector)) <= {int, float}:
        raise StoryError("vector is not a list of numbers")
    if len(vector) > MAX_VECTOR_WIDTH:
        raise StoryError(f"vector is over the limit of {MAX_VECTOR_WIDTH:,} numbers")
    values = np.array(vector)
    if not (abs(values) <= float(np.finfo(np.float32).max)).all():
        raise StoryError("vector has a NaN, infinite or too large value")
    return {"vector": dense_block(values, "own", exact=True)}
