"""What goes into a tracker: stories, and changes to what it follows. Times are Unix seconds."""

from typing import Any, Literal

from msgspec import Struct

Domain = Literal["news", "social"]
DOMAINS: tuple[Domain, Domain] = ("news", "social")
DEFAULT_WATCH = "default"


class StoryError(ValueError):
    """A story cannot be used. The message is the reason in its `rejected` record."""


class Block(Struct, frozen=True, omit_defaults=True, gc=False):
    """One kind of feature of one story, such as its words or its image; see `copmht.blocks`."""

    fingerprint: str  # of everything that the featurizer depends on
    width: int
    values: bytes
    columns: bytes | None = None  # little-endian uint32, ascending; None for a dense block
    dtype: Literal["<f2", "<f4"] = "<f2"


class Story(Struct, kw_only=True, omit_defaults=True, gc=False, tag="story"):
    """One article, post or photo. A source fills the first group, a featurizer the second."""

    id: str
    time: float
    domain: Domain
    title: str = ""
    text: str = ""
    images: tuple[str, ...] = ()
    source: str | None = None
    url: str | None = None
    lat: float | None = None
    lon: float | None = None
    taken: float | None = None
    link: str | None = None
    watch: str = DEFAULT_WATCH
    meta: Any = None
    backlog: bool = False  # found by a feed's first poll: tracked, but it alerts nobody

    features: dict[str, Block] = {}
    words: tuple[str, ...] = ()  # as written, the most telling first
    signature: str | None = None  # equal for copies of one text


class Follow(Struct, kw_only=True, omit_defaults=True, tag="follow"):
    """A change to what a watch follows.

    With an `example`, `name` names a given event that starts from that featurized story or
    description. Without one it is an event's id, a given event's name, or else a keyword.
    """

    action: Literal["follow", "unfollow", "mute"] = "follow"
    name: str
    example: Story | None = None
    watch: str = DEFAULT_WATCH
