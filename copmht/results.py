"""What comes out of a tracker. Within one advance, results come in the order of this file."""

from datetime import UTC, datetime
from functools import lru_cache
from typing import Any, Literal

from msgspec import Struct

from copmht.records import Domain

Change = Literal["born", "merged", "split", "dormant", "revived", "ended"]


def iso_time(seconds: float) -> str:
    """
    >>> iso_time(86400.5)
    '1970-01-02T00:00:00Z'
    """
    minute, second = divmod(int(seconds // 1), 60)
    return f"{_iso_minute(minute)}:{second:02}Z"


@lru_cache(maxsize=1024)  # a busy stream has many stories in each
def _iso_minute(minute: int) -> str:
    return datetime.fromtimestamp(60 * minute, UTC).isoformat()[:16]


class Place(Struct, frozen=True):
    lat: float
    lon: float


class Example(Struct, frozen=True, omit_defaults=True):
    """A story, as an alert cites it."""

    story: str
    domain: Domain
    title: str
    url: str | None = None
    source: str | None = None


class Activity(Struct, frozen=True):
    """An event in one domain."""

    stories: int
    rate: float  # independent stories an hour, lately
    prior: float  # pi of the newest step, eq. 19
    uncertainty: float  # the state's variance, in units of one story's noise


class _Result(Struct, omit_defaults=True, gc=False):  # many, and never in a cycle
    watch: str
    time: str  # ISO 8601 event time: the end of the step that caused it


class StoryResult(_Result, tag="story"):
    story: str
    domain: Domain
    published: str
    title: str = ""
    text: str = ""
    words: tuple[str, ...] = ()
    url: str | None = None
    image: str | None = None
    source: str | None = None
    place: Place | None = None
    meta: Any = None


class EventChange(_Result, tag="event"):
    event: str
    change: Change
    into: str | None = None  # merged: the survivor
    parent: str | None = None  # split: the event that this new one came out of
    name: str | None = None  # a given event's name


class Assignment(_Result, tag="assignment"):
    story: str
    domain: Domain
    event: str | None
    probability: float
    final: bool
    duplicate_of: str | None = None
    late: bool = False


class State(_Result, tag="state"):
    event: str
    title: str
    keywords: list[str]
    news: Activity
    social: Activity
    name: str | None = None
    place: Place | None = None
    image: str | None = None
    # On request: domain -> block -> {"columns": [...] if sparse, "values": [...]}
    vectors: dict[str, dict[str, dict[str, list[float]]]] | None = None


class Alert(_Result, tag="alert"):
    id: str
    event: str
    reason: Literal["new", "surge", "corroborated", "watched"]
    title: str
    keywords: list[str]
    news: int  # stories so far
    social: int
    examples: list[Example]
    followed: str | None = None  # watched: the name or keyword that matched
    place: Place | None = None
    image: str | None = None


class Rejected(_Result, tag="rejected"):
    reason: str
    story: str | None = None
    domain: Domain | None = None
    file: str | None = None
    line: int | None = None
    topic: str | None = None
    partition: int | None = None
    offset: int | None = None


Result = StoryResult | EventChange | Assignment | State | Alert | Rejected


class Report(Struct, frozen=True):
    """How one advance went: for metrics, not for the results topic."""

    time: float
    stories: int  # that entered the window
    iterations: int
    converged: bool
    weight_change: float  # in the last iteration
    log_likelihood: float  # per story in the window
    disagreement: float  # mean KL divergence between the two domains' weights, eq. 12
    clutter_share: float  # of the window's stories, in no published event
    live_events: int
