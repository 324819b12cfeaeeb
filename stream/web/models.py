"""What the JSON API takes and gives. Times are ISO 8601 event time."""

from typing import Annotated, Generic, Literal, TypeVar

from msgspec import Meta, Struct

from copmht.records import DEFAULT_WATCH, Domain
from copmht.results import Rejected
from stream.places import Kind

Item = TypeVar("Item")
EventState = Literal["live", "dormant", "ended"]
Trend = Literal["rising", "steady", "falling", "quiet"]
Limit = Annotated[int, Meta(ge=1, le=200)]
Count = Annotated[int, Meta(ge=0, le=2**53)]


class NoQuery(Struct, forbid_unknown_fields=True):
    pass


class EventQuery(NoQuery):
    watch: str = DEFAULT_WATCH


class EventsQuery(NoQuery):
    q: Annotated[str, Meta(max_length=200)] = ""
    watch: str | None = None
    state: EventState | Literal["all"] = "live"
    sort: Literal["rising", "largest", "newest"] = "rising"
    limit: Limit = 20
    offset: Count = 0


class StoriesQuery(EventQuery):
    domain: Domain | None = None
    limit: Limit = 50
    after: Annotated[str, Meta(pattern=r"^-?[0-9]{1,12}_[0-9]{1,15}$")] | None = None


class AlertsQuery(NoQuery):
    watch: str | None = None
    limit: Limit = 50
    after: Count | None = None


class Page(Struct, Generic[Item]):
    items: list[Item]
    total: int
    next: str | None  # the query string of the following page, to follow as a relative address


class Volume(Struct):
    """Stories in equal bins of time."""

    start: str
    bin_seconds: int
    news: list[int]
    social: list[int]


class Spot(Struct, omit_defaults=True):
    lat: float
    lon: float
    name: str | None = None
    stories: int | None = None  # witnesses in the sample that name it
    kind: Kind | None = None  # of a place that stories name


class Card(Struct):
    """An event in a list."""

    watch: str
    id: str
    state: EventState
    name: str | None
    title: str
    keywords: list[str]
    picture: str | None
    place: Spot | None
    news: int
    social: int
    born: str
    last_story: str
    trend: Trend
    recent: int  # stories, without copies, in the last `recent_seconds`
    earlier: int  # the same in the span before
    recent_seconds: int
    sparkline: Volume


class StoryView(Struct, omit_defaults=True):
    id: str
    domain: Domain
    published: str
    probability: float
    title: str = ""
    text: str = ""
    url: str | None = None
    source: str | None = None
    picture: str | None = None
    copy: bool = False


class Photo(Struct):
    picture: str
    caption: str
    url: str | None


class Period(Struct):
    start: str
    end: str
    news: int
    social: int
    keywords: list[str]
    new_keywords: list[str]  # those that were rare in every earlier period
    place: Spot | None  # the periods' places are the event's path
    photos: list[Photo]
    stories: list[StoryView]


class KeywordTrend(Struct):
    keyword: str
    shares: list[float]  # of each period's witnesses


class Change(Struct):
    time: str
    change: Literal["born", "split", "absorbed", "dormant", "revived", "ended"]
    other: str | None  # the event that it split from, or absorbed
    other_title: str | None


class Map(Struct):
    geotags: list[Spot]
    named: list[Spot]
    landmarks: list[Spot]  # large towns around, to find one's bearings


class Event(Struct):
    card: Card
    volume: Volume
    periods: list[Period]
    keyword_trends: list[KeywordTrend]
    map: Map
    history: list[Change]


class Topic(Struct):
    words: list[str]
    share: float  # of the event's words


class Citation(Struct):
    domain: Domain
    title: str
    url: str | None
    source: str | None


class AlertView(Struct):
    id: str
    watch: str
    time: str
    event: str  # the survivor, if the alert's event has merged since
    reason: str
    followed: str | None
    title: str
    keywords: list[str]
    news: int
    social: int
    place: Spot | None
    examples: list[Citation]


class Watch(Struct):
    name: str
    time: str | None  # of its newest result
    events: int
    live_events: int
    finished: int  # stories with a final assignment
    clutter: int  # those of them in no event
    rejected: int


class Status(Struct):
    revision: int  # changes whenever the index does
    caught_up: bool
    problem: str | None  # why the results cannot be read
    watches: list[Watch]


class Health(Struct):
    status: Status
    metrics: dict[str, float] | None  # None: this view has no way to the tracker's metrics
    metrics_problem: str | None
    rejections: list[Rejected]  # the latest
