"""The one order in which a watch's two topics are read.

Next comes the domain whose latest time is lower, and the merge waits for it. The exception is a
domain that has stood aside, with an `Idle` or a `Flush`: then the other goes on, as far as the
records that were sent before that one. The order thus follows from the records alone.
"""

import math
from collections import deque

from msgspec import Struct, field

from copmht.records import DOMAINS, Domain
from stream.consumer.clock import Clock
from stream.log import Record
from stream.wire import Flush, Idle, Input, decode_input, other


class Entry(Struct, frozen=True, gc=False):
    domain: Domain
    offset: int
    record: Input
    sent: float
    timestamp: float
    size: int


class Lane:
    """A watch's records in one domain that are read and not yet merged."""

    def __init__(self, domain: Domain, offset: int) -> None:
        self.domain = domain
        self.queue: deque[Entry] = deque()
        self.size = 0
        self.next = offset  # earlier records are merged or queued
        self.skipping = False  # it had no room, so records from `next` on must be read again

    def push(self, record: Record) -> int:
        """Returns the room that it takes."""
        size = len(record.value or b"") + 500  # even an empty record costs memory
        content, sent = decode_input(record.value, record.timestamp)
        self.queue.append(Entry(self.domain, record.offset, content, sent, record.timestamp, size))
        self.size += size
        self.next = record.offset + 1
        return size

    def pop(self) -> Entry:
        entry = self.queue.popleft()
        self.size -= entry.size
        return entry

    def unmerged(self) -> int | None:
        """The offset of the first record that is known to wait."""
        if self.queue:
            return self.queue[0].offset
        return self.next if self.skipping else None


class Aside(Struct):
    domain: Domain
    sent: float
    flush: bool


class MergeState(Struct):
    clock: Clock = field(default_factory=Clock)
    offsets: dict[Domain, int] = field(default_factory=lambda: dict.fromkeys(DOMAINS, 0))
    last_sent: dict[Domain, float] = field(
        default_factory=lambda: dict.fromkeys(DOMAINS, -math.inf)
    )
    aside: Aside | None = None


class Merge:
    def __init__(self, state: MergeState) -> None:
        self.state = state
        self.lanes = {domain: Lane(domain, state.offsets[domain]) for domain in DOMAINS}

    def next_lane(self) -> Lane:
        aside = self.state.aside
        return self.lanes[other(aside.domain) if aside else self.state.clock.behind()]

    def move(self) -> Entry | Flush | None:
        """One move; `next_lane` must hold a record. Returns what the watch is to act on."""
        state, lane = self.state, self.next_lane()
        aside, head = state.aside, lane.queue[0]
        flush = isinstance(head.record, Flush)
        if aside and head.sent > aside.sent and not (aside.flush and flush):
            state.aside = None
            return Flush() if aside.flush else None  # its twin on the other topic was lost

        lane.pop()
        state.offsets[lane.domain] = head.offset + 1
        state.last_sent[lane.domain] = head.sent
        if not flush and not isinstance(head.record, Idle):
            return head
        if not aside:
            state.aside = Aside(lane.domain, head.sent, flush)
        elif flush:
            state.aside = None if aside.flush else aside
            return Flush()
        return None

    def keep_pace(self) -> None:
        """A domain that stands aside is as far as the other."""
        state = self.state
        if (aside := state.aside) and state.last_sent[other(aside.domain)] <= aside.sent:
            state.clock.see_watermark(aside.domain, state.clock.latest[other(aside.domain)])
