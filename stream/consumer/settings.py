"""How a consumer tracks its watches."""

from collections.abc import Iterable

from msgspec import Struct, field
from msgspec.structs import replace

from copmht.records import DEFAULT_WATCH, Follow
from copmht.settings import DAY, MINUTE, Settings


class Tracking(Struct, frozen=True, kw_only=True):
    """Times are in seconds.

    grace: how long after its end a step stays open.
    horizon: how long ids are remembered; an unknown story older than this is too old.
    skew: how far a story may be dated after the moment it was sent.
    idle: wall-clock silence after which a domain is not waited for; 0 waits for ever.
    given: events, with featurized examples, that watches follow from their start.
    keep_step: nobody chose `tracker.step`, so a restored watch keeps its own.
    """

    tracker: Settings = field(default_factory=Settings)
    grace: float = MINUTE
    horizon: float = 14 * DAY
    skew: float = 15 * MINUTE
    idle: float = 30.0
    given: tuple[Follow, ...] = ()
    keep_step: bool = False


def given_to(watch: str, given: Iterable[Follow]) -> list[Follow]:
    """A given event that names no watch of its own is followed by every watch."""
    return [replace(f, watch=watch) for f in given if f.watch in (watch, DEFAULT_WATCH)]
