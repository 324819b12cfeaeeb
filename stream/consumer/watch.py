"""One watch: records in, in merged order, and results out. All of it follows from the log."""

import math
from typing import Any

from msgspec import Struct, field
from msgspec.structs import asdict, replace

from copmht import Tracker
from copmht.records import Domain, Follow, Story, StoryError
from copmht.results import Rejected, Result, iso_time
from copmht.snapshot import SnapshotError
from stream.consumer.admission import (
    EARLIEST,
    Generation,
    Seen,
    check,
    check_follow,
    content_digest,
    digest,
)
from stream.consumer.merge import Entry, Merge, MergeState
from stream.consumer.settings import Tracking, given_to
from stream.errors import StreamError
from stream.wire import Flush, Unusable, Watermark, printable


class WatchState(Struct):
    tracking: Tracking  # in force, less the given events; a replay must use it
    given: list[int] = []
    merge: MergeState = field(default_factory=MergeState)
    moves: int = 0
    heard: dict[Domain, float] = {}  # log timestamps, for the idle timeout
    replay: bool = False  # a file is being sent
    flushed: bool = True  # no story has come since the last flush
    seen: list[Generation] = []
    tracker: bytes | None = None


class Watch:
    def __init__(self, name: str, wanted: Tracking, saved: WatchState | None = None) -> None:
        self.name = name
        self.stories_in: dict[Domain, int] = {"news": 0, "social": 0}  # for metrics to take
        self.state = state = saved or WatchState(replace(wanted, given=()))
        self._use(state.tracking)
        if wanted.keep_step:
            wanted = replace(wanted, tracker=replace(wanted.tracker, step=self.step))
        self._wanted: Tracking | None = wanted
        self.merge = Merge(state.merge)
        self._seen = Seen(state.seen)
        if state.tracker is None:
            self.tracker = Tracker(state.tracking.tracker, watch=name)
        else:
            self.tracker = self._restore(state.tracker, state.tracking)
            if wanted.tracker != state.tracking.tracker:
                self._restore(state.tracker, wanted)  # refuse now, before anything is written
        state.seen, state.tracker = [], None

    def _use(self, tracking: Tracking) -> None:
        self.state.tracking = tracking
        self.step = tracking.tracker.step
        self.span = self.step * tracking.tracker.window_steps
        # A smaller leap of the clock is harmless: stories that it makes late keep their step.
        self.jump = self.span / 2
        self._horizon = max(tracking.horizon, 2 * self.span)

    def save(self) -> WatchState:
        return replace(self.state, seen=self._seen.save(), tracker=self.tracker.snapshot())

    def adopt_settings(self) -> list[Result] | None:
        """Takes on this run's settings and given events. None if that changes nothing."""
        wanted, self._wanted = self._wanted, None
        if wanted is None:
            return None
        state, settings = self.state, replace(wanted, given=())
        new = [f for f in given_to(self.name, wanted.given) if _identity(f) not in state.given]
        if settings == state.tracking and not new:
            return None
        if settings.tracker != state.tracking.tracker:
            self.tracker = self._restore(self.tracker.snapshot(), settings)
        self._use(settings)
        state.given += map(_identity, new)
        return [result for follow in new for result in self._follow(follow)]

    def move(self) -> list[Result]:
        """Acts on the next record; the merge must have one."""
        self.state.moves += 1
        taken = self.merge.move()
        if isinstance(taken, Flush):
            return self._flush()
        rejected = self._take(taken) if taken else []
        self.merge.keep_pace()
        until = self.state.merge.clock.time - self.state.tracking.grace
        if until == -math.inf or until < self.tracker.closed_until + self.step:
            return rejected
        self._seen.forget(self._oldest())
        return rejected + self.tracker.advance(until)

    def _flush(self) -> list[Result]:
        self.state.merge.clock.see_flush()
        self.state.flushed, self.state.replay = True, False
        return self.tracker.flush()

    def _take(self, entry: Entry) -> list[Result]:
        state, record = self.state, entry.record
        state.heard[entry.domain] = entry.timestamp
        latest_allowed = entry.sent + state.tracking.skew
        match record:
            case Story():
                try:
                    check(record, self.name, entry.domain, latest_allowed)
                    self._admit(record)
                except StoryError as error:
                    return self._reject(str(error), story=printable(record.id), domain=entry.domain)
            case Follow():
                return self._follow(record)
            case Watermark():
                state.replay = record.replay
                if record.time is None:
                    return []
                if not EARLIEST <= record.time <= latest_allowed:
                    return self._reject_at(entry, Unusable("a watermark with an impossible time"))
                state.merge.clock.see_watermark(entry.domain, record.time)
            case Unusable():
                return self._reject_at(entry, record)
        return []

    def _admit(self, story: Story) -> None:
        key, content = digest(story.domain, story.id), content_digest(story)
        known = self._seen.contents.get(key)
        if known is None:
            if story.time < self._oldest():
                raise StoryError("too old: dated before the horizon")
            self.tracker.add(story)
            self.state.merge.clock.see_story(story.domain, story.time, self.jump)
            self.stories_in[story.domain] += 1
        elif known != content:
            self.tracker.edit(story)
        else:
            return
        self.state.flushed = False
        self._seen.remember(key, content, story.time)

    def _oldest(self) -> float:
        return self.state.merge.clock.time - self._horizon

    def _follow(self, follow: Follow) -> list[Result]:
        try:
            check_follow(follow)
            self.tracker.follow(replace(follow, watch=self.name))
        except StoryError as error:
            return self._reject(f"cannot {follow.action} {follow.name[:100]!r}: {error}")
        return []

    def _reject_at(self, entry: Entry, unusable: Unusable) -> list[Result]:
        place = asdict(unusable)
        if unusable.file is None and unusable.topic is None:
            place |= {"topic": entry.domain, "offset": entry.offset}
        return self._reject(**place)

    def _reject(self, reason: str, **place: Any) -> list[Result]:
        """Once only, so that input sent twice does not count twice."""
        key = digest(reason, place)
        if key in self._seen.contents:
            return []
        self._seen.remember(key, 0)
        self._seen.forget(self._oldest())
        closed = self.tracker.closed_until
        time = iso_time(closed if closed > EARLIEST else 0)
        return [Rejected(self.name, time, printable(reason), **place)]

    def _restore(self, snapshot: bytes, tracking: Tracking) -> Tracker:
        try:
            return Tracker.restore(snapshot, tracking.tracker)
        except SnapshotError as error:
            raise StreamError(
                f"The checkpoint of watch {self.name!r} cannot be used: {error}. Start with the"
                " settings that it was made with, or afresh with another --data or --prefix."
                " Nothing was overwritten."
            ) from error


def _identity(follow: Follow) -> int:
    """Without the features, which `migrate` changes."""
    example = follow.example
    return digest(follow.name, example and (example.domain, content_digest(example)))
